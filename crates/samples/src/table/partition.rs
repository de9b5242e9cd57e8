//! Columns that a partitioned data set keeps in the names of its folders, as in `charge=-1/part-0.parquet`.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use argand_core::BATCH;
use arrow_array::{Array, ArrayRef, BooleanArray, Float64Array, Int64Array, StringArray, UInt32Array};
use arrow_schema::Field;
use arrow_select::take::take;
use percent_encoding::percent_decode_str;

use super::{ColumnBatches, EventTable, TableStorage, side_by_side};
use crate::error::SampleProblem;

/// What Hive, Spark and Arrow write for a missing value.
const MISSING: &str = "__HIVE_DEFAULT_PARTITION__";

/// Returns the column and the value in a folder's name, if that is `COLUMN=VALUE`.
pub(crate) fn assignment(folder: &Path) -> Option<(String, String)> {
    let (column, value) = folder.file_name()?.to_str()?.split_once('=')?;
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    (!column.is_empty()).then(|| (decoded(column), decoded(value)))
}

/// Makes an array of one value, in the narrowest type that its text allows.
fn typed(value: &str) -> ArrayRef {
    if value == MISSING {
        Arc::new(Int64Array::new_null(1))
    } else if let Ok(whole) = value.parse::<i64>() {
        Arc::new(Int64Array::from(vec![whole]))
    } else if let Ok(real) = value.parse::<f64>() {
        Arc::new(Float64Array::from(vec![real]))
    } else if let Ok(truth) = value.to_lowercase().parse::<bool>() {
        Arc::new(BooleanArray::from(vec![truth]))
    } else {
        Arc::new(StringArray::from(vec![value]))
    }
}

#[derive(Debug)]
struct Partition {
    file: Box<dyn TableStorage>,
    /// The number of the file's own columns.
    stored: usize,
    values: Vec<ArrayRef>,
}

/// Adds the columns that the folders around the file name, unless it holds them itself.
pub(super) fn with_folder_columns(table: EventTable, path: &Path) -> Result<EventTable, SampleProblem> {
    let path = std::path::absolute(path).map_err(SampleProblem::Open)?;
    let mut fields = table.fields.to_vec();
    let mut values = Vec::new();
    for (column, value) in path.ancestors().skip(1).filter_map(assignment) {
        if fields.iter().all(|field| !field.name().eq_ignore_ascii_case(&column)) {
            let value = typed(&value);
            fields.push(Arc::new(Field::new(column, value.data_type().clone(), true)));
            values.push(value);
        }
    }
    if values.is_empty() {
        return Ok(table);
    }
    let storage = Box::new(Partition { file: table.storage, stored: table.fields.len(), values });
    Ok(EventTable { fields: fields.into(), storage, ..table })
}

impl TableStorage for Partition {
    fn read(&self, part: usize, rows: Range<u64>, columns: &[usize]) -> Result<ColumnBatches, SampleProblem> {
        let (stored, added) = columns.split_at(columns.partition_point(|column| *column < self.stored));
        let values: Vec<ArrayRef> =
            added.iter().map(|column| self.values[column - self.stored].clone()).collect();
        let end = rows.end;
        let batch = move |first: u64| {
            let places = UInt32Array::from_value(0, BATCH.min((end - first) as usize));
            values.iter().map(|value| take(value, &places, None).map_err(SampleProblem::damaged)).collect()
        };
        let constants: ColumnBatches = Box::new(rows.clone().step_by(BATCH).map(batch));
        if stored.is_empty() {
            return Ok(constants);
        }
        Ok(side_by_side(vec![self.file.read(part, rows, stored)?, constants]))
    }
}
