"""Generated 3-D objects, and pictures of them from any side."""

import numpy as np
from scipy.spatial.transform import Rotation

_LIGHT = np.array([-0.35, -0.5, -0.79])


def solid(rng, lumps=6):
    """A cluster of coloured ellipsoids: (centre, half-axes, turn, colour) of each."""
    return [
        (
            rng.uniform(-0.42, 0.42, 3),
            rng.uniform(0.12, 0.45, 3),
            Rotation.from_quat(rng.normal(size=4)).as_matrix(),
            rng.uniform(0.3, 1.0, 3),
        )
        for _ in range(lumps)
    ]


def render(lumps, azimuth, elevation=15.0, side=96, *, shift=(0.0, 0.0), zoom=1.0, colour=False):
    """An 8-bit orthographic picture of a solid on a turntable, lit from the upper left. Angles in degrees."""
    camera = Rotation.from_euler("yx", [azimuth, elevation], degrees=True).as_matrix()
    axis = np.linspace(-1, 1, side)
    x, y = np.meshgrid((axis - 2 * shift[0]) / zoom, (axis - 2 * shift[1]) / zoom)
    rays = np.stack([x, y, np.zeros_like(x)], axis=-1)
    depth, image = np.full(x.shape, np.inf), np.full((*x.shape, 3), 0.05)
    for centre, half_axes, turn, paint in lumps:
        to_sphere = (camera @ turn) / half_axes
        start, step = (rays - camera @ centre) @ to_sphere, to_sphere[2]
        along = start @ step / (step @ step)
        chord = along**2 - ((start**2).sum(axis=-1) - 1) / (step @ step)
        hit = -along - np.sqrt(np.maximum(chord, 0))
        front = (chord > 0) & (hit < depth)
        normals = (start[front] + hit[front, None] * step) @ to_sphere.T
        lit = np.maximum(normals @ _LIGHT / np.linalg.norm(normals, axis=1), 0)
        depth[front], image[front] = hit[front], (0.3 + 0.7 * lit[:, None]) * paint
    return (255 * (image if colour else image.mean(axis=-1))).astype(np.uint8)


def solids(count, seed=0):
    """Solids by name."""
    rng = np.random.default_rng(seed)
    return {f"solid {index}": solid(rng) for index in range(count)}


def turntable(objects, azimuths, **options):
    """(image, label) of each solid from each side, one label after another."""
    return [(render(lumps, turn, **options), name) for name, lumps in objects.items() for turn in azimuths]


def point_views(rng, points, count, azimuths=360.0, elevations=60.0):
    """(count, k, 2) orthographic views of (k, 3) points, from directions spread evenly over a patch of the
    viewing sphere that is so many degrees wide and high."""
    top = np.sin(np.radians(elevations / 2))
    angles = [np.radians(rng.uniform(0, azimuths, count)), np.arcsin(rng.uniform(-top, top, count))]
    cameras = Rotation.from_euler("yx", np.transpose(angles)).as_matrix()
    return points @ cameras[:, :2].transpose(0, 2, 1)
