"""One run: its draws, and all that can be asked of them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bugs2x.analysis.model import Model
from bugs2x.analysis.monitors import EVERYTHING, listed_names, selected
from bugs2x.analysis.queries import Query
from bugs2x.engines.choice import run_on
from bugs2x.engines.diagnostics import Diagnostics, diagnose
from bugs2x.engines.draws import Draws, Floats
from bugs2x.engines.job import Job
from bugs2x.errors import BadInput, Span
from bugs2x.inputs import PathLike
from bugs2x.results import exports, plots
from bugs2x.results.continuing import continuing
from bugs2x.results.criteria import Assessment, Criteria
from bugs2x.results.options import at_least, check_max_time
from bugs2x.results.origin import Origin
from bugs2x.results.questions import (
    Questions,
    Recipe,
    UnknownNode,
    derivable_names,
    prediction,
    prediction_names,
    recipe_for,
)
from bugs2x.results.summary import Summary, View, summarise
from bugs2x.results.text import significant, with_and
from bugs2x.results.unfinished import Plan
from bugs2x.results.versions import versions_for

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Answer:
    """To a query. The mean of a condition is its probability."""

    query: str
    draws: Floats
    """(chain, draw, ...)"""
    table: Summary

    @property
    def mean(self) -> float:
        return self._single("mean")

    @property
    def error(self) -> float:
        """The Monte Carlo standard error of the mean."""
        return self._single("MC error")

    def _single(self, column: str) -> float:
        if len(self.table.nodes) != 1:
            raise BadInput(f"`{self.query}` has {len(self.table.nodes)} values", advice="see its table or its draws")
        return float(self.table.columns[column][0])

    def __repr__(self) -> str:
        if len(self.table.nodes) != 1:
            return str(self.table)
        kind = "Pr" if np.isin(self.draws, (0, 1)).all() else "E"
        return f"{kind}({self.query}) = {significant(self.mean)}, with a Monte Carlo error of {self.error:.2g}"


class Result:
    """Queries, predictions and criteria that have been asked for also appear in its text and in its file."""

    def __init__(self, draws: Draws, diagnostics: Diagnostics | None = None, origin: Origin | None = None) -> None:
        self.draws, self.diagnostics, self.origin = draws, diagnostics or diagnose(draws), origin
        self.view = View()
        self.plan: Plan | None = None
        """What the run was asked for, if it has been loaded from the file of one that has not finished."""
        self.answers: dict[str, Answer] = {}
        self.predictions: dict[tuple[str, bool], Floats] = {}
        self._criteria: Criteria | None = None
        self._log_likelihood: Mapping[str, tuple[list[str], Floats]] = {}

    @classmethod
    def load(cls, path: PathLike) -> Result:
        """From a netCDF file."""
        from bugs2x.results import netcdf

        contents = netcdf.load(path)
        result = cls(contents.draws, origin=contents.origin)
        result.versions, result.predictions = contents.versions, contents.predictions
        result._log_likelihood = contents.log_likelihood
        result.plan = Plan.from_record(contents.plan) if contents.plan else None
        return result

    def __getitem__(self, name: str) -> Floats:
        """A variable's draws, as (chain, draw, ...). One that was not monitored is computed, if it can be."""
        return self._values(name)

    def __str__(self) -> str:
        return "\n\n".join(map(str, [*self.tables(), *filter(None, [self._criteria])]))

    __repr__ = __str__

    def _repr_html_(self) -> str:
        from bugs2x.results.pages.notebook import tables_html

        criteria = self._criteria
        tables = [table.rows() for table in self.tables(replace(self.view, histograms=True))]
        if not criteria:
            return tables_html(tables, warnings=self.doubts)
        return tables_html([*tables, *criteria.tables()], criteria.remarks, self.doubts)

    @property
    def doubts(self) -> list[str]:
        """Reasons not to trust the draws."""
        return self.diagnostics.doubts

    @cached_property
    def versions(self) -> dict[str, str]:
        """Of the programs that made the draws."""
        return versions_for(self.draws.engine)

    @cached_property
    def table(self) -> Summary:
        """Of the monitored nodes, with 95% intervals."""
        return summarise(self.draws, self.diagnostics, View(), self.origin.labels if self.origin else {})

    def tables(self, view: View | None = None) -> list[Summary]:
        """Of the monitored nodes, and then of any predictions and queries."""
        view, labels = view or self.view, self.origin.labels if self.origin else {}
        tables = [self.table if view == View() else summarise(self.draws, self.diagnostics, view, labels)]
        for from_prior, title in ((False, "predicted"), (True, "from the prior")):
            if own := self._predicted(from_prior):
                tables.append(self._table_of(own, view, title))
        if self.answers:
            tables.append(
                self._table_of({_titled(a.query, a.draws): a.draws for a in self.answers.values()}, view, "query")
            )
        return tables

    def summary(self, *, hpd: bool | None = None, level: float | None = None) -> pd.DataFrame:
        """A row for each node. `hpd` adds the shortest intervals to the equal-tailed ones, both at `level`."""
        import pandas as pd

        view = View(self.view.level if level is None else level, self.view.hpd if hpd is None else hpd)
        return pd.concat([table.frame() for table in self.tables(view)])

    def query(self, text: str) -> Answer:
        """An expression in BUGS's syntax over nodes, data and predictions, such as `mu > -0.2` or `max(y.rep[])`."""
        query = Query(text, self.origin.dialect if self.origin else "jags")
        named = {name: _pooled(self._values(name, ref.span)) for name, ref in query.refs.items()}
        values = self._by_chain(query.answer(named, self._size))
        answer = Answer(query.text, values, self._table_of({_titled(query.text, values): values}, self.view, "query"))
        self.answers[query.text] = answer
        return answer

    def predict(self, name: str, *, prior: bool = False) -> Floats:
        """New values of an observed variable, as (chain, draw, ...): one for each draw, or as many from the prior."""
        if (name, prior) not in self.predictions:
            recipe = prediction(self._model("a prediction"), name, from_prior=prior)
            self.predictions[name, prior] = self._computed(recipe, f"the prediction of {name}")
        return self.predictions[name, prior]

    def criteria(self) -> Criteria:
        """DIC, WAIC and LOO."""
        if self._criteria is None:
            assessment = Assessment(self._model("the likelihood"))
            parents = self._parents(assessment.parents, "the likelihood")
            self._criteria = assessment.criteria(parents, self.shape[0], self._size)
            self._log_likelihood = self._criteria.pointwise
        return self._criteria

    @property
    def questions(self) -> Questions:
        """Those that it has been asked."""
        return Questions(list(self.answers), list(self.predictions), bool(self._log_likelihood))

    def ask(self, questions: Questions) -> None:
        for name, from_prior in questions.predictions:
            self.predict(name, prior=from_prior)
        for text in questions.queries:
            self.query(text)
        if questions.criteria:
            self.criteria()

    def select(self, monitor: str | Iterable[str]) -> Result:
        """The same run, showing other nodes, such as `a,b[1:3]`. `*` is all that were kept."""
        items = [
            each for item in listed_names(monitor) for each in (self.draws.values if item == EVERYTHING else [item])
        ]
        values = {name: self._values(name) for name in dict.fromkeys(item.partition("[")[0].strip() for item in items)}
        masks = selected(items, values, lambda name: values[name].shape[2:], "the draws")
        unshown = {name: drawn for name, drawn in self.draws.values.items() if name not in values}
        selection = {name: mask for name, mask in masks.items() if mask is not None}
        selection |= {name: np.zeros(drawn.shape[2:], bool) for name, drawn in unshown.items()}
        narrowed = Result(replace(self.draws, values=values | unshown, selection=selection), origin=self.origin)
        narrowed.view, narrowed.versions, narrowed._log_likelihood = self.view, self.versions, self._log_likelihood
        return narrowed

    def update(self, draws: int | None = None, *, max_time: float | None = None) -> Result:
        """The run with more draws in each chain and no new warm-up. By default, until it has converged."""
        job, origin = self.continuation(draws, max_time)
        attempt = run_on(self.draws.engine, job, origin.source)
        longer = Result(attempt.draws, attempt.diagnostics, origin)
        longer.view = self.view
        longer.ask(self.questions)
        return longer

    def continuation(self, draws: int | None, max_time: float | None) -> tuple[Job, Origin]:
        origin = self._origin("continuing a run")
        draws = None if draws is None else at_least("--draws", draws, 1)
        return continuing(self.draws, origin, self.versions.get("bugs2x"), draws, check_max_time(max_time)), origin

    def plot(self, path: PathLike | None = None) -> Figure:
        """The density and the trace of each node. With a path that ends in .png, .svg or .pdf, it is saved there."""
        figure = plots.trace_and_density(self._with_extras())
        if path is not None:
            plots.save_plot(figure, path)
        return figure

    def to_datatree(self) -> xr.DataTree:
        """The run as ArviZ takes it."""
        from bugs2x.results import netcdf

        contents = netcdf.Contents(self.draws, self.origin, self.versions, self.predictions, self._log_likelihood)
        return netcdf.to_tree(contents)

    def save(self, path: PathLike) -> None:
        """Writes netCDF, with the model and its data."""
        from bugs2x.results import netcdf

        netcdf.save(self.to_datatree(), path)

    def write_coda(self, stem: PathLike) -> list[Path]:
        """`<stem>CODAindex.txt`, and `<stem>CODAchain1.txt` and so on."""
        return exports.write_coda(self._with_extras(queries=False), stem)

    def write_csv(self, path: PathLike) -> None:
        """The table."""
        exports.write_table(self.tables(), path)

    def write_draws_csv(self, path: PathLike) -> None:
        """The joint draws, one to a row."""
        exports.write_joint(self._with_extras(), path)

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of chains, and of draws in each."""
        return self.draws.shape

    @property
    def _size(self) -> int:
        return self.shape[0] * self.shape[1]

    def _by_chain(self, pooled: Floats) -> Floats:
        return pooled.reshape(*self.shape, *pooled.shape[1:])

    def _model(self, purpose: str) -> Model:
        return self._origin(purpose).model

    def _origin(self, purpose: str) -> Origin:
        if self.origin is None:
            raise BadInput(f"{purpose} needs the model, which these draws do not hold", advice="use `bugs2x run -o`")
        return self.origin

    def _values(self, name: str, span: Span | None = None) -> Floats:
        if name in self.draws.values:
            return self.draws.values[name]
        known = derivable_names(self.origin.model) if self.origin else []
        if name not in known:
            raise UnknownNode.among(name, [*self.draws.values, *known], span)
        return self._computed(recipe_for(self._model(name), name, self.draws.values), name)

    def _computed(self, recipe: Recipe, what: str) -> Floats:
        return self._by_chain(recipe.compute(self._parents(recipe.parents, what), self._size, self.draws.seed))

    def _parents(self, names: Iterable[str], what: str) -> dict[str, Floats]:
        if lacking := [name for name in names if name not in self.draws.values]:
            problem = f"{what} was not monitored" if what in lacking else f"{what} needs draws of {with_and(lacking)}"
            raise UnknownNode(problem, advice=f"run the model again, and add {','.join(lacking)} to --monitor")
        return {name: _pooled(self.draws.values[name]) for name in names}

    def _table_of(self, values: Mapping[str, Floats], view: View, title: str) -> Summary:
        draws = replace(self.draws, values=dict(values), selection={})
        return summarise(draws, diagnose(draws), view, {}, title)

    def _predicted(self, from_prior: bool) -> dict[str, Floats]:
        titles = prediction_names(self._model("a prediction")) if self.predictions else {}
        return {titles[key]: values for key, values in self.predictions.items() if key[1] == from_prior}

    def _with_extras(self, *, queries: bool = True) -> Draws:
        extras = self._predicted(False) | self._predicted(True)
        extras |= {_titled(a.query, a.draws): a.draws for a in self.answers.values() if queries}
        return replace(
            self.draws, values=self.draws.values | {n: v for n, v in extras.items() if n not in self.draws.values}
        )


def _pooled(values: Floats) -> Floats:
    return values.reshape(values.shape[0] * values.shape[1], *values.shape[2:])


def _titled(query: str, values: Floats) -> str:
    """Subscripts may follow it."""
    return f"({query})" if values.ndim > 2 else query
