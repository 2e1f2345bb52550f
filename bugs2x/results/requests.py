"""What `run` and `summary` are asked for beside the table."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from bugs2x.analysis.monitors import listed_names
from bugs2x.engines.console import note
from bugs2x.inputs import PathLike
from bugs2x.results.exports import coda_paths
from bugs2x.results.files import check_ending, check_outputs
from bugs2x.results.options import Requests
from bugs2x.results.plots import ENDINGS
from bugs2x.results.questions import Questions
from bugs2x.results.result import Result
from bugs2x.results.summary import View


class Request:
    """It is checked when it is made, so that a mistake costs no run."""

    def __init__(self, requests: Requests, output: PathLike | None) -> None:
        self._requests, self.output = requests, None if output is None else Path(output)
        self._view = View(requests.get("level", 0.95), requests.get("hpd", False), requests.get("histograms", False))
        queries = requests.get("query") or ()
        names = {False: requests.get("predict"), True: requests.get("prior_predict")}
        self.questions = Questions(
            [queries] if isinstance(queries, str) else list(queries),
            [(name, from_prior) for from_prior, own in names.items() for name in listed_names(own or ())],
            requests.get("criteria", False),
        )
        if plot := requests.get("plot"):
            check_ending(plot, ENDINGS, "a plot")

    def check_files(self, chains: int, read: Sequence[PathLike], draws_file: PathLike | None = None) -> None:
        """Nothing that is read may be replaced, but for the `draws_file` by the same run with more in it."""
        stem = self._requests.get("coda")
        named = [self._requests.get("plot"), self._requests.get("csv"), self._requests.get("draws_csv")]
        exports = [*(Path(file) for file in named if file), *(coda_paths(stem, chains) if stem else [])]
        check_outputs([*exports, *filter(None, [self.output])], read)
        if draws_file is not None:
            check_outputs(exports, [draws_file])

    def fulfil(self, result: Result, when_saved: Callable[[], None] = lambda: None) -> Result:
        result.view = self._view
        try:
            result.ask(self.questions)
        finally:  # the draws are kept, whatever becomes of the questions
            if self.output:
                result.save(self.output)
                when_saved()
        for (name, _), values in result.predictions.items():
            is_lost = ~np.isfinite(values[..., np.isfinite(values).any(axis=(0, 1))])
            if is_lost.any():
                note(
                    f"{is_lost.mean():.1%} of the predictions of {name} overflow, as they can under very vague priors."
                )
        if csv := self._requests.get("csv"):
            result.write_csv(csv)
        if draws_csv := self._requests.get("draws_csv"):
            result.write_draws_csv(draws_csv)
        if coda := self._requests.get("coda"):
            note(f"Wrote {', '.join(map(os.fspath, result.write_coda(coda)))}")
        if plot := self._requests.get("plot"):
            result.plot(plot)
        return result
