"""Perrin et al.'s outputs, from the library and from `partwise model`, and its experiment's consensus."""

import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from benchmarks.paper_runs import experiment, joined
from partwise_learner import BadInput, Learner, ViewRecognizer
from partwise_learner.figures import paper
from partwise_learner.figures.canvas import to_png
from partwise_learner.maps import match_maps
from scenes import ROBOT, scene, scenes, smooth_noise

ROBOTS = scenes(150)


def learned(images, **settings):
    learner = Learner(**settings)
    learner.learn_many(images)
    return learner


def true_mask(name, shape):
    x, y, half_width, half_height, _ = ROBOT[name]
    down, across = (np.indices(shape) + 0.5) / np.reshape(shape, (2, 1, 1))
    return ((across - x) / half_width) ** 2 + ((down - y) / half_height) ** 2 <= 1


def best_overlap(shapes, mask):
    return ((shapes & mask).sum(axis=(1, 2)) / (shapes | mask).sum(axis=(1, 2))).max()


@pytest.mark.parametrize("settings", [{}, {"preset": "paper", "starts": 2}, {"shape": (224, 184)}])
def test_the_maps_give_the_parts_true_shapes(settings):
    learner = learned(ROBOTS, **settings)
    maps, parts = match_maps(learner), learner.snapshot().parts
    assert maps.scales.shape == (4, *learner.shape) and len(maps.parts) == len(parts)
    assert all(one.max() <= part.frequency + 1e-6 for one, part in zip(maps.parts, parts, strict=True))
    for name in ("lamp", "dial", "slot"):
        mask = true_mask(name, learner.shape)
        assert best_overlap(maps.shapes, mask) > 0.55
        assert maps.scales.max(axis=0)[mask].mean() > 0.5


def test_the_figures_show_the_images_own_regions_and_threshold():
    learner, image = Learner(), scene(np.random.default_rng(0))[0]
    seen = learner.prepare(learner.frame_of(image)).view(image.shape)
    for scale, panel in enumerate(paper.draw_segmentation(learner, image).axes[1:]):
        drawn, labels = panel.images[0].get_array(), seen.regions.tree.label_map(scale)
        assert np.allclose(drawn[labels == labels[56, 46]], seen.gray[labels == labels[56, 46]].mean())
    chart = paper.draw_histogram(learner, image).axes[1]
    threshold = seen.regions.borders.threshold
    left = sum(
        bar.get_height() for bar in chart.patches if bar.get_center()[0] < chart.lines[0].get_xdata()[0]
    )
    assert left == seen.regions.borders.histogram[:threshold].sum() > 0


@pytest.mark.parametrize("draw", [paper.draw_frequencies, paper.draw_shapes, paper.draw_segmentation])
def test_an_empty_model_is_refused_and_one_without_parts_drawn(draw):
    with pytest.raises(BadInput, match="empty"):
        draw(Learner())
    with pytest.raises(BadInput, match=r"empty|no kind of object"):
        draw(learned(smooth_noise(2)))
    learner = learned(smooth_noise(2), prototypes=smooth_noise(1))
    assert not learner.snapshot().parts and to_png(draw(learner)).startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("figure", "on_image", "from_file"),
    [
        ("parts", True, False),
        ("segmentation", True, True),
        ("frequencies", False, False),
        ("shapes", False, True),
        ("histogram", False, True),
    ],
)
def test_the_command_draws_what_the_library_draws(partwise, new_daemon, figure, on_image, from_file):
    learner = learned(ROBOTS[:40])
    if from_file:
        learner.save("saved")
        where = ["--file", "saved"]
    else:
        daemon = new_daemon().start()
        with daemon.client() as client:
            client.learn_many(ROBOTS[:40])
        where = ["--connect", daemon.endpoint]
    Image.fromarray(ROBOTS[-1][:80]).save("$x^$.png")
    image = ["$x^$.png"] if on_image else []
    partwise("model", *where, "--plot", "out.png", "--figure", figure, *(f"--image={name}" for name in image))
    expected = Image.open(io.BytesIO(to_png(getattr(paper, f"draw_{figure}")(learner, *image))))
    assert np.array_equal(Image.open("out.png"), expected)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["--figure", "shapes"], "--plot"),
        (["--plot", "out.png", "--figure", "shapes"], "views model"),
        (["--plot", "out.png", "--figure", "frequencies", "--image", "a.png"], "--image"),
        (["--at", 3], "--at"),
        (["--plot", "views"], "overwrite"),
    ],
)
def test_a_figure_that_cannot_be_drawn_is_refused(partwise, arguments, reason):
    ViewRecognizer().save("views")
    assert reason in partwise("model", "--file", "views", *arguments, status=1)
    assert not Path("out.png").exists()


def test_joining_one_start_models_equals_learning_the_starts_together():
    prototypes, images = ROBOTS[:3], ROBOTS[3:43]
    apart = joined([learned(images, preset="paper", prototypes=[image]) for image in prototypes])
    together = learned(images, preset="paper", prototypes=prototypes)
    [category] = together.categories
    category.finder.publish(category.finder.catalogue.empty())
    category.refresh()
    assert len(apart.snapshot().parts) > 3 and apart.snapshot().parts == together.snapshot().parts


def test_the_experiments_consensus_has_maps_of_its_own():
    consensus = experiment(ROBOTS[3:43], ROBOTS[:3], preset="paper").consensus
    assert best_overlap(match_maps(consensus).shapes, true_mask("slot", consensus.shape)) > 0.55
