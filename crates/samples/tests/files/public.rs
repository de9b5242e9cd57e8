//! Public files of other programs, which may not be distributed with this project. The folder that holds them
//! and their `index.json` is named by `ARGAND_SHARED`, as itself or as its parent.

use std::path::{Path, PathBuf};

use argand_core::{Decay, EventStream};
use argand_samples::inspect;
use serde_json::{Value, json};

use crate::sample::*;

/// The folder of this name among the shared files. If there is none, the test says that it is skipped.
fn folder(name: &str) -> Option<PathBuf> {
    let beside = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared");
    let shared = std::env::var_os("ARGAND_SHARED").map_or_else(beside, Into::into);
    let places = [Some(shared.join(name)), (name == "files").then_some(shared)];
    let found = places.into_iter().flatten().find(|folder| folder.join("index.json").exists());
    if found.is_none() {
        // Written past the test harness, which hides what a passing test prints.
        std::io::Write::write_all(&mut std::io::stderr(), b"skipped: no public files; set ARGAND_SHARED\n")
            .unwrap();
    }
    found
}

fn decay_of(entry: &Value) -> Decay {
    let finals = entry["final"].as_array().unwrap().iter();
    let finals = finals.map(|particle| {
        (
            particle["label"].as_str().unwrap(),
            particle["particle"].as_str().unwrap(),
            particle["mass"].as_f64().unwrap(),
        )
    });
    decay(entry["parent"]["mass"].as_f64().unwrap(), &finals.collect::<Vec<_>>())
}

#[test]
fn public_files_give_their_expected_values() {
    let Some(folder) = folder("files") else { return };
    let index: Vec<Value> =
        serde_json::from_slice(&std::fs::read(folder.join("index.json")).unwrap()).unwrap();
    for entry in index {
        let file = entry["file"].as_str().unwrap();
        let path = folder.join(entry["tree"].as_str().map_or(file.into(), |tree| format!("{file}:{tree}")));
        let found = inspect(&[&path]).unwrap();
        for (name, expected) in entry["columns"].as_object().into_iter().flatten() {
            let mean = found.columns.iter().find(|column| column.name == *name).unwrap().mean.unwrap();
            let tolerance = if file == "rntuple_float_types.root" { 1e-7 } else { 1e-10 };
            assert!((mean / expected.as_f64().unwrap() - 1.0).abs() < tolerance, "{file}: {name} is {mean}");
            assert_eq!(found.events, entry["events"]);
        }
        let Some(expected) = entry["expected"].as_object() else { continue };
        let keys = if file.starts_with("besiii") {
            json!({"map": "pip=p4_tru[7] pim=p4_tru[8] eta=p4_tru[9]"})
        } else {
            json!({})
        };
        let decay = decay_of(&entry["decay"]);
        let sample = open_as(&path, &decay, keys).unwrap();
        let events = events(&sample);
        assert!(sample.rows() == entry["events"] && events.len() == entry["events"], "{file}");
        for (pair, expected) in expected {
            let (a, b) = pair.split_once(',').unwrap();
            let sum: f64 = events
                .iter()
                .map(|event| s(event, decay.position(a).unwrap(), decay.position(b).unwrap()))
                .sum();
            let mean = sum / events.len() as f64;
            assert!((mean / expected.as_f64().unwrap() - 1.0).abs() < 1e-10, "{file}: s({pair}) is {mean}");
        }
    }
}

#[test]
fn files_of_root_and_pandas_give_what_those_read_from_them() {
    let Some(folder) = folder("faults/files") else { return };
    let audit = |name: &str, keys| audit_as(&folder.join(name), &kkpi(), keys).unwrap();
    assert_eq!(audit("flags.root", json!({"cut": "(flags & 4) != 0"})).kept, 100);
    assert_eq!(audit("missing_record.feather", json!({"cut": "fit.chi2 < 50"})).kept, 25);
    assert_eq!(audit("by_charge", json!({"cut": "charge == -1"})).kept, 100);
    assert_eq!(audit("dalitz_four_columns.csv", json!({"cut": "charge == -1"})).kept, 100);
    assert_eq!(audit("event_class.root", json!({"map": "Km=event.Km Kp=event.Kp pip=event.pip"})).kept, 200);
    let means = [
        ("event_class.root", "event.weight", 0.984025, 1e-5),
        ("event_class.root", "event.chi2", 7.0, 0.002),
        ("event_class.root", "event.v", 3.5, 1e-5),
        ("uproot-issue-172.root", "rec_part_px_VecOps", -0.009173634, 1e-8),
        ("uproot-issue-172.root", "rec_part_py_VecOps", -0.006219709, 1e-8),
    ];
    for (file, name, expected, tolerance) in means {
        let columns = inspect(&[folder.join(file)]).unwrap().columns;
        let mean = columns.iter().find(|column| column.name == name).unwrap().mean.unwrap();
        assert!((mean - expected).abs() < tolerance, "{file}: {name} is {mean}");
    }
    let sums = [
        ("readfile_header.txt", 200.0),
        ("event_numbers.dat", 200.0),
        ("by_charge/*/*.parquet", 196.8051),
        ("friend.root:t", 196.8051),
        ("leaflist_weight.root", 196.8051),
        ("tree_weight.root", 50.0),
        ("event_class.root", 196.8051),
        ("clones_array.root", 200.0),
        ("pt_eta_phi_m.root", 196.8051),
        ("double32.root", 196.8051),
        ("dalitz_four_columns.csv", 76.8051),
    ];
    for (name, sum) in sums {
        assert!((audit(name, json!({})).sum_of_weights - sum).abs() < 1e-4, "{name}");
        let events = events(&open(&folder.join(name), json!({})));
        for (kaon, expected) in [(0, 1.206454), (1, 1.177797)] {
            let mean = events.iter().map(|event| s(event, kaon, 2)).sum::<f64>() / 200.0;
            assert!((mean - expected).abs() < 1e-5, "{name}: {mean}");
        }
    }
}
