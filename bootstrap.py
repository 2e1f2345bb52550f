"""Makes .venv and installs bugs2x in it. It needs only Python 3.11 and pip, and does nothing if all is current."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent
WINDOWS = sys.platform == "win32"
VENV, OWN_PREFIX = ROOT / ".venv", ROOT / ".python"
VENV_PYTHON = VENV / ("Scripts/python.exe" if WINDOWS else "bin/python")
OWN_PYTHON = OWN_PREFIX / ("python.exe" if WINDOWS else "bin/python")

FETCH_PYTHON = """
import asyncio, os, sys, rattler

async def fetch():
    records = await rattler.solve(["conda-forge"], ["python=3.12"], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, sys.argv[1], show_progress=sys.stderr.isatty())

asyncio.run(fetch())
os._exit(0)  # rattler's threads can crash an orderly exit
"""


def is_suitable(python: Path, module: str) -> bool:
    check = f"import sys, {module}; sys.exit(sys.version_info < (3, 12))"
    return python.exists() and subprocess.call([python, "-c", check], stderr=subprocess.DEVNULL) == 0


def base_python() -> Path:
    for python in (Path(sys.executable), OWN_PYTHON):
        if is_suitable(python, "ensurepip"):
            return python
    print(f"Fetching Python 3.12 from conda-forge into {OWN_PREFIX}", file=sys.stderr)
    with tempfile.TemporaryDirectory() as libraries:
        subprocess.check_call([sys.executable, "-m", "pip", "install", "-q", "--target", libraries, "py-rattler>=0.30"])
        environment = {**os.environ, "PYTHONPATH": libraries}
        subprocess.check_call([sys.executable, "-c", FETCH_PYTHON, OWN_PREFIX], env=environment)
    return OWN_PYTHON


def install(*, dev: bool) -> None:
    if not is_suitable(VENV_PYTHON, "pip"):
        subprocess.check_call([base_python(), "-m", "venv", "--clear", VENV])
    project = (ROOT / "pyproject.toml").read_bytes()
    installed_from = VENV / ("installed-dev.toml" if dev else "installed.toml")
    if not installed_from.exists() or installed_from.read_bytes() != project:
        print(f"Installing bugs2x and its libraries into {VENV} (a minute or two)", file=sys.stderr)
        subprocess.check_call([VENV_PYTHON, "-m", "pip", "install", "-q", "-e", ".[dev]" if dev else "."], cwd=ROOT)
        subprocess.check_call([VENV_PYTHON, "-m", "compileall", "-q", "bugs2x"], cwd=ROOT)  # as a plain install does
        installed_from.write_bytes(project)
        print(f"The command is {VENV_PYTHON.with_stem('bugs2x')}", file=sys.stderr)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dev", action="store_true", help="also install what the tests and the docs need")
    try:
        install(dev=parser.parse_args().dev)
    except subprocess.CalledProcessError:
        sys.exit("Setting up .venv failed, for the reason above. Run the command again to resume.")
