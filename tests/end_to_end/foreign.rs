//! `import` and `export`, against the other programs' own intensities.

use std::path::{Path, PathBuf};

use argand::Model;
use serde_json::{Value, json};

use crate::events::Table;
use crate::workspace::*;

fn own_files() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/foreign")
}

fn momenta(events: &Value) -> Vec<[f64; 4]> {
    serde_json::from_value::<Vec<Vec<[f64; 4]>>>(events.clone()).unwrap().concat()
}

#[track_caller]
fn assert_proportional(found: &[f64], expected: &[f64], tolerance: f64) {
    let scale = expected.iter().sum::<f64>() / found.iter().sum::<f64>();
    assert_close(&Vec::from_iter(found.iter().map(|value| value * scale)), expected, tolerance);
}

/// Imports each model that a folder's index lists.
fn check_index(folder: &Path) {
    let index: Value =
        serde_json::from_str(&std::fs::read_to_string(folder.join("index.json")).unwrap()).unwrap();
    for entry in index["models"].as_array().unwrap() {
        let files = Vec::from_iter(
            entry["files"].as_array().unwrap().iter().map(|file| folder.join(file.as_str().unwrap())),
        );
        let mut line = format!("import '{}' --out model.json --json", files[0].display());
        if let Some(values) = files[1..].iter().find(|file| file.extension().unwrap() == "json") {
            line += &format!(" --parameters '{}'", values.display());
        }
        let workspace = Workspace::new();
        let mut outcome = workspace.run(&line);
        if let Some(word) = entry["refuse"].as_str() {
            outcome.says(2, &[word]);
            continue;
        }
        if let Some(distributions) = entry["intensities"].as_object() {
            outcome.says(2, &["--distribution"]);
            for (name, expected) in distributions {
                workspace.run(&format!("{line} --force --distribution {name}")).json();
                let found = Model::load(workspace.path("model.json"))
                    .unwrap()
                    .intensities(&momenta(&entry["events"]));
                assert_close(&found.unwrap(), &numbers(expected), number(&entry["tolerance"]));
            }
            continue;
        }
        if outcome.stderr.contains("--mass") {
            line += &format!(" --mass $top={}", entry["parent_mass"]);
            for (name, mass) in entry["final_state"].as_array().unwrap().iter().zip(numbers(&entry["masses"]))
            {
                line += &format!(" --mass {}={mass}", name.as_str().unwrap());
            }
            outcome = workspace.run(&line);
        }
        let summary = outcome.json();
        assert!(
            entry["free_parameters"].is_null() || summary["free_parameters"] == entry["free_parameters"],
            "{summary}"
        );
        let model = Model::load(workspace.path("model.json")).unwrap();
        let events = momenta(&entry["events"]);
        let tolerance = number(&entry["tolerance"]);
        assert_proportional(&model.intensities(&events).unwrap(), &numbers(&entry["intensities"]), tolerance);
        if entry["intensities_charge_minus"].is_array() {
            let reversed = Vec::from_iter(events.iter().map(|[energy, x, y, z]| [*energy, -x, -y, -z]));
            assert_proportional(
                &model.intensities(&reversed).unwrap(),
                &numbers(&entry["intensities_charge_minus"]),
                tolerance,
            );
        }
    }
}

#[test]
fn our_own_foreign_models_have_their_programs_intensities() {
    check_index(&own_files());
}

#[test]
fn the_rarer_options_of_tf_pwa_give_its_intensities() {
    check_index(&own_files().join("tf-pwa/options"));
}

#[test]
fn a_floating_width_changes_an_ampgen_model_as_another_fixed_one_does() {
    let workspace = Workspace::new();
    let chains = "EventType D0 pi+ pi- pi+ pi-\nD0{rho(770)0{pi+,pi-},rho(770)0{pi+,pi-}} 2 1 0 2 0 0\n\
        D0{rho(770)0[GounarisSakurai]{pi+,pi-},f(0)(1370)0{pi+,pi-}} 2 0.7 0 2 0.4 0\n";
    for (name, width) in [("floating", "0 0.1 0.01"), ("fixed", "2 0.15 0")] {
        workspace.write("model.opt", format!("{chains}rho(770)0_width {width}"));
        workspace.json(&format!("import model.opt --out {name}.json"));
    }
    workspace.json("generate fixed.json --flat --events 20 --seed 1 --out flat.dat");
    let [floating, fixed] = ["floating.json --set rho(770)0_width=0.15", "fixed.json"].map(|model| {
        workspace.json(&format!("evaluate {model} --data flat.dat --out values.parquet --force"));
        workspace.table("values.parquet")
    });
    assert_close(&floating["intensity"], &fixed["intensity"], 1e-12);
}

#[test]
fn three_identical_particles_come_back_with_one_coupling_for_each_resonance() {
    let workspace = Workspace::new();
    let chains = "D0{f(0)(1370)0{pi0,pi0},pi0} 2 1 0 2 0 0\nD0{f(2)(1270)0{pi0,pi0},pi0} 0 0.7 0.1 0 0.4 0.1";
    workspace.write("model.opt", format!("EventType D0 pi0 pi0 pi0\n{chains}"));
    workspace.json("import model.opt --out model.json");
    workspace.json("export model.json --to serialization --out published.json");
    assert_eq!(workspace.json("import published.json --out back.json")["free_parameters"], 2);
}

#[test]
fn public_foreign_models_have_their_programs_intensities() {
    let beside = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared");
    let folder = std::env::var_os("ARGAND_SHARED").map_or_else(beside, Into::into).join("foreign");
    if folder.join("index.json").exists() {
        return check_index(&folder);
    }
    // Written past the test harness, which hides what a passing test prints.
    std::io::Write::write_all(&mut std::io::stderr(), b"skipped: no public models; set ARGAND_SHARED\n")
        .unwrap();
}

const CONFIG: &str = "
decay:
  D: [[R, K, p_break: True], [Kst, pi0, p_break: True]]
  R: [pip, pi0]
  Kst: [K, pip]
particle:
  $top: {D: {J: 0, P: -1, mass: 1.86484}}
  $finals: {K: {mass: 0.493677}, pip: {mass: 0.13957}, pi0: {mass: 0.134977}}
  R: {J: 1, P: -1, mass: 0.775, width: 0.149}
  Kst: {J: 1, P: -1, mass: 0.895, width: 0.047}
";
const VALUES: &str = r#"{"D->R.KR->pip.pi0_total_0r": 1, "D->R.KR->pip.pi0_total_0i": 0, "D->Kst.pi0Kst->K.pip_total_0r": 0.5, "D->Kst.pi0Kst->K.pip_total_0i": 1.0}"#;

fn with_config(config: &str) -> Workspace {
    let workspace = Workspace::new();
    workspace.write("config.yml", config);
    workspace.write("values.json", VALUES);
    workspace
}

fn rows(table: &Table, labels: &[&str]) -> String {
    let row = |event: usize, label: &str| {
        Vec::from_iter(
            ["E", "px", "py", "pz"].map(|axis| table.0[&format!("{label}_{axis}")][event].to_string()),
        )
        .join(" ")
            + "\n"
    };
    (0..table.0["K_E"].len()).flat_map(|event| labels.iter().map(move |label| row(event, label))).collect()
}

#[test]
fn an_imported_analysis_fits_its_files_as_a_table_of_them_does() {
    let data = "data:\n  dat_order: [pi0, K, pip]\n  data: [a.dat, b.dat]\n  data_weight: [w.dat]\n  phsp: [mc.dat]\n";
    let workspace = with_config(&format!("{data}{CONFIG}"));
    workspace.json("import config.yml --parameters values.json --out model.json");
    workspace.generate("model.json", 500, 4000);
    let mut data = workspace.table("data.parquet");
    let weights = Vec::from_iter((0..500).map(|event| 0.5 + f64::from(event % 7) / 7.0));
    workspace.write("a.dat", rows(&data, &["pi0", "K"]));
    workspace.write("b.dat", rows(&data, &["pip"]));
    workspace.write("w.dat", String::from_iter(weights.iter().map(|weight| format!("{weight:e}\n"))));
    workspace.write("mc.dat", rows(&workspace.table("mc.parquet"), &["pi0", "K", "pip"]));
    data.0.insert("weight".into(), weights);
    data.write(&workspace.path("data.parquet"));

    workspace
        .json("import config.yml --parameters values.json --out model.json --analysis analysis.json --force");
    let imported = workspace.json("fit analysis.json --starts 1 --no-report --out imported");
    assert_close(&[number(&imported["nll"])], &[number(&workspace.fit("model.json")["nll"])], 1e-9);

    workspace.write("w.dat", "1\n2\n3\n");
    workspace
        .run("import config.yml --out other.json --analysis second.json")
        .says(2, &["w.dat", "500 events"]);
    assert!(!workspace.path("other.json").exists());
}

#[test]
fn a_scripts_lineshape_can_be_given_as_a_formula() {
    let usual = with_config(CONFIG);
    usual.json("import config.yml --parameters values.json --out model.json");
    usual.generate("model.json", 20, 10);
    let events = usual.table("data.parquet");
    let own = with_config(&CONFIG.replace("width: 0.149", "width: 0.149, model: Mine"));
    own.run("import config.yml --out model.json").says(2, &["`Mine`", "--lineshape"]);
    let formula = "Mine=1/(mass^2 - s - i*mass^2*width/m*(q/q0)^(2*l + 1)*(1 + (d*q0)^2)/(1 + (d*q)^2))";
    own.json(&format!("import config.yml --parameters values.json --lineshape '{formula}' --out model.json"));
    assert_close(
        &own.evaluate("model.json", &events)["intensity"],
        &usual.evaluate("model.json", &events)["intensity"],
        1e-12,
    );
}

#[test]
fn all_that_cannot_be_carried_over_is_named_at_once() {
    let config = CONFIG
        .replace("width: 0.149", "width: 0.149, model: Mine")
        .replace("width: 0.047", "width: 0.047, coef_head: R");
    let workspace = with_config(&format!("{config}constrains: {{pre_trans: {{a: b}}}}"));
    workspace
        .run("import config.yml --out model.json")
        .says(2, &["config.yml", "Mine", "coef_head", "pre_trans"]);
    workspace.write("a.opt", "EventType D0 K- pi+ pi0\nAddConj 1\nD0{K*(892)bar0[Bugg]{K-,pi+},pi0} 2 1 0 2 0 0\nD0{rho(770)+{pi+,pi0},K-} 4 1 0 2 0 0\n");
    workspace.run("import a.opt --out model.json").says(2, &["AddConj", "Bugg", "Blind"]);
    assert!(!workspace.path("model.json").exists());
}

#[test]
fn a_foreign_file_in_place_of_a_model_says_to_import_it() {
    let workspace = with_config(CONFIG);
    workspace.json(&format!("export {KKPI} --to serialization --out published.json"));
    let options = own_files().join("ampgen/tensor.opt");
    for file in ["config.yml", "published.json", options.to_str().unwrap()] {
        workspace.run(&format!("check '{file}'")).says(2, &["argand import"]);
        workspace.run(&format!("fit '{file}' --data a.csv --mc b.csv --out fit")).says(2, &["argand import"]);
    }
}

fn unpolarised(name: &str) -> Value {
    json!({"extends": name, "helicity": {"polarisation": "none"}})
}

#[test]
fn exported_models_come_back_with_their_intensities() {
    let workspace = Workspace::new();
    for file in ["ampgen/canonical.opt", "tf-pwa/D0_KSpipi/config.yml"] {
        workspace.json(&format!("import '{}' --out {}.json", own_files().join(file).display(), &file[..2]));
    }
    let models = [
        json!({"extends": KKPI}),
        json!({"extends": KKPI, "isobar": {"conventions": {"spin_factor": "covariant", "resonance_barrier": {"form": "threshold"}}}}),
        json!({"extends": "am.json"}),
        json!({"extends": "tf.json", "helicity": {"components": [{"name": "Kpi_S pim", "enabled": false}]}}),
        unpolarised("lhcb_Lc_pKpi"),
        unpolarised("jpsi_gamma_pi0pi0"),
        unpolarised("jpsi_ppbar_eta"),
    ];
    for model in models {
        workspace.write("model.json", &model);
        workspace.json("export model.json --to serialization --out published.json --force");
        workspace.json("import published.json --out back.json --force");
        workspace.json("generate model.json --flat --events 20 --seed 1 --out flat.dat --force");
        let [first, second] = ["model", "back"].map(|name| {
            workspace.json(&format!("evaluate {name}.json --data flat.dat --out values.parquet --force"));
            workspace.table("values.parquet")
        });
        assert_close(&second["intensity"], &first["intensity"], 1e-9);
    }
}

/// The checksums come from a direct evaluation of the format's own formula, with its alignment angles.
#[test]
fn spins_at_every_position_meet_the_formats_checksums() {
    let file = own_files().join("fermions.json");
    for name in ["first", "second", "third", "pair", "all", "photon"] {
        let line = format!("import '{}' --distribution {name} --out model.json", file.display());
        Workspace::new().run(&line).says(0, &["checksums are met: 1 of the intensity"]);
    }
}

#[test]
fn a_missed_checksum_stops_an_import() {
    let workspace = Workspace::new();
    workspace.json(&format!("export {KKPI} --to serialization --out published.json"));
    let mut file = workspace.read_json("published.json");
    file["distributions"][0]["decay_description"]["chains"][1]["weight"] = "1 + 1i".into();
    workspace.write("published.json", file);
    workspace.run("import published.json --out model.json").says(2, &["checksum", "validation_point1"]);
}

#[test]
fn what_the_format_lacks_is_not_exported() {
    let workspace = Workspace::new();
    workspace
        .write("blind.json", kkpi_with(&[("phi(1020)", json!({"width": {"free": true, "blind": "key"}}))]));
    for (model, word) in [
        ("babar_D0_KSpipi", "K-matrices"),
        (K3PI, "three"),
        ("jpsi_ppbar_eta", "polarisation"),
        ("blind.json", "blinded"),
    ] {
        workspace.run(&format!("export {model} --to serialization --out published.json")).says(2, &[word]);
    }
}

#[test]
fn a_fit_is_exported_for_hepdata_and_evtgen() {
    let workspace = Workspace::small();
    workspace.fit("three.json");
    workspace.json("export fit --to hepdata --out submission.zip");
    let archive =
        zip::ZipArchive::new(std::fs::File::open(workspace.path("submission.zip")).unwrap()).unwrap();
    assert!(archive.file_names().any(|name| name == "submission.yaml"));
    workspace.json("export fit --to evtgen --out generator");
    assert!(
        workspace.read("generator/argand.dec").contains("model.json D_s+ K- K+ pi+;\nEnddecay\nCDecay D_s-")
    );
    workspace.run("export fit --to evtgen --out fit --force").says(2, &["model.json"]);
}
