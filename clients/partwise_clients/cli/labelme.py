"""The points of a LabelMe file, and the picture that they are on."""

from pathlib import Path, PureWindowsPath

import msgspec

from partwise_learner.errors import BadInput


class _Shape(msgspec.Struct):
    label: str
    points: list[tuple[float, float]]
    shape_type: str | None = None


class LabelMe(msgspec.Struct, rename="camel"):
    shapes: list[_Shape]
    image_path: str | None = None
    image_data: bytes | None = None
    image_width: int | None = None
    image_height: int | None = None

    @property
    def points(self) -> list[tuple[str, tuple[float, float]]]:
        return [
            (shape.label, point)
            for shape in self.shapes
            if shape.shape_type == "point"
            for point in shape.points
        ]

    def picture(self, beside: Path) -> bytes | Path:
        """The picture within the file, or else the one that it names, perhaps in Windows's way."""
        if not (self.image_data or self.image_path):
            raise BadInput(f"{beside} neither holds a picture nor names one")
        return self.image_data or beside.parent / PureWindowsPath(self.image_path or "").as_posix()


def read_labelme(path: Path) -> LabelMe:
    try:
        labels = msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=LabelMe)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BadInput(f"{path} is not a LabelMe file in UTF-8: {error}") from None
    if not labels.points:
        raise BadInput(f"{path} has no points; in LabelMe, draw them with Create Point")
    return labels
