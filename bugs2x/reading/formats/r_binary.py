"""The files of R's `save` and `saveRDS`. Functions and the other objects that are not data are passed over."""

from __future__ import annotations

import re
import warnings
from functools import partial
from typing import Any

import numpy as np

from bugs2x import limits
from bugs2x.errors import BadInput
from bugs2x.reading.formats.r_functions import Argument, Value, with_attributes
from bugs2x.reading.source import File

_OBJECT = re.compile(rb"X\n\0\0\0[\2\3]|B\n[\2\3]\0\0\0|A\r?\n[23]\r?\n[0-9]{6}\r?\n")
_LATIN_1 = 4


def is_r_binary(file: File) -> bool:
    return bool(file.is_workspace or _OBJECT.match(file.content))


def read_r_binary(file: File) -> list[Argument]:
    """The objects of a workspace, or the members of the one object. A bare array takes the name of its file."""
    from rdata.parser import DEFAULT_ALTREP_MAP, parse_data

    unlisted = limits.Tally(limits.UNLISTED, file.name)

    def sequence(kind: bytes, state: Any) -> Any:
        """R saves `1:n` as its length, its start and its step."""
        unlisted.add(abs(state.value[0]))
        return DEFAULT_ALTREP_MAP[kind](state)

    sequences = {kind: partial(sequence, kind) for kind in (b"compact_intseq", b"compact_realseq")}
    try:
        with warnings.catch_warnings(action="ignore"):
            root = parse_data(file.content, altrep_constructor_dict={**DEFAULT_ALTREP_MAP, **sequences}).object
        value = _pairs(root, 0) if file.is_workspace else _value(root, 0)
    except BadInput:
        raise
    except Exception as error:  # rdata has no exception of its own
        advice = "in R, put just the data in a list, and save that with saveRDS()"
        raise BadInput(
            f"cannot read the R objects in {file.name}: {error or type(error).__name__}", None, advice
        ) from None
    return value if isinstance(value, list) else [Argument(file.part or file.stem, value, None)]


def _followed(node: Any) -> Any:
    return node.referenced_object if node.info.type.name == "REF" else node


def _text(node: Any) -> str:
    text: bytes | None = node.value
    return "NA" if text is None else text.decode("latin-1" if node.info.gp & _LATIN_1 else "utf-8", "backslashreplace")


def _pairs(node: Any, depth: int) -> list[Argument]:
    members = []
    while node is not None and node.info.type.name == "LIST":
        value, rest = node.value
        members.append(Argument(_text(_followed(node.tag).value) if node.tag else "", _value(value, depth + 1), None))
        node = rest
    return members


def _value(node: Any, depth: int) -> Value:
    node = _followed(node)
    kind = node.info.type.name
    if depth > limits.DATA_NESTING.most or kind not in ("LGL", "INT", "REAL", "STR", "VEC"):
        return None
    attributes = {member.name: member.value for member in _pairs(node.attributes, depth)}
    classes = attributes.get("class")
    if isinstance(classes, np.ndarray) and "integer64" in classes.flat:
        return None
    if kind == "VEC":
        # A fitted model holds copies of its data, and estimates under the names of its parameters.
        if isinstance(classes, np.ndarray) and not {"list", "data.frame"} & set(classes.flat):
            return None
        return with_attributes([Argument("", _value(each, depth + 1), None) for each in node.value], attributes, None)
    if kind == "STR":
        values = np.array([_text(each) for each in node.value], object)
    else:
        # R's NA is a signalling NaN, about which NumPy would warn at each use.
        values = np.ma.filled(np.ma.array(node.value, dtype=float), np.nan)
        values = np.where(np.isnan(values), np.nan, values)
    if isinstance(shape := attributes.get("dim"), np.ndarray):
        limits.AXES.check(shape.size, "an array")
        values = values.reshape(shape.astype(int), order="F")
    return with_attributes(values, attributes, None)
