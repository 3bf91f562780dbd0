"""The daemon remembers how it judged, and what it rejected."""

import contextlib
import datetime
import itertools
import math
import os
import resource
import sqlite3
import time

import numpy as np
import pytest
from msgspec.structs import replace

from cartons import SPOT, carton_model, cartons, holds, spot
from daemons import edit_state, wait_until
from partwise_clients import NoSuchModel, NoSuchVerdict
from partwise_daemon.wire.errors import BadRequest
from partwise_learner import BadInput, Learner, Points
from partwise_learner.images import whole_frame
from peers import learning, peer
from scenes import KITE, scenes

GOOD, SPOTTED = cartons(10, seed=1), cartons(12, spot, seed=2, shift=(0, 0))
NOISE = list(np.random.default_rng(0).integers(0, 256, (60, 200, 240, 3), np.uint8))  # 40 KB each as JPEG


def inspecting(daemon, model="line", **options):
    client = daemon.client(model, **options)
    client.import_model(carton_model().to_bytes(), replace=True)
    return client


@pytest.fixture
def line(daemon):
    with inspecting(daemon, sender="camera 1") as client:
        yield client


def named(images, name):
    return [whole_frame(image, source=f"{name}/{number}.png") for number, image in enumerate(images)]


def totals(counts):
    return counts.typical, counts.odd, counts.unjudged


def tally(matches):
    return tuple(sum(match.typical is each for match in matches) for each in (True, False, None))


def faultless(match):
    parts = [replace(part, outline=None) for part in match.parts]
    return replace(match, parts=parts, missing=[], displaced=[], unexpected=[])


def on_disk(daemon, verdict):
    middle = verdict.picture.jpeg[1000:1040]
    return any(middle in file.read_bytes() for file in daemon.state.iterdir())


def test_each_odd_verdict_is_kept_with_its_picture_and_heat(line):
    started = time.time()
    matches = line.match_many(named(GOOD, "good") + named(SPOTTED, "spotted"))
    odd = [match for match in matches if match.typical is False]
    assert len(odd) >= len(SPOTTED) and not any(match.anomaly_map for match in matches)

    page = line.odd_verdicts()
    assert ([each.match for each in page.verdicts], page.total, page.next) == (odd[::-1], len(odd), None)
    assert {(each.sender, each.learned, each.picture) for each in page.verdicts} == {
        ("camera 1", False, None)
    }
    assert all(started <= each.time <= time.time() for each in page.verdicts)

    last, frame = line.odd_verdict(page.verdicts[0].id), named(SPOTTED, "spotted")[-1]
    assert last.match == carton_model().match_one(frame, anomaly_map=True)
    assert holds(last.match.flaws[0].box, SPOT[1] + 3, SPOT[0] + 3)
    assert abs(last.picture.frame().pixels.astype(int) - frame.pixels).mean() < 4

    counts, scores = line.verdict_counts(spans=1), [match.score for match in matches]
    [span] = counts.spans
    assert (totals(counts), counts.odd_rate) == (tally(matches), len(odd) / len(matches))
    assert (span.low, span.high, span.images) == (min(scores), max(scores), 100)
    assert (span.mean, span.threshold) == pytest.approx((np.mean(scores), matches[0].threshold))
    assert line.info().odd == len(odd)


def test_learning_is_recorded_though_no_one_reads_the_matches_and_changes_no_model(client):
    stream = scenes(70) + scenes(3, parts=KITE) + scenes(10, seed=1)
    client.learn_many(stream)
    learner = Learner()
    matches = [learner.learn_one(image) for image in stream]
    assert min(tally(matches)) >= 3
    assert totals(client.verdict_counts(learned=True)) == tally(matches)
    assert not client.verdict_counts(learned=False).spans
    kept = client.odd_verdicts(learned=True).verdicts[::-1]
    odd = [match for match in matches if match.typical is False]
    assert {match.category is None for match in odd} == {True, False}
    assert [each.match for each in kept] == [it if it.category else faultless(it) for it in odd]
    mapped = [client.odd_verdict(each.id).match.anomaly_map is not None for each in kept]
    assert mapped == [match.category is not None for match in odd]
    assert client.odd_verdicts(at=71).total == tally(matches[:72])[1]
    assert client.export() == learner.to_bytes()


def test_filters_and_pages(daemon, line):
    line.match_many(named(SPOTTED[:5], "100%_early"))
    between = time.time()
    with daemon.client("line", sender="camera 2") as other:
        other.match_many(named([*SPOTTED[5:], np.zeros((50, 50))], "late"))

    def total(**wanted):
        return line.odd_verdicts(**wanted, limit=0).total

    assert (total(), total(until=between), total(since=datetime.datetime.fromtimestamp(between))) == (
        13,
        5,
        8,
    )
    assert (total(source="%_"), total(source="'"), total(sender="2"), total(learned=True)) == (5, 0, 8, 0)
    assert total(reason=line.odd_verdicts().verdicts[0].reason) == 1
    assert line.verdict_counts(since=time.time() + 1).odd == line.verdict_counts(at=99).odd == 0

    every = line.odd_verdicts().verdicts
    pages = [line.odd_verdicts(limit=5)]
    line.match_many(SPOTTED[:2])  # which must not shift the later pages
    while pages[-1].next:
        pages.append(line.odd_verdicts(limit=5, before=pages[-1].next))
    assert [page.verdicts for page in pages] == [every[:5], every[5:10], every[10:]]
    assert line.odd_verdicts(offset=12, limit=2).verdicts == every[10:12]


def test_a_name_that_is_not_utf_8_is_found_by_that_name(daemon, line):
    name = os.fsdecode(b"caf\xe9")
    with daemon.client("line", sender=name) as client:
        client.match_many(named(SPOTTED[:1], name) + named(SPOTTED[:1], "cafe"))
    assert [line.odd_verdicts(**{field: name}).total for field in ("source", "sender", "reason")] == [1, 2, 0]


def test_bad_questions_get_clear_errors(daemon, line, client):
    line.match_one(SPOTTED[0])
    for wanted in ({"limit": 201}, {"offset": -1}, {"since": math.nan}, {"since": "today"}, {"source": 5}):
        with pytest.raises(BadRequest):
            line.odd_verdicts(**wanted)
    with pytest.raises(NoSuchVerdict):  # it is another model's
        client.odd_verdict(line.odd_verdicts().verdicts[0].id)
    with daemon.client("typo") as typo, pytest.raises(NoSuchModel):
        typo.verdict_counts()


def test_each_object_of_a_scene_is_a_verdict_with_a_picture_of_its_own(line):
    scene = np.full((420, 760, 3), 25, np.uint8)
    scene[20:220, 10:250], scene[200:400, 500:740] = GOOD[0], SPOTTED[0]
    found = line.find(scene, masks=True)
    assert len(found) == 2 and totals(line.verdict_counts()) == tally(found)
    [kept] = [line.odd_verdict(it.id) for it in line.odd_verdicts().verdicts if it.match.box[0] > 400]
    left, top, width, height = map(round, kept.picture.box)
    assert left > 400 and holds(kept.picture.box, 500 + SPOT[1], 200 + SPOT[0])
    shown = kept.picture.frame().pixels.mean(axis=2)
    assert (
        np.corrcoef(shown.ravel(), scene[top : top + height, left : left + width].mean(axis=2).ravel())[0, 1]
        > 0.99
    )
    assert kept.match.anomaly_map and not any(part.patch for part in kept.match.parts)


def test_an_unknown_view_is_odd_but_not_while_its_model_is_being_taught(client):
    client.create("views")
    client.match_one(scenes(1)[0])
    client.learn_many(scenes(5), "robot")
    assert totals(client.verdict_counts()) == (0, 0, 6)
    assert client.predict_many([scenes(1)[0], scenes(1, parts=KITE)[0]]) == ["robot", None]
    assert totals(client.verdict_counts()) == (1, 1, 6)
    kept = client.odd_verdict(client.odd_verdicts(reason="unknown").verdicts[0].id)
    assert (kept.match.label, kept.picture.source_shape) == (None, (112, 92))


def test_a_picture_of_any_shape_is_kept_within_the_size_of_the_others(daemon, line):
    with peer(daemon.endpoint) as raw:
        for size, channels in itertools.product([(1, 1), (1, 1024), (1024, 1), (5, 3), (1024, 1024)], (1, 3)):
            sample = {"type": "frame", "size": size, "shape": (1024, 1024), "channels": channels}
            pixels = np.random.default_rng(0).bytes(math.prod(size) * channels)
            assert (
                raw.ask({"op": "match", "model": "line", "sample": sample}, pixels)["body"]["typical"]
                is False
            )
            picture = line.odd_verdict(line.odd_verdicts().verdicts[0].id).picture
            assert picture.source_shape == size
            assert picture.frame().pixels.shape[:2] == ((320, 320) if min(size) > 320 else size)


def test_an_unknown_point_set_has_no_picture(client):
    client.create("views", threshold=0.999)
    client.learn_one(Points(np.array([[0.0, 0], [4, 0], [4, 1], [0, 1]])), "brick")
    assert client.predict_one(Points(np.array([[0.0, 0], [1, 3], [2, 0], [1, -1]]))) is None
    assert client.odd_verdict(client.odd_verdicts().verdicts[0].id).picture is None


def test_the_record_is_written_unasked_and_a_replay_counts_nothing_again(daemon, client):
    def written():
        address = f"file:{daemon.state}/record.sqlite?mode=ro"
        with contextlib.closing(sqlite3.connect(address, uri=True)) as file:
            return file.execute("SELECT total(typical + odd + unjudged) FROM spans").fetchone()[0]

    matches = list(client.stream(scenes(60) + scenes(3, parts=KITE)))
    model = client.info().id
    wait_until(lambda: written() >= len(matches))  # a query would force the write
    daemon.kill()
    assert "replaying 63" in daemon.start().log
    assert totals(client.verdict_counts()) == tally(matches)
    assert (client.odd_verdicts().total, client.info().id) == (tally(matches)[1], model)


def test_a_resent_request_is_counted_once_even_after_a_kill(daemon, line):
    header, pixels = learning(SPOTTED[0], model="line")
    header["sample"] |= {"size": SPOTTED[0].shape[:2], "channels": 3}

    def resent(verb, *numbers):
        with peer(daemon.endpoint) as raw:
            replies = [raw.ask(header | {"op": verb, "serial": ["me", n]}, pixels) for n in numbers]
        assert all(reply["body"]["typical"] is False for reply in replies)
        return [reply["duplicate"] for reply in replies]

    assert resent("match", 1, 3, 1, 2, 3) == [False, False, True, False, True]
    line.unfreeze()
    assert resent("learn", 1, 1) == [False, True]
    assert (line.verdict_counts().odd, line.info().odd) == (4, 4)
    daemon.kill()
    daemon.start()
    assert resent("match", 2, 3) + resent("learn", 1) == [True] * 3
    assert (line.verdict_counts().odd, line.odd_verdicts().total) == (4, 4)


@pytest.mark.parametrize("name", ["line", "default"])
@pytest.mark.parametrize("replacing", [False, True])
def test_it_goes_with_its_model_and_leaves_no_trace(daemon, name, replacing):
    with inspecting(daemon, name) as doomed, inspecting(daemon, "other") as other:
        doomed.match_many(SPOTTED[:6]), other.match_many(SPOTTED[6:])
        gone, stays = (it.odd_verdict(it.odd_verdicts().verdicts[0].id) for it in (doomed, other))
        before = doomed.info().id
        assert on_disk(daemon, gone)
        doomed.import_model(doomed.export(), replace=True) if replacing else doomed.delete(confirm=True)
        assert not on_disk(daemon, gone)
        assert doomed.create().id != before
        assert (doomed.odd_verdicts().total, doomed.verdict_counts().spans) == (0, [])
        assert other.odd_verdict(stays.id) == stays


def test_the_limit_holds_and_a_noisy_model_does_not_push_out_a_quiet_one(new_daemon):
    daemon = new_daemon("--record-limit", 2).start()
    with inspecting(daemon, "quiet") as quiet, inspecting(daemon, "noisy") as noisy:
        quiet.match_many(SPOTTED[:3])
        noisy.match_many(named(NOISE * 2, "noise"))
        page = noisy.odd_verdicts(limit=200)
        assert 15 < page.total < 60 and noisy.verdict_counts().odd == 120
        assert [each.match.source for each in page.verdicts] == [
            f"noise/{119 - n}.png" for n in range(page.total)
        ]
        assert quiet.odd_verdicts().total == 3
        assert (daemon.state / "record.sqlite").stat().st_size <= 2 * 2**20 == quiet.status().record_limit

        daemon.stop()
        daemon.arguments = ["--record-limit", "1"]
        daemon.start()
        assert sum(file.stat().st_size for file in daemon.state.glob("record.sqlite")) <= 2**20
        assert noisy.odd_verdicts(limit=1).verdicts == page.verdicts[:1]


def test_switched_off_it_keeps_nothing_and_deletes_what_it_kept(daemon, line):
    before = line.match_many(SPOTTED)
    daemon.stop()
    daemon.arguments = ["--record-limit", "0"]
    daemon.start()
    assert line.match_many(SPOTTED) == before
    assert (line.odd_verdicts().total, line.verdict_counts().spans, line.status().record_limit) == (0, [], 0)
    assert line.info().odd == len(SPOTTED)
    assert not list(daemon.state.glob("record*"))


def test_a_damaged_record_is_reported_and_stops_nothing(daemon, line):
    daemon.stop()
    (daemon.state / "record.sqlite").write_bytes(damaged := b"not a database" * 100)
    daemon.start()
    assert line.match_one(SPOTTED[0]).typical is False
    assert "delete record.sqlite" in line.status().storage_error
    assert (daemon.state / "record.sqlite").read_bytes() == damaged and "Traceback" not in daemon.log


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_on_a_full_disk_matching_goes_on_and_the_status_says_so_and_the_counts_wait_for_room(daemon, line):
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (1000, resource.RLIM_INFINITY))
    assert tally(line.match_many(SPOTTED)) == (0, 12, 0)
    assert line.odd_verdicts().total == 0 and "disk" in line.status().storage_error
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    wait_until(lambda: line.status().storage_error is None)
    line.match_one(SPOTTED[0])
    assert (line.odd_verdicts().total, line.verdict_counts().odd) == (1, 13)


def test_an_imported_model_is_calibrated_and_its_past_starts_at_the_import(daemon, line, client):
    assert (client.info().calibrated, client.info().first_image) == (False, 0)
    line.unfreeze()
    line.learn_many(GOOD)
    for _ in range(2):
        assert (line.info().calibrated, line.info().first_image) == (True, 100)
        assert [row["images"] for row in line.history()] == [100, 110]
        assert line.snapshot(at=105).images == 100
        with pytest.raises(BadInput, match="imported at image 100"):
            line.snapshot(at=99)
        daemon.kill()
        daemon.start()


def test_a_state_from_before_the_record_opens(daemon, line):
    daemon.stop()
    edit_state(daemon, "DROP TABLE model_ids"), edit_state(daemon, "PRAGMA user_version = 2")
    assert "from format 2" in daemon.start().log
    line.match_one(SPOTTED[0])
    assert line.odd_verdicts().total == 1
    assert len({model.id for model in line.models()}) == 2
