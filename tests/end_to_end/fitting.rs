//! Fits of couplings: the minimum, its reproducibility, and fits that cannot be trusted.

use serde_json::{Value, json};

use crate::workspace::*;

/// The negative log-likelihood of a model, from the intensities that `evaluate` writes.
pub(crate) fn direct_nll(workspace: &Workspace, model: &str) -> f64 {
    let [data, mc] = ["data.parquet", "mc.parquet"]
        .map(|name| workspace.evaluate(model, &workspace.table(name))["intensity"].to_vec());
    let mean = mc.iter().sum::<f64>() / mc.len() as f64;
    -data.iter().map(|intensity| (intensity / mean).ln()).sum::<f64>()
}

#[test]
fn an_efficiency_in_the_mc_leaves_couplings_and_fractions_unbiased() {
    let workspace = Workspace::with_samples(KKPI, 6000, 400_000);
    for name in ["data.parquet", "mc.parquet"] {
        let table = workspace.table(name);
        // A third of the Dalitz plot is lost, and the rest slopes.
        let is_seen = |row: &usize| {
            table.mass(&["Km", "Kp"], *row) < 1.55
                && (*row as f64 * 0.618_034).fract() < table["pip_E"][*row] + 0.3
        };
        table.select((0..table.rows()).filter(is_seen)).write(&workspace.path(name));
    }
    let result =
        workspace.fit(&format!("{KKPI} --set 'phi(1020) pi+.magnitude=0.7' --set 'S(980) pi+.phase=4.2'"));
    assert_eq!((&result["status"], &result["warnings"]), (&json!("converged"), &json!([])));
    assert!((number(&result["nll"]) - direct_nll(&workspace, "fit/model.json")).abs() < 1e-6);
    assert!(
        pull(&result, "phi(1020) pi+.magnitude", 1.0963).abs() < 3.5
            && pull(&result, "S(980) pi+.phase", 4.7398 - std::f64::consts::TAU).abs() < 3.5
    );

    // A fit integrates as finely as its errors need, and the model alone to full precision.
    let precise = column(&workspace.json("fractions fit/model.json")["fractions"], "value");
    for (found, precise) in result["fractions"].as_array().unwrap().iter().zip(precise) {
        let integration_error = number(&found["integration_error"]);
        assert!(integration_error < (0.1 * number(&found["error"])).min(1.2e-4), "{found}");
        assert!(
            (number(&found["value"]) - precise).abs() < 4.0 * integration_error,
            "{found} against {precise}"
        );
    }
    assert_eq!(workspace.json("fractions fit")["fractions"], result["fractions"]);
    let truth = workspace.json(&format!("fractions {KKPI}"));
    for (found, truth) in
        result["fractions"].as_array().unwrap().iter().zip(column(&truth["fractions"], "value"))
    {
        assert!(
            (number(&found["value"]) - truth).abs() < 3.5 * number(&found["error"]),
            "{found} against {truth}"
        );
    }
}

#[test]
fn results_have_the_same_bits_on_any_threads_and_instructions() {
    let workspace = Workspace::with_samples(KKPI, 9000, 170_000);
    workspace.write("m.json", kkpi_with(&[("K*(892)", json!({"mass": {"free": true}}))]));
    let run = |threads: u32, instructions: &str| {
        let line = format!(
            "fit m.json --data data.parquet --mc mc.parquet --out fit --force --starts 2 --draws 50 --threads {threads} --json"
        );
        let mut result = workspace.run_with(&line, &[("ARGAND_SIMD", instructions)]).json();
        result["timing_s"].take();
        (result, workspace.read("fit/histograms.json"))
    };
    let first = run(1, "");
    assert!(first == run(2, "avx2") && first == run(5, "baseline"));
}

#[test]
fn random_starts_find_the_minimum_that_a_bad_start_misses() {
    let workspace = Workspace::with_samples("besiii_Ds_Kpipi", 2000, 30_000);
    let good = number(&workspace.fit("besiii_Ds_Kpipi")["nll"]);
    let mut model = embedded("besiii_Ds_Kpipi");
    model["isobar"]["components"]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .for_each(|component| component["phase"] = (-number(&component["phase"])).into());
    workspace.write("m.json", model);
    assert!(number(&workspace.fit("m.json")["nll"]) > good + 1.0);
    let result = workspace.fit("m.json --starts 20");
    assert!((number(&result["nll"]) - good).abs() < 1e-5);
    assert!(
        result["minima"][0]["delta_nll"] == 0.0
            && number(&result["minima"][1]["delta_nll"]) > 1.0
            && column(&result["minima"], "count").iter().sum::<f64>() == 20.0
    );
}

#[test]
fn a_flat_direction_is_named_and_gets_no_errors() {
    let workspace = Workspace::with_samples(KKPI, 2000, 50_000);
    let twin = embedded(KKPI)["isobar"]["resonances"]["f0(1370)"].clone();
    workspace.write("m.json", json!({"extends": KKPI, "isobar": {"resonances": {"twin": twin}, "components": [{"name": "twin", "chain": "Ds+{twin{Km, Kp}, pip}"}]}}));
    let outcome = workspace.try_fit("m.json");
    outcome.says(3, &["flat direction", "`twin.magnitude`", "`f0(1370) pi+.phase`"]);
    let result = workspace.read_json("fit/result.json");
    assert!(
        result["status"] == "flat_direction"
            && !result["warnings"][0].as_str().unwrap().contains("phi(1020)")
    );
    assert!(
        named(&result["parameters"], "twin.phase")["error"].is_null()
            && result["fractions"][0]["error"].is_null()
    );
    workspace.run("fractions fit").says(3, &["flat direction"]);
}

#[test]
fn a_likelihood_without_a_minimum_is_not_converged() {
    let workspace = Workspace::with_samples(KKPI, 40, 20_000);
    // The model can put a zero on the event of negative weight, and the likelihood then falls without end.
    workspace
        .table("data.parquet")
        .with("weight", |row| if row == 0 { -12.0 } else { 1.0 })
        .write(&workspace.path("data.parquet"));
    workspace.try_fit(KKPI).says(3, &["data.parquet: row 0", "unbounded below"]);
    assert_eq!(workspace.read_json("fit/result.json")["status"], "not_converged");
}

#[test]
fn a_model_with_nothing_free_gives_its_likelihood() {
    let workspace = Workspace::with_samples(KKPI, 500, 5000);
    let mut model = embedded(KKPI);
    model["isobar"]["components"]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .for_each(|component| component["fixed"] = true.into());
    workspace.write("m.json", model);
    let result = workspace.fit("m.json");
    assert!(
        result["parameters"] == json!([])
            && (number(&result["nll"]) - direct_nll(&workspace, KKPI)).abs() < 1e-8
    );
}

#[test]
fn a_k_matrix_fits_its_production_vector_with_the_overall_coupling_fixed() {
    let workspace = Workspace::with_samples("babar_D0_KSpipi", 4000, 40_000);
    workspace.write("m.json", json!({"extends": "babar_D0_KSpipi", "isobar": {"components": [{"name": "(pi pi)_S KS", "fixed": false}]}}));
    let outcome = workspace.try_fit("m.json --draws 0");
    outcome.says(0, &["`(pi pi)_S KS` is now fixed"]);
    let result: Value = outcome.json();
    assert!(
        pull(&result, "pipi_S.beta.2.re", 10.1751).abs() < 4.0
            && result["parameters"].as_array().unwrap().len() == 34
    );
    assert!((number(&result["nll"]) - direct_nll(&workspace, "fit/model.json")).abs() < 1e-6);
}

#[test]
fn a_four_body_fit_recovers_its_couplings() {
    let workspace = Workspace::with_samples(K3PI, 3000, 60_000);
    let result = workspace.fit(&format!("{K3PI} --set 'K*bar0 rho0 [P].phase=-1.6' --draws 100"));
    assert!(pull(&result, "K*bar0 rho0 [P].phase", -2.246).abs() < 3.5);
    assert!(named(&result["parameters"], "(pi pi)_S K*bar0.magnitude")["value"].as_f64() > Some(0.0));
    let group = named(&result["fractions"], "a1+ K-");
    assert!((number(&group["value"]) - 0.545).abs() < 3.5 * number(&group["error"]));
}

#[test]
fn samples_that_are_too_small_or_misplaced_draw_a_warning() {
    let workspace = Workspace::with_samples(KKPI, 2000, 20_000);
    let fit = |flags: &str| workspace.try_fit(&format!("{KKPI} --draws 0 {flags}"));
    fit("").says(0, &["the finite MC sample is the larger error", "times as much MC"]);
    workspace.json(&format!("generate {KKPI} --events 20000 --seed 3 --out signal.parquet"));
    assert!(fit("--mc signal.parquet").stderr.contains("--mc-model"));
    fit("--mc data.parquet").says(2, &["hold the same events"]);
    workspace
        .table("data.parquet")
        .with("weight", |row| if row == 9 { 1e4 } else { 1.0 })
        .write(&workspace.path("data.parquet"));
    assert!(fit("").stderr.contains("1 effective events for 10 free parameters"));
}
