//! Momenta as (pt, η, φ), under the `vector` package's names, and as expressions.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, ListArray};
use arrow_buffer::OffsetBuffer;
use arrow_schema::Field;
use proptest::prelude::*;
use serde_json::json;

use crate::sample::*;

/// The sample with each particle as mass, pt, η and φ in MeV, under names in which `@` is its label.
fn polar(table: &Table, patterns: [&str; 4]) -> Table {
    let coordinates = |p4: &[f64]| {
        let pt = p4[1].hypot(p4[2]);
        let p = pt.hypot(p4[3]);
        [1e3 * (p4[0].powi(2) - p * p).sqrt(), 1e3 * pt, (p4[3] / p).atanh(), p4[2].atan2(p4[1])]
    };
    let names = ["Km", "Kp", "pip"].iter().flat_map(|label| patterns.map(|name| name.replace('@', label)));
    let row = |row: &Vec<f64>| row[..12].chunks(4).flat_map(coordinates).chain(row[12..].to_vec()).collect();
    Table {
        names: names.chain(table.names[12..].to_vec()).collect(),
        rows: table.rows.iter().map(row).collect(),
    }
}

const PT_ETA_PHI: [&str; 4] = ["@_mass", "@_pt", "@_eta", "@_phi"];

#[test]
fn pt_eta_and_phi_are_found_by_name_and_only_pt_and_the_mass_have_units() {
    let table = Table::sample();
    let folder = Folder::new();
    for patterns in [PT_ETA_PHI, ["@_M", "@_PT", "@_ETA", "@_PHI"], ["x@", "pt_@", "eta_@", "phi_@"]] {
        let sample = open(&folder.save("polar.csv", polar(&table, patterns).csv()), json!({}));
        assert_events(&sample, &table.events(), 1e-13);
        assert_says(sample.layout(), &["MeV (by the masses)"]);
    }
    let path = folder.save("polar.csv", polar(&table, PT_ETA_PHI).csv());
    assert_says(open_as(&path, &kkpi(), json!({"map": "Kp=pip pip=Kp"})).unwrap_err(), &["swapped"]);
}

#[test]
fn invariants_go_before_pt_eta_and_phi() {
    let table = Table::sample().with("s12", |row| s(row, 0, 1)).with("s13", |row| s(row, 0, 2));
    let folder = Folder::new();
    assert_says(
        open(&folder.save("both.csv", polar(&table, PT_ETA_PHI).csv()), json!({})).layout(),
        &["= s12"],
    );
}

#[test]
fn a_list_gives_the_particles_only_if_no_labels_do_and_it_has_their_shape() {
    let table = Table::sample();
    let folder = Folder::new();
    let lists = |values: ArrayRef, length: usize| -> ArrayRef {
        let offsets = OffsetBuffer::from_lengths(vec![length; values.len() / length]);
        Arc::new(ListArray::new(
            Field::new_list_field(values.data_type().clone(), true).into(),
            offsets,
            values,
            None,
        ))
    };
    let matrix =
        |rows: &[Vec<f64>], width: usize| lists(lists(Arc::new(Float64Array::from(rows.concat())), width), 3);
    let swapped = matrix(&table.only((4..8).chain(0..4).chain(8..12)).rows, 4);
    let path = folder.parquet("truth.parquet", &polar(&table, PT_ETA_PHI).batch_with([("mc", swapped)]));
    assert_events(&open(&path, json!({})), &table.events(), 1e-13);

    let flat = lists(Arc::new(Float64Array::from(table.only(0..12).rows.concat())), 12);
    let path = folder.parquet("tensor.parquet", &table.only(12..14).batch_with([("momenta", flat)]));
    assert_events(&open(&path, json!({})), &table.events(), 1e-14);

    let matrices =
        [("p4", matrix(&table.only(0..12).rows, 4)), ("hits", matrix(&vec![vec![1.0; 60]; 24], 20))];
    let path = folder.parquet("hits.parquet", &table.only(12..14).batch_with(matrices));
    assert_events(&open(&path, json!({})), &table.events(), 1e-14);
}

#[test]
fn a_map_takes_expressions() {
    let table = Table::long(5000);
    let folder = Folder::new();
    let path = folder.parquet("odd.parquet", &polar(&table, ["@0", "@1", "@2", "@3"]).batch());
    let map = "Km=PtEtaPhiM(Km1, Km2, Km3, 493.677) Kp=Kp1*cos(Kp3), Kp1 * sin(Kp3) * (run >= 0), Kp1*sinh(max(Kp2,-9)) \
        pip=PtEtaPhiE(pip1,pip2,pip3,sqrt(pip0^2 + (pip1*cosh(pip2))^2))";
    assert_events(&open(&path, json!({"map": map})), &table.events(), 1e-13);

    let invariants = Table::sample().with("a", |row| 1.0 / s(row, 0, 1)).with("b", |row| s(row, 0, 2));
    let sample =
        open(&folder.save("dalitz.csv", invariants.csv()), json!({"map": "s(Km,Kp)=1/a m(Km,pip)=sqrt(b)"}));
    for (found, expected) in events(&sample).iter().zip(&invariants.rows) {
        assert!((s(found, 1, 2) - s(expected, 1, 2)).abs() < 1e-12);
    }
}

#[test]
fn a_faulty_expression_in_a_map_is_named() {
    let cases = [
        ("Km=2*Km_pxx,Km_py,Km_pz", "did you mean `Km_px`"),
        ("Km=m(Km,Kp),Km_py,Km_pz", "only the file's columns"),
        ("Km=PtEtaPhiM(Km_px,Km_py,Km_pz)", "PtEtaPhiM(pt,eta,phi,mass)"),
        ("Km=1,2,3 Kp=1,2,3 pip=1,2,3", "no column"),
    ];
    for (map, words) in cases {
        let error = open_as(&fixture("sample.csv"), &kkpi(), json!({"map": map})).unwrap_err();
        assert_eq!(error.problem.key(), Some("map"), "{error}");
        assert_says(error, &[words]);
    }
    let keys = json!({"map": "Km=Km_px*run/run,Km_py,Km_pz"});
    assert_says(
        audit_as(&fixture("sample.csv"), &kkpi(), keys).unwrap_err(),
        &["row 3", "`Km_px*run/run` is NaN"],
    );
}

#[test]
fn files_of_the_vector_package_numpy_and_polars_give_one_answer() {
    let trees = ["xyzt_each", "xyzt_list", "rhophietatau_each", "rhophietatau_list"];
    let others = ["by_vector.parquet", "nested.npy", "with_edges.npz", "int128.arrow", "int128.arrows"];
    for name in trees.map(|tree| format!("by_vector.root:{tree}")).into_iter().chain(others.map(Into::into)) {
        assert_events(&open(&fixture(&name), json!({})), &Table::sample().events(), 1e-14);
    }
}

#[test]
fn the_only_record_that_holds_the_particles_is_used() {
    let table = Table::sample();
    let folder = Folder::new();
    let inside = |record: &str| table.names.iter().map(|name| format!("{record}.{name}")).collect::<Vec<_>>();
    let one = Table { names: inside("evt"), ..table.clone() };
    assert_events(&open(&folder.save("one.csv", one.csv()), json!({})), &table.events(), 1e-14);
    let two = Table { names: [inside("rec"), inside("gen")].concat(), ..table.only((0..14).chain(0..14)) };
    assert_says(open_as(&folder.save("two.csv", two.csv()), &kkpi(), json!({})).unwrap_err(), &["--map"]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_map_gives_the_events_or_an_error(text in r"(PtEtaPhi[ME]?\(|Km_p[xyz]|,|,|[()\[\]'*=<0η ]){0,9}") {
        let mut reading = argand_samples::Reading::default();
        if reading.set("map", &json!(format!("Km={text}"))).is_ok() {
            match audit_as(&fixture("sample.csv"), &kkpi(), json!(reading)) {
                Ok(audit) => prop_assert_eq!(audit.kept, 24),
                Err(error) => prop_assert!(error.path.ends_with("sample.csv")),
            }
        }
    }
}

#[test]
fn a_tracks_position_is_not_its_momentum() {
    let mut table = polar(&Table::sample(), ["@.Mass", "@.PT", "@.Eta", "@.Phi"]);
    let folder = Folder::new();
    let expected = events(&open(&folder.save("plain.csv", table.csv()), json!({})));
    for label in ["Km", "Kp", "pip"] {
        for axis in ["X", "Y", "Z"] {
            table = table.with(&format!("{label}.{axis}"), |_| 0.01);
        }
    }
    assert_events(&open(&folder.save("tracks.csv", table.csv()), json!({})), &expected, 0.0);
}
