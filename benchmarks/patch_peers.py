"""Two pretrained flaw detectors, on the pixels that Partwise gets: python -m benchmarks.patch_peers DATA.

Each keeps a sample of its training patches, and scores a picture by its three patches farthest from them.
It needs torch and transformers, and downloads both models from huggingface.co.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from PIL import Image
from safetensors.torch import load_file
from scipy import ndimage
from torch.nn import functional
from transformers import AutoModel

from benchmarks import flaw_measures, measures
from benchmarks.dinov2 import DEVIATION, MEAN

KEPT, FARTHEST = 20_000, 3


def tensor(image: np.ndarray, side: int) -> torch.Tensor:
    pixels = np.asarray(Image.fromarray(image).convert("RGB").resize((side, side)), np.float32) / 255
    return torch.from_numpy((pixels.transpose(2, 0, 1) - MEAN) / DEVIATION)[None]


def resnet_patches(weights, image) -> torch.Tensor:
    """PatchCore's features (Roth et al., 2022): layers 2 and 3 of ResNet-18, each averaged over 3×3."""

    def convolved(x, kernel, norm, stride=1):
        kernel = weights[f"{kernel}.weight"]
        moments = (weights[f"{norm}.{name}"] for name in ("running_mean", "running_var", "weight", "bias"))
        return functional.batch_norm(
            functional.conv2d(x, kernel, None, stride, kernel.shape[2] // 2), *moments
        )

    x, layers = functional.max_pool2d(convolved(tensor(image, 256), "conv1", "bn1", 2).relu(), 3, 2, 1), []
    for layer in (1, 2, 3):
        for block in (0, 1):
            at, stride = f"layer{layer}.{block}", 2 if layer > 1 and not block else 1
            inner = convolved(x, f"{at}.conv1", f"{at}.bn1", stride).relu()
            skip = convolved(x, f"{at}.downsample.0", f"{at}.downsample.1", 2) if stride == 2 else x
            x = (convolved(inner, f"{at}.conv2", f"{at}.bn2") + skip).relu()
        layers.append(functional.avg_pool2d(x, 3, 1, 1))
    joined = torch.cat([layers[1], functional.interpolate(layers[2], scale_factor=2, mode="bilinear")], 1)
    return joined[0].flatten(1).T


def dinov2_patches(model, image) -> torch.Tensor:
    return functional.normalize(model(tensor(image, 224)).last_hidden_state[0, 1:], dim=1)


def inspect(patches_of, memory, image) -> tuple[float, np.ndarray]:
    distances = torch.cdist(patches_of(image), memory).amin(1)
    side = round(len(distances) ** 0.5)
    heat = Image.fromarray(distances.reshape(side, side).numpy()).resize(
        image.shape[1::-1], Image.Resampling.BILINEAR
    )
    return float(distances.topk(FARTHEST).values.mean()), ndimage.gaussian_filter(np.asarray(heat), 4)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets; see docs/quality.md")
    data = parser.parse_args().data
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    resnet = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    dinov2 = AutoModel.from_pretrained("facebook/dinov2-small").eval()
    peers = {"PatchCore": partial(resnet_patches, resnet), "DINOv2": partial(dinov2_patches, dinov2)}
    print("| Peer | Set | Image AUROC | Pixel AUROC | Points at the fault | ms |\n|---|---|---|---|---|---|")
    for peer, patches_of in peers.items():
        for name in flaw_measures.SETS:
            train = measures.labelled(data / name)[0]
            patches = torch.cat([patches_of(image) for image in train])
            inspector = partial(inspect, patches_of, patches[torch.randperm(len(patches))[:KEPT]])
            started = time.process_time()
            for image in train[:5]:
                inspector(image)
            milliseconds = 1000 * (time.process_time() - started) / 5
            image, pixel, near = flaw_measures.figures(data / name, inspector)
            print(
                f"| {peer} | `{name}` | {image:.3f} | {pixel:.3f} | {near:.2f} | {milliseconds:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
