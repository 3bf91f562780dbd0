"""The daemon's errors, and the codes under which errors travel."""

from partwise_learner.errors import BadImage, BadInput, BadModel, BadSettings, PartwiseError


class BadRequest(PartwiseError, ValueError):
    """A message that does not follow the protocol."""


class NoSuchModel(PartwiseError, LookupError):
    """A name that no model has."""


class NoSuchVerdict(PartwiseError, LookupError):
    """An id that no kept verdict of the model has."""


class AccessDenied(PartwiseError, PermissionError):
    """The daemon refused the client's key or its lack of one, or keeps what was asked for its owner."""


class Conflict(BadSettings):
    """A request at odds with what is stored."""


class Frozen(BadInput):
    """A frozen model was asked to learn."""


class Skipped(BadInput):
    """A chained image whose predecessor was refused."""


class Known(BadInput):
    """An image whose fingerprint the model has been taught already."""


class WrongShape(PartwiseError):
    """A frame made for another kind of model, or for another shape than a views model's."""


class OutOfOrder(PartwiseError):
    """A sequence number past the one expected."""


class Busy(PartwiseError):
    """The daemon's queue is full."""


class StorageError(PartwiseError):
    """The state cannot be written or read, as on a full disk."""


class BadState(PartwiseError):
    """A state folder that is damaged, too new or in use."""


class InternalError(PartwiseError):
    """A fault in Partwise; the daemon's log has the details."""


ERRORS: dict[str, type[PartwiseError]] = {
    "bad_request": BadRequest,
    "bad_input": BadInput,
    "bad_image": BadImage,
    "bad_settings": BadSettings,
    "bad_model": BadModel,
    "bad_state": BadState,
    "no_such_model": NoSuchModel,
    "no_such_verdict": NoSuchVerdict,
    "denied": AccessDenied,
    "conflict": Conflict,
    "frozen": Frozen,
    "skipped": Skipped,
    "known": Known,
    "wrong_shape": WrongShape,
    "out_of_order": OutOfOrder,
    "busy": Busy,
    "storage": StorageError,
    "internal": InternalError,
}
_CODES = {error_type: code for code, error_type in ERRORS.items()}


def code_of(error: PartwiseError) -> str:
    """The code of the error's nearest class that has one."""
    return next((_CODES[base] for base in type(error).__mro__ if base in _CODES), "internal")


def error_from(code: str, message: str) -> PartwiseError:
    """Undo `code_of`."""
    return ERRORS.get(code, PartwiseError)(message)
