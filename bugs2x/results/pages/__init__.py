"""HTML: the report of `compare`, the page of `explain`, and what a notebook shows."""

from __future__ import annotations

import hashlib
from base64 import b64encode
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup, escape


def prose(note: str) -> Markup:
    """What is between backticks is code."""
    parts = note.split("`")
    return Markup().join(Markup("<code>%s</code>") % part if n % 2 else escape(part) for n, part in enumerate(parts))


def asset(name: str) -> Markup:
    return Markup((files("bugs2x.templates") / "report" / name).read_text("utf-8"))


def script_hash(name: str) -> str:
    """By which the page's security policy lets this script run, and no other."""
    return "sha256-" + b64encode(hashlib.sha256(asset(name).encode()).digest()).decode()


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bugs2x.templates", "report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["prose"] = prose
    environment.globals.update(asset=asset, script_hash=script_hash)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values).encode(errors="replace").decode()
