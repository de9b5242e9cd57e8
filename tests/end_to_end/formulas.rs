//! The lineshapes that a model file writes out itself, against the built-in ones and closed forms.

use argand::{Model, Options, Sample};
use serde_json::{Value, json};

use crate::workspace::*;

const KAON: f64 = 0.493677;
const PION: f64 = 0.13957039;

/// A decay with a Kπ resonance of these keys, and a constant for it to interfere with.
fn model_with(resonance: Value) -> Value {
    json!({
        "decay": {"parent": {"particle": "Ds+"}, "final": [
            {"label": "Km", "particle": "K-", "mass": KAON}, {"label": "Kp", "particle": "K+"}, {"label": "pip", "particle": "pi+", "mass": PION}]},
        "isobar": {"resonances": {"X": resonance}, "components": [
            {"chain": "Ds+{NR{Km, Kp}, pip}", "magnitude": 1, "phase": 0, "fixed": true},
            {"name": "X K", "chain": "Ds+{X{Km, pip}, Kp}", "magnitude": 0.7, "phase": 1}]},
    })
}

fn scalar(lineshape: Value) -> Value {
    json!({"jp": "0+", "lineshape": lineshape})
}

fn formula(expression: &str) -> Value {
    scalar(json!({"formula": {"expression": expression}}))
}

#[track_caller]
fn assert_same(first: Value, second: Value) {
    let workspace = Workspace::with_samples(KKPI, 50, 10);
    let events = workspace.table("data.parquet");
    let [first, second] = [first, second].map(|resonance| {
        workspace.write("model.json", model_with(resonance));
        workspace.evaluate("model.json", &events)
    });
    assert_close(&first["intensity"], &second["intensity"], 1e-11);
}

#[test]
fn a_formula_fits_as_the_built_in_lineshape_does() {
    let mass = json!({"value": 1.0, "free": true});
    let width = json!({"value": 0.2, "free": true});
    let workspace = Workspace::new();
    workspace
        .write("built_in.json", model_with(scalar(json!({"breit_wigner": {"mass": mass, "width": width}}))));
    let q0 = format!("sqrt((mass^2 - ({KAON} + {PION})^2)*(mass^2 - ({KAON} - {PION})^2))/(2*mass)");
    let keys = json!({"expression": "(mass^2 - s - i*mass^2*width*q/q0/m)^-1", "where": {"q0": q0}, "mass": mass, "width": width});
    workspace.write("formula.json", model_with(scalar(json!({ "formula": keys }))));
    workspace.generate("built_in.json", 1000, 5000);
    let [built_in, written] = ["built_in.json", "formula.json"].map(|model| workspace.fit(model));
    for key in ["value", "error", "error_mc"] {
        assert_close(&column(&written["parameters"], key), &column(&built_in["parameters"], key), 1e-6);
    }
}

#[test]
fn complex_functions_take_their_principal_values() {
    assert_same(formula("sqrt(s - 4)"), formula("i*sqrt(4 - s)"));
    assert_same(formula("sqrt(s - i)^2 + ln(-s)"), formula("s - i + ln(s) + i*pi"));
    assert_same(formula("cos(s + i) + i*sin(s + i)"), formula("exp(i*s - 1)"));
    assert_same(formula("atan(sin(0.3*s + i)/cos(0.3*s + i))"), formula("0.3*s + i"));
    assert_same(formula("-s^2 + 2^s^2 + (-s)^1.5"), formula("exp(s*s*ln(2)) - s*s - i*s*m"));
}

#[test]
fn a_k_matrix_of_one_pole_is_a_flatte() {
    let eta_prime = [KAON, 0.95778];
    let k_matrix = json!({"channels": [{"masses": [KAON, PION]}, {"masses": eta_prime}],
        "poles": [{"mass": 1.2, "g": [0.5, 0.8], "beta": {"magnitude": 2, "phase": 0, "fixed": true}}]});
    let flatte = json!({"mass": 1.2, "channels": [{"g": 0.25, "masses": [KAON, PION]}, {"g": 0.64, "masses": eta_prime}]});
    assert_same(scalar(json!({ "k_matrix": k_matrix })), scalar(json!({ "flatte": flatte })));
}

#[test]
fn a_k_matrix_of_one_channel_has_its_closed_form() {
    let beta = |re: f64, im: f64| json!({"re": re, "im": im, "fixed": true});
    let k_matrix = json!({
        "channels": [{"masses": [KAON, PION], "l": 1, "radius": 2}], "background": [[0.3]], "f_prod": [beta(0.2, 0.0)], "adler": {"zero": 0.1, "pole": -0.5},
        "poles": [{"mass": 0.9, "g": [0.5], "beta": beta(1.0, 0.0)}, {"mass": 1.3, "g": [0.7], "beta": beta(0.0, 2.0)}],
    });
    let closed = json!({"expression": "(0.5/(0.81 - s) + 1.4*i/(1.69 - s) + 0.2)/(1 - i*K*2*q/m*4*q^2/(1 + 4*q^2))",
        "where": {"K": "(0.25/(0.81 - s) + 0.49/(1.69 - s) + 0.3)*(s - 0.1)*1.5/(s + 0.5)"}});
    assert_same(scalar(json!({ "k_matrix": k_matrix })), scalar(json!({ "formula": closed })));
}

#[test]
fn a_k_matrixs_pole_is_found_by_a_fit() {
    let pole = json!({"mass": {"value": 1.0, "free": true}, "g": [{"value": 0.5, "free": true}], "beta": {"fixed": true}});
    let model =
        model_with(scalar(json!({"k_matrix": {"channels": [{"masses": [KAON, PION]}], "poles": [pole]}})));
    let model = Model::from_json(&model.to_string()).unwrap();
    let options = Options::default();
    let data = Sample::generate(&model, 3000, &options).unwrap();
    let mc = Sample::generate_flat(&model, 30_000, &options).unwrap();
    let start = model.with_values([("X.poles.1.mass", 1.05), ("X.poles.1.g.1", 0.6)]).unwrap();
    let result = json!(argand::fit(&start, &data, &mc, &options).unwrap().result());
    assert!(
        pull(&result, "X.poles.1.mass", 1.0).abs() < 3.5 && pull(&result, "X.poles.1.g.1", 0.5).abs() < 3.5
    );
}

#[test]
fn a_k_matrix_decays_to_the_channel_of_its_daughters_and_a_closed_one_has_no_pole() {
    let channels = json!([{"masses": [KAON, 0.95778], "l": 1}, {"masses": [KAON, PION], "l": 0}]);
    let pole = json!({"mass": 1.2, "g": [0.8, 0.5], "beta": {"re": 2, "im": 0, "fixed": true}});
    let closed = json!({"expression": "1/(1.44 - s - i*0.25*2*q/m - i*0.64*2*sqrt(k2)/m*9*k2/(1 + 9*abs(k2)))",
        "where": {"k2": format!("(s - ({KAON} + 0.95778)^2)*(s - ({KAON} - 0.95778)^2)/(4*s)")}});
    assert_same(
        scalar(json!({"k_matrix": {"channels": channels, "poles": [pole]}})),
        scalar(json!({ "formula": closed })),
    );

    let workspace = Workspace::new();
    let others = json!({"channels": [{"masses": [PION, PION]}, {"masses": [KAON, KAON]}], "poles": [pole]});
    workspace.write("model.json", model_with(scalar(json!({ "k_matrix": others }))));
    workspace.run("check model.json").says(2, &["`channel`"]);
    let without_l = json!({"channels": [{"masses": [KAON, PION]}], "poles": [{"mass": 0.9, "g": [0.5]}]});
    workspace.write("model.json", model_with(json!({"jp": "1-", "lineshape": {"k_matrix": without_l}})));
    workspace.run("check model.json").says(2, &["L = 1", "`l`"]);
}

#[test]
fn a_floating_threshold_has_the_error_of_its_scatter() {
    const TOYS: usize = 12;
    let keys = json!({"expression": "1/(1.3 - s - i*(0.15 + 0.5*sqrt(1 - 4*half^2/s)))", "half": {"value": 0.55, "free": true}});
    let workspace = Workspace::new();
    workspace.write("model.json", model_with(scalar(json!({ "formula": keys }))));
    workspace.generate("model.json", 1000 * TOYS as u32, 20_000);
    let all = workspace.table("data.parquet");
    let squared_pull = |toy: usize| {
        workspace.put("data", &all.select(1000 * toy..1000 * (toy + 1)));
        pull(&workspace.default_fit("model.json --draws 0"), "X.half", 0.55).powi(2)
    };
    let width = ((0..TOYS).map(squared_pull).sum::<f64>() / TOYS as f64).sqrt();
    assert!((0.5..1.7).contains(&width), "{width}");
}

#[test]
fn a_power_of_zero_has_derivatives() {
    let workspace = Workspace::new();
    let keys = json!({"expression": "1 + 9*max(m - 1.1, 0)^n", "n": {"value": 1.5, "free": true}});
    workspace.write("model.json", model_with(scalar(json!({ "formula": keys }))));
    workspace.generate("model.json", 2000, 20_000);
    assert!(pull(&workspace.fit("model.json --draws 0"), "X.n", 1.5).abs() < 3.5);
    let keys = json!({"expression": "1 + 9*max(m - edge, 0)^1.5", "edge": {"value": 1.1, "free": true}});
    workspace.write("model.json", model_with(scalar(json!({ "formula": keys }))));
    assert!(pull(&workspace.fit("model.json --draws 0"), "X.edge", 1.1).abs() < 3.5);
}

#[test]
fn an_exported_formula_is_plain_arithmetic() {
    let workspace = Workspace::new();
    let keys = json!({"expression": "np.sqrt(min)*TMath::Abs(s − 1)**2 + ln(s)", "min": 2});
    workspace.write("model.json", model_with(scalar(json!({ "formula": keys }))));
    workspace.json("export model.json --to serialization --out published.json");
    assert!(workspace.read("published.json").contains("((sqrt(2.0)*(abs((s - 1))^2)) + log(s))"));
    workspace.write("model.json", model_with(formula("s > 1")));
    workspace.run("export model.json --to serialization --out other.json").says(2, &["comparisons"]);
}

#[test]
fn a_gaussian_barrier_acts_on_an_s_wave() {
    assert_same(
        json!({"jp": "0+", "lineshape": "flat", "barrier": "gaussian", "radius": 2}),
        formula("exp(-2*q^2)"),
    );
}

#[test]
fn a_mistake_in_a_formula_is_named() {
    let workspace = Workspace::new();
    for (keys, word) in [
        (json!({"expression": "exp(-slop*s)", "slope": 1}), "slope"),
        (json!({"expression": "s", "slope": 1}), "does not use `slope`"),
        (json!({"expression": "q*s", "q": 1}), "cannot be a name"),
        (json!({"expression": "gamma(s)"}), "`gamma`"),
        (json!({"expression": "a", "where": {"a": "b", "b": "a"}}), "where.a"),
    ] {
        workspace.write("model.json", model_with(scalar(json!({ "formula": keys }))));
        workspace.run("check model.json").says(2, &["model.json", word]);
    }
}
