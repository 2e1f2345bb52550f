"""Tells which elements of an expression are the same function of the unknown nodes.

What the data fix is evaluated as usual. Anything else is a NaN whose spare bits are a hash of how it is computed, so
that it moves through arrays like a number, and two are the same function if their bits are equal.
"""

from __future__ import annotations

from collections.abc import Sequence
from zlib import crc32

import numpy as np

from bugs2x.analysis.evaluate import Evaluator, Frame, put
from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.model import Array, Define, Model, is_simulation
from bugs2x.language.formulas import array_rank
from bugs2x.language.laws import Law
from bugs2x.reading.syntax import Call, Expr, Ref

_QUIET_NAN, _SPARE = np.uint64(0x7FF8 << 48), np.uint64(2**51 - 1)
OUT_OF_RANGE = (_QUIET_NAN | np.uint64(1)).view(float)
"""The value of what reads an element that does not exist."""


def bits(values: Array) -> Array:
    return np.asarray(values, float).view(np.uint64)


def is_out_of_range(values: Array) -> Array:
    return np.asarray(bits(values) == bits(OUT_OF_RANGE))


def _mixed(key: Array) -> Array:
    """The finaliser of splitmix64."""
    key = (key ^ (key >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    key = (key ^ (key >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(key ^ (key >> np.uint64(31)))


def _as_nan(key: Array) -> Array:
    return np.asarray(key & _SPARE | _QUIET_NAN).view(float)


class Fingerprints(Evaluator):
    """A hash has 51 bits, so callers compare the results under two seeds."""

    def __init__(self, model: Model, seed: int) -> None:
        self.model, self.facts = model, facts_of(model)
        self._random = np.random.default_rng(seed)
        self._salt = self._random.integers(2**63, dtype=np.uint64)
        self._values: dict[str, Array] = {}

    def shape(self, name: str) -> tuple[int, ...]:
        return self.facts.shape(name)

    def values(self, name: str) -> Array:
        if name not in self._values:
            fixed = self.facts.values(name)
            values = self._values[name] = self._unique(np.where(np.isnan(fixed), np.nan, fixed))
            defines = [writer for writer in self.model.writers[name] if isinstance(writer, Define)]
            is_opaque = name in self.facts.ancestors(name) or any(d.adds or is_simulation(d) for d in defines)
            for define in defines if np.isnan(fixed).any() and not is_opaque else []:
                for index, computed in self.results(define, define.value, self.facts.domain(define)):
                    put(values, index, computed)
            np.copyto(values, OUT_OF_RANGE, where=np.isnan(values) & ~self._exists(name))
        return self._values[name]

    def _exists(self, name: str) -> Array:
        earlier = self.model.variables[name].starts_from
        return self.facts.defined(name) | (self._exists(earlier) if earlier else False)

    def _unique(self, values: Array) -> Array:
        """A NaN that has no hash equals nothing else."""
        bare = np.isnan(values) & (bits(values) & _SPARE == 0)
        if not bare.any():
            return np.asarray(values)
        return np.where(bare, _as_nan(self._random.integers(2**63, size=bare.shape, dtype=np.uint64)), values)

    def _hashed(self, name: str, args: Sequence[Array], rank: int = 0, shape: tuple[int, ...] = ()) -> Array:
        key, broken = np.asarray(self._salt + np.uint64(crc32(name.encode()))), np.asarray(False)
        for arg in args:
            own, axes = bits(arg), tuple(range(1, arg.ndim))
            if axes:
                own = _mixed(own ^ _mixed(self._salt + np.arange(own[0].size, dtype=np.uint64)).reshape(own.shape[1:]))
            key, broken = _mixed(_mixed(key) + own.sum(axis=axes)), broken | is_out_of_range(arg).any(axis=axes)
        if rank:
            key, broken = key.reshape(-1, *[1] * rank), broken.reshape(-1, *[1] * rank)
            key = _mixed(key + np.arange(np.prod(shape[1:]), dtype=np.uint64).reshape(shape[1:]))
        return np.where(broken, OUT_OF_RANGE, _as_nan(key))

    def _value(self, expr: Expr, frame: Frame) -> Array:
        if not isinstance(expr, Ref):
            return self._unique(super()._value(expr, frame))
        indices = [self._value(index, frame) for index in expr.indices]
        values = self._read(self.values(expr.name), indices)
        if (missed := bits(values) == _QUIET_NAN).any():
            is_unknown = np.isnan(sum(indices))
            return np.where(missed, np.where(is_unknown, self._hashed(expr.name, indices), OUT_OF_RANGE), values)
        return values

    def _apply(self, call: Call, frame: Frame) -> Array:
        return self._unique(super()._apply(call, frame))

    def _functional(self, call: Call, frame: Frame) -> Array:
        return self._nothing(call, frame)

    def _draw(self, call: Call, law: Law, kind: str, leading: Sequence[Expr], frame: Frame) -> Array:
        return self._nothing(call, frame)

    def _compute(self, call: Call, args: Sequence[Array], frame: Frame) -> Array:
        result = super()._compute(call, args, frame)
        if not np.isnan(result).any():
            return result
        hashed = self._hashed(call.name, args, array_rank(call), result.shape)
        match call.name, args:
            case "ifelse", [test, a, b]:
                hashed = np.where(np.isnan(test), np.where(bits(a) == bits(b), a, hashed), np.where(test != 0, a, b))
            case "pick", [k, *_]:
                hashed = np.where(np.isnan(k), hashed, result)
            case "*" | "times" | "+", [a, b]:
                neutral = int(call.name != "+")
                hashed = np.where(a == neutral, b, np.where(b == neutral, a, hashed))
            case "^", [a, b]:
                hashed = np.where(b == 0, 1.0, np.where(b == 1, a, hashed))
        return np.where(np.isnan(result), hashed, result)


def distinct(*keys: Array) -> tuple[Array, Array]:
    """The first row of each different combination of the keys, in order of appearance, and the one of each row."""
    order = np.lexsort(keys)
    starts = np.zeros(len(order), bool)
    starts[:1] = True
    for key in keys:
        starts[1:] |= np.diff(key[order]) != 0
    first, back = order[starts], np.empty(len(order), int)
    back[order] = np.argsort(np.argsort(first))[np.cumsum(starts) - 1]
    return np.sort(first), back
