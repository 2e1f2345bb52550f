"""The command line that repeats a call."""

from __future__ import annotations

import os
import shlex
from collections.abc import Mapping
from typing import Any

FLAGS = {"which": "model", "others": "with"}


def command_for(verb: str, model: object, options: Mapping[str, Any]) -> str:
    """What was given as a Python object has no words of its own, and stands as a name in capitals."""

    def word(value: object, title: str) -> str:
        is_plain = isinstance(value, str | int | float | os.PathLike) and not (title == "model" and "{" in str(value))
        return str(value) if is_plain else title.upper()

    words = ["bugs2x", verb, word(model, "model")]
    for name, value in options.items():
        if name == "set" and isinstance(value, Mapping):
            value = [f"{key}={number}" for key, number in value.items()]
        flag = FLAGS.get(name, name).replace("_", "-")
        for each in [] if value is None else value if isinstance(value, list | tuple) else [value]:
            words += [f"--{flag}", word(each, "file" if name == "others" else name)]
    return shlex.join(words)
