"""A run as ArviZ's tree of groups, and its netCDF file."""

from __future__ import annotations

import hashlib
import json
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from bugs2x.analysis.model import Array
from bugs2x.analysis.prediction import observed_names
from bugs2x.engines.draws import Draws
from bugs2x.errors import BadInput, Source
from bugs2x.results.files import writing
from bugs2x.results.origin import Labels, Origin

FORMAT_VERSION = 1
SAMPLE_DIMENSIONS = ("chain", "draw")
PREDICTIVE_GROUPS = {False: "posterior_predictive", True: "prior_predictive"}
_COUNTS = ("warmup", "thin", "seed")
_TIMES = ("seconds", "cpu_seconds", "build_seconds")
_CHECKED_TEXTS = ("model", "dialect", "style", "engine", "state", "plan", "doubts", "labels")


@dataclass
class Contents:
    draws: Draws
    origin: Origin | None
    versions: dict[str, str]
    predictions: dict[tuple[str, bool], Array] = field(default_factory=dict)
    """By the observed variable, and whether they are from the prior."""
    log_likelihood: Mapping[str, tuple[list[str], Array]] = field(default_factory=dict)
    """The names of a variable's terms, and their values as (chain, draw, term)."""
    plan: Mapping[str, Any] | None = None
    """What the run was asked for, if it has not finished."""


def to_tree(contents: Contents) -> xr.DataTree:
    draws, origin = contents.draws, contents.origin
    labels = origin.labels if origin else {}
    run = {name: getattr(draws, name) for name in ("engine", *_COUNTS, *_TIMES)}
    run |= {"bugs2x_version": contents.versions.get("bugs2x", ""), "format_version": FORMAT_VERSION}
    record = {"versions": contents.versions, "doubts": draws.doubts, "variables": list(draws.values)}
    attributes = run | {name: json.dumps(value) for name, value in record.items()} | {"state": draws.state}
    attributes |= {"plan": json.dumps(contents.plan)} if contents.plan else {}
    groups = {"posterior": _dataset(draws.values, labels).assign_attrs(run)}
    if draws.divergent is not None:
        groups["sample_stats"] = _dataset({"diverging": draws.divergent}, {})
    if draws.selection:
        groups["monitored"] = _dataset(draws.selection, {}, leading=())
    for from_prior, group in PREDICTIVE_GROUPS.items():
        if own := {name: values for (name, is_prior), values in contents.predictions.items() if is_prior == from_prior}:
            groups[group] = _dataset(own, labels)
    if terms := contents.log_likelihood:
        groups["log_likelihood"] = _dataset({name: values for name, (_, values) in terms.items()}, {}, axis="term")
        groups["log_likelihood"].coords.update({f"{name}_term_0": nodes for name, (nodes, _) in terms.items()})
    if origin:
        attributes |= _origin_attributes(origin)
        observed = observed_names(origin.model)
        for group, is_observed in (("observed_data", True), ("constant_data", False)):
            if data := {name: values for name, values in origin.data.items() if (name in observed) == is_observed}:
                groups[group] = _dataset(data, labels, leading=())
    attributes["text_digest"] = _text_digest(attributes)
    return xr.DataTree.from_dict({"/": xr.Dataset(attrs=attributes), **groups})


def _origin_attributes(origin: Origin) -> dict[str, str]:
    return {
        "model": _storable(origin.source.text),
        "model_name": _storable(origin.source.name),
        "dialect": origin.dialect,
        "style": origin.style,
        "data_names": json.dumps(list(origin.data)),
        "data_digest": origin.digest,
        "labels": json.dumps(dict(origin.labels)),
    }


def _text_digest(attributes: Mapping[Any, Any]) -> str:
    """HDF5 keeps no checksum of text."""
    return hashlib.sha256("\0".join(str(attributes.get(name, "")) for name in _CHECKED_TEXTS).encode()).hexdigest()


def _storable(text: str) -> str:
    return text.replace("\0", " ").encode(errors="replace").decode()


def _dataset(
    variables: Mapping[str, Array], labels: Labels, leading: Sequence[str] = SAMPLE_DIMENSIONS, axis: str = "dim"
) -> xr.Dataset:
    def unused(name: str) -> str:
        return unused(f"{name}_") if name in variables else name

    arrays, coordinates = {}, dict[str, Any]()
    for name, values in variables.items():
        own = [unused(f"{name}_{axis}_{n}") for n in range(values.ndim - len(leading))]
        arrays[name] = ([*leading, *own], values)
        for dimension, size in zip([*leading, *own], values.shape):
            # A variable that is called `chain` or `draw` takes the place of that dimension's labels.
            if dimension not in variables:
                coordinates[dimension] = np.arange(size) + (dimension in own)
        for dimension, words in zip(own, labels.get(name, ())):
            if words and len(words) == len(coordinates[dimension]):
                coordinates[unused(f"{dimension}_label")] = (dimension, list(map(_storable, words)))
    return xr.Dataset(arrays, coordinates)


def save(tree: xr.DataTree, path: str | os.PathLike[str]) -> None:
    checksums = {
        group.path: {
            name: {"fletcher32": True}
            for name, variable in group.to_dataset(inherit=False).variables.items()
            if variable.ndim and variable.size and variable.dtype.kind in "biuf"
        }
        for group in tree.children.values()
    }
    # Made in memory, since HDF5 does not recover from a full disk.
    content = tree.to_netcdf(engine="h5netcdf", encoding=checksums)
    with writing(path) as draft:
        draft.write_bytes(content)


def load(path: str | os.PathLike[str]) -> Contents:
    """A file of bugs2x, or any other with ArviZ's `posterior` group."""
    try:
        Path(path).open("rb").close()
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from None
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = xr.load_datatree(path, engine="h5netcdf")
        if tree.attrs.get("format_version", 0) > FORMAT_VERSION:
            message = f"{path} was written by a newer bugs2x, {tree.attrs.get('bugs2x_version', '')}".strip(", ")
            raise BadInput(message, advice="upgrade bugs2x to read it")
        if tree.attrs.get("text_digest", _text_digest(tree.attrs)) != _text_digest(tree.attrs):
            raise BadInput(f"{path} is damaged: its record of the run has been changed since it was written")
        return _contents(tree, str(path))
    except (OSError, ValueError, LookupError, TypeError, RuntimeError, AttributeError) as error:
        advice = "it takes a netCDF file with a `posterior` group, as `bugs2x run -o draws.nc` writes"
        raise BadInput(f"{path} is not a file of draws, or is damaged", advice=advice) from error


def _contents(tree: xr.DataTree, path: str) -> Contents:
    attributes = tree.attrs

    def group(name: str) -> dict[str, Array]:
        return {str(key): array.values for key, array in tree[name].data_vars.items()} if name in tree else {}

    posterior = tree["posterior"].to_dataset()
    names: list[str] = json.loads(attributes.get("variables", "[]")) or list(map(str, posterior.data_vars))
    values = {name: posterior[name].transpose(*SAMPLE_DIMENSIONS, ...).values.astype(float) for name in names}
    if not all(drawn.shape[0] and drawn.shape[1] for drawn in values.values()):
        raise BadInput(f"{path} holds no draws")
    numbers: dict[str, Any] = {name: int(attributes.get(name, name == "thin")) for name in _COUNTS}
    numbers |= {name: float(attributes.get(name, 0)) for name in _TIMES}
    draws = Draws(
        str(attributes.get("engine", "file")),
        values,
        **numbers,
        divergent=group("sample_stats").get("diverging"),
        selection=group("monitored"),
        state=str(attributes.get("state", "")),
        doubts=json.loads(attributes.get("doubts", "[]")),
    )
    if "data_digest" not in attributes:
        return Contents(draws, None, json.loads(attributes.get("versions", "{}")))
    return Contents(
        draws,
        _origin(attributes, group("observed_data") | group("constant_data"), path),
        json.loads(attributes["versions"]),
        {(name, prior): drawn for prior, title in PREDICTIVE_GROUPS.items() for name, drawn in group(title).items()},
        {
            name: (tree["log_likelihood"].coords[f"{name}_term_0"].values.tolist(), terms)
            for name, terms in group("log_likelihood").items()
        },
        json.loads(attributes.get("plan", "null")),
    )


def _origin(attributes: Mapping[Any, Any], data: Mapping[str, Array], path: str) -> Origin:
    labels = {
        name: tuple(words and tuple(words) for words in axes) for name, axes in json.loads(attributes["labels"]).items()
    }
    origin = Origin(
        Source(attributes["model_name"], attributes["model"]),
        attributes["dialect"],
        {name: np.asarray(data[name], float) for name in json.loads(attributes["data_names"])},
        attributes["style"],
        labels,
    )
    if origin.digest != attributes["data_digest"]:
        raise BadInput(f"the data in {path} have been changed since it was written")
    return origin
