"""From a category's frame to an image. Points are rows, so a map is applied as `points @ map`."""

import numpy as np

from partwise_learner.figures.shapes import corners_of
from partwise_learner.results import Ellipse, LocatedPart, Part, Pose

_THINNEST = 0.25  # pixels; an ellipse with no width could not be stretched to another


def frame_to_image(pose: Pose, shape: tuple[int, int]) -> np.ndarray:
    """Two rows that turn and scale, and one that shifts. Both sides count from a pixel's corner."""
    turn = pose.zoom * _turn(pose.angle)
    middle = np.array(shape[::-1]) / 2
    return np.vstack([turn, np.array([pose.x, pose.y]) + 0.5 - middle @ turn])


def found_outline(found: LocatedPart, usual: Part | None, pose: Pose) -> np.ndarray:
    """Its mask's outline, or else its usual one, turned as the object lies and stretched to its ellipse."""
    if found.patch or usual is None:
        return corners_of(found)
    way = np.linalg.inv(_stretch(usual.ellipse)) @ _turn(pose.angle) @ _stretch(found.ellipse)
    return (corners_of(usual) - (usual.x, usual.y)) @ way + (found.x, found.y)


def _turn(degrees: float) -> np.ndarray:
    cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cosine, sine], [-sine, cosine]])


def _stretch(ellipse: Ellipse) -> np.ndarray:
    """Makes the ellipse of the unit circle, without turning it."""
    turn = _turn(ellipse.angle)
    return turn.T @ np.diag(np.maximum([ellipse.major, ellipse.minor], _THINNEST)) @ turn
