"""The headers of the wire format. docs/protocol.md is the specification."""

import functools
import operator
import re
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, ClassVar, Literal

import msgspec
import numpy as np

from partwise_learner.errors import BadInput, BadModel, BadSettings
from partwise_learner.online import OnlineModel
from partwise_learner.storage import MAX_MODEL_BYTES

from .defaults import DEFAULT_MODEL
from .errors import BadRequest
from .limits import MAX_HEADER_BYTES, MAX_NAME_LENGTH, MAX_PAGE, MAX_PART_BYTES, MAX_SPANS, WINDOW
from .samples import FrameLayout, Layout, Text, unpack_sample

VERSION = 1

Count = Annotated[int, msgspec.Meta(ge=0, le=2**62)]
Ordinal = Annotated[int, msgspec.Meta(ge=1, le=2**62)]
Time = Annotated[float, msgspec.Meta(ge=-1e18, le=1e18)]  # seconds since 1970; the bounds refuse NaN
Name = Annotated[str, msgspec.Meta(max_length=MAX_NAME_LENGTH)]
Fingerprint = Annotated[int, msgspec.Meta(ge=0)]  # 64 bits that stand for a stored image
Marked = tuple[Fingerprint, Text | None]  # with the label
Stream = Literal["snapshot", "verdict", "picture"]


class Request(msgspec.Struct, kw_only=True, tag_field="op", forbid_unknown_fields=True):
    """`id` is the client's own, and comes back in the reply."""

    repeatable: ClassVar[bool] = True  # whether sending it twice does no harm
    v: int = VERSION
    id: Count = 0


class ModelRequest(Request, kw_only=True):
    model: Name = DEFAULT_MODEL


class SampleRequest(ModelRequest, kw_only=True):
    """Has a payload, which `sample` describes, and waits its turn."""

    sample: Layout
    sender: Text = ""
    kind: Name | None = None  # of the model that the frame was made for
    serial: tuple[Name, Ordinal] | None = None  # (client, sequence number)


class Learn(SampleRequest, kw_only=True, tag="learn"):
    label: Text | None = None
    chained: bool = False  # refused if the number before it was
    fitted: bool = False  # has no effect, but clients and journals of 0.1.0 hold it
    feed: tuple[Text, Ordinal] | None = None  # (name, position after this input)
    fingerprint: Fingerprint | None = None
    again: bool = False  # learned even if the fingerprint is known
    result: bool = True


class Judge(SampleRequest, kw_only=True):
    """Its numbers are apart from those of `Learn`, and only keep a resent one from being counted twice."""

    masks: bool = False
    anomaly_map: bool = False


class Match(Judge, kw_only=True, tag="match"):
    pass


class Find(Judge, kw_only=True, tag="find"):
    pass


class Bundle(Request, kw_only=True, tag="bundle"):
    """Its payload holds several sample requests, and its reply's body their replies."""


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


class RecordQuery(ModelRequest, kw_only=True):
    pass


class Selection(RecordQuery, kw_only=True):
    """The verdicts of `since <= time < until`, given while the model had at most `at` images."""

    since: Time | None = None
    until: Time | None = None
    at: Count | None = None
    learned: bool | None = None


class GetVerdictCounts(Selection, kw_only=True, tag="verdict_counts"):
    spans: Annotated[int, msgspec.Meta(ge=1, le=MAX_SPANS)] = 300


class GetOddVerdicts(Selection, kw_only=True, tag="odd_verdicts"):
    source: Text | None = None
    sender: Text | None = None
    reason: Text | None = None
    before: Count | None = None
    offset: Count = 0
    limit: Annotated[int, msgspec.Meta(ge=0, le=MAX_PAGE)] = 50


class GetOddVerdict(RecordQuery, kw_only=True, tag="odd_verdict"):
    verdict: Count


OwnersQuery = GetOddVerdicts | GetOddVerdict


class Export(ModelRequest, kw_only=True, tag="export"):
    pass


class GetFeeds(ModelRequest, kw_only=True, tag="feeds"):
    pass


class AskKnown(ModelRequest, kw_only=True, tag="known"):
    images: list[Marked]


class Remember(ModelRequest, kw_only=True, tag="remember"):
    images: list[Marked]


class Create(ModelRequest, kw_only=True, tag="create"):
    kind: Name | None = None
    settings: dict[str, Any] = {}


class Edit(ModelRequest, kw_only=True):
    """A change to a model, made between two images and stored before the reply.

    A subclass in this file is all that the daemon needs of a new verb. Its tag names the model's method, and
    its own fields are that method's arguments.
    """

    def apply(self, model: OnlineModel, data: bytes) -> None:
        verb = str(self.__struct_config__.tag)
        if not hasattr(model, verb):
            raise BadInput(f"the model {self.model!r} learns {model.kind}, and so has no {verb}")
        getattr(model, verb)(**self.arguments(data))

    def arguments(self, data: bytes) -> dict[str, Any]:
        return {
            name: getattr(self, name) for name in self.__struct_fields__ if name not in Edit.__struct_fields__
        }

    def relabelled(self) -> dict[str, str | None]:
        """The labels whose images now have another, or with None are no longer in the model."""
        return {}


class PictureEdit(Edit, kw_only=True):
    """Has a payload, which `sample` describes, and which is the method's `image`."""

    sample: FrameLayout

    def arguments(self, data: bytes) -> dict[str, Any]:
        arguments = super().arguments(data)
        arguments["image"] = unpack_sample(arguments.pop("sample"), data)
        return arguments


class Mark(PictureEdit, kw_only=True, tag="mark"):
    points: dict[str, tuple[float, float] | None]


class Ignore(PictureEdit, kw_only=True, tag="ignore"):
    polygon: list[tuple[float, float]]


class Accept(PictureEdit, kw_only=True, tag="accept"):
    pass


class NamePart(Edit, kw_only=True, tag="name_part"):
    part_id: int
    name: Text | None


class Freeze(Edit, kw_only=True, tag="freeze"):
    frozen: bool = True

    def apply(self, model: OnlineModel, data: bytes) -> None:
        (model.freeze if self.frozen else model.unfreeze)()


class SetFalseAlarmRate(Edit, kw_only=True, tag="set_false_alarm_rate"):
    rate: float


class RenameLabel(Edit, kw_only=True, tag="rename_label"):
    repeatable: ClassVar[bool] = False
    old: Text
    new: Text

    def relabelled(self) -> dict[str, str | None]:
        return {self.old: self.new}


class ForgetLabel(Edit, kw_only=True, tag="forget_label"):
    repeatable: ClassVar[bool] = False
    label: Text

    def relabelled(self) -> dict[str, str | None]:
        return {self.label: None}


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


_Query = Greet | GetStatus | Describe | GetSnapshot | GetHistory | Export | GetFeeds | AskKnown
_Record = GetVerdictCounts | GetOddVerdicts | GetOddVerdict
_Change = Create | Import | Delete | OpenFeed | FinishFeed | Remember
_Edit = functools.reduce(
    operator.or_,
    [*(edit for edit in Edit.__subclasses__() if edit is not PictureEdit), *PictureEdit.__subclasses__()],
)
_requests = msgspec.msgpack.Decoder(Learn | Match | Find | Bundle | _Query | _Record | _Change | _Edit)
_bundled = msgspec.msgpack.Decoder(
    Annotated[list[tuple[bytes, bytes]], msgspec.Meta(min_length=1, max_length=WINDOW)]
)
_UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError, TypeError, ValueError, OverflowError)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} is not a plain value")


encode = msgspec.msgpack.Encoder(enc_hook=_plain).encode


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


def decode_bundle(payload: bytes) -> list[tuple[SampleRequest, bytes, int]]:
    """Each request in an untrusted bundle, with its payload and its size; or raise `BadRequest`."""
    try:
        messages = _bundled.decode(payload)
    except _UNREADABLE as error:
        raise BadRequest(f"not a valid bundle: {error}") from None
    members = []
    for header, data in messages:
        if not isinstance(request := decode_request(header), SampleRequest):
            raise BadRequest("a bundle holds only `learn`, `match` and `find`")
        members.append((request, data, len(header) + len(data)))
    return members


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


def in_headers(images: Iterable[Marked]) -> Iterator[list[Marked]]:
    """Fingerprints and labels in lists that each fit a request."""
    some: list[Marked] = []
    size = 0
    for fingerprint, label in images:
        some.append((fingerprint, label))
        size += 16 + 4 * len(label or "")  # at most
        if size > MAX_HEADER_BYTES // 2:
            yield some
            some, size = [], 0
    if some:
        yield some


def encode_request(request: Request) -> bytes:
    """A header that holds a user's values, which may be NumPy's. Raises `BadRequest` for odd ones."""
    try:
        header = encode(request)
    except (TypeError, ValueError, OverflowError) as error:
        raise BadRequest(f"cannot send this request: {error}") from None
    _check_header_size(header)
    return header


def topic(stream: Stream, model: str) -> bytes:
    """The last slash keeps the subscribers of "face" from hearing "faces"."""
    return f"{stream}/{model}/".encode()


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
