import zipfile

import numpy as np
import pytest

import argand

pytestmark = pytest.mark.filterwarnings("ignore::argand.DoubtWarning")


def test_a_scan_finds_the_wave_that_was_taken_out(model, data, mc):
    found = argand.fit(model.without_component("K*-"), data, mc, draws=0).new_states("1-")
    best = found["states"][0]
    assert "{Km, pi0}" in best["chain"] and abs(best["mass"] - 0.892) < 0.01
    assert len(argand.Model(found["model"]).components) == 3


def test_a_slice_under_the_rho_is_a_p_wave(model, data, mc):
    found = argand.Analysis(model, data, mc, starts=4).slices("m(pip,pi0)", [0.74, 0.8])
    wave = found["slices"][0]["fractions"][0]
    assert "NR(1-)" in wave["name"] and wave["value"] > 0.8


def test_an_analysis_in_memory_reaches_the_paper(model, data, mc):
    yields = {"signal": {"value": 1500}, "tag": {"value": 1e5}}
    analysis = argand.Analysis(model, data, mc, starts=1, draws=50, generated=60_000, yields=yields, studies=["derive"])
    fit = analysis.analyse("result")
    derived = argand.tables(fit, table="derived", format="csv").splitlines()
    row = next(line.split(",") for line in derived if ",branching_fraction," in line)
    assert float(row[3]) == pytest.approx(1500 / (1e5 * 0.5), rel=0.05)
    assert "fit_fractions.yaml" in zipfile.ZipFile("result/paper/hepdata.zip").namelist()
    assert list(fit.paper_figures()) == ["masses", "angles", "dalitz"]
    assert analysis.analyse("result").nll == fit.nll


@pytest.mark.parametrize("keys", [{}, {"map": "*=p4"}])
def test_a_matrix_beside_its_truth_needs_no_map_for_each_particle(model, data, mc, keys):
    def matrices(events):
        rows = [[events[f"{label}_{axis}"] for axis in ("E", "px", "py", "pz")] for label in ("Km", "pip", "pi0")]
        p4 = np.ascontiguousarray(np.transpose(rows, (2, 0, 1)))
        return {"p4": p4, "p4_truth": p4}

    fit = argand.fit(model, matrices(data), matrices(mc), starts=1, draws=0, **keys)
    assert fit.result["datasets"][0]["resolution_folded"]
    assert fit.nll == pytest.approx(argand.fit(model, data, mc, starts=1, draws=0).nll, abs=1e-3)
