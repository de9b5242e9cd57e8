//! Finding the model: searches among many candidates, new states, slices, and groups of waves.

use serde_json::{Value, json};

use crate::workspace::{KKPI, Workspace, column, embedded, named, number};

const KSTAR: &str = "Ds+{K*(892){Km, pip}, Kp}";
const PHI: &str = "Ds+{phi(1020){Km, Kp}, pip}";

fn kkpi(section: Value) -> Value {
    json!({"decay": embedded(KKPI)["decay"], "isobar": section})
}

/// Has data with a scalar at 1.25 GeV in K⁻K⁺, and their fit without it.
fn with_unknown_scalar() -> Workspace {
    let workspace = Workspace::new();
    let scalar = json!({"Z": {"jp": "0+", "lineshape": {"breit_wigner": {"mass": 1.25, "width": 0.06}}}});
    workspace.write(
        "truth.json",
        kkpi(json!({"resonances": scalar, "components": [KSTAR, PHI, "Ds+{Z{Km, Kp}, pip}"]})),
    );
    workspace.write("start.json", kkpi(json!({"components": [KSTAR, PHI]})));
    workspace.generate("truth.json", 1500, 40_000);
    workspace.fit("start.json");
    workspace
}

#[test]
fn a_state_that_no_table_has_is_found_and_taken_into_the_model() {
    let workspace = with_unknown_scalar();
    let scan = workspace.json("new-states fit --jp 0+,1-");
    let best = &scan["states"][0];
    assert_eq!(best["jp"], "0+");
    assert!(
        (number(&best["mass"]) - 1.25).abs() < 0.01 && (number(&best["width"]) - 0.06).abs() < 0.02,
        "{best}"
    );
    assert!(
        number(&best["sigma_global"]) > 10.0 && number(&best["sigma_global"]) < number(&best["sigma_local"])
    );
    workspace.run("new-states fit --jp 0-").says(2, &["--jp", "no state"]);

    let search = workspace.json("search fit --max-spin 1");
    let added = search["added"].as_array().unwrap();
    assert!(matches!(&added[..], [only] if only.as_str().unwrap().contains("X(12")), "{added:?}");
    assert!(number(&search["new_states"][0]["sigma_global"]) < 3.0);
    assert!(number(&search["nll"]) < number(&workspace.fit("truth.json")["nll"]) + 0.01);
}

#[test]
fn a_resonance_of_the_model_is_a_candidate_and_a_file_narrows_the_list() {
    let workspace = with_unknown_scalar();
    let mut start = workspace.read_json("truth.json");
    start["isobar"]["components"].as_array_mut().unwrap().pop();
    workspace.write("defined.json", start);
    workspace.fit("defined.json");
    assert_eq!(
        workspace.json("search fit --only Z --no-new-states")["added"],
        json!(["Ds+{Z{Km, Kp}, pip}"])
    );

    workspace.write("list.txt", "\u{feff}# tensors\r\nDs+{f2(1270){Km, Kp}, pip}\r\n\r\n");
    let narrow = workspace.json("search fit --candidates list.txt");
    assert_eq!(narrow["candidates"], 1);
    assert!(narrow["warnings"].to_string().contains("still lacks"));
    workspace.run("search fit --only Y").says(2, &["--only", "`Y`"]);
    workspace.run("search fit --chain 'Ds+{rho(770){Km, Kp}, Kq}'").says(2, &["cannot be added"]);
}

#[test]
fn four_bodies_have_more_candidates_than_a_model_may_have_components() {
    let workspace = Workspace::new();
    let finals = [("Km", "K-"), ("Kp", "K+"), ("pip", "pi+"), ("pi0", "pi0")]
        .map(|(label, particle)| json!({"label": label, "particle": particle}));
    let model = |chains: &[&str]| json!({"decay": {"parent": {"particle": "Ds+"}, "final": finals}, "isobar": {"components": chains}});
    let vectors = "Ds+{K*(892){Km, pip}, K*(892){Kp, pi0}}";
    workspace.write("truth.json", model(&[vectors, "Ds+{f1(1420){K*(892){Km, pi0}, Kp}, pip} + partners"]));
    workspace.write("start.json", model(&[vectors]));
    workspace.generate("truth.json", 500, 10_000);
    workspace.fit("start.json");
    let search = workspace.json("search fit --no-new-states");
    assert!(number(&search["candidates"]) > 200.0);
    assert!(
        number(&search["nll"]) < number(&workspace.fit("truth.json")["nll"]) + 5.0,
        "{}",
        search["added"]
    );
}

#[test]
fn slices_scale_the_background_and_leave_out_what_the_waves_imitate() {
    let workspace = Workspace::new();
    workspace.write("truth.json", kkpi(json!({"components": [KSTAR, PHI, "Ds+{f0(980){Km, Kp}, pip}"]})));
    workspace.generate("truth.json", 3000, 100_000);
    workspace.json("generate truth.json --events 3000 --flat --seed 3 --out other.parquet");
    workspace.json("generate truth.json --events 6000 --flat --seed 4 --out side.parquet");
    let slice = |flags: &str| {
        let line = format!(
            "slices truth.json --mc mc.parquet {flags} --var m(Km,Kp) --edges 1.03,1.08 --starts 4 --out s --force"
        );
        workspace.json(&line)["slices"][0].clone()
    };
    let pure = slice("--data data.parquet");
    let mixed = slice("--data data.parquet other.parquet --background side.parquet --purity 0.5");
    assert!(!pure["fractions"].to_string().contains("K*"));
    assert!(number(&mixed["events"]) > 1.2 * number(&pure["events"]));
    assert!((number(&mixed["corrected_events"]) / number(&pure["corrected_events"]) - 1.0).abs() < 0.1);
    let [truth, found] = [&pure, &mixed].map(|slice| &slice["fractions"][0]);
    assert!((number(&found["value"]) - number(&truth["value"])).abs() < 3.0 * number(&found["error_total"]));
}

#[test]
fn a_group_or_a_shared_coupling_is_removed_as_one() {
    let workspace = Workspace::new();
    let tied = |name: &str, chain: &str| json!({"name": name, "chain": chain, "times": ["scalars"]});
    let components = json!([
        KSTAR,
        PHI,
        tied("low", "Ds+{f0(980){Km, Kp}, pip}"),
        tied("high", "Ds+{f0(1710){Km, Kp}, pip}")
    ]);
    let couplings = json!({"scalars": {"magnitude": 1, "phase": 0.5}});
    workspace.write(
        "tied.json",
        kkpi(
            json!({"components": components, "couplings": couplings, "groups": {"S wave": ["low", "high"]}}),
        ),
    );
    workspace.write("without.json", kkpi(json!({"components": [KSTAR, PHI]})));
    workspace.generate("tied.json", 800, 20_000);
    let gain =
        number(&workspace.fit("without.json --starts 4")["nll"]) - number(&workspace.fit("tied.json")["nll"]);
    let study = workspace
        .json("significance fit --starts 4 --component 'S wave' --component scalars --component low");
    for name in ["S wave", "scalars", "low"] {
        let row = named(&study["components"], name);
        assert!(
            row["ndf"] == 2 && (number(&row["delta_nll"]) - gain).abs() < 1e-2 && number(&row["sigma"]) > 3.0,
            "{row}"
        );
    }
}

#[test]
fn slices_give_the_fractions_inside_them_and_both_signs_of_the_phase() {
    let workspace = Workspace::new();
    workspace.write(
        "truth.json",
        kkpi(json!({"components": [PHI, "Ds+{f0(980){Km, Kp}, pip}", "Ds+{f0(1370){Km, Kp}, pip}"]})),
    );
    workspace.generate("truth.json", 6000, 300_000);
    let found = workspace.json("slices truth.json --data data.parquet --mc mc.parquet --var m(Km,Kp) --edges 1.0,1.01,1.017,1.022 --out slices");
    for slice in found["slices"].as_array().unwrap() {
        let rates = workspace
            .json(&format!("rate truth.json --cut '{} < m(Km,Kp) < {}'", slice["low"], slice["high"]));
        let truth = number(&rates["components"][0]["share"]) / number(&rates["share"]);
        let p_wave = &slice["fractions"][0];
        assert_eq!(column(&slice["fractions"], "value").len(), 2);
        assert!(
            (number(&p_wave["value"]) - truth).abs() < 4.0 * number(&p_wave["error_total"]) + 0.01,
            "{p_wave} against {truth}"
        );
    }
    let minima = &found["slices"][1]["minima"];
    assert!(
        (number(&minima[0]["phases"][1]) + number(&minima[1]["phases"][1])).abs() < 0.01
            && number(&minima[1]["delta_nll"]) < 1e-3
    );
    assert!(workspace.path("slices/plots/phase_2.svg").exists());
    workspace
        .run("slices truth.json --data data.parquet --mc mc.parquet --var m(Km,Kp) --edges 1020,1000 --out s")
        .says(2, &["--edges"]);
}
