"""Checking settings against their declared types, and saying in words what a bad one may be."""

import reprlib
from collections.abc import Collection, Mapping
from typing import Any, TypeVar

import msgspec
import numpy as np
from msgspec import inspect

from .errors import BadSettings

Checked = TypeVar("Checked", bound=msgspec.Struct)


def plain_settings(given: Mapping[str, Any], declared: type[msgspec.Struct]) -> dict[str, Any]:
    """Python's values in place of NumPy's. An unknown name is refused."""
    names, plain = declared.__struct_fields__, {}
    for name, value in given.items():
        if name not in names:
            raise BadSettings(f"unknown setting {reprlib.repr(name)}; choose from {', '.join(names)}")
        try:
            plain[name] = msgspec.to_builtins(value, enc_hook=_unwrapped)
        except (TypeError, ValueError, RecursionError):
            raise _refusal(name, value, declared, ()) from None
    return plain


def check_each(
    values: Mapping[str, Any], declared: type[msgspec.Struct], listed: Collection[str] = ()
) -> None:
    """Refuse the first value that its type rules out. `listed` settings may give one entry for all."""
    for field in msgspec.structs.fields(declared):
        if field.name in values:
            value = values[field.name]
            try:
                msgspec.convert([value] if field.name in listed and is_one(value) else value, field.type)
            except msgspec.ValidationError:
                raise _refusal(field.name, value, declared, listed) from None


def is_one(value: object) -> bool:
    """Whether this is one entry of a listed setting: a number, or a list of names."""
    return not isinstance(value, list | tuple) or all(isinstance(each, str) for each in value)


def together(values: Mapping[str, Any], declared: type[Checked]) -> Checked:
    """Settings that have each been checked, unless they conflict."""
    try:
        return msgspec.convert(values, declared)
    except msgspec.ValidationError as error:
        raise BadSettings(str(error)) from None


def _unwrapped(value: object) -> Any:
    array = np.asarray(value)
    if array.dtype == object:
        raise TypeError
    return array.tolist()


def _refusal(
    name: str, value: object, declared: type[msgspec.Struct], listed: Collection[str]
) -> BadSettings:
    [kind] = (inspect.type_info(each.type) for each in msgspec.structs.fields(declared) if each.name == name)
    if name in listed and isinstance(kind, inspect.VarTupleType):
        allowed = f"{_in_words(kind.item_type)}, or a list with one such for each scale"
    else:
        allowed = _in_words(kind)
    return BadSettings(f"{name} must be {allowed}, not {reprlib.repr(value)}")


def _in_words(kind: inspect.Type) -> str:
    match kind:
        case inspect.IntType():
            return f"a whole number {_range(kind)}"
        case inspect.FloatType():
            return f"a number {_range(kind)}"
        case inspect.BoolType():
            return "true or false"
        case inspect.LiteralType():
            return f"one of {', '.join(map(str, kind.values))}"
        case inspect.TupleType():
            return f"{len(kind.item_types)} values, each {_in_words(kind.item_types[0])}"
        case inspect.VarTupleType():
            return f"a list whose entries are each {_in_words(kind.item_type)}"
        case inspect.UnionType():
            return ", or ".join(map(_in_words, kind.types))
    return "None"


def _range(kind: inspect.IntType | inspect.FloatType) -> str:
    highest = kind.le if kind.lt is None else kind.lt - 1  # only whole numbers have an open upper end
    if kind.gt is not None:
        return f"above {kind.gt:,} and at most {highest:,}"
    return f"from {kind.ge:,} up" if highest is None else f"from {kind.ge:,} to {highest:,}"
