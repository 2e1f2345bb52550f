"""The model's graph, laid out with parents above their children and a plate around the nodes of each loop."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from bugs2x.analysis.graph import Graph
from bugs2x.analysis.model import Draw, Model, Relation, Role, Statement
from bugs2x.language.algebra import names_in, refs_in
from bugs2x.reading.syntax import Assignment, Expr
from bugs2x.results.explaining.passages import Passage, range_of

LETTER, HEIGHT, GAP, ROW = 7.9, 30, 16, 72
PAD, CAPTION = 12, 24
ROUNDS = 12


@dataclass(eq=False)
class Box:
    """A node, or a plate with the boxes inside it."""

    label: str
    role: str = ""
    inside: list[Box] = field(default_factory=list)
    x: float = 0
    y: float = 0
    width: float = 0
    height: float = HEIGHT
    layer: int = 0

    @property
    def centre(self) -> float:
        return self.x + self.width / 2

    def is_beside(self, other: Box) -> bool:
        return other.y < self.y + self.height and self.y < other.y + other.height

    def all(self) -> Iterator[Box]:
        yield self
        for box in self.inside:
            yield from box.all()

    def move(self, by: float) -> None:
        for box in self.all():
            box.x += by


@dataclass(frozen=True)
class Diagram:
    width: float
    height: float
    nodes: dict[str, Box]
    plates: list[Box]
    arrows: list[tuple[str, str, str]]
    """The parent, the child and an SVG path."""


def diagram(model: Model, passages: Sequence[Passage]) -> Diagram:
    plates, edges = _structure(model, passages)
    random = Graph.of(model).random()
    nodes = {name: Box(name, _role(model, name, random), width=max(40, LETTER * len(name) + 22)) for name in plates}
    root = Box("")
    for name, path in plates.items():
        plate = root
        for label in path:
            if not (inner := next((box for box in plate.inside if box.inside and box.label == label), None)):
                plate.inside.append(inner := Box(label))
            plate = inner
        plate.inside.append(nodes[name])
    links = [(nodes[parent], nodes[child]) for parent, child in edges]
    _assign_layers(list(nodes.values()), links)
    _stack(root, nodes)
    for _ in range(ROUNDS):
        _pack(root, links)
    root.move(-root.x)
    arrows = [(a.label, b.label, _path(a, b, list(nodes.values()))) for a, b in links]
    return Diagram(root.width, root.height + PAD, nodes, [box for box in root.all() if box.inside][1:], arrows)


def _structure(model: Model, passages: Sequence[Passage]) -> tuple[dict[str, tuple[str, ...]], list[tuple[str, str]]]:
    """The plates around each variable, and who reads whom. A datum is on the plates whose counters index it."""
    plates: dict[str, tuple[str, ...]] = {}
    read: dict[str, tuple[str, ...]] = {}
    edges = []
    for passage in passages:
        if (item := passage.item) and passage.name in model.variables:
            path = tuple(map(range_of, passage.loops))
            plates[passage.name] = max(plates.get(passage.name, ()), path, key=len)
            right: list[Expr | None] = [item.value] if isinstance(item, Assignment) else [item.distribution]
            right += [item.bounds.lower, item.bounds.upper] if not isinstance(item, Assignment) and item.bounds else []
            counters = [loop.counter for loop in passage.loops]
            for ref in refs_in(*filter(None, right)):
                if ref.name in model.variables and ref.name not in counters:
                    read.setdefault(ref.name, tuple(p for p, c in zip(path, counters) if c in names_in(*ref.indices)))
                    edges.append((ref.name, passage.name))
    return plates | {name: path for name, path in read.items() if name not in plates}, list(dict.fromkeys(edges))


def _role(model: Model, name: str, random: set[Statement]) -> str:
    relations = [relation for relation in model.of_kind(Relation) if relation.name == name]
    roles = {relation.role for relation in relations if isinstance(relation, Draw)}
    order = (Role.SUMMED, Role.OBSERVED, Role.CENSORED, Role.PARAMETER, Role.SIMULATED)
    return next((str(role) for role in order if role in roles), "derived" if random.intersection(relations) else "data")


def _assign_layers(nodes: list[Box], links: list[tuple[Box, Box]]) -> None:
    """Each node as low as its children let it be. Where a variable reads its own descendants, that link is let go."""
    heights: dict[Box, int] = {}
    children: dict[Box, list[Box]] = {node: [] for node in nodes}
    for parent, child in links:
        children[parent].append(child)
    order, seen = list[Box](), set[Box]()
    for start in sorted(nodes, key=lambda node: any(child is node for _, child in links)):
        path = [] if start in seen else [start]
        while path:
            seen.add(path[-1])
            if unseen := [child for child in children[path[-1]] if child not in seen]:
                path.append(unseen[0])
            else:
                order.append(node := path.pop())
                heights[node] = max((heights[child] + 1 for child in children[node] if child in heights), default=0)
    for node in reversed(order):
        parents = [parent.layer for parent, child in links if child is node and heights[parent] > heights[node]]
        is_leaf = not heights[node] and parents
        node.layer = max(parents) + 1 if is_leaf else max(heights.values()) - heights[node]


def _stack(root: Box, nodes: dict[str, Box]) -> None:
    """Sets the heights, with room between two layers for the plates that end and begin there."""

    def layers(plate: Box) -> list[int]:
        return [box.layer for box in plate.all() if not box.inside]

    def depth(plate: Box, layer: int, end: int) -> int:
        own = plate is not root and bool(plate.inside) and sorted(layers(plate))[end] == layer
        return own + max((depth(box, layer, end) for box in plate.inside), default=0)

    y = float(PAD)
    for layer in sorted({node.layer for node in nodes.values()}):
        y += PAD * depth(root, layer, 0)
        for node in nodes.values():
            node.y = y if node.layer == layer else node.y
        y += ROW + max(0, CAPTION * depth(root, layer, -1) - PAD)
    for plate in reversed([box for box in root.all() if box.inside]):
        plate.y = min(box.y for box in plate.inside) - PAD
        plate.height = max(box.y + box.height for box in plate.inside) + (CAPTION if plate is not root else 0) - plate.y


def _pack(plate: Box, links: list[tuple[Box, Box]]) -> None:
    """Moves each box towards what it is linked with, as far as the boxes beside it allow."""
    wishes, members = {}, set(plate.all())
    for box in plate.inside:
        if box.inside:
            _pack(box, links)
        own = set(box.all())
        ends = [(a, b) for link in links for a, b in (link, link[::-1]) if a in own and b not in own]
        # What is outside the plate settles the order within it, but must not stretch it.
        pulls = [b.centre - a.centre if b in members else max(-GAP, min(GAP, b.centre - a.centre)) for a, b in ends]
        wishes[box] = box.x + 0.7 * fmean([*pulls, 0.3 * (plate.centre - box.centre)])
    placed: list[Box] = []
    for box in sorted(plate.inside, key=lambda box: wishes[box] + box.width / 2):
        box.move(max([wishes[box], *(other.x + other.width + GAP for other in placed if box.is_beside(other))]) - box.x)
        placed.append(box)
    # Boxes only ever give way to the right, so a row is moved back by what it gave way on average.
    for row in _rows(placed):
        back = fmean(box.x - wishes[box] for box in row)
        for box in row:
            box.move(-back)
    for box in reversed(placed):
        room = (other.x - GAP - box.width for other in placed if box.is_beside(other) and other.x > box.x)
        box.move(max(0, min([wishes[box], *room]) - box.x))
    plate.x = min(box.x for box in placed) - PAD
    plate.width = max(
        max(box.x + box.width for box in placed) + PAD - plate.x, 0.85 * LETTER * len(plate.label) + 2 * PAD
    )


def _rows(boxes: list[Box]) -> Iterator[list[Box]]:
    """Groups that overlap no other in height."""
    row: list[Box] = []
    for box in sorted(boxes, key=lambda box: box.y):
        if row and box.y >= max(other.y + other.height for other in row):
            yield row
            row = []
        row.append(box)
    yield row


def _path(parent: Box, child: Box, nodes: list[Box]) -> str:
    """From edge to edge, bent as little as gets it past the nodes between."""
    if parent is child:
        return f"M{parent.x + parent.width - 3:.0f},{parent.y + 7:.0f}c18,-14 18,30 1,16"
    is_down = child.y > parent.y
    reach = max(-0.3, min(0.3, (parent.centre - child.centre) / 400))
    x1, y1 = parent.centre + (0 if is_down else 10), parent.y + (HEIGHT if is_down else 0)
    x2, y2 = child.centre + reach * child.width + (0 if is_down else 10), child.y + (0 if is_down else HEIGHT)

    def hits(bend: float) -> int:
        points = [
            (x1 + t * (x2 - x1) + 2 * t * (1 - t) * bend, y1 + t * (y2 - y1)) for t in (n / 40 for n in range(41))
        ]
        others = (box for box in nodes if box not in (parent, child))
        return sum(any(b.x - 4 < x < b.x + b.width + 4 and b.y < y < b.y + HEIGHT for x, y in points) for b in others)

    bend = min((0, 30, -30, 60, -60, 90, -90, 130, -130), key=hits)
    return f"M{x1:.0f},{y1:.0f}Q{(x1 + x2) / 2 + bend:.0f},{(y1 + y2) / 2:.0f} {x2:.0f},{y2:.0f}"
