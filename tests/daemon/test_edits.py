"""Changes to a hosted model between two images."""

import resource

import numpy as np
import pytest

from cartons import carton_model, cartons, date, spot
from partwise_clients import Conflict, StorageError
from partwise_clients.cli.main import main
from partwise_learner import BadInput, BadSettings, Failure, Learner, ViewRecognizer
from scenes import KITE, scenes

VIEWS = [(image, "robot") for image in scenes(3)] + [(image, "kite") for image in scenes(3, parts=KITE)]


def labels(snapshot):
    return [known.label for known in snapshot.objects]


def test_edits_are_the_librarys_and_outlast_a_kill(daemon, client):
    library = ViewRecognizer()
    for verb, arguments in [("rename_label", ("robot ", "droid")), ("forget_label", ("kite",))]:
        for model in (client, library):
            model.learn_many(VIEWS)
            getattr(model, verb)(*arguments)
            model.learn_many(VIEWS[:1])
        daemon.kill()
        daemon.start()
        assert client.export() == library.to_bytes()
    assert labels(client.snapshot()) == ["droid", "robot"]
    assert [row["images"] for row in client.history()] == [0, 10, 14]


def test_the_commands_and_what_a_subscriber_sees(daemon, client, capsys):
    client.learn_many(VIEWS)
    with client.subscribe() as snapshots:
        assert labels(snapshots.receive(30)) == ["robot", "kite"]
        for words, expected in [
            (["rename-label", "default", "kite", "cerf-volant"], ["robot", "cerf-volant"]),
            (["forget-label", "default", "robot"], ["cerf-volant"]),
        ]:
            assert main(["models", *words, "--connect", daemon.endpoint]) == 0
            assert labels(snapshots.receive(30)) == expected
    assert main(["models", "forget-label", "default", "robot", "--connect", daemon.endpoint]) == 1
    assert "no label 'robot'" in capsys.readouterr().err


def test_fingerprints_follow_their_label(client):
    def teach(views):
        return sum(not isinstance(result, Failure) for result in client.stream(views, fingerprints=range(6)))

    assert teach(VIEWS) == 6
    client.rename_label("robot", "droid")
    assert teach((image, "droid ") for image, _ in VIEWS[:3]) == 0
    client.forget_label("kite")
    assert teach([(image, "droid") for image, _ in VIEWS[:3]] + VIEWS[3:]) == 3


def test_the_false_alarm_rate_moves_at_once_while_frozen_and_outlasts_a_kill(daemon, client, capsys):
    library = Learner()
    for model in (client, library):
        model.learn_many(scenes(60))
        model.freeze()
    before = client.snapshot().categories[0].threshold
    assert main(["models", "set", "default", "--false-alarm-rate", "0.3", "--connect", daemon.endpoint]) == 0
    assert "to 0.3, from 0.05" in capsys.readouterr().out
    library.set_false_alarm_rate(0.3)
    assert client.snapshot().categories[0].threshold > before
    with pytest.raises(BadSettings, match="false_alarm_rate"):
        client.set_false_alarm_rate(5)
    daemon.kill()
    daemon.start()
    assert client.export() == library.to_bytes()
    assert client.match_one(VIEWS[0][0]) == library.match_one(VIEWS[0][0])


def test_the_command_that_made_a_model_still_starts_it_and_undoes_no_new_rate(new_daemon):
    daemon = new_daemon("--set", "false_alarm_rate=0.1").start()
    with daemon.client() as client:
        for step in range(150):
            client.set_false_alarm_rate(0.2 + step / 1000)
        client.set_false_alarm_rate(0.01)
        daemon.kill()
        assert "false_alarm_rate = 0.01, not 0.1" in daemon.start().log
        assert client.create(false_alarm_rate=0.01).settings["false_alarm_rate"] == 0.01
        with pytest.raises(Conflict, match="models set"):
            client.create(false_alarm_rate=0.02)
        client.delete(confirm=True)
        client.create(seed=1)
        with pytest.raises(Conflict, match="models set"):
            client.create(false_alarm_rate=0.1)


def test_a_views_model_has_no_false_alarm_rate(client):
    client.create("views")
    with pytest.raises(BadInput, match="learns views"):
        client.set_false_alarm_rate(0.1)


def test_marks_and_names_are_the_librarys_and_outlast_a_kill(daemon, client):
    library, images = Learner(), scenes(45)
    for model in (client, library):
        model.learn_many(images[:40])
        model.freeze()
        model.mark(images[0], {"lamp": np.array([33, 37])})
        model.name_part(model.snapshot().parts[0].id, "first")
        with pytest.raises(BadInput, match="outside"):
            model.mark(images[0], {"far": (999, 0)})
        model.unfreeze()
        model.learn_many(images[40:])
    daemon.kill()
    daemon.start()
    assert client.export() == library.to_bytes()
    match = client.match_one(images[1])
    assert match == library.match_one(images[1])
    assert list(match.marks) == ["lamp"] and "first" in [part.name for part in match.parts]


def test_corrections_and_maps_are_the_librarys_and_outlast_a_kill(daemon, client):
    library, [marked], [dated] = carton_model(), cartons(1, spot), cartons(1, date, seed=1, shift=(0, 0))
    client.import_model(library.to_bytes(), replace=True)
    assert client.match_one(marked, anomaly_map=True) == library.match_one(marked, anomaly_map=True)
    assert client.find(marked, anomaly_map=True) == library.find(marked, anomaly_map=True) != []
    for model in (client, library):
        model.accept(marked)
        model.ignore(dated, np.array([(66, 138), (106, 138), (106, 150), (66, 150)]))
        with pytest.raises(BadInput, match="corners"):
            model.ignore(dated, [(0, 0)])
    daemon.kill()
    daemon.start()
    assert client.export() == library.to_bytes() != carton_model().to_bytes()
    assert client.match_one(marked).typical
    assert client.match_one(dated).score > carton_model().match_one(dated).score + 3


def test_a_part_model_has_no_labels(client):
    with pytest.raises(BadInput, match="learns parts"):
        client.forget_label("robot")


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_an_edit_that_cannot_be_stored_changes_nothing(daemon, client):
    list(client.stream(VIEWS, fingerprints=range(6)))
    before = client.export()
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (1000, resource.RLIM_INFINITY))
    with pytest.raises(StorageError):
        client.forget_label("kite")
    assert client.export() == before
