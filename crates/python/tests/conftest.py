import json
import subprocess
import sys

import pytest

import argand


@pytest.fixture(scope="session")
def model():
    """Three waves with broad peaks, so that a small MC sample is enough."""
    components = [
        {"name": "rho", "chain": "D0{rho(770){pip, pi0}, Km}"},
        {"name": "K*0", "chain": "D0{K*(892){Km, pip}, pi0}", "magnitude": 0.4, "phase": 1.0},
        {"name": "K*-", "chain": "D0{K*(892){Km, pi0}, pip}", "magnitude": 0.3, "phase": -2.0},
    ]
    return argand.Model.isobar("D0", {"Km": "K-", "pip": "pi+", "pi0": "pi0"}, components)


@pytest.fixture(scope="session")
def data(model):
    return model.generate(1500, seed=1)


@pytest.fixture(scope="session")
def mc(model):
    return model.generate(30_000, flat=True, seed=2)


@pytest.fixture(scope="session")
def fitted(model, data, mc):
    return argand.fit(model, data, mc, draws=100)


@pytest.fixture(scope="session")
def command():
    """Runs the package's own `argand` command, and gives the JSON that it prints."""

    def run(*arguments):
        line = [sys.executable, "-m", "argand", *map(str, arguments), "--json"]
        return json.loads(subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout)

    return run


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
