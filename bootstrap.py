"""Makes .venv and installs bugs2x in it. It needs only Python 3.11 and pip, and does nothing if all is current."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV_PYTHON = ROOT / ".venv/bin/python"
OWN_PYTHON = ROOT / ".python/bin/python"
INSTALLED_FROM = ROOT / ".venv/installed-from.toml"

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
    print("Fetching Python 3.12 from conda-forge into .python/", file=sys.stderr)
    with tempfile.TemporaryDirectory() as libraries:
        subprocess.check_call([sys.executable, "-m", "pip", "install", "-q", "--target", libraries, "py-rattler>=0.30"])
        environment = {**os.environ, "PYTHONPATH": libraries}
        subprocess.check_call([sys.executable, "-c", FETCH_PYTHON, OWN_PYTHON.parents[1]], env=environment)
    return OWN_PYTHON


def main() -> None:
    if not is_suitable(VENV_PYTHON, "pip"):
        subprocess.check_call([base_python(), "-m", "venv", "--clear", VENV_PYTHON.parents[1]])
    project = (ROOT / "pyproject.toml").read_bytes()
    if not INSTALLED_FROM.exists() or INSTALLED_FROM.read_bytes() != project:
        print("Installing bugs2x and its libraries into .venv/ (a minute or two)", file=sys.stderr)
        subprocess.check_call([VENV_PYTHON, "-m", "pip", "install", "-q", "-e", ".[dev]"], cwd=ROOT)
        subprocess.check_call([VENV_PYTHON, "-m", "compileall", "-q", "bugs2x"], cwd=ROOT)  # as a plain install does
        INSTALLED_FROM.write_bytes(project)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError:
        sys.exit("Setting up .venv failed, for the reason above. Run the command again to resume.")
