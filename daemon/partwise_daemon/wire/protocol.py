"""The headers of the wire format. docs/protocol.md is the specification."""

import re
from typing import Annotated, Any, ClassVar, Literal

import msgspec
import numpy as np

from partwise_learner.errors import BadModel, BadSettings
from partwise_learner.storage import MAX_MODEL_BYTES

from .defaults import DEFAULT_MODEL
from .errors import BadRequest
from .limits import MAX_HEADER_BYTES, MAX_NAME_LENGTH, MAX_PART_BYTES
from .samples import Layout, Text

VERSION = 1

Count = Annotated[int, msgspec.Meta(ge=0, le=2**62)]
Ordinal = Annotated[int, msgspec.Meta(ge=1, le=2**62)]
Name = Annotated[str, msgspec.Meta(max_length=MAX_NAME_LENGTH)]
Stream = Literal["snapshot", "verdict", "picture"]


class Request(msgspec.Struct, kw_only=True, tag_field="op", forbid_unknown_fields=True):
    """`id` is the client's own, and comes back in the reply."""

    repeatable: ClassVar[bool] = True  # whether sending it twice does no harm
    v: int = VERSION
    id: Count = 0


class ModelRequest(Request, kw_only=True):
    model: Name = DEFAULT_MODEL


class Learn(ModelRequest, kw_only=True, tag="learn"):
    sample: Layout
    label: Text | None = None
    sender: Text = ""
    serial: tuple[Name, Ordinal] | None = None  # (client, sequence number)
    chained: bool = False  # refused if the number before it was
    fitted: bool = False  # the frame's shape is one that the daemon gave
    feed: tuple[Text, Ordinal] | None = None  # (name, position after this input)
    result: bool = True


class Match(ModelRequest, kw_only=True, tag="match"):
    sample: Layout
    sender: Text = ""
    masks: bool = False


class Greet(Request, kw_only=True, tag="hello"):
    pass


class GetStatus(Request, kw_only=True, tag="status"):
    pass


class Describe(ModelRequest, kw_only=True, tag="describe"):
    pass


class GetSnapshot(ModelRequest, kw_only=True, tag="snapshot"):
    at: Count | None = None


class GetHistory(ModelRequest, kw_only=True, tag="history"):
    pass


class Export(ModelRequest, kw_only=True, tag="export"):
    pass


class Create(ModelRequest, kw_only=True, tag="create"):
    kind: Name | None = None
    settings: dict[str, Any] = {}


class Freeze(ModelRequest, kw_only=True, tag="freeze"):
    frozen: bool = True


class Import(ModelRequest, kw_only=True, tag="import"):
    repeatable: ClassVar[bool] = False
    replace: bool = False


class Delete(ModelRequest, kw_only=True, tag="delete"):
    repeatable: ClassVar[bool] = False
    confirm: bool = False


class OpenFeed(ModelRequest, kw_only=True, tag="open_feed"):
    name: Text
    again: bool = False


class FinishFeed(ModelRequest, kw_only=True, tag="finish_feed"):
    name: Text


class Reply(msgspec.Struct, gc=False):
    """`status` is "ok" or an error's code. `id` is None if the request's could not be read."""

    id: int | None
    status: str = "ok"
    error: str | None = None
    duplicate: bool = False
    v: int = VERSION


class SnapshotHeader(msgspec.Struct, frozen=True):
    """Within one `run` of a daemon, `number` rises with every change of the model."""

    model: str
    run: str
    number: int
    v: int = VERSION


class VerdictHeader(msgspec.Struct):
    model: str
    sender: str
    time: float
    learned: bool
    sample: Layout | None = None
    v: int = VERSION


class _AnyHeader(msgspec.Struct):
    v: int = VERSION
    id: int | None = None


_Query = Greet | GetStatus | Describe | GetSnapshot | GetHistory | Export
_Change = Create | Freeze | Import | Delete | OpenFeed | FinishFeed
_requests = msgspec.msgpack.Decoder(Learn | Match | _Query | _Change)
_UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError, TypeError, ValueError, OverflowError)

encode = msgspec.msgpack.Encoder().encode


def decode_request(header: bytes) -> Request:
    """Read an untrusted header, or raise `BadRequest`."""
    _check_header_size(header)
    try:
        request = _requests.decode(header)
    except _UNREADABLE as error:
        _check_version(_skim(header).v)
        raise BadRequest(f"not a valid request: {error}") from None
    _check_version(request.v)
    return request


def request_id(header: bytes) -> int | None:
    """The id in a header that `decode_request` refused, if it can be found."""
    return _skim(header).id


def check_model_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*", name) or len(name) > MAX_NAME_LENGTH:
        raise BadSettings(
            f"a name has 1 to {MAX_NAME_LENGTH} letters, digits and underscores, "
            f"with dots or hyphens after the first; not {name[:100]!r}"
        )
    return name


def check_model_size(size: int) -> None:
    if size > MAX_MODEL_BYTES:
        raise BadModel(f"larger than the limit of {MAX_MODEL_BYTES // 2**20} MB for a model")


def split_model(data: bytes) -> list[bytes]:
    """A model file as message parts."""
    check_model_size(len(data))
    return [data[start : start + MAX_PART_BYTES] for start in range(0, len(data), MAX_PART_BYTES)]


def encode_request(request: Request) -> bytes:
    """A header that holds a user's values, which may be NumPy's. Raises `BadRequest` for odd ones."""
    try:
        header = msgspec.msgpack.encode(request, enc_hook=_plain)
    except (TypeError, ValueError, OverflowError) as error:
        raise BadRequest(f"cannot send this request: {error}") from None
    _check_header_size(header)
    return header


def topic(stream: Stream, model: str) -> bytes:
    """The last slash keeps the subscribers of "face" from hearing "faces"."""
    return f"{stream}/{model}/".encode()


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} is not a plain value")


def _skim(header: bytes) -> _AnyHeader:
    try:
        return msgspec.msgpack.decode(header, type=_AnyHeader)
    except _UNREADABLE:
        return _AnyHeader()


def _check_header_size(header: bytes) -> None:
    if len(header) > MAX_HEADER_BYTES:
        raise BadRequest(f"a header has at most {MAX_HEADER_BYTES} bytes, not {len(header)}")


def _check_version(version: int) -> None:
    if version != VERSION:
        raise BadRequest(f"this daemon speaks protocol {VERSION}, not {version}; upgrade the older side")
