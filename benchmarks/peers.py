"""What a user could run instead of each of our jobs. Each peer takes a uint8 image, and uses one thread."""

from functools import cache

import cv2
import higra
import numpy as np
import onnxruntime
from artlib import FuzzyART
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file
from skimage import measure, segmentation

_pixel_graph = cache(higra.get_4_adjacency_graph)


def _four_cuts(hierarchy, image, levels):
    graph = _pixel_graph(image.shape)
    tree, altitudes = hierarchy(
        graph, higra.weight_graph(graph, image.astype(float), higra.WeightFunction.L1)
    )
    return [higra.labelisation_horizontal_cut_from_threshold(tree, altitudes, level) for level in levels]


def quasi_flat_zones(image):
    return _four_cuts(higra.quasi_flat_zone_hierarchy, image, (2, 4, 8, 16))


def watershed(image):
    return _four_cuts(higra.watershed_hierarchy_by_area, image, image.size // np.array([500, 200, 80, 30]))


class Assembled:
    """At each of four scales: scikit-image's segmentation and region properties, and an artlib network."""

    def __init__(self):
        self.networks = {scale: FuzzyART(rho=0.9, alpha=0.001, beta=0.1) for scale in (400, 150, 60, 20)}

    def __call__(self, image):
        for scale, network in self.networks.items():
            regions = measure.regionprops(segmentation.felzenszwalb(image, scale=scale, min_size=10) + 1)
            rows = np.array(
                [
                    (each.area / image.size, *np.divide(each.centroid, image.shape), each.eccentricity)
                    for each in regions
                ]
            )
            network.partial_fit(np.hstack([rows, 1 - rows]))


class Hog:
    """OpenCV's sliding detector with its own weights, which are for people: the time is the same for any."""

    def __init__(self):
        cv2.setNumThreads(1)
        self.detector = cv2.HOGDescriptor()
        self.detector.setSVMDetector(cv2.HOGDescriptor.getDefaultPeopleDetector())

    def __call__(self, image):
        return self.detector.detectMultiScale(image, winStride=(8, 8), scale=1.12)


class ResNet:
    """ResNet-18 to its third layer at 256×256 in ONNX Runtime: the least that PatchCore or PaDiM costs."""

    def __init__(self):
        self.weights = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
        self.nodes = []
        x = self._node("Relu", self._convolved("image", "conv1", "bn1", 2))
        x = self._node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        for layer in (1, 2, 3):
            for block in (0, 1):
                at, stride = f"layer{layer}.{block}", 2 if layer > 1 and not block else 1
                inner = self._node("Relu", self._convolved(x, f"{at}.conv1", f"{at}.bn1", stride))
                skip = self._convolved(x, f"{at}.downsample.0", f"{at}.downsample.1", 2) if stride == 2 else x
                x = self._node("Add", self._convolved(inner, f"{at}.conv2", f"{at}.bn2", 1), skip)
                x = self._node("Relu", x)
        used = {name for node in self.nodes for name in node.input}
        graph = helper.make_graph(
            self.nodes,
            "resnet",
            [helper.make_tensor_value_info("image", TensorProto.FLOAT, (1, 3, 256, 256))],
            [helper.make_tensor_value_info(x, TensorProto.FLOAT, None)],
            [numpy_helper.from_array(values, name) for name, values in self.weights.items() if name in used],
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])
        self.session = onnxruntime.InferenceSession(model.SerializeToString(), options)

    def __call__(self, image):
        return self.session.run(None, {"image": cv2.dnn.blobFromImage(image, 1 / 255, (256, 256))})

    def _node(self, operator, *inputs, **attributes) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [f"x{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def _convolved(self, x, kernel, norm, stride) -> str:
        pads = [self.weights[f"{kernel}.weight"].shape[2] // 2] * 4
        x = self._node("Conv", x, f"{kernel}.weight", strides=[stride] * 2, pads=pads)
        moments = (f"{norm}.{name}" for name in ("weight", "bias", "running_mean", "running_var"))
        return self._node("BatchNormalization", x, *moments)
