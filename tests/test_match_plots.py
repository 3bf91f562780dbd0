import numpy as np
import pytest
from matplotlib.patches import Polygon

from partwise_learner import Learner
from partwise_learner.figures.matches import draw_matches
from partwise_learner.results import Match, Pose
from scenes import KITE, scenes


@pytest.mark.parametrize(("shape", "count"), [((400, 200), 2), ((400, 200), 4), ((34, 94), 3)])
def test_titles_stay_inside_the_figure(shape, count):
    match = Match(
        "a.png",
        shape,
        1,
        -3.0,
        False,
        Pose(1, 1, 1, 0),
        [],
        [],
        [],
        [],
        -2.0,
        "parts 365, 367 are displaced",
        1,
    )
    figure = draw_matches([(match, np.zeros(shape))] * count)
    figure.draw_without_rendering()
    assert max(panel.title.get_window_extent().y1 for panel in figure.axes) <= figure.bbox.y1


def test_no_label_covers_a_mark():
    marks = {"head": (100.0, 100.0), "tail": (108.0, 104.0), "tip": (2.0, 2.0)}
    match = Match(
        "a.png", (200, 200), 1, 0.0, True, Pose(1, 1, 1, 0), [], [], [], [], category=1, marks=marks
    )
    figure = draw_matches([(match, None)])
    figure.draw_without_rendering()
    [panel] = figure.axes
    labels = [text.get_bbox_patch().get_window_extent() for text in panel.texts if text.get_text() in marks]
    dots = panel.transData.transform(list(marks.values()))
    assert len(labels) == len(marks) and not any(label.count_contains(dots) for label in labels)


def test_a_picture_of_no_known_kind_is_drawn_without_parts():
    learner = Learner()
    learner.learn_many(scenes(50))
    known, stranger = (learner.match_one(scenes(1, seed=1, **kind)[0]) for kind in ({}, {"parts": KITE}))
    assert stranger.category is None and stranger.parts
    drawn = [draw_matches([(match, None)]).axes[0].findobj(Polygon) for match in (known, stranger)]
    assert drawn[0] and not drawn[1]
