"""Reading the small TOML files that hold settings and keys."""

import tomllib
from os import PathLike
from typing import TypeVar

import msgspec

from partwise_learner.errors import BadSettings

from .paths import expanded

MAX_TOML_BYTES = 2**16

Content = TypeVar("Content")


def read_toml(path: str | PathLike[str], content_type: type[Content]) -> Content:
    """The file's content, checked against a type. Raises `BadSettings`, naming the file and the cause."""
    with expanded(path).open("rb") as file:
        data = file.read(MAX_TOML_BYTES + 1)
    if len(data) > MAX_TOML_BYTES:
        raise BadSettings(f"{path}: larger than the limit of {MAX_TOML_BYTES // 1024} KB")
    try:
        return msgspec.convert(tomllib.loads(data.decode("utf-8-sig")), content_type)
    except UnicodeDecodeError:
        raise BadSettings(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise BadSettings(f"{path}: not valid TOML: {error}") from None
    except msgspec.ValidationError as error:
        raise BadSettings(f"{path}: {error}") from None
