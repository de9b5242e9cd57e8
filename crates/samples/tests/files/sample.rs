//! The sample that the fixtures hold, and ways to save and read it.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use argand_core::{Batch, Decay, EventBlock, EventStream, FinalParticle, Silent, fold_batches};
use argand_samples::{Annotation, Audit, Extras, Format, Output, Reading, SampleError, SampleFile};
use arrow_array::{ArrayRef, Float64Array, RecordBatch};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;
use serde_json::Value;

pub(crate) const KAON: f64 = 0.493677;
pub(crate) const PION: f64 = 0.13957;
pub(crate) const DS: f64 = 1.96835;

pub(crate) fn decay(parent_mass: f64, finals: &[(&str, &str, f64)]) -> Decay {
    let particle = |&(label, particle, mass): &(&str, &str, f64)| FinalParticle {
        label: label.into(),
        particle: particle.into(),
        mass,
    };
    Decay {
        parent: "X".into(),
        parent_mass,
        finals: finals.iter().map(particle).collect(),
        ..Decay::default()
    }
}

pub(crate) fn kkpi() -> Decay {
    decay(DS, &[("Km", "K-", KAON), ("Kp", "K+", KAON), ("pip", "pi+", PION)])
}

pub(crate) fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files/fixtures").join(name)
}

/// (E, px, py, pz) of each particle, and then the weight.
pub(crate) type Event = Vec<f64>;

#[derive(Clone)]
pub(crate) struct Table {
    pub(crate) names: Vec<String>,
    pub(crate) rows: Vec<Vec<f64>>,
}

impl Table {
    /// Twelve components, `weight` and `run`.
    pub(crate) fn sample() -> Self {
        let mut lines = include_str!("fixtures/sample.csv").lines().map(|line| line.split(','));
        let names = lines.next().unwrap().map(Into::into).collect();
        Self { names, rows: lines.map(|line| line.map(|field| field.parse().unwrap()).collect()).collect() }
    }

    /// The sample over and over, with `run` counting the rows.
    pub(crate) fn long(rows: usize) -> Self {
        let Self { names, rows: short } = Self::sample();
        Self { names, rows: (0..rows).map(|row| [&short[row % 24][..13], &[row as f64]].concat()).collect() }
    }

    pub(crate) fn with(mut self, name: &str, value: impl Fn(&[f64]) -> f64) -> Self {
        self.names.push(name.into());
        self.rows.iter_mut().for_each(|row| row.push(value(row)));
        self
    }

    pub(crate) fn only(&self, columns: impl Iterator<Item = usize> + Clone) -> Self {
        let rows = self.rows.iter().map(|row| columns.clone().map(|column| row[column]).collect()).collect();
        Self { names: columns.map(|column| self.names[column].clone()).collect(), rows }
    }

    pub(crate) fn events(&self) -> Vec<Event> {
        self.only(0..13).rows
    }

    pub(crate) fn csv(&self) -> String {
        let line = |row: &Vec<f64>| row.iter().map(f64::to_string).collect::<Vec<_>>().join(",") + "\n";
        self.names.join(",") + "\n" + &self.rows.iter().map(line).collect::<String>()
    }

    pub(crate) fn batch(&self) -> RecordBatch {
        let column = |index: usize| {
            Arc::new(Float64Array::from_iter_values(self.rows.iter().map(|row| row[index]))) as ArrayRef
        };
        RecordBatch::try_from_iter(self.names.iter().enumerate().map(|(index, name)| (name, column(index))))
            .unwrap()
    }

    pub(crate) fn batch_with<'a>(
        &'a self,
        further: impl IntoIterator<Item = (&'a str, ArrayRef)>,
    ) -> RecordBatch {
        let columns = self.names.iter().map(String::as_str).zip(self.batch().columns().to_vec());
        RecordBatch::try_from_iter(columns.chain(further)).unwrap()
    }
}

pub(crate) struct Folder(tempfile::TempDir);

impl Folder {
    pub(crate) fn new() -> Self {
        Self(tempfile::Builder::new().prefix("run [1] ").tempdir().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn save(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        std::fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }

    pub(crate) fn parquet(&self, name: &str, batch: &RecordBatch) -> PathBuf {
        let properties = WriterProperties::builder().set_max_row_group_row_count(Some(33_000)).build();
        let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
        writer.write(batch).unwrap();
        self.save(name, writer.into_inner().unwrap())
    }

    /// Saves a sample's own columns again.
    pub(crate) fn keep(&self, sample: &SampleFile, name: &str) -> PathBuf {
        let nothing = Annotation { names: Vec::new(), compute: &|_| Ok(Vec::new()), keep_input: true };
        sample.annotate(&nothing, self.output(name)).unwrap();
        self.path(name)
    }

    pub(crate) fn output(&self, name: &str) -> Output<'static> {
        Output {
            file: File::create(self.path(name)).unwrap(),
            format: Format::of(Path::new(name)).unwrap(),
            origin: "a test",
        }
    }
}

pub(crate) fn open_as(path: &Path, decay: &Decay, keys: Value) -> Result<SampleFile, SampleError> {
    SampleFile::open(&[path], decay, &serde_json::from_value::<Reading>(keys).unwrap(), &Extras::default())
}

pub(crate) fn open(path: &Path, keys: Value) -> SampleFile {
    open_as(path, &kkpi(), keys).unwrap()
}

pub(crate) fn open_all(paths: &[impl AsRef<Path>], keys: Value) -> SampleFile {
    SampleFile::open(paths, &kkpi(), &serde_json::from_value(keys).unwrap(), &Extras::default()).unwrap()
}

/// Opens and reads all of a sample.
pub(crate) fn audit_as(path: &Path, decay: &Decay, keys: Value) -> Result<Audit, SampleError> {
    open_as(path, decay, keys)?.audit(&Silent).map_err(|error| *error.downcast().unwrap())
}

#[track_caller]
pub(crate) fn assert_says(text: impl ToString, words: &[&str]) {
    let text = text.to_string();
    assert!(words.iter().all(|word| text.contains(word)), "{words:?} are not all in: {text}");
}

pub(crate) fn blocks(stream: &dyn EventStream) -> Vec<EventBlock> {
    let keep = |all: &mut Vec<EventBlock>, batch: Batch| {
        all.extend(batch.blocks);
        Ok(())
    };
    fold_batches(stream, Vec::new(), Ok, keep).unwrap()
}

pub(crate) fn events(stream: &dyn EventStream) -> Vec<Event> {
    let of_block = |block: EventBlock| {
        (0..block.rows).map(move |lane| {
            block.momenta.iter().flatten().chain([&block.weight]).map(|column| column.get(lane)).collect()
        })
    };
    blocks(stream).into_iter().flat_map(of_block).collect()
}

/// `expected` with weights of 1.
pub(crate) fn unweighted(expected: &[Event]) -> Vec<Event> {
    expected.iter().map(|event| [&event[..12], &[1.0]].concat()).collect()
}

#[track_caller]
pub(crate) fn assert_events(sample: &SampleFile, expected: &[Event], tolerance: f64) {
    let found = events(sample);
    let is_close =
        found.iter().flatten().zip(expected.iter().flatten()).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(
        found.len() == expected.len() && is_close,
        "{}: {} events, {:?}",
        sample.path().display(),
        found.len(),
        found.first()
    );
}

/// The squared mass of two of an event's particles.
pub(crate) fn s(event: &[f64], a: usize, b: usize) -> f64 {
    let [energy, x, y, z] = [0, 1, 2, 3].map(|axis| (event[4 * a + axis] + event[4 * b + axis]).powi(2));
    energy - x - y - z
}
