"""A recursion in which each turn reads only its own slices and the turn before, so that `scan` carries just those.

Carrying whole arrays would make the gradient quadratic in the number of turns.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from bugs2x.analysis.model import Define, Variable
from bugs2x.analysis.schedule import Sweep
from bugs2x.language.algebra import Counter, difference, free_counters, refs_in
from bugs2x.reading.syntax import Ref


@dataclass(frozen=True)
class Slice:
    """The elements of a variable at which one index is the turn plus a shift."""

    name: str
    axis: int
    shift: int

    @classmethod
    def of(cls, ref: Ref, counter: str) -> Slice | None:
        axes = [axis for axis, index in enumerate(ref.indices) if counter in free_counters(index)]
        shift = difference(ref.indices[axes[0]], Counter(counter)) if len(axes) == 1 else None
        return None if shift is None else cls(ref.name, axes[0], shift)


def slices_of(
    sweep: Sweep, tensors: Collection[str], variables: Mapping[str, Variable]
) -> tuple[list[Slice], list[Slice]] | None:
    """Those that each turn writes whole, and those that it reads from elsewhere."""
    counter, written = sweep.loop.counter, dict[str, Slice]()
    defines = [step for step in sweep.body if isinstance(step, Define) and not step.adds and not step.block]
    for define in defines:
        own = Slice.of(define.element, counter)
        if own is None or define.name in written:
            return None
        sizes, indices = (list(each) for each in (variables[own.name].sizes, define.element.indices))
        del sizes[own.axis], indices[own.axis]
        if not Variable("", tuple(sizes)).is_filled_by(
            Define(target=Ref("", tuple(indices)), value=define.value, loops=define.loops)
        ):
            return None
        written[own.name] = own
    read: dict[Slice, None] = {}
    for ref in refs_in(*(define.value for define in defines)):
        found = Slice.of(ref, counter)
        if own := written.get(ref.name):
            if found not in (own, Slice(own.name, own.axis, own.shift - 1)):
                return None
        elif found and ref.name in tensors:
            read[found] = None
    return None if sweep.backwards or len(defines) < len(sweep.body) else (list(written.values()), list(read))
