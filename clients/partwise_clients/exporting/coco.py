"""Matches as COCO annotations (cocodataset.org/#format-data)."""

from typing import Any

import numpy as np

from partwise_learner.results import CategorySnapshot, Match, Part

Record = dict[str, Any]

_OUTSIDE, _VISIBLE = 0, 2  # a keypoint's third number


class Coco:
    """Each kind of object is a category, and so is each of the given parts."""

    def __init__(self, categories: list[CategorySnapshot], parts: list[Part]) -> None:
        self.images: list[Record] = []
        self.annotations: list[Record] = []
        self._objects: dict[int, Record] = {
            each.id: {
                "id": number,
                "name": f"object {each.id}",
                "supercategory": "object",
                "keypoints": list(each.marks),
                "skeleton": [],
            }
            for number, each in enumerate(categories, 1)
        }
        owners = {part.id: self._objects[each.id]["name"] for each in categories for part in each.parts}
        self._parts: dict[int, Record] = {
            part.id: {
                "id": number,
                "name": part.name or f"part {part.id}",
                "supercategory": owners[part.id],
                "part": part.id,
            }
            for number, part in enumerate(parts, len(categories) + 1)
        }

    def add_image(self, file_name: str, source: str | None, shape: tuple[int, ...]) -> None:
        record = {"file_name": file_name, "height": shape[0], "width": shape[1], "source": source}
        self.images.append({"id": len(self.images) + 1, **record})

    def add_object(self, match: Match, category: int) -> int:
        """To the last image. Its segmentation is its box. Returns the annotation's id."""
        (height, width), (x, y, across, down) = match.source_shape, match.box
        keypoints: list[float] = []
        left, right = np.clip([x, x + across], 0, width).round(2).tolist()
        top, bottom = np.clip([y, y + down], 0, height).round(2).tolist()
        for x, y in (match.marks[name] for name in self._objects[category]["keypoints"]):
            inside = -0.5 <= x <= width - 0.5 and -0.5 <= y <= height - 0.5
            keypoints += [round(x, 2), round(y, 2), _VISIBLE] if inside else [0, 0, _OUTSIDE]
        return self._annotate(
            self._objects[category],
            bbox=[left, top, right - left, bottom - top],
            area=(right - left) * (bottom - top),
            segmentation=[[left, top, right, top, right, bottom, left, bottom]],
            keypoints=keypoints,
            num_keypoints=keypoints[2::3].count(_VISIBLE),
            attributes={name: getattr(match, name) for name in ("typical", "score", "confidence", "reason")},
        )

    def add_part(self, id_: int, mask: np.ndarray, box: list[int], owner: int) -> None:
        segmentation = {"size": list(mask.shape), "counts": _run_lengths(mask, box[0], box[2])}
        self._annotate(
            self._parts[id_],
            bbox=box,
            area=int(np.count_nonzero(mask)),
            segmentation=segmentation,
            object=owner,
        )

    def document(self) -> Record:
        return {
            "info": {"description": "Exported by Partwise"},
            "licenses": [],
            "images": self.images,
            "categories": [*self._objects.values(), *self._parts.values()],
            "annotations": self.annotations,
        }

    def _annotate(self, category: Record, **fields: Any) -> int:
        ids = {"id": len(self.annotations) + 1, "image_id": len(self.images), "category_id": category["id"]}
        self.annotations.append({**ids, "iscrowd": 0, **fields})
        return len(self.annotations)


def _run_lengths(mask: np.ndarray, left: int, width: int) -> list[int]:
    """Down the columns, starting with a run of zeros. Only these columns hold any of the mask."""
    changes = np.flatnonzero(np.diff(mask[:, left : left + width + 1].ravel(order="F"), prepend=False))
    return np.diff(changes + left * len(mask), prepend=0, append=mask.size).tolist()
