//! Samples of several files: partitioned folders, and files that repeat each other.

use argand_core::Silent;
use argand_samples::inspect;
use serde_json::json;

use crate::sample::*;

fn part(rows: impl Iterator<Item = usize>) -> Table {
    let table = Table::sample();
    Table { rows: rows.map(|row| table.rows[row].clone()).collect(), names: table.names }
}

#[test]
fn folders_give_the_columns_that_partition_a_data_set() {
    let folder = Folder::new();
    let partitions = [
        ("charge=-1/beam%20energy=4.178", 0..10),
        ("charge=1/beam%20energy=__HIVE_DEFAULT_PARTITION__", 10..24),
    ];
    for (name, rows) in partitions {
        std::fs::create_dir_all(folder.path(&format!("set/{name}"))).unwrap();
        folder.parquet(&format!("set/{name}/part-0.parquet"), &part(rows).batch());
    }
    folder.save("set/_SUCCESS", "");
    let with_column = Table::sample().with("charge", |row| if row[13] < 7.0 { -1.0 } else { 1.0 });
    let expected = events(&open(&folder.save("whole.csv", with_column.csv()), json!({})));
    for written in ["set", "set/charge*", "set/*/*/*.parquet"] {
        let sample = open(&folder.path(written), json!({}));
        assert_events(&sample, &expected, 0.0);
        let stored: Vec<String> = serde_json::from_value(sample.to_json()["path"].clone()).unwrap();
        assert_events(&open_all(&stored, json!({})), &expected, 0.0);
    }
    assert_eq!(audit_as(&folder.path("set"), &kkpi(), json!({"cut": "'beam energy' > 4"})).unwrap().kept, 10);
    let columns = inspect(&[folder.path("set")]).unwrap().columns;
    assert_eq!((columns[14].not_finite, columns[15].mean), (14, Some(4.0 / 24.0)));
    assert_says(open_as(&folder.path(""), &kkpi(), json!({})).unwrap_err(), &["this is a folder"]);
}

#[test]
fn a_file_whose_events_come_again_in_another_is_refused_by_name() {
    let folder = Folder::new();
    let first = folder.parquet("first.parquet", &part(10..24).batch());
    let mut rounded = part(10..24);
    rounded.rows.iter_mut().flatten().for_each(|value| *value = f64::from(*value as f32));
    let others = [
        ("copy.csv", part(10..24), "row 0"),
        ("merged.csv", part((0..5000).map(|row| row % 10).chain(10..24)), "row 5000"),
        ("same_seed.csv", part(10..13), "row 0"),
        ("shuffled.csv", part((0..24).map(|row| row * 5 % 24)), "row 2"),
        ("float32.csv", rounded, "row 0"),
    ];
    for (name, table, row) in others {
        let sample = open_all(&[folder.save(name, table.csv()), first.clone()], json!({}));
        assert_says(sample.audit(&Silent).unwrap_err(), &[name, row, "first.parquet", "count double"]);
    }
}

#[test]
fn repeats_that_count_nothing_double_pass() {
    let folder = Folder::new();
    let kept = |tables: [Table; 2], keys| {
        let paths = [("a.csv", &tables[0]), ("b.csv", &tables[1])]
            .map(|(name, table)| folder.save(name, table.csv()));
        open_all(&paths, keys).audit(&Silent).map(|audit| audit.kept).ok()
    };
    let bootstrap = [part((0..30).map(|row| row % 10)), part((10..24).chain(10..24))];
    assert_eq!(kept(bootstrap, json!({})), Some(58));
    let conjugates = [1.0, -1.0].map(|charge| Table::sample().with("charge", |_| charge));
    assert_eq!(kept(conjugates, json!({})), Some(48));
    let halves =
        [0.0, 1.0].map(|half| Table::sample().with("use", |row| f64::from(row[13].abs() % 2.0 == half)));
    assert_eq!(kept(halves, json!({"cut": "use"})), Some(24));
    // Invariants may agree by chance, but not for several events in a row.
    let invariants =
        |table: Table| table.with("s12", |row| s(row, 0, 1)).with("s13", |row| s(row, 0, 2)).only(14..16);
    assert_eq!(kept([part(0..12), part(11..24)].map(invariants), json!({})), Some(25));
    assert_eq!(kept([part(0..12), part(8..24)].map(invariants), json!({})), None);
}

#[test]
fn a_folder_of_numbered_parts_is_one_sample_whatever_markers_lie_beside_them() {
    let folder = Folder::new();
    std::fs::create_dir_all(folder.path("set")).unwrap();
    folder.parquet("set/part-00000-c000.snappy.parquet", &part(0..10).batch());
    folder.parquet("set/part-00001-c000.snappy.parquet", &part(10..24).batch());
    folder.save("set/_SUCCESS", "");
    for written in ["set", "set/*"] {
        assert_events(&open(&folder.path(written), json!({})), &Table::sample().events(), 1e-14);
    }
}

#[test]
fn a_charge_in_a_folders_name_holds_at_any_depth_and_in_any_format() {
    let folder = Folder::new();
    std::fs::create_dir_all(folder.path("charge=-1/job1")).unwrap();
    let path = folder.save("charge=-1/job1/events.npy", std::fs::read(fixture("events.npy")).unwrap());
    let expected = events(&open(&fixture("events.npy"), json!({"charge": "-1"})));
    assert!(open(&path, json!({})).has_charge());
    assert_events(&open(&path, json!({})), &expected, 0.0);
}

#[test]
fn an_events_record_has_its_charge_although_it_has_a_vertex_too() {
    let mut table = Table::sample().only(0..12).with("charge", |_| -1.0).with("x", |_| 0.1);
    table.names.iter_mut().for_each(|name| *name = format!("event.{name}"));
    assert!(open(&Folder::new().save("events.csv", table.csv()), json!({})).has_charge());
}
