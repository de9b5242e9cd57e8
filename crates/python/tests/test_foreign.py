"""Other programs' models, through `import_model` and `export`."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import argand

FOREIGN = Path(__file__).parents[3] / "tests" / "foreign"


def test_an_imported_model_has_its_programs_intensities_and_needs_no_file():
    entry = json.loads((FOREIGN / "index.json").read_text())["models"][0]
    config, values = (FOREIGN / name for name in entry["files"])
    with pytest.warns(argand.DoubtWarning, match="TF-PWA"):
        imported = argand.import_model(config, parameters=values)
    ratio = imported.model.evaluate(np.array(entry["events"]))["intensity"] / entry["intensities"]
    assert ratio == pytest.approx(ratio[0], rel=1e-6)
    assert imported["free_parameters"] == entry["free_parameters"] and not list(Path().iterdir())


def test_an_import_writes_what_the_command_does_and_keeps_an_earlier_file(command):
    options = FOREIGN / "ampgen" / "canonical.opt"
    argand.import_model(options, out="ours.json")
    command("import", str(options), "--out", "theirs.json")
    assert Path("ours.json").read_text() == Path("theirs.json").read_text()
    with pytest.raises(argand.InputError, match="force=True"):
        argand.import_model(options, out="ours.json")
    with pytest.raises(argand.InputError, match="`mass` is for TF-PWA"):
        argand.import_model(options, mass={"D0": 1.8})


def test_an_exported_model_comes_back(model, data):
    argand.export(model, to="serialization", out="published.json")
    back = argand.import_model("published.json").model
    momenta = np.stack([[data[f"{label}_{axis}"] for axis in ("E", "px", "py", "pz")] for label in model.labels])
    events = momenta.transpose(2, 0, 1).copy()
    assert back.evaluate(events)["intensity"] == pytest.approx(model.evaluate(events)["intensity"], rel=1e-9)


def test_a_fit_goes_to_evtgen_and_once_it_is_saved_to_hepdata(model, data, mc):
    fit = argand.fit(model, data, mc, starts=1, draws=0)
    assert len(argand.export(fit, to="evtgen", out="generator")["files"]) == 3
    with pytest.raises(argand.InputError, match="saved"):
        argand.export(fit, to="hepdata", out="tables.zip")
    fit.save("fit", report=False)
    argand.export(fit, to="hepdata", out="tables.zip")
    assert "submission.yaml" in zipfile.ZipFile("tables.zip").namelist()
