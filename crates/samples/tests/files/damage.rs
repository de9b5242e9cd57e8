//! Files that were cut short or damaged.

use std::path::PathBuf;

use argand_samples::SampleProblem;
use proptest::prelude::*;
use serde_json::json;

use crate::sample::*;

const FILES: [&str; 20] = [
    "objects_by_root.root:event_0",
    "objects_by_root.root:event_99",
    "objects_by_root.root:tracks_0",
    "objects_by_root.root:packed",
    "objects_by_root.root:ntuple",
    "by_geant4.root:by_row",
    "nested.npy",
    "with_edges.npz",
    "by_root.root:counted_matrix",
    "by_root.root:list",
    "by_root.root:embedded",
    "by_root.root:ntuple",
    "by_uproot.root:matrix_ntuple",
    "by_uproot.root:tree",
    "records.npy",
    "fortran.npy",
    "by_particle.npz",
    "default.npz",
    "lz4.feather",
    "lists.arrows",
];

/// A changed copy of a fixture, with its tree.
fn copy(folder: &Folder, name: &str, change: impl FnOnce(&mut Vec<u8>)) -> PathBuf {
    let file = name.split(':').next().unwrap();
    let mut bytes = std::fs::read(fixture(file)).unwrap();
    change(&mut bytes);
    folder.save(file, bytes);
    folder.path(name)
}

#[test]
fn a_file_that_is_cut_short_is_refused_by_name() {
    let folder = Folder::new();
    let parquet = std::fs::read(folder.parquet("whole.parquet", &Table::sample().batch())).unwrap();
    for percent in [1, 37, 71, 97] {
        let cut = |bytes: &mut Vec<u8>| bytes.truncate(bytes.len() * percent / 100);
        let parquet = folder.save("cut.parquet", &parquet[..parquet.len() * percent / 100]);
        let check = |path: PathBuf| {
            let error = audit_as(&path, &kkpi(), json!({})).unwrap_err();
            assert!(path.to_str().unwrap().starts_with(error.path.to_str().unwrap()));
            assert!(
                matches!(error.problem, SampleProblem::Damaged(_) | SampleProblem::DamagedRows { .. }),
                "{error}"
            );
        };
        check(parquet);
        FILES.iter().for_each(|name| check(copy(&folder, name, cut)));
    }
    assert_says(
        audit_as(&copy(&folder, "sample.csv", |bytes| bytes.truncate(2000)), &kkpi(), json!({})).unwrap_err(),
        &["sample.csv", "cut short"],
    );
    assert_says(
        audit_as(&folder.save("x.dat", [31, 139, 8, 0, 0, 200]), &kkpi(), json!({})).unwrap_err(),
        &["x.dat", "cut short"],
    );
}

#[test]
fn checksums_catch_a_changed_number() {
    let folder = Folder::new();
    let first = Table::sample().rows[0][1].to_le_bytes();
    let path = copy(&folder, "default.npz", |bytes| {
        let place = bytes.windows(8).position(|window| window == first).unwrap();
        bytes[place] ^= 1;
    });
    assert_says(audit_as(&path, &kkpi(), json!({})).unwrap_err(), &["default.npz", "damaged"]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 800, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_damaged_byte_loses_no_event_silently(name in prop::sample::select(&FILES[..]), place: prop::sample::Index, flip in 1u8..) {
        let folder = Folder::new();
        match audit_as(&copy(&folder, name, |bytes| *place.get_mut(bytes) ^= flip), &kkpi(), json!({})) {
            Ok(audit) => prop_assert_eq!(audit.kept, 24),
            Err(error) => {
                // That is what a panic becomes, and only the Arrow library may panic.
                prop_assert!(!error.to_string().contains("contradict") || name.starts_with('l'), "{}", error);
                prop_assert!(error.path.ends_with(name.split(':').next().unwrap()));
            }
        }
    }
}
