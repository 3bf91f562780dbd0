"""The client against a real daemon gives what the library gives."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from daemons import free_port
from partwise_clients import Client, Frozen, NoDaemon, NoSuchModel
from partwise_learner import BadImage, BadInput, Failure, Learner, Points, ViewRecognizer
from partwise_learner.images import to_frame
from scenes import KITE, scenes

IMAGES = scenes(150)


def test_an_empty_model_is_a_valid_answer(client):
    snapshot = client.snapshot()
    assert (snapshot.images, snapshot.parts, client.shape) == (0, [], None)


def test_daemon_and_library_agree_bit_for_bit(client):
    learner = Learner()
    assert [client.learn_one(image) for image in IMAGES[:20]] == [learner.learn_one(i) for i in IMAGES[:20]]
    assert client.learn_many(iter(IMAGES[20:])) == learner.learn_many(IMAGES[20:]) == 130
    assert client.export() == learner.to_bytes()
    assert client.snapshot() == learner.snapshot()
    assert client.snapshot().parts
    assert client.match_one(IMAGES[0], masks=True) == learner.match_one(IMAGES[0], masks=True)
    assert client.export() == learner.to_bytes()


def test_paths_colour_frames_and_other_sizes_agree_with_the_library(client, tmp_path):
    Image.fromarray(IMAGES[0]).resize((460, 560)).save(path := tmp_path / "große.png")
    colour = np.dstack([IMAGES[1], IMAGES[2], IMAGES[3]])
    inputs = [path, colour, to_frame(IMAGES[4], (64, 64)), IMAGES[5][:50], Image.fromarray(IMAGES[6])]
    learner = Learner()
    assert list(client.stream(inputs)) == [learner.learn_one(image) for image in inputs]
    assert client.export() == learner.to_bytes()


def test_a_bad_input_keeps_its_place_among_results(client, tmp_path):
    client.learn_many(IMAGES[:30])
    missing = tmp_path / "missing.png"
    results = client.match_many([IMAGES[0], missing, None, Failure("x", "unreadable"), IMAGES[1]])
    assert [isinstance(result, Failure) for result in results] == [False, True, True, True, False]
    assert results[1].source == str(missing)
    assert results[3] == Failure("x", "unreadable")
    assert results[4] == client.match_one(IMAGES[1])


def test_learn_many_stops_at_a_bad_image_with_all_before_it_learned(client):
    with pytest.raises(BadImage, match="NaN"):
        client.learn_many([*IMAGES[:70], np.full((20, 20), np.nan), *IMAGES[70:]])
    assert client.snapshot().images == 70
    assert client.learn_many(IMAGES[70:]) == 80


def test_learn_many_stops_at_an_input_that_only_the_daemon_can_refuse(client):
    pairs = [(image, "robot") for image in IMAGES[:60]]
    with pytest.raises(BadInput, match="label"):
        client.learn_many([*pairs[:10], IMAGES[0], *pairs[10:]])
    assert client.snapshot().images == 10


def test_a_source_that_breaks_leaves_its_earlier_images_learned(client):
    def source():
        yield from IMAGES[:40]
        raise OSError("unplugged")

    with pytest.raises(OSError, match="unplugged"):
        client.learn_many(source())
    assert client.snapshot().images == 40


def test_the_client_can_be_used_inside_its_own_stream(client):
    for done, _ in enumerate(client.stream(IMAGES[:80]), 1):
        if done % 20 == 0:
            assert client.snapshot().images >= done
            client.learn_one(IMAGES[0])
    assert client.snapshot().images == 84


def test_an_abandoned_stream_does_not_wedge_the_client(client):
    stream = client.stream(IMAGES)
    next(stream), next(stream)
    stream.close()
    before = client.learn_one(IMAGES[0]).images
    assert client.snapshot().images == before + 1


def test_a_reused_camera_buffer_is_learned_as_it_was(client):
    def camera(buffer):
        for image in IMAGES[:50]:
            buffer[:] = image
            yield buffer

    client.learn_many(camera(np.empty_like(IMAGES[0])))
    learner = Learner()
    learner.learn_many(IMAGES[:50])
    assert client.export() == learner.to_bytes()


def test_racing_first_images_end_as_the_library_would_in_that_order(daemon):
    shapes = [(112, 92), (60, 200), (200, 60), (90, 90), (300, 200), (70, 140)]
    images = [scenes(1, seed, shape=shape)[0] for seed, shape in enumerate(shapes)]
    clients = [daemon.client() for _ in images]
    for client in clients:  # each now believes that the model is empty
        client.match_one(images[0])
    with ThreadPoolExecutor(len(images)) as pool:
        matches = list(pool.map(Client.learn_one, clients, images))
    learner = Learner()
    for index in np.argsort([match.images for match in matches]):
        assert learner.learn_one(images[index]) == matches[index]
    assert clients[0].export() == learner.to_bytes()


def test_a_client_follows_a_model_replaced_by_one_of_the_other_kind(daemon, client):
    learner, recognizer = Learner(), ViewRecognizer()
    learner.learn_many(IMAGES[:30])
    recognizer.learn_many(IMAGES[:5], "robot")
    large = np.kron(IMAGES[40], np.ones((4, 4), np.uint8))
    with daemon.client() as other:
        for model in (learner, recognizer, learner):
            other.import_model(model.to_bytes(), replace=True)
            assert client.match_many([large, IMAGES[41]]) == model.match_many([large, IMAGES[41]])


def test_view_models_take_labelled_images_and_points(daemon):
    pairs = [(image, "robot") for image in IMAGES[:15]] + [(image, "kite") for image in scenes(15, 1, KITE)]
    rng = np.random.default_rng(0)
    clouds = [(Points(rng.normal(size=(6, 2))), f"solid {index % 3}") for index in range(30)]
    for name, samples in {"default": pairs, "solids": clouds}.items():
        recognizer = ViewRecognizer()
        with daemon.client(name) as client:
            assert list(client.stream(samples)) == [recognizer.learn_one(*pair) for pair in samples]
            assert client.export() == recognizer.to_bytes()
            assert client.snapshot() == recognizer.snapshot()
            assert client.match_one(samples[0][0]).label == samples[0][1]
            assert [row["images"] for row in client.history()] == [0, 10, 20, 30]


def test_a_typo_in_a_query_makes_no_model(daemon):
    with daemon.client("fcaes") as client:
        for query in (client.snapshot, client.history, client.subscribe, lambda: client.match_one(IMAGES[0])):
            with pytest.raises(NoSuchModel, match=r"fcaes.*default"):
                query()
        assert [model.name for model in client.models()] == ["default"]


def test_a_frozen_model_matches_but_refuses_a_whole_feed(client):
    client.learn_many(IMAGES[:30])
    feed = client.open_feed("batch")
    client.freeze()
    with pytest.raises(Frozen):
        list(client.stream(IMAGES, feed=feed))
    assert client.match_one(IMAGES[0]).images == 30
    assert client.open_feed("batch") == feed
    client.unfreeze()
    assert client.learn_many(IMAGES[:5]) == 5


def test_without_a_daemon_the_error_says_how_to_start_one():
    with Client(f"tcp://127.0.0.1:{free_port()}") as client, pytest.raises(NoDaemon, match="partwise serve"):
        client.snapshot()


def test_patience_runs_out_when_the_daemon_stays_away(daemon):
    with daemon.client(patience=0.5) as client:
        client.learn_one(IMAGES[0])
        daemon.kill()
        with pytest.raises(NoDaemon, match=r"0\.5 seconds"):
            client.learn_one(IMAGES[1])
        daemon.start()
        assert client.learn_one(IMAGES[2]).images == 1


def test_a_query_loads_neither_numba_nor_matplotlib(daemon):
    program = (
        "import sys; from partwise_clients.cli.main import main;"
        f"assert main(['model', '--connect', {daemon.endpoint!r}]) == 0;"
        "assert not {'numba', 'matplotlib', 'scipy'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], timeout=60).returncode == 0


@pytest.mark.parametrize("kind", [Learner, ViewRecognizer])
def test_bgr_arrays_give_what_rgb_arrays_give(client, kind):
    rgb = [np.dstack([image, image // 2, 255 - image]) for image in IMAGES[:6]]
    bgr = [image[..., ::-1] for image in rgb]
    label = ["robot"] if kind is ViewRecognizer else []
    expected = kind()
    expected.learn_many(rgb, *label)
    for model in (client, local := kind()):
        model.learn_one(bgr[0], *label, bgr=True)
        model.learn_many(bgr[1:], *label, bgr=True)
        assert model.match_one(bgr[0], bgr=True) == expected.match_one(rgb[0]) != expected.match_one(bgr[0])
        assert model.match_many(bgr, bgr=True) == expected.match_many(rgb)
    assert client.export() == local.to_bytes() == expected.to_bytes()


def test_scores_and_labels_agree_with_the_library(client):
    recognizer = ViewRecognizer()
    views = [*IMAGES[:5], *scenes(5, parts=KITE)]
    for model in (client, recognizer):
        model.learn_many(views, ["robot"] * 5 + ["kite"] * 5)
    assert client.score_one(views[0]) == recognizer.score_one(views[0])
    assert client.predict_one(views[-1]) == recognizer.predict_one(views[-1]) == "kite"
    assert client.score_many(views) == recognizer.score_many(views)
    assert client.predict_many(views) == recognizer.predict_many(views)


def test_a_part_model_has_no_labels_to_predict(client):
    with pytest.raises(BadInput, match="learns parts"):
        client.predict_one(IMAGES[0])


@pytest.mark.parametrize("lone", [np.dstack(IMAGES[:3]), Image.fromarray(IMAGES[0]), to_frame(IMAGES[0])])
def test_one_picture_is_not_learned_row_by_row(client, lone):
    for model in (client, Learner()):
        with pytest.raises(BadInput, match="put it in a list"):
            model.learn_many(lone)
        assert model.snapshot().images == 0


def test_a_folders_name_is_pointed_to_source(client, tmp_path):
    for model in (client, Learner()):
        for images in (str(tmp_path), [tmp_path]):
            with pytest.raises(BadInput, match=r"sources\.Source\(path\)"):
                model.learn_many(images)
