//! Decays with spin, and with five bodies, from the model file to the studies.

use serde_json::{Value, json};

use crate::events::Table;
use crate::workspace::*;

fn decay(parent: &str, finals: &[(&str, &str)]) -> Value {
    let finals = finals.iter().map(|(label, particle)| json!({"label": label, "particle": particle}));
    json!({"parent": {"particle": parent}, "final": Vec::from_iter(finals)})
}

fn radiative(components: Value) -> Value {
    let decay = decay("J/psi", &[("g", "gamma"), ("a", "pi0"), ("b", "pi0")]);
    json!({"decay": decay, "helicity": {"components": components}})
}

fn two_resonances() -> Value {
    radiative(json!([
        {"name": "f2", "chain": "J/psi[all]{g, f2(1270){a, b}}"},
        {"name": "f0", "chain": "J/psi{g, f0(1500){a, b}}"},
    ]))
}

/// J/ψ → ΛΛ̄ with 1 + ½ cos²θ, and a phase of 0.7 between its form factors.
fn hyperon_pair() -> Value {
    let mut decay = decay("J/psi", &[("p", "p"), ("pim", "pi-"), ("pbar", "pbar"), ("pip", "pi+")]);
    decay["narrow"] = json!([
        {"label": "L", "particle": "Lambda", "daughters": ["p", "pim"]},
        {"label": "Lbar", "particle": "Lambdabar", "daughters": ["pbar", "pip"]},
    ]);
    let waves = json!({
        "+1/2,-1/2": {"magnitude": 1.5f64.sqrt(), "phase": 0, "fixed": true},
        "+1/2,+1/2": {"magnitude": 0.5, "phase": 0.7},
    });
    json!({"decay": decay, "helicity": {
        "vertices": {"made": {"waves": waves}, "L": {"alpha": {"value": 0.75, "free": true}}},
        "components": [{"name": "pair", "chain": "J/psi[@made]{L, Lbar}"}],
    }})
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let values = Vec::from_iter(values);
    values.iter().sum::<f64>() / values.len() as f64
}

fn cos_theta(events: &Table, label: &str, row: usize) -> f64 {
    let [x, y, z] = ["px", "py", "pz"].map(|axis| events[&format!("{label}_{axis}")][row]);
    z / x.hypot(y).hypot(z)
}

#[test]
fn a_bare_list_is_settled_and_says_how() {
    let work = Workspace::new();
    let decay = decay("J/psi", &[("p", "p"), ("pbar", "pbar"), ("eta", "eta")]);
    work.write(
        "m.json",
        json!({"decay": decay, "helicity": {"components": ["J/psi[all]{N(1535){p, eta}, pbar}"]}}),
    );
    let outcome = work.run("check m.json");
    let printed = outcome.stdout + &outcome.stderr;
    for words in ["beams along z", "charge-conjugate", "every independent wave", "+ c.c."] {
        assert!(printed.contains(words), "{words} is not in {printed}");
    }
    let allowed = work.run("check m.json --allowed").stdout;
    assert!(allowed.contains("N(1650)") && !allowed.contains("Delta"), "{allowed}");
}

#[test]
fn generated_photons_have_their_polar_angle() {
    let work = Workspace::new();
    work.write("m.json", radiative(json!(["J/psi{g, f0(1500){a, b}}"])));
    work.json("generate m.json --events 40000 --seed 1 --out data.parquet");
    let events = work.table("data.parquet");
    // 1 + cos²θ has ⟨cos²θ⟩ = 2/5, with a spread of 0.31.
    let found = mean((0..events.rows()).map(|row| cos_theta(&events, "g", row).powi(2)));
    assert!((found - 0.4).abs() < 4.0 * 0.31 / 200.0, "{found}");
}

#[test]
fn a_radiative_decay_goes_through_the_fit_and_every_study() {
    let work = Workspace::new();
    work.write("m.json", two_resonances());
    work.generate("m.json", 2000, 20_000);
    let truth = work.json("check m.json");
    let result = work.json("fit m.json --data data.parquet --mc mc.parquet --out fit");
    assert_eq!(result["parameters"].as_array().unwrap().len(), 6);
    for parameter in result["parameters"].as_array().unwrap() {
        let name = parameter["name"].as_str().unwrap();
        let true_value = number(&named(&truth["parameters"], name)["value"]);
        assert!(pull(&result, name, true_value).abs() < 4.0, "{parameter}");
    }
    assert_eq!(
        result["fractions"].as_array().unwrap().iter().filter(|row| row["wave_of"] == "f2").count(),
        3
    );
    assert!(work.read("fit/histograms.json").contains("cos_theta(g)"));

    assert!(number(&named(&work.json("significance fit")["components"], "f0")["sigma"]) > 10.0);
    let wave = "J/psi->gamma f2(1270).D,1.phase";
    let scanned = work.json(&format!("scan fit --parameter '{wave}' --points 3"));
    let error = number(&named(&result["parameters"], wave)["error_total"]);
    assert_close(&[number(&scanned["parameters"][0]["error_high"])], &[error], 0.3);
    assert_eq!(work.json("toys fit --toys 4")["failed"], 0);
    assert!(number(&named(&work.json("systematics fit")["fractions"], "f0")["total"]) > 0.0);
    assert!(work.cells("fit").iter().any(|cell| cell[1] == "f0"));
    assert_close(
        &[number(
            &work.json(
                "fit fit/model.json --data data.parquet --mc mc.parquet --starts 1 --out again --no-report",
            )["nll"],
        )],
        &[number(&result["nll"])],
        1e-8,
    );
}

#[test]
fn a_search_finds_a_missing_tensor() {
    let work = Workspace::new();
    work.write("truth.json", radiative(json!(["J/psi{g, f0(1500){a, b}}", "J/psi{g, f2(1270){a, b}}"])));
    work.write("m.json", radiative(json!(["J/psi{g, f0(1500){a, b}}"])));
    work.generate("truth.json", 1500, 15_000);
    work.try_fit("m.json");
    work.json("search fit");
    let found = work.read_json("fit/studies/search_model.json")["helicity"]["components"].to_string();
    assert!(found.contains("f2(1270)") && found.matches("J/psi").count() <= 4, "{found}");
}

#[test]
fn slices_merge_the_waves_of_one_spin_and_refuse_conjugate_chains() {
    let work = Workspace::new();
    let chains = ["f2(1270)", "f2'(1525)", "f0(1500)", "f0(1710)"]
        .map(|state| format!("J/psi[all]{{g, {state}{{a, b}}}}"));
    work.write("m.json", radiative(json!(chains)));
    work.generate("m.json", 1000, 20_000);
    let samples = "--data data.parquet --mc mc.parquet --starts 4 --out s";
    let found = work.json(&format!("slices m.json {samples} --var m(a,b) --edges 1.2,1.35"));
    let fractions = found["slices"][0]["fractions"].as_array().unwrap();
    assert_eq!(fractions.iter().filter(|wave| wave["group"] == false).count(), 2);

    work.generate("jpsi_ppbar_eta", 100, 1000);
    work.run(&format!("slices jpsi_ppbar_eta {samples} --force --var m(p,eta) --edges 1.5,1.6"))
        .says(2, &["not constant"]);
}

#[test]
fn a_hyperon_pair_gives_back_its_asymmetry_parameters() {
    let work = Workspace::new();
    work.write("m.json", hyperon_pair());
    let truth = work.json("derive m.json");
    let values =
        ["pair.alpha_psi", "pair.delta_phi"].map(|name| number(&named(&truth["derived"], name)["value"]));
    assert_close(&values, &[0.5, 0.7], 1e-9);

    work.generate("m.json", 8000, 60_000);
    assert!(pull(&work.fit("m.json"), "L.alpha", 0.75).abs() < 4.0);
    let derived = work.json("derive fit");
    for (name, true_value) in [("pair.alpha_psi", 0.5), ("pair.delta_phi", 0.7)] {
        let row = named(&derived["derived"], name);
        let error = number(&row["error_total"]);
        assert!((number(&row["value"]) - true_value).abs() < 4.0 * error && error < 0.2, "{row}");
    }
}

#[test]
fn a_parameter_that_is_fixed_along_a_flat_direction_does_not_cap_an_asymmetry() {
    let work = Workspace::new();
    work.write("alpha.json", hyperon_pair());
    work.generate("alpha.json", 3000, 20_000);
    let by_alpha = work.fit("alpha.json --draws 0");
    // α = 2x cos δ/(1 + x²) is all that can be measured, and each start is far below the true 0.75.
    let polar = [(0.1, 0.1), (0.1, 1.3), (0.05, 0.0), (1.0, 1.4)]
        .map(|(x, delta)| json!({"magnitude": x, "phase": delta}));
    for start in polar.into_iter().chain([json!({"re": 0.1, "im": 3.0}), json!({"re": 0.1, "im": 0.1})]) {
        let mut model = hyperon_pair();
        model["helicity"]["vertices"]["L"] = json!({"waves": {
            "S": {"magnitude": 1, "phase": 0, "fixed": true}, "P": start,
        }});
        work.write("waves.json", model);
        let gap = number(&work.fit("waves.json --draws 0")["nll"]) - number(&by_alpha["nll"]);
        assert!(gap.abs() < 1e-3, "{gap} from {start}");
    }
}

#[test]
fn a_fit_of_an_unpolarised_baryon_quotes_no_asymmetry() {
    let work = Workspace::new();
    let decay = decay("Lambda_c+", &[("p", "p"), ("Km", "K-"), ("pip", "pi+")]);
    let components = json!([
        {"name": "Delta", "chain": "Lambda_c+[all]{Delta(1232){p, pip}, Km}"},
        {"name": "K*", "chain": "Lambda_c+[all]{K*(892){Km, pip}, p}"},
    ]);
    work.write("m.json", json!({"decay": decay, "helicity": {"components": components}}));
    work.generate("m.json", 2000, 20_000);
    assert_eq!(work.default_fit("m.json")["status"], "converged");
    let outcome = work.run("derive fit --json");
    outcome.says(0, &["`Delta.alpha`", "not measured"]);
    assert_eq!(outcome.json()["derived"], json!([]));
}

#[test]
fn a_floating_mass_and_a_learned_background_work_with_spin() {
    let work = Workspace::new();
    let mut model = two_resonances();
    model["helicity"]["resonances"] =
        json!({"f2(1270)": {"lineshape": {"breit_wigner": {"mass": {"value": 1.28, "free": true}}}}});
    work.write("m.json", model);
    work.generate("m.json", 3200, 30_000);
    work.json("generate m.json --flat --events 800 --seed 3 --out background.parquet");
    work.json("generate m.json --flat --events 1500 --seed 4 --out sideband.parquet");
    let mut data = work.table("data.parquet");
    work.table("background.parquet").0.into_iter().for_each(|(name, values)| data.0[&name].extend(values));
    data.write(&work.path("data.parquet"));
    let result = work.fit("m.json --background sideband.parquet --purity 0.8");
    assert!(pull(&result, "f2(1270).mass", 1.28).abs() < 4.0);
    assert!(number(&named(&result["parameters"], "f2(1270).mass")["error_background"]) > 0.0);
}

#[test]
fn covariant_tensors_are_the_isobar_sections() {
    let work = Workspace::new();
    let mut isobar = embedded(K3PI);
    let components = isobar["isobar"]["components"].as_array_mut().unwrap();
    components.retain(|component| !component.to_string().contains("short_"));
    isobar["isobar"].as_object_mut().unwrap().remove("groups");
    let mut helicity = json!({"decay": isobar["decay"], "helicity": isobar["isobar"]});
    helicity["helicity"]["conventions"]["spin_factor"] = "covariant".into();
    work.write("isobar.json", isobar);
    work.write("helicity.json", helicity);
    let events = work.events("isobar.json", 50, 1);
    let [expected, found] = ["isobar.json", "helicity.json"].map(|model| work.evaluate(model, &events));
    assert_eq!(found.0.len(), expected.0.len());
    for (name, values) in &expected.0 {
        let size = values.iter().fold(0.0, |size, value| value.abs().max(size));
        assert!(values.iter().zip(&found[name]).all(|(a, b)| (a - b).abs() <= 1e-10 * size), "{name}");
    }
}

#[test]
fn an_isobar_model_of_five_pions_and_an_omega_is_fitted() {
    let work = Workspace::new();
    let decay = decay("Ds+", &[("a", "pi+"), ("b", "pi+"), ("m", "pi-"), ("z", "pi0"), ("eta", "eta")]);
    let components = json!([
        {"name": "omega", "chain": "Ds+{omega(782){a, m, z}, a0(980){eta, b}}"},
        {"name": "rho", "chain": "Ds+{a1(1260){rho(770){a, m}, b}, a0(980){eta, z}}"},
    ]);
    work.write("m.json", json!({"decay": decay, "isobar": {"components": components}}));
    work.generate("m.json", 1000, 40_000);
    let truth = number(&named(&work.json("fractions m.json")["fractions"], "omega")["value"]);
    let result = work.fit("m.json");
    let found = named(&result["fractions"], "omega");
    assert!((number(&found["value"]) - truth).abs() < 4.0 * number(&found["error_total"]), "{found}");
}

#[test]
fn forbidden_and_vanishing_terms_are_refused_by_name() {
    let work = Workspace::new();
    work.write("m.json", radiative(json!(["J/psi[P]{g, f0(1500){a, b}}"])));
    work.run("check m.json").says(2, &["m.json", "f0(1500)", "parity", "allowed waves"]);

    let decay = decay("J/psi", &[("p", "p"), ("pbar", "pbar"), ("eta", "eta")]);
    let resonances = json!({"X": {"jp": "0-", "lineshape": "flat"}});
    let components = json!([{"name": "singlet", "chain": "J/psi{X{p, pbar}, eta}", "conjugate": true}]);
    work.write(
        "m.json",
        json!({"decay": decay, "helicity": {"resonances": resonances, "components": components}}),
    );
    work.run("check m.json").says(2, &["`singlet`", "vanishes"]);
}

#[test]
fn a_polarised_model_refuses_samples_without_directions() {
    let work = Workspace::new();
    work.write("m.json", two_resonances());
    work.generate("m.json", 500, 5000);
    let mc = work.table("mc.parquet");

    let invariants = Table(
        [["g", "a"], ["a", "b"]]
            .map(|pair| {
                (
                    format!("s_{}", pair.join("_")),
                    Vec::from_iter((0..mc.rows()).map(|row| mc.mass(&pair, row).powi(2))),
                )
            })
            .into(),
    );
    invariants.write(&work.path("invariants.parquet"));
    work.try_fit("m.json --mc invariants.parquet").says(2, &["invariants.parquet", "polaris"]);

    // Each event is turned about z until its photon has no y component.
    let mut turned = mc.clone();
    for row in 0..mc.rows() {
        let (sine, cosine) = mc["g_py"][row].atan2(mc["g_px"][row]).sin_cos();
        for label in ["g", "a", "b"] {
            let [x, y] = ["px", "py"].map(|axis| format!("{label}_{axis}"));
            turned.0[&x][row] = cosine * mc[&x][row] + sine * mc[&y][row];
            turned.0[&y][row] = cosine * mc[&y][row] - sine * mc[&x][row];
        }
    }
    turned.write(&work.path("turned.parquet"));
    work.try_fit("m.json --mc turned.parquet").says(2, &["turned.parquet", "isotropic"]);
}
