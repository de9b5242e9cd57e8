//! Event files as plain columns, read and written without the program's own code.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{ArrayRef, Float64Array, RecordBatch};
use arrow_schema::DataType;
use indexmap::IndexMap;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::file::properties::WriterProperties;

const AXES: [&str; 4] = ["E", "px", "py", "pz"];

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Table(pub(crate) IndexMap<String, Vec<f64>>);

impl Table {
    pub(crate) fn read(path: &Path) -> Self {
        let mut table = Self::default();
        for batch in ParquetRecordBatchReaderBuilder::try_new(File::open(path).unwrap())
            .unwrap()
            .build()
            .unwrap()
            .map(Result::unwrap)
        {
            for (field, column) in batch.schema().fields().iter().zip(batch.columns()) {
                table
                    .0
                    .entry(field.name().clone())
                    .or_default()
                    .extend(column.as_primitive::<Float64Type>().values());
            }
        }
        table
    }

    /// Each event is (E, px, py, pz) for each label.
    pub(crate) fn of_events(labels: &[String], events: &[Vec<[f64; 4]>]) -> Self {
        let column = |index: usize| {
            (
                format!("{}_{}", labels[index / 4], AXES[index % 4]),
                events.iter().map(|event| event[index / 4][index % 4]).collect(),
            )
        };
        Self((0..4 * labels.len()).map(column).collect())
    }

    pub(crate) fn write(&self, path: &Path) {
        self.write_as(path, &DataType::Float64, WriterProperties::default());
    }

    pub(crate) fn write_as(&self, path: &Path, kind: &DataType, properties: WriterProperties) {
        let array = |values: &Vec<f64>| {
            arrow_cast::cast(&(Arc::new(Float64Array::from(values.clone())) as ArrayRef), kind).unwrap()
        };
        let batch =
            RecordBatch::try_from_iter(self.0.iter().map(|(name, values)| (name, array(values)))).unwrap();
        let mut writer =
            ArrowWriter::try_new(File::create(path).unwrap(), batch.schema(), Some(properties)).unwrap();
        writer.write(&batch).unwrap();
        writer.close().unwrap();
    }

    pub(crate) fn rows(&self) -> usize {
        self.0[0].len()
    }

    pub(crate) fn with(mut self, name: &str, value: impl Fn(usize) -> f64) -> Self {
        self.0.insert(name.into(), (0..self.rows()).map(value).collect());
        self
    }

    pub(crate) fn select(&self, rows: impl IntoIterator<Item = usize>) -> Self {
        let rows: Vec<usize> = rows.into_iter().collect();
        Self(
            self.0
                .iter()
                .map(|(name, values)| (name.clone(), rows.iter().map(|row| values[*row]).collect()))
                .collect(),
        )
    }

    /// `change` gets each column's name and value.
    pub(crate) fn mapped(&self, change: impl Fn(&str, f64) -> f64) -> Self {
        Self(
            self.0
                .iter()
                .map(|(name, values)| {
                    (name.clone(), values.iter().map(|value| change(name, *value)).collect())
                })
                .collect(),
        )
    }

    pub(crate) fn renamed(&self, rename: impl Fn(&str) -> String) -> Self {
        Self(self.0.iter().map(|(name, values)| (rename(name), values.clone())).collect())
    }

    pub(crate) fn swapped(&self, a: &str, b: &str) -> Self {
        self.renamed(|name| {
            name.replace(&format!("{a}_"), "#")
                .replace(&format!("{b}_"), &format!("{a}_"))
                .replace('#', &format!("{b}_"))
        })
    }

    pub(crate) fn mass(&self, labels: &[&str], row: usize) -> f64 {
        let [e, x, y, z] =
            AXES.map(|axis| labels.iter().map(|label| self.0[&format!("{label}_{axis}")][row]).sum::<f64>());
        (e * e - x * x - y * y - z * z).sqrt()
    }
}

impl std::ops::Index<&str> for Table {
    type Output = [f64];

    fn index(&self, name: &str) -> &[f64] {
        &self.0[name]
    }
}
