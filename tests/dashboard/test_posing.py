import msgspec
import numpy as np
from skimage.draw import polygon2mask

from partwise_clients.dashboard.posing import found_outline
from partwise_learner import Learner
from partwise_learner.figures.shapes import ellipse_of
from partwise_learner.results import Ellipse, LocatedPart, Part, Pose
from scenes import dropped


def test_an_outline_follows_its_object_right_round():
    arrow = [(10.0, 18.0), (16.0, 20.0), (10.0, 22.0)]
    usual = Part(1, 0, 12, 20, Ellipse(4, 2, 0), 1, 1, 0, None, [], outline=arrow)
    for angle, tip in [(0, (108, 50)), (90, (100, 58)), (180, (92, 50)), (-90, (100, 42))]:
        found = LocatedPart(1, True, 100, 50, Ellipse(8, 4, angle % 180))
        assert np.allclose(found_outline(found, usual, Pose(0, 0, 2, angle))[1], tip)


def test_a_usual_outline_is_nearer_to_the_mask_than_an_ellipse_is():
    images, learner = dropped(130)[0], Learner()
    learner.learn_many(images[:120])
    usual, overlaps = {part.id: part for part in learner.snapshot().parts}, []
    for image in images[120:]:
        match = learner.match_one(image, masks=True)
        for part in (each for each in match.parts if each.found and each.whole):
            outline = found_outline(msgspec.structs.replace(part, patch=None), usual[part.id], match.pose)
            drawn = [polygon2mask(part.mask.shape, ring[:, ::-1]) for ring in (outline, ellipse_of(part))]
            overlaps.append([(each & part.mask).sum() / (each | part.mask).sum() for each in drawn])
    as_outline, as_ellipse = np.mean(overlaps, axis=0)
    assert as_outline > max(as_ellipse, 0.8)
