import gc
import os
import tempfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import argand

LABELS = ["Km", "pip", "pi0"]


def vectors(columns, label):
    return np.stack([columns[f"{label}_{part}"] for part in ("E", "px", "py", "pz")], axis=1)


def cube(columns):
    return np.stack([vectors(columns, label) for label in LABELS], axis=1)


FORMS = {
    "array": cube,
    "array in MeV, energy last": lambda own: 1000 * cube(own)[:, :, [1, 2, 3, 0]],
    "Fortran array": lambda own: np.asfortranarray(cube(own).reshape(-1, 12)),
    "records": lambda own: np.rec.fromarrays(list(own.values()), names=list(own)),
    "array for each particle": lambda own: {label: vectors(own, label) for label in LABELS},
    "lists and odd names": lambda own: {"file": own["Km_E"], 7: own["Km_E"], **{k: list(v) for k, v in own.items()}},
    "pandas": lambda own: pd.DataFrame(own, index=np.arange(1500)[::-1]).assign(run="a", day=pd.Timestamp("2020")),
    "pandas, nullable": lambda own: pd.DataFrame(own).astype("Float64"),
    "pandas of vectors": lambda own: pd.DataFrame({label: list(vectors(own, label)) for label in LABELS}),
    "Polars": lambda own: pl.DataFrame(own).with_columns(run=pl.lit("a")),
    "lazy Polars": lambda own: pl.LazyFrame(own),
    "Arrow in chunks": lambda own: pa.concat_tables([pa.table(own)[:700], pa.table(own)[700:]]),
    "Arrow batch": lambda own: pa.record_batch(own),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_events(model, data, form):
    np.testing.assert_allclose(cube(model.read(FORMS[form](data))), cube(data), rtol=1e-12)


def test_a_list_of_files_is_one_sample(model):
    files = [model.generate(10, out=name) for name in ("a.parquet", "b.parquet")]
    assert argand.inspect(files)["events"] == len(model.read(files)["Km_E"]) == 20


def test_reading_keys_apply_to_a_table(model, data):
    table = pd.DataFrame(data).assign(chi2=np.arange(1500), w=2.0, good=True)
    read = model.read({"path": table, "cut": "chi2 < 100"}, cut="good", weight="w")
    np.testing.assert_array_equal(read["Km_px"], data["Km_px"][:100])
    np.testing.assert_array_equal(read["weight"], 2)


def with_gap(data):
    return [None if row == 7 else value for row, value in enumerate(data["Km_px"])]


@pytest.mark.parametrize(
    "form",
    [
        lambda own: {**own, "Km_px": with_gap(own)},
        lambda own: {**own, "Km_px": np.ma.array(own["Km_px"], mask=np.arange(1500) == 7)},
        lambda own: pd.DataFrame({**own, "Km_px": pd.array(with_gap(own), dtype="Float64")}),
        lambda own: pl.DataFrame({**own, "Km_px": with_gap(own)}),
        lambda own: pa.table({**own, "Km_px": with_gap(own)}),
    ],
)
def test_a_missing_value_is_refused_or_dropped_by_the_arguments_name(model, data, form):
    with pytest.raises(argand.InputError, match='^data: .*row 7.*`bad_events="drop"`'):
        model.read(form(data))
    with pytest.warns(argand.DoubtWarning, match="^data: dropped 1 bad event") as caught:
        assert len(model.read(form(data), bad_events="drop")["Km_E"]) == 1499
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (lambda own: {"mc": {"x": own["Km_E"]}}, "^mc: .*Km"),
        (lambda own: {"mc": [own["Km_E"]]}, "^mc: a list is not a sample"),
        (lambda own: {"mc": None}, "^mc: this argument is missing"),
        (lambda own: {"data": {**own, "weight": np.ones(3)}}, "^data: .*weight"),
        (lambda own: {"data": pd.DataFrame(own).rename(columns={"Km_py": "Km_px"})}, "two columns are called `Km_px`"),
        (lambda own: {"mc": {}}, "^mc: there are no columns"),
        (lambda own: {"mc": pd.Series(own["Km_E"])}, "^mc: .*give a whole table"),
        (lambda own: {"weight": own["Km_E"]}, "^weight: this takes no array"),
        (lambda own: {"purty": 0.9}, "^purty: .*`purity`"),
        (lambda own: {"data": None, "datasets": [{"data": own}, {"data": {"x": [1.0]}}]}, "datasets.2.data: "),
    ],
)
def test_a_fault_names_the_argument_and_no_temporary_file(model, data, keys, message):
    with pytest.raises(argand.InputError, match=message) as caught:
        argand.Analysis(model, **{"data": data, "mc": data, **keys(data)})
    assert tempfile.gettempdir() not in str(caught.value)


def test_temporary_files_last_as_long_as_their_fit(model, data, mc, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    fit = argand.fit(model, data, mc, draws=0)
    gc.collect()
    assert fit.project("m(Km,pip)")["m(Km,pip)"].data.values().sum() == 1500
    del fit
    gc.collect()
    assert os.listdir(tmp_path) == []
