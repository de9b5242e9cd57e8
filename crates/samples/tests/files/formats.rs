//! Gzipped text, tables that resemble other layouts, and formats that are not read.

use std::io::Write;

use argand_samples::SampleProblem;
use flate2::Compression;
use flate2::write::GzEncoder;
use parquet::file::metadata::{ParquetMetaDataReader, ParquetMetaDataWriter};
use proptest::prelude::*;
use serde_json::json;

use crate::sample::*;

fn gzipped(contents: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(contents.as_ref()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn gzipped_text_is_read_with_all_its_members() {
    let table = Table::long(5000);
    let csv = table.csv();
    let folder = Folder::new();
    let path = folder.save("events.csv.gz", [gzipped(&csv[..9999]), gzipped(&csv[9999..])].concat());
    assert_events(&open(&path, json!({})), &table.events(), 1e-14);
}

#[test]
fn a_gzip_bomb_is_refused_after_its_first_megabytes() {
    let folder = Folder::new();
    for filling in [b'0', b'\n'] {
        let path = folder.save("bomb.gz", gzipped(vec![filling; 1 << 22]).repeat(1000));
        assert_says(open_as(&path, &kkpi(), json!({})).unwrap_err(), &["bomb.gz", "longer than 1 MiB"]);
    }
}

#[test]
fn a_root_file_with_a_negative_version_is_read() {
    let mut bytes = std::fs::read(fixture("weights_friend.root")).unwrap();
    bytes[4..8].copy_from_slice(&(61_800i32 - 1_000_000).to_be_bytes());
    assert_eq!(argand_samples::inspect(&[Folder::new().save("events.root", bytes)]).unwrap().events, 24);
}

#[test]
fn a_sound_file_of_another_format_is_named() {
    let folder = Folder::new();
    let lhe = "<LesHouchesEvents version=\"3.0\">\n<init>\n2212 2212 6500 6500\n";
    let coded = "3\n12 -1 0.1 0.2 0.3 0.7\n11 1 0.1 0.2 0.3 0.7\n8 1 0.1 0.2 0.3 0.7\n".repeat(5);
    let cases: [(&[u8], &str); 8] = [
        (b"\x89HDF\r\n\x1a\n\0\0", "HDF5"),
        (lhe.as_bytes(), "LHE"),
        (&gzipped(lhe), "LHE"),
        (b"\nHepMC::Version 3.02.05\n", "HepMC"),
        (b"\x80\x04\x95\x10", "pickle"),
        (b"BZh91AY&SY", "bzip2"),
        (&gzipped(std::fs::read(fixture("events.npy")).unwrap()), "gzipped NumPy"),
        (coded.as_bytes(), "code on each line"),
    ];
    for (contents, format) in cases {
        let error = open_as(&folder.save("events.dat", contents), &kkpi(), json!({})).unwrap_err();
        assert!(matches!(error.problem, SampleProblem::ForeignFormat { .. }), "{error}");
        assert_says(error, &["events.dat", format]);
    }
}

#[test]
fn four_columns_with_signs_keep_their_header_unless_they_are_a_four_vector() {
    let folder = Folder::new();
    let table = Table::sample().with("m13Sq", |row| s(row, 0, 2)).with("m23Sq", |row| s(row, 1, 2));
    let mut table = table.with("charge", |row| (row[13] + 0.5).signum()).only([14, 15, 12, 16].into_iter());
    let sum: f64 = table.rows.iter().map(|row| row[2]).sum();
    let audit = audit_as(&folder.save("dalitz.csv", table.csv()), &kkpi(), json!({})).unwrap();
    assert!(audit.kept == 24 && (audit.sum_of_weights - sum).abs() < 1e-12);
    table.names.splice(2.., ["w".into(), "q".into()]);
    let keys = json!({"weight": "w", "cut": "q < 0"});
    assert_eq!(audit_as(&folder.save("short.csv", table.csv()), &kkpi(), keys).unwrap().kept, 3);
}

#[test]
fn a_header_may_lack_a_name_for_the_index() {
    let table = Table::sample();
    let folder = Folder::new();
    for (quote, delimiter) in [("\"", " "), ("", "  "), ("\"", ","), ("", "\t")] {
        let names = table.names.iter().map(|name| format!("{quote}{name}{quote}")).collect::<Vec<_>>();
        let csv = table.csv();
        let rows = csv.lines().skip(1).zip(1..).map(|(row, index)| format!("{quote}{index}{quote},{row}\n"));
        let text = (names.join(",") + "\n" + &rows.collect::<String>()).replace(',', delimiter);
        assert_events(&open(&folder.save("indexed.txt", text), json!({})), &table.events(), 1e-14);
    }
}

#[test]
fn parquet_may_state_no_rows_and_a_dictionary_at_offset_zero() {
    let table = Table::sample();
    let folder = Folder::new();
    let plain = parquet::file::properties::WriterProperties::builder().set_dictionary_enabled(false).build();
    let mut writer =
        parquet::arrow::ArrowWriter::try_new(Vec::new(), table.batch().schema(), Some(plain)).unwrap();
    writer.write(&table.batch()).unwrap();
    let mut bytes = writer.into_inner().unwrap();
    let file = std::fs::File::open(folder.save("sound.parquet", &bytes)).unwrap();
    let mut metadata = ParquetMetaDataReader::new().parse_and_finish(&file).unwrap().into_builder();
    let mut groups = metadata.take_row_groups();
    for column in groups[0].columns_mut() {
        *column = column.clone().into_builder().set_dictionary_page_offset(Some(0)).build().unwrap();
    }
    ParquetMetaDataWriter::new(&mut bytes, &metadata.set_row_groups(groups).build()).finish().unwrap();
    // In Thrift, the file's 24 rows and then the start of its list of one row group.
    let total = bytes.windows(4).rposition(|window| window == [0x16, 48, 0x19, 0x1C]).unwrap();
    bytes[total + 1] = 0;
    assert_events(&open(&folder.save("odd.parquet", bytes), json!({})), &table.events(), 1e-14);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn gzipped_text_that_is_cut_or_changed_is_refused(place: prop::sample::Index, flip in 0u8..) {
        let folder = Folder::new();
        let mut bytes = gzipped(Table::sample().csv());
        // The header has no checksum.
        let place = 10 + place.index(bytes.len() - 20);
        bytes[place] ^= flip;
        bytes.truncate(if flip % 4 == 0 { place } else { bytes.len() });
        let error = audit_as(&folder.save("events.csv.gz", bytes), &kkpi(), json!({})).unwrap_err();
        prop_assert!(error.path.ends_with("events.csv.gz") && !error.to_string().contains("contradict"));
    }
}
