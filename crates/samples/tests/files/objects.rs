//! Objects, packed numbers and fields as ROOT and Geant4 write them. The fixtures' programs say what they hold.

use argand_samples::inspect;
use proptest::prelude::*;
use serde_json::json;

use crate::sample::*;

fn tree(name: &str) -> std::path::PathBuf {
    fixture(&format!("objects_by_root.root:{name}"))
}

/// Asserts that a condition holds in so many of a tree's 24 rows.
#[track_caller]
fn assert_rows(name: &str, conditions: &[(&str, u64)]) {
    for (cut, rows) in conditions {
        let audit = audit_as(&tree(name), &kkpi(), json!({"cut": cut}))
            .unwrap_or_else(|error| panic!("{name}: {error}"));
        assert_eq!(audit.kept, *rows, "{name}: {cut}");
    }
}

#[track_caller]
fn assert_means(name: &str, means: &[(&str, f64)]) {
    let found = inspect(&[tree(name)]).unwrap();
    for (column, mean) in means {
        let summary = found.columns.iter().find(|summary| summary.name == *column);
        assert_eq!(summary.and_then(|summary| summary.mean), Some(*mean), "{name}: {column} in {found}");
    }
}

/// The mean of the rows' numbers, if each comes `row % 3` times.
const MEAN_OF_COUNTED: f64 = (92.0 + 2.0 * 100.0) / 24.0;

#[test]
fn momenta_are_found_in_objects_of_any_class_and_split_level() {
    let expected = Table::sample().events();
    let doubles = "event_0 event_1 event_99 clones_0 clones_99 tracks_0 tracks_99 tracks_old three_0 three_99 \
        referenced nested flat without_offsets ntuple";
    // A TTree holds ROOT::Math's vectors as Double32_t.
    let floats =
        "cartesian_0 cartesian_1 cartesian_99 polar_0 polar_99 with_energy with_mass leaf_list packed";
    for (names, tolerance) in [(doubles, 1e-14), (floats, 2e-7)] {
        for name in names.split_whitespace() {
            let sample = open_as(&tree(name), &kkpi(), json!({}));
            let sample =
                sample.unwrap_or_else(|error| panic!("{name}: {error}\n{}", inspect(&[tree(name)]).unwrap()));
            assert_events(&sample, &expected, tolerance);
        }
    }
}

#[test]
fn every_member_of_a_class_is_read_at_any_split_level() {
    for name in ["event_0", "event_1", "event_99"] {
        let conditions = [
            ("event.run == event.last and event.n == event.run % 3", 24),
            (
                "event.plain == event.run - 8 and event.ranged == event.plain and event.coarse == event.plain",
                24,
            ),
            ("abs(event.angle[0]) + abs(event.angle[1] - event.plain / 8) < 1e-8", 24),
            ("event.ends.fZ[1] == event.run and event.ends.fZ[0] == 0", 24),
            ("event.counted[0] == event.run and event.list[0] == event.run", 16),
            ("event.lists[1][1] == event.run and event.lists[1][0] == 0", 8),
            ("event.hits.layer[1] == event.run and event.hits.times[1][1] == event.run", 8),
            ("event.hits.place.fZ[0] == event.run and event.hits.depth[0] == event.run", 16),
        ];
        assert_rows(name, &conditions);
        assert_means(
            name,
            &[("event.counted", MEAN_OF_COUNTED), ("event.hits.times", MEAN_OF_COUNTED / 2.0)],
        );
        assert_says(
            audit_as(&tree(name), &kkpi(), json!({"cut": "event.tag > 0"})).unwrap_err(),
            &["holds string"],
        );
    }
    for name in ["tracks_0", "tracks_99", "tracks_old"] {
        assert_rows(name, &[("tracks.layers[2][1] == tracks.chi2[2]", 8)]);
        assert_means(name, &[("tracks.chi2", 11.5), ("tracks.layers", MEAN_OF_COUNTED)]);
    }
}

#[test]
fn packed_leaves_and_baskets_without_offsets_are_read() {
    assert_means("packed", &[("ranged", 3.5), ("half", 3.5), ("counted", MEAN_OF_COUNTED)]);
    assert_rows("packed", &[("ranged == half", 24), ("counted[1] == half + 8", 8)]);
    assert_says(inspect(&[tree("packed")]).unwrap(), &["unfilled", "a branch of only 0 entries"]);
    assert_means("without_offsets", &[("counted", MEAN_OF_COUNTED)]);
    assert_rows("without_offsets", &[("counted[1] % 3 == 2", 8)]);
    assert_means("leaf_list", &[("evt.run", 11.5), ("evt.n", 3.0)]);
}

#[test]
fn an_rntuple_gives_counts_optional_numbers_and_late_fields() {
    let conditions = [
        ("n == 2 and list[1] % 3 == 2", 8),
        ("n == 0", 8),
        ("odd % 2 == 1", 12),
        ("late == 0", 13),
        ("late >= 13 and late_list[0] == late", 11),
        ("late == odd", 6),
    ];
    assert_rows("ntuple", &conditions);
    assert_means("ntuple", &[("odd", 12.0), ("late_list", 18.0)]);
}

#[test]
fn a_file_that_was_not_closed_gives_its_last_save_with_a_note() {
    let sample = open(&fixture("unclosed.root:folder/events"), json!({"map": "*=p4"}));
    assert_events(&sample, &Table::sample().events()[..6], 1e-14);
    assert_says(sample.notes().concat(), &["did not close it"]);
}

#[test]
fn trees_of_geant4_are_read() {
    for name in ["by_geant4.root:by_column", "by_geant4.root:by_row"] {
        let sample = open_as(&fixture(name), &kkpi(), json!({}));
        let sample = sample.unwrap_or_else(|error| panic!("{error}\n{}", inspect(&[fixture(name)]).unwrap()));
        assert_events(&sample, &Table::sample().events(), 1e-14);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn changed_classes_and_entries_cause_no_panic(changes in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..12)) {
        let folder = Folder::new();
        let mut bytes = std::fs::read(fixture("unclosed.root")).unwrap();
        changes.iter().for_each(|(place, byte)| *place.get_mut(&mut bytes) = *byte);
        if let Err(error) = inspect(&[folder.save("changed.root", bytes)]) {
            // That is what a panic becomes.
            prop_assert!(!error.to_string().contains("contradict") && error.path.ends_with("changed.root"), "{}", error);
        }
    }
}
