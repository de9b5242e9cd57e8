"""The C interface, through compiled programs. `.ci/bindings` builds the library that they link to."""

import ctypes
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import argand

CRATE = Path(__file__).parents[1]
BUILD = Path(os.environ.get("CARGO_TARGET_DIR", CRATE.parents[1] / "target")).absolute() / "debug"
MODEL = "besiii_Ds_KKpi"


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def compiled(compiler, standard, source, folder):
    program = folder / "program"
    flags = [f"-std={standard}", "-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{CRATE / 'include'}"]
    run(compiler, *flags, CRATE / source, f"-L{BUILD}", "-largand_c", f"-Wl,-rpath,{BUILD}", "-o", program)
    return program


@pytest.fixture(scope="module")
def accepted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    events = folder / "events.csv"
    events.write_text(run(compiled("c++", "c++17", "examples/accept_reject.cpp", folder), MODEL, "2000"))
    return events


def test_the_example_has_the_intensities_of_evaluate(accepted, tmp_path):
    run(BUILD / "argand", "evaluate", MODEL, "--data", accepted, "--keep", "--out", tmp_path / "values.npz")
    values = np.load(tmp_path / "values.npz")
    assert len(values["intensity"]) == 2000
    np.testing.assert_allclose(values["generator_intensity"], values["intensity"], rtol=1e-12)


def test_a_fit_to_the_examples_events_finds_the_model(accepted):
    model = argand.Model(MODEL)
    analysis = argand.Analysis(model, accepted, model.generate(200_000, flat=True, seed=1), draws=0)
    likelihood, fit = analysis.likelihood(), analysis.fit()
    # Twice the gain is a χ² of 10 degrees of freedom, whose 99.9% quantile is 29.6.
    assert 0 < 2 * (likelihood(likelihood.start) - fit.nll) < 29.6
    assert fit.result["goodness_of_fit"]["p_value"] > 1e-3


def test_each_misuse_gives_a_message(tmp_path):
    lines = run(compiled("cc", "c99", "tests/errors.c", tmp_path)).splitlines()
    printed = dict(line.split(": ", 1) for line in lines)
    assert (printed.pop("version"), printed.pop("at first")) == (argand.__version__, "")
    assert (printed.pop("no events"), printed.pop("untouched")) == ("0", "-1")
    expected = {
        "no file": "missing.json: no such file",
        "no name": "is NULL",
        "not UTF-8": "not UTF-8",
        "bad text": "line 2",
        "no model": "the model is NULL",
        "no particles": "the model is NULL",
        "no momenta": "are NULL",
        "negative count": "not negative",
        "MeV": "in GeV for Km, Kp, pip",
        "NaN": "event 0",
        "no such label": "from 0 to 2",
        "no maximum": "the maximum is NULL",
    }
    assert printed.keys() == expected.keys()
    for call, message in expected.items():
        assert message in printed[call]


@pytest.mark.parametrize("name", ["besiii_D0_K3pi", "besiii_Dp_Kpimunu", "dsstar_Ds_ee"])
def test_other_decays_agree_with_evaluate_and_stay_below_the_maximum(name):
    library = ctypes.CDLL(next(BUILD.glob("libargand_c.[sd][oy]*")))
    library.argand_model_load.restype = ctypes.c_void_p
    handle, model = ctypes.c_void_p(library.argand_model_load(name.encode())), argand.Model(name)
    events = model.generate(1025, seed=1)
    parts = [events[f"{label}_{part}"] for label in model.labels for part in ("E", "px", "py", "pz")]
    momenta, found, maximum = np.stack(parts, axis=1), np.zeros(1025), ctypes.c_double()

    assert library.argand_model_intensities(handle, momenta.ctypes, ctypes.c_size_t(1025), found.ctypes) == 0
    assert library.argand_model_maximum(handle, ctypes.byref(maximum)) == 0
    library.argand_model_free(handle)
    np.testing.assert_allclose(found, model.evaluate(events)["intensity"], rtol=1e-12)
    assert found.max() < maximum.value


@pytest.mark.parametrize(("parent", "charge"), [("D0", 1), ("anti-D0", -1)])
def test_evtgen_generates_an_exported_model(parent, charge, tmp_path):
    evtgen = Path(os.environ.get("ARGAND_EVTGEN", BUILD.parent / "evtgen"))
    if not (evtgen / "lib/libEvtGen.so").exists():
        pytest.skip("no EvtGen; set ARGAND_EVTGEN")
    name = "besiii_D0_K3pi"
    run(BUILD / "argand", "export", name, "--to", "evtgen", "--out", tmp_path)
    # The line's daughters need not be in the model's order.
    decay_file = tmp_path / "argand.dec"
    decay_file.write_text(decay_file.read_text().replace("1.0 K- pi+ pi+ pi-", "1.0 pi- pi+ K- pi+"))
    flags = ["-std=c++17", "-Wall", "-Werror", f"-I{CRATE / 'include'}", f"-I{tmp_path}", f"-isystem{evtgen}/include"]
    libraries = [f"-L{BUILD}", f"-L{evtgen}/lib", "-largand_c", "-lEvtGen", f"-Wl,-rpath,{BUILD}:{evtgen}/lib"]
    run("c++", *flags, CRATE / "tests/evtgen.cpp", *libraries, "-o", tmp_path / "program")
    printed = run(tmp_path / "program", decay_file, evtgen / "share/EvtGen/evt.pdl", parent, "100")
    rows = np.array([line.split()[1:] for line in printed.splitlines() if line.startswith("event ")], dtype=float)

    momenta = rows[:, 1:].reshape(100, 4, 4)[:, [2, 1, 3, 0]]
    np.save(tmp_path / "events.npy", momenta)
    evaluate = ["evaluate", name, "--data", tmp_path / "events.npy", f"--charge={charge}"]
    run(BUILD / "argand", *evaluate, "--out", tmp_path / "values.npz")
    np.testing.assert_allclose(rows[:, 0], np.load(tmp_path / "values.npz")["intensity"], rtol=1e-9)
