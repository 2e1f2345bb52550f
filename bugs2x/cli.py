"""The command line: a thin layer over `api`. Results go to stdout, and everything else to stderr."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from bugs2x import api
from bugs2x.errors import UNTRUSTWORTHY, Bugs2xError

app = typer.Typer(
    help="A compiler from BUGS and JAGS to Stan and PyMC.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Model = Annotated[Path, Argument(metavar="MODEL", help="A BUGS or JAGS model, a file that holds one, or - for stdin.")]
Data = Annotated[list[Path] | None, Option(metavar="FILE", help="BUGS, R, JSON, CSV, xlsx or npz data. Repeats.")]
Inits = Annotated[list[Path] | None, Option(metavar="FILE", help="Initial values. Repeats, one for each chain.")]
Dialect = Annotated[Any, Option(parser=str, metavar="openbugs|jags", help="Where the model does not show it.")]
Which = Annotated[str | None, Option("--model", metavar="N|NAME", help="Which model, in a file that has several.")]
Set = Annotated[list[str] | None, Option(metavar="N=50", help="One value of the data. Repeats.")]
Order = Annotated[str | None, Option(metavar="row|column", help="The order of arrays, where a file leaves it open.")]
MaxTime = Annotated[float | None, Option(metavar="SECONDS", help="Stop adding draws after this long.")]
Style = Annotated[Any, Option(parser=str, metavar="literal|idiomatic|fast", help="How much is rewritten.")]
Observed = Annotated[str | None, Option(metavar="a,b", help="Without data: the nodes that will have them.")]
Monitor = Annotated[list[str] | None, Option(metavar="a,b[1:3]", help="The nodes to report.")]
Chains = Annotated[int, Option(help="Chains, which run in parallel.")]
Draws = Annotated[int | None, Option(help="Draws kept in each chain. By default, enough to converge.")]
Warmup = Annotated[int, Option(help="Iterations before the draws.")]
Thin = Annotated[int, Option(help="Keep one iteration in this many.")]
Seed = Annotated[int | None, Option(help="One seed gives one result.")]


@app.command()
def translate(
    model: Model,
    to: Annotated[str, Option(metavar="stan|pymc|jags|openbugs", help="The language to write.")],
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
    print(api.check(**locals()))


@app.command()
def run(
    model: Model,
    engine: Annotated[str, Option(metavar="auto|stan|pymc|jags", help="The engine that samples.")] = "auto",
    output: Annotated[Path | None, Option("--output", "-o", help="Write the draws here, as ArviZ netCDF.")] = None,
    data: Data = None,
    dialect: Dialect = None,
    which: Which = None,
    set: Set = None,
    order: Order = None,
    monitor: Monitor = None,
    inits: Inits = None,
    chains: Chains = 4,
    draws: Draws = None,
    warmup: Warmup = 1000,
    thin: Thin = 1,
    seed: Seed = None,
    max_time: MaxTime = None,
    style: Style = "fast",
) -> None:
    """Sample the posterior, and summarise it."""
    result = api.run(**locals())
    _show(result, result.doubts)


@app.command()
def compare(
    model: Model,
    engines: Annotated[str | None, Option(metavar="jags,stan,pymc", help="By default, all that can run it.")] = None,
    data: Data = None,
    dialect: Dialect = None,
    which: Which = None,
    set: Set = None,
    order: Order = None,
    monitor: Monitor = None,
    inits: Inits = None,
    chains: Chains = 4,
    draws: Draws = None,
    warmup: Warmup = 1000,
    thin: Thin = 1,
    seed: Seed = None,
    max_time: MaxTime = None,
    style: Style = "fast",
) -> None:
    """Run several engines, and put their answers side by side."""
    comparison = api.compare(**locals())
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
def setup(
    engines: Annotated[list[str] | None, Argument(metavar="[stan] [jags]", help="The engines to install.")] = None,
    remove: Annotated[bool, Option("--remove", help="Remove these engines from the cache.")] = False,
    clear_cache: Annotated[bool, Option("--clear-cache", help="Delete the programs that have been built.")] = False,
) -> None:
    """Show, install or remove the engines."""
    for status in api.setup(**locals()):
        origin = " (installed by bugs2x)" if status.in_cache else ""
        print(f"{status.engine}: {status.path or 'not installed yet; it will be on first use'}{origin}")


def _show(result: object, doubts: Sequence[str]) -> None:
    print(result)
    for doubt in doubts:
        print(f"warning: {doubt}", file=sys.stderr)
    raise typer.Exit(UNTRUSTWORTHY if doubts else 0)


def main() -> None:
    try:
        app()
    except Bugs2xError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_status)
