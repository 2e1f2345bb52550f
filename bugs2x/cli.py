"""The command line: a thin layer over `api`. Results go to stdout, and everything else to stderr."""

import gc
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from bugs2x import api, batching
from bugs2x.batching.hiding import dask_hidden
from bugs2x.ending import reporting, stopping_on_signals
from bugs2x.errors import UNTRUSTWORTHY, SeveralModels

app = typer.Typer(
    help="A compiler from BUGS and JAGS to Stan and PyMC.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

MODEL_HELP = "A BUGS or JAGS model, a file that holds one, or - for stdin."
Model = Annotated[Path, Argument(metavar="MODEL", help=MODEL_HELP)]
Data = Annotated[list[Path] | None, Option(metavar="FILE", help="BUGS, R, JSON, CSV, xlsx or npz data. Repeats.")]
Inits = Annotated[list[Path] | None, Option(metavar="FILE", help="Initial values. Repeats, one for each chain.")]
Dialect = Annotated[Any, Option(parser=str, metavar="openbugs|jags", help="Where the model does not show it.")]
Which = Annotated[str | None, Option("--model", metavar="N|NAME", help="Which model, in a file that has several.")]
Set = Annotated[list[str] | None, Option(metavar="N=50", help="One value of the data. Repeats.")]
Order = Annotated[str | None, Option(metavar="row|column", help="The order of arrays, where a file leaves it open.")]
MaxTime = Annotated[float | None, Option(metavar="SECONDS", help="Stop adding draws after this long.")]
MostDraws = Annotated[int, Option(help="Add no draws past this many in each chain.")]
Engine = Annotated[str, Option(metavar="auto|stan|pymc|jags|openbugs", help="The engine that samples.")]
SaveEvery = Annotated[float, Option(metavar="SECONDS", help="How often the draws so far are saved; 0 is never.")]
Style = Annotated[Any, Option(parser=str, metavar="literal|idiomatic|fast", help="How much is rewritten.")]
Observed = Annotated[str | None, Option(metavar="a,b", help="Without data: the nodes that will have them.")]
Monitor = Annotated[list[str] | None, Option(metavar="a,b[1:3]", help="The nodes to report, or '*' for all.")]
Chains = Annotated[int, Option(help="Chains, which run in parallel.")]
Draws = Annotated[int | None, Option(help="Draws kept in each chain. By default, enough to converge.")]
Warmup = Annotated[int, Option(help="Iterations before the draws.")]
Thin = Annotated[int, Option(help="Keep one iteration in this many.")]
Seed = Annotated[int | None, Option(help="One seed gives one result.")]
To = Annotated[str, Option(metavar="stan|pymc|jags|openbugs", help="The language to write.")]
DrawsFile = Annotated[Path | None, Option("--output", "-o", help="Write the draws here, as ArviZ netCDF.")]
Page = Annotated[Path | None, Option("--output", "-o", metavar="FILE.html", help="Write a page here.")]
Hpd = Annotated[bool, Option("--hpd", help="Add the shortest intervals.")]
Level = Annotated[float, Option(help="The probability of the intervals.")]
Histograms = Annotated[bool | None, Option(help="A small histogram of each node. By default, on a wide terminal.")]
Query = Annotated[list[str] | None, Option(metavar="'mu > 0'", help="An expression to summarise. Repeats.")]
Predict = Annotated[list[str] | None, Option(metavar="y", help="Draw these observed nodes anew, as y.rep.")]
PriorPredict = Annotated[list[str] | None, Option(metavar="y", help="The same from the prior, as y.prior.")]
Criteria = Annotated[bool, Option("--criteria", "--dic", help="Show DIC, WAIC and LOO.")]
Plot = Annotated[Path | None, Option(metavar="FILE", help="Write densities and traces to .png, .svg or .pdf.")]
Coda = Annotated[str | None, Option(metavar="STEM", help="Write STEMCODAindex.txt and the chains; or into a folder.")]
Csv = Annotated[Path | None, Option(metavar="FILE", help="Write the table as CSV.")]
DrawsCsv = Annotated[Path | None, Option(metavar="FILE", help="Write the joint draws as CSV.")]

ROOM_FOR_HISTOGRAMS = 100


@app.callback()
def _before(context: typer.Context) -> None:
    if context.invoked_subcommand != "batch":
        context.with_resource(dask_hidden())


@app.command()
def translate(
    model: Model,
    to: To,
    output: Annotated[Path | None, Option("--output", "-o", help="Write it here, and its data beside it.")] = None,
    data: Data = None,
    dialect: Dialect = None,
    which: Which = None,
    set: Set = None,
    order: Order = None,
    observed: Observed = None,
    monitor: Monitor = None,
    inits: Inits = None,
    style: Style = "idiomatic",
) -> None:
    """Write the model in another language."""
    program = api.translate(**locals())
    if output:
        print(f"Wrote {', '.join(map(str, program.paths(output)))}", file=sys.stderr)
    else:
        print(program.code, end="")


@app.command()
def explain(
    model: Model,
    to: To = "stan",
    output: Page = None,
    data: Data = None,
    dialect: Dialect = None,
    which: Which = None,
    set: Set = None,
    order: Order = None,
    observed: Observed = None,
    style: Style = "literal",
) -> None:
    """Show each statement beside the lines that it becomes, and why."""
    explanation = api.explain(**locals())
    if output:
        print(f"Wrote {output}", file=sys.stderr)
    elif sys.stdout.isatty():
        import rich

        rich.print(explanation)
    else:
        print(explanation)


@app.command()
def check(
    model: Model,
    data: Data = None,
    dialect: Dialect = None,
    which: Which = None,
    set: Set = None,
    order: Order = None,
    observed: Observed = None,
) -> None:
    """Show each node's type, shape, role and treatment."""
    try:
        print(api.check(**locals()))
    except SeveralModels as error:
        print(error.listing)


@app.command()
def run(
    model: Annotated[Path | None, Argument(metavar="MODEL", help=MODEL_HELP)] = None,
    engine: Engine = "auto",
    output: DrawsFile = None,
    resume: Annotated[Path | None, Option("--continue", metavar="FILE", help="Complete its run, or add draws.")] = None,
    data: Data = None,
    dialect: Dialect = None,
    which: Which = None,
    set: Set = None,
    order: Order = None,
    monitor: Monitor = None,
    inits: Inits = None,
    chains: Chains = api.CHAINS,
    draws: Draws = None,
    warmup: Warmup = api.WARMUP,
    thin: Thin = 1,
    seed: Seed = None,
    max_time: MaxTime = None,
    most_draws: MostDraws = api.MOST_DRAWS,
    save_every: SaveEvery = api.SAVE_EVERY,
    style: Style = "fast",
    hpd: Hpd = False,
    level: Level = 0.95,
    histograms: Histograms = None,
    query: Query = None,
    predict: Predict = None,
    prior_predict: PriorPredict = None,
    criteria: Criteria = False,
    plot: Plot = None,
    coda: Coda = None,
    csv: Csv = None,
    draws_csv: DrawsCsv = None,
) -> None:
    """Sample the posterior, and summarise it."""
    histograms = _shows_histograms(histograms)
    result = api.run(**locals())
    _show(result, result.doubts)


@app.command()
def summary(
    draws: Annotated[Path, Argument(metavar="DRAWS", help="A netCDF file, or CODA files by their index or folder.")],
    monitor: Monitor = None,
    output: DrawsFile = None,
    hpd: Hpd = False,
    level: Level = 0.95,
    histograms: Histograms = None,
    query: Query = None,
    predict: Predict = None,
    prior_predict: PriorPredict = None,
    criteria: Criteria = False,
    plot: Plot = None,
    coda: Coda = None,
    csv: Csv = None,
    draws_csv: DrawsCsv = None,
) -> None:
    """Summarise, question or export draws that have been saved."""
    histograms = _shows_histograms(histograms)
    result = api.summary(**locals())
    _show(result, result.doubts)


@app.command()
def compare(
    model: Model,
    engines: Annotated[str | None, Option(metavar="jags,stan,pymc", help="By default, all that can run it.")] = None,
    others: Annotated[
        list[Path] | None, Option("--with", metavar="FILE", help="A column from CODA, .nc or .stan. Repeats.")
    ] = None,
    output: Page = None,
    data: Data = None,
    dialect: Dialect = None,
    which: Which = None,
    set: Set = None,
    order: Order = None,
    monitor: Monitor = None,
    inits: Inits = None,
    chains: Chains = api.CHAINS,
    draws: Draws = None,
    warmup: Warmup = api.WARMUP,
    thin: Thin = 1,
    seed: Seed = None,
    max_time: MaxTime = None,
    style: Style = "fast",
) -> None:
    """Run several engines, and put their answers side by side."""
    comparison = api.compare(**locals())
    if output:
        print(f"Wrote {output}", file=sys.stderr)
    _show(comparison, comparison.doubts)


@app.command()
def verify(
    model: Model,
    to: Annotated[str, Option(metavar="stan|pymc", help="The program to test.")],
    data: Data = None,
    dialect: Dialect = None,
    which: Which = None,
    set: Set = None,
    order: Order = None,
    style: Style = "idiomatic",
    seed: Annotated[int, Option(help="Chooses the points.")] = 0,
) -> None:
    """Test that the generated program has the model's log density."""
    verification = api.verify(**locals())
    print(verification)
    raise typer.Exit(UNTRUSTWORTHY if verification.doubts else 0)


@app.command()
def batch(
    model: Model,
    data_sets: Annotated[list[Path], Argument(metavar="DATA...", help="A file for each fit.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="Write the draws and the tables here.")],
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="A Dask cluster. By default, this machine.")
    ] = None,
    workers: Annotated[int | None, Option(help="Fits at once on this machine. By default, one for each core.")] = None,
    engine: Engine = "auto",
    data: Annotated[list[Path] | None, Option(metavar="FILE", help="Data that all the fits share. Repeats.")] = None,
    dialect: Dialect = None,
    which: Which = None,
    set: Set = None,
    order: Order = None,
    monitor: Monitor = None,
    inits: Inits = None,
    chains: Chains = api.CHAINS,
    draws: Draws = None,
    warmup: Warmup = api.WARMUP,
    thin: Thin = 1,
    seed: Seed = None,
    max_time: MaxTime = None,
    most_draws: MostDraws = batching.MOST_DRAWS,
    style: Style = "fast",
    hpd: Hpd = False,
    level: Level = 0.95,
    query: Query = None,
    predict: Predict = None,
    criteria: Criteria = False,
) -> None:
    """Fit the model to each of many data sets."""
    fits = batching.batch(**locals())
    for problem in fits.problems:
        print(problem, file=sys.stderr)
    print(fits)
    raise typer.Exit(fits.exit_status)


@app.command()
def setup(
    engines: Annotated[list[str] | None, Argument(metavar="[stan] [jags]", help="Those to install or mend.")] = None,
    remove: Annotated[bool, Option("--remove", help="Remove these engines.")] = False,
    clear_cache: Annotated[bool, Option("--clear-cache", help="Delete the programs that have been built.")] = False,
    prefix: Annotated[
        Path | None, Option(metavar="DIR", help="Install here, for all users who set BUGS2X_HOME to it.")
    ] = None,
) -> None:
    """Show, install or remove the engines and the cache."""
    print(api.setup(**locals()))


def _shows_histograms(asked: bool | None) -> bool:
    from bugs2x.engines.sparklines import can_show

    is_wide = sys.stdout.isatty() and os.get_terminal_size(sys.stdout.fileno()).columns >= ROOM_FOR_HISTOGRAMS
    return can_show(sys.stdout.encoding) and (is_wide if asked is None else asked)


def _show(result: object, doubts: Sequence[str]) -> None:
    print(result, flush=True)
    for doubt in doubts:
        print(f"warning: {doubt}", file=sys.stderr)
    raise typer.Exit(UNTRUSTWORTHY if doubts else 0)


def main() -> None:
    gc.freeze()  # what has been imported stays, and going through it again takes a tenth of a small translation
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    with reporting(), stopping_on_signals():
        try:
            app()
        finally:
            _flush()


def _flush() -> None:
    """A failure to write the results is reported once, and not again when Python exits."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise
