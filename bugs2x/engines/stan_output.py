"""Reads what CmdStan's chains have written, whether or not they have finished."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np
import stanio
from cmdstanpy.utils import stancsv

from bugs2x.analysis.model import Array

SAMPLERS_COLUMNS = 7
DRAWS, DIAGNOSTICS = r"(_\d+)?\.csv", r"_diagnostic(_\d+)?\.csv"


def _files(folder: Path, kind: str) -> list[Path]:
    """In the order of the chains. cmdstanpy names them by the program, the time and the chain."""
    found = (file for file in folder.iterdir() if re.fullmatch(rf".*-\d+{kind}", file.name))
    return sorted(found, key=lambda file: (len(file.name), file.name))


def _tables(files: list[Path]) -> tuple[str, Array]:
    """The header, and as many rows as every chain has, as (chain, draw, column)."""
    parsed = [stancsv.parse_comments_header_and_draws(file) for file in files]
    chains = [[line for line in lines if line.endswith(b"\n")] for _, _, lines in parsed]
    length = min(map(len, chains), default=0)
    if not length:
        return "", np.empty((len(files), 0, 0))
    return parsed[0][1] or "", np.stack([stancsv.csv_bytes_list_to_numpy(lines[:length]) for lines in chains])


def variables(folder: Path, n_chains: int) -> dict[str, Array]:
    """Each as (chain, draw, ...). There are none until every chain has a draw."""
    header, rows = _tables(_files(folder, DRAWS))
    if not header or len(rows) < n_chains:
        return {}
    return {name: variable.extract_reshape(rows) for name, variable in stanio.parse_header(header).items()}


def positions_and_gradients(folder: Path) -> tuple[Array, Array]:
    """On the sampler's own scale, as (chain, draw, dimension)."""
    _, rows = _tables(_files(folder, DIAGNOSTICS))
    positions, _momenta, gradients = np.split(rows[..., SAMPLERS_COLUMNS:], 3, axis=2)
    return positions, gradients


def adapted_metrics(folder: Path) -> Array:
    """From the comment after the warm-up, since the metric's own file stays empty until the chain ends."""
    texts = (b"".join(stancsv.parse_comments_header_and_draws(file)[0]) for file in _files(folder, DRAWS))
    return np.array([text.partition(b"mass matrix:")[2].split(b"#")[1].split(b",") for text in texts], float)
