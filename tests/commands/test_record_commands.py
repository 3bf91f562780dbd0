"""Reading the daemon's record from the command line."""

import argparse
import csv
import datetime
import io
import json
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from cartons import SPOT, carton_model, cartons, spot
from partwise_clients.cli import times
from partwise_clients.cli.commands import verdicts
from partwise_clients.cli.main import main
from partwise_clients.wording import clock
from partwise_learner.images import whole_frame

NAMES = ["../../escape.png", "=SUM(A1)", "same.png", "same.png", "\x1b[2Jwipe", None]


@pytest.fixture
def run(daemon, client, tmp_path, monkeypatch, capsys):
    """Runs a command on a daemon that has rejected a carton of each name, and returns what it printed."""
    monkeypatch.chdir(tmp_path)
    client.import_model(carton_model().to_bytes())
    spotted = cartons(len(NAMES), spot, seed=2, shift=(0, 0))
    client.match_many([whole_frame(image, source=name) for image, name in zip(spotted, NAMES, strict=True)])

    def command(*words, status=0):
        assert main([*map(str, words), "--connect", daemon.endpoint]) == status
        return capsys.readouterr()

    return command


def lines(printed):
    return [json.loads(line) for line in printed.out.splitlines()]


def rows(printed):
    return list(csv.DictReader(io.StringIO(printed.out)))


def test_counts(run):
    assert "0 typical, 6 odd (100.0%)" in run("verdicts").out
    assert sum(span["odd"] for span in lines(run("verdicts", "--json", "--since", "5m"))) == 6
    assert sum(int(span["odd"]) for span in rows(run("verdicts", "--csv", "--matched"))) == 6
    assert run("verdicts", "--learned").out == run("verdicts", "--until", "1h").out == "No verdicts.\n"


def test_json_and_csv_are_those_of_match_with_the_time(run, monkeypatch):
    monkeypatch.setattr(verdicts, "MAX_PAGE", 4)
    listed, table = lines(run("verdicts", "--odd", "--json")), rows(run("verdicts", "--odd", "--csv"))
    assert [line["source"] for line in listed] == NAMES[::-1] and table[4]["source"] == "'=SUM(A1)"

    Image.fromarray(cartons(1, spot)[0]).save("a.png")
    [line], [row] = lines(run("match", "a.png", "--json")), rows(run("match", "a.png", "--csv"))
    assert list(listed[0]) == [*line, "time", "id", "sender", "learned"]
    assert list(table[0]) == [*row, "id", "sender", "learned"]
    kept, matched = (datetime.datetime.fromisoformat(each["time"]).timestamp() for each in (table[0], row))
    assert kept == pytest.approx(listed[0]["time"], abs=0.002) and kept < matched <= time.time()


def test_filters_and_pages(run):
    first = run("verdicts", "--limit", 4)
    assert "\x1b" not in first.out and "Listed 4 of 6" in first.err
    rest = run("verdicts", "--before", first.err.split()[-1].strip("."))
    assert first.out + rest.out == run("verdicts", "--odd").out and "--before" not in rest.err
    assert len(run("verdicts", "--source", "same").out.splitlines()) == 2
    third = lines(run("verdicts", "--odd", "--json"))[2]
    assert lines(run("verdicts", "--odd", "--json", "--since", third["time"]))[-1] == third


def test_pictures_stay_in_their_folder_and_overwrite_nothing(run, client):
    run("verdicts", "--pictures", "out")
    saved = sorted(Path("out").iterdir())
    assert [path.name for path in Path().iterdir()] == ["out"]
    kept = [client.odd_verdict(each.id).picture.jpeg for each in client.odd_verdicts().verdicts[::-1]]
    assert [path.read_bytes() for path in saved] == kept and len(set(kept)) == len(NAMES)
    assert {path.stat().st_mode & 0o077 for path in saved} == {0}
    assert "empty folder" in run("verdicts", "--pictures", "out", status=1).err


def test_heat_lies_on_the_flaw_of_a_shrunken_picture(run, client):
    client.match_one(cartons(1, spot, seed=2, shift=(0, 0))[0].repeat(4, axis=0).repeat(4, axis=1))
    (
        run("verdicts", "--limit", 1, "--pictures", "plain"),
        run("verdicts", "--limit", 1, "--pictures", "hot", "--heat"),
    )
    plain, hot = (
        np.asarray(Image.open(*Path(name).iterdir()).resize((240, 200)), int) for name in ("plain", "hot")
    )
    change = abs(hot - plain).max(axis=2)
    assert change[SPOT[0] + 3, SPOT[1] + 3] > 50 and change[130:, :100].mean() < 2


def test_it_says_when_there_is_no_record(new_daemon, capsys):
    assert main(["verdicts", "--connect", new_daemon("--record-limit", 0).start().endpoint]) == 1
    assert "keeps no record" in capsys.readouterr().err
    refused = new_daemon("--record-limit", -1).launch()
    assert refused.wait() == 1 and "limit" in refused.log and not refused.state.exists()


def test_times():
    assert times.moment("1.5h") == pytest.approx(time.time() - 5400, abs=60)
    assert times.moment("2027-01-31T06:30+01:00") == times.moment("1801373400") == 1801373400
    assert clock(times.moment("6:30")) == f"{datetime.date.today()} 06:30:00"
    for text in ("", "5", "-5m", "nan", "25:00", "2027-02-30", "0001-01-01"):
        with pytest.raises(argparse.ArgumentTypeError):
            times.moment(text)
