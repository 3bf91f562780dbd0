"""A state that a release has written must open in every later one. Add files; never replace them.

In `state-1`, 0.1.0 had checkpointed 70 scenes of `robots`, sent as the feed "first batch", and four each of
`toys`' robot and kite. It was killed with 20 more robots in its journal, and two toys labelled "robot ".
"""

import json
import math
import signal
import tarfile
from pathlib import Path

import msgpack
import pytest

import faults
from daemons import edit_state, state_files
from partwise_clients.cli.main import main
from partwise_daemon.store.sqlite_file import seal
from peers import peer
from scenes import KITE, scenes

STORED = Path(__file__).parents[1] / "stored"
FACTS = json.loads((STORED / "facts-1.json").read_text())["state-1"]


@pytest.fixture
def old(new_daemon):
    """A daemon on the stored state, not yet started."""
    daemon = new_daemon()
    daemon.state.mkdir(0o700)
    with tarfile.open(STORED / "state-1.tar.xz") as archive:
        for member in archive:
            (daemon.state / member.name).write_bytes(archive.extractfile(member).read())
    return daemon


def assert_whole(daemon):
    with daemon.client("robots") as robots, daemon.client("toys") as toys:
        assert [row["images"] for row in robots.history()] == FACTS["history"]
        past = robots.snapshot(at=75)
        stored = [
            [part.id, round(part.x, 2), round(part.y, 2), round(part.frequency, 3)] for part in past.parts
        ]
        assert {"images": past.images, "status": past.status, "parts": stored} == FACTS["checkpoint"]
        assert [(it.id, it.parts, it.shape) for it in past.categories] == [(1, past.parts, past.shape)]
        assert [row["categories"] for row in robots.history()] == [0] + [1] * 9
        assert robots.history()[1].keys() == robots.history()[-1].keys()

        now = {part.id: (part.x, part.y) for part in robots.snapshot().parts}
        true_parts = [part for part in FACTS["now"]["parts"] if part[3] == 1]
        assert len(true_parts) == 5
        assert all(math.dist(now[number], (x, y)) < 3 for number, x, y, _ in true_parts)

        feed = robots.open_feed("first batch")
        assert (robots.info().images, feed.position, feed.finished) == (90, 70, True)
        assert sum(match.typical for match in robots.match_many(scenes(20, seed=7))) >= 16
        assert [match.typical for match in robots.match_many(scenes(3, parts=KITE))] == [False] * 3

        assert [(known.label, known.seen) for known in toys.snapshot().objects] == [("robot", 6), ("kite", 4)]
        assert toys.predict_many(scenes(1) + scenes(1, parts=KITE)) == ["robot", "kite"]
        assert not robots.status().set_aside


def test_format_1_opens_whole_and_learns_on(old, capsys):
    assert "from format 1" in old.start().log
    assert_whole(old)
    old.kill()
    assert "from format" not in old.start().log
    assert_whole(old)
    with old.client("robots") as robots:
        assert robots.learn_many(scenes(20, seed=3)) == 20
        assert [robots.snapshot(at=at).images for at in range(0, 111, 10)] == list(range(0, 111, 10))
    for command in (["history", "--csv"], ["compare", "50", "110"], ["model", "--at", "30"]):
        assert main([*command, "--model", "robots", "--connect", old.endpoint]) == 0
        assert capsys.readouterr().out


def test_it_gets_todays_tables_and_its_snapshots_todays_keys(old, daemon):
    with peer(old.start().endpoint) as raw:
        for model, at in (("robots", 70), ("toys", 0)):
            past, now = (raw.ask({"op": "snapshot", "model": model, "at": n})["body"] for n in (at, None))
            assert past.keys() == now.keys()
            assert all(part.keys() == now["parts"][0].keys() for part in past.get("parts", ()))
            assert all(it.keys() == now["categories"][0].keys() for it in past.get("categories", ()))
    columns = """
        SELECT tables.name, columns.* FROM sqlite_master AS tables, pragma_table_info(tables.name) AS columns
        ORDER BY tables.name, cid"""
    assert edit_state(old, columns) == edit_state(daemon, columns)


def test_a_kill_in_the_middle_of_the_upgrade_loses_nothing(old):
    before = state_files(old)
    assert old.launch(faults.die_while_upgrading).wait() == -signal.SIGKILL
    assert state_files(old) != before
    assert "from format 1" in old.start().log
    assert_whole(old)


@pytest.mark.parametrize(
    ("table", "column"),
    [("journal", "entry"), ("history", "measures"), ("history", "snapshot"), ("models", "checkpoint")],
)
def test_a_damaged_one_is_not_upgraded(old, table, column):
    last = f"rowid = (SELECT max(rowid) FROM {table})"
    edit_state(old, f"UPDATE {table} SET {column} = substr({column}, 1, 50) WHERE {last}")
    before = state_files(old)
    assert old.launch().wait() == 1
    assert "damaged" in old.log and "Traceback" not in old.log
    assert state_files(old) == before


@pytest.mark.parametrize("blank", [" ", "\t\n", "\u200b\u00a0"])
def test_labels_get_one_spelling_in_the_past_and_the_journal(old, blank):
    def change(table, column, edit):
        [(row, sealed)] = edit_state(old, f"SELECT rowid, {column} FROM {table} WHERE model = 'toys' LIMIT 1")
        edit(record := msgpack.unpackb(sealed[4:]))
        edit_state(old, f"UPDATE {table} SET {column} = ? WHERE rowid = ?", seal(msgpack.packb(record)), row)

    objects = [{"label": label, "seen": 2, "kept": 1, "views": []} for label in ("a ", "b", "a")]
    change("history", "snapshot", lambda snapshot: snapshot.update(objects=objects))
    change("journal", "entry", lambda entry: entry[0].update(label=blank))
    with old.start().client("toys") as toys:
        assert [(known.label, known.seen) for known in toys.snapshot(at=0).objects] == [("a", 4), ("b", 2)]
        assert toys.history()[0]["labels"] == 2
        assert [known.label for known in toys.snapshot().objects] == ["robot", "kite", "unnamed 1"]
        assert toys.info().images == 10
