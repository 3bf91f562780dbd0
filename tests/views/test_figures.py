import io

import numpy as np
import pytest
from PIL import Image

from benchmarks.solids import solids, turntable
from partwise_learner import ViewRecognizer
from partwise_learner.figures.canvas import to_png
from partwise_learner.figures.views import draw_view_match, draw_view_snapshot

AWKWARD = ["$\\broken{$", "two\nlines", "x" * 200]
PAIRS = turntable(dict(zip(AWKWARD, solids(3).values(), strict=True)), range(0, 360, 90))


@pytest.mark.parametrize("count", [0, len(PAIRS)])
def test_results_draw_themselves_whatever_the_labels(count):
    recognizer = ViewRecognizer()
    recognizer.learn_many(PAIRS[:count])
    for result in (recognizer.snapshot(), recognizer.match_one(PAIRS[0][0])):
        assert np.ptp(Image.open(io.BytesIO(result._repr_png_())).convert("L")) > 200


def test_the_contact_sheet_has_a_row_of_kept_views_for_each_label():
    recognizer = ViewRecognizer()
    recognizer.learn_many(PAIRS)
    [panel] = draw_view_snapshot(recognizer.snapshot()).axes
    assert [round(image.get_size()[1] / image.get_size()[0]) for image in panel.images] == [4, 4, 4]
    assert panel.texts[0].get_text() == AWKWARD[0]
    beside = draw_view_match(recognizer.match_one(PAIRS[0][0]), PAIRS[0][0])
    assert beside.get_suptitle().startswith(AWKWARD[0]) and to_png(beside)
