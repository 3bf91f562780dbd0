"""The part model's quality measures for a pretrained vision transformer: python -m benchmarks.dinov2 DATA.

It needs torch and transformers, and downloads facebook/dinov2-small from huggingface.co.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from scipy.cluster.vq import kmeans2
from scipy.spatial.distance import cdist
from scipy.special import softmax
from transformers import AutoModel

from benchmarks import measures

SIDE, PATCHES = 224, 16
MEAN, DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)[..., None, None]
TEMPERATURES = (0.02, 0.05, 0.1)


def tokens(model, images) -> np.ndarray:
    """(images, 1 + patches, width) unit vectors of the gray images; the first is the whole image's."""
    rows = []
    for image in images:
        gray = np.asarray(Image.fromarray(image).convert("L").resize((SIDE, SIDE)), np.float32) / 255
        with torch.inference_mode():
            rows.append(model(torch.from_numpy((gray - MEAN) / DEVIATION)[None]).last_hidden_state[0].numpy())
    return np.array(rows) / np.linalg.norm(rows, axis=2, keepdims=True)


def landmark_error(model, data: Path) -> float:
    """Parts are the soft centres of 16 clusters of patches. The peer gets the best of three softnesses."""
    train, test = (
        tokens(model, measures.pictures(data / "lfpw" / split))[:, 1:] for split in ("train", "test")
    )
    centres, _ = kmeans2(train[::4].reshape(-1, train.shape[2]), 16, minit="++", seed=0)
    centres /= np.linalg.norm(centres, axis=1, keepdims=True)
    places = np.indices((PATCHES, PATCHES)).reshape(2, -1).T

    def parts(patches, temperature):
        weights = softmax(patches @ centres.T / temperature, axis=1)
        return np.einsum("npk,pd->nkd", weights, places).reshape(len(patches), -1)

    train_points, test_points = (measures.landmarks(data, split) for split in ("train", "test"))
    return min(
        measures.regression_error(parts(train, each), train_points, parts(test, each), test_points)
        for each in TEMPERATURES
    )


def auroc(model, folder: Path) -> float:
    """An image scores by the nearest training image."""
    train = tokens(model, measures.pictures(folder / "train"))[:, 0]
    return measures.auroc(folder, lambda images: -cdist(tokens(model, images)[:, 0], train).min(axis=1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets; see docs/quality.md")
    data = parser.parse_args().data
    torch.set_num_threads(1)
    model = AutoModel.from_pretrained("facebook/dinov2-small").eval()
    print(f"Landmark error, lfpw: {landmark_error(model, data):.1f}", flush=True)
    for name in ("cars", "motorbikes", "bottles"):
        print(f"Odd images, {name}: {auroc(model, data / name):.3f}", flush=True)
    started = time.process_time()
    tokens(model, measures.orl(data)[:50])
    print(f"CPU time an image: {1000 * (time.process_time() - started) / 50:.0f} ms")


if __name__ == "__main__":
    main()
