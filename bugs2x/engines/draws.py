"""What every engine returns: draws under their BUGS names."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]


class Elements(NamedTuple):
    nodes: list[str]
    """Such as `b[1,2]`."""
    values: Floats
    """(element, chain, draw)"""


@dataclass
class Draws:
    engine: str
    values: dict[str, Floats]
    """(chain, draw, ...) for each variable, with NaN in elements that the model leaves undefined."""
    warmup: int
    thin: int
    seed: int
    seconds: float
    """Wall time of sampling alone."""
    cpu_seconds: float
    build_seconds: float
    divergent: NDArray[np.bool_] | None = None
    """(chain, draw), from samplers that can diverge."""
    selection: dict[str, NDArray[np.bool_]] = field(default_factory=dict)
    """The monitored elements of each variable that is monitored only in part."""
    state: str = ""
    """JSON from which the engine can go on: the chains' last points, and what the warm-up learnt."""
    doubts: list[str] = field(default_factory=list)
    """Reasons for distrust that the draws themselves do not show."""

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of chains, and of draws in each."""
        return next((values.shape[:2] for values in self.values.values()), (1, 1))

    def elements(self) -> Elements:
        """The scalar nodes that are monitored and defined, last index fastest."""
        nodes, blocks = [], []
        for name, values in self.values.items():
            shown = ~np.isnan(values).all(axis=(0, 1)) & self.selection.get(name, True)
            places = (np.argwhere(shown) + 1).tolist()
            nodes += [f"{name}[{','.join(map(str, place))}]" if place else name for place in places]
            blocks.append(np.moveaxis(values, (0, 1), (-2, -1))[shown])
        return Elements(nodes, np.concatenate(blocks, dtype=float) if blocks else np.empty((0, 1, 1)))
