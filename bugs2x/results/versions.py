"""The versions that a run depends on."""

from __future__ import annotations

import platform
import re
import subprocess
from contextlib import suppress
from functools import cache
from importlib.metadata import version

from bugs2x.engines import toolchain
from bugs2x.engines.openbugs_script import find_openbugs
from bugs2x.errors import Unsupported

OWN_VERSION = version("bugs2x")


@cache
def versions_for(engine: str) -> dict[str, str]:
    found = {"bugs2x": OWN_VERSION, "Python": platform.python_version(), "NumPy": version("numpy")}
    with suppress(OSError, Unsupported, subprocess.SubprocessError):
        if engine == "pymc":
            found |= {"PyMC": version("pymc"), "nutpie": version("nutpie")}
        elif engine == "stan":
            found["CmdStan"] = toolchain.cmdstan_version(toolchain.cmdstan())
        elif engine == "jags":
            found["JAGS"] = _number_after("JAGS", _greeting(str(toolchain.jags()), "exit"))
        elif engine == "openbugs" and not toolchain.WINDOWS:
            found["OpenBUGS"] = _number_after("version", _greeting(str(find_openbugs()), "modelQuit()"))
    return found


def _greeting(program: str, farewell: str) -> str:
    return subprocess.run([program], input=f"{farewell}\n", capture_output=True, text=True, timeout=10).stdout


def _number_after(word: str, text: str) -> str:
    return found[1] if (found := re.search(rf"{word} (\d[\w.-]*)", text)) else "unknown"
