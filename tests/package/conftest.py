import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def root():
    return Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """Runs a command outside the checkout, and returns what it printed."""
    folder = tmp_path_factory.mktemp("elsewhere")
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run(*words, **variables):
        done = subprocess.run(words, cwd=folder, env=environment | variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture
def install(run, tmp_path):
    """Makes a new environment that holds the requirements, and returns its folder of programs."""

    def install(*requirements):
        uv = (sys.executable, "-m", "uv")
        run(*uv, "venv", "--python", sys.executable, tmp_path / "env")
        run(*uv, "pip", "install", "--python", tmp_path / "env", *requirements)
        return tmp_path / "env" / ("Scripts" if os.name == "nt" else "bin")

    return install
