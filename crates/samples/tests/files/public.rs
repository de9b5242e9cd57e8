//! Public files of other programs, which may not be distributed with this project. The folder that holds them
//! and their `index.json` is named by `ARGAND_SHARED`, as itself or as its parent.

use std::path::{Path, PathBuf};

use argand_core::{Decay, EventStream};
use argand_samples::inspect;
use serde_json::{Value, json};

use crate::sample::*;

fn folder() -> Option<PathBuf> {
    let beside = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared");
    let shared = std::env::var_os("ARGAND_SHARED").map_or_else(beside, Into::into);
    [shared.join("files"), shared].into_iter().find(|folder| folder.join("index.json").exists())
}

fn decay_of(entry: &Value) -> Decay {
    let finals = entry["final"].as_array().unwrap().iter();
    let finals = finals.map(|own| {
        (own["label"].as_str().unwrap(), own["particle"].as_str().unwrap(), own["mass"].as_f64().unwrap())
    });
    decay(entry["parent"]["mass"].as_f64().unwrap(), &finals.collect::<Vec<_>>())
}

#[test]
fn public_files_give_their_expected_values() {
    let Some(folder) = folder() else {
        // Written past the test harness, which hides what a passing test prints.
        return std::io::Write::write_all(
            &mut std::io::stderr(),
            b"skipped: no public files; set ARGAND_SHARED\n",
        )
        .unwrap();
    };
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
