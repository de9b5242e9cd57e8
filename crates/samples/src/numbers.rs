//! All the numbers of a file that has no names for them.

use std::path::Path;

use crate::columns::{floats, leaves};
use crate::error::{SampleError, SampleProblem};
use crate::location::locate;
use crate::table::EventTable;

fn append_numbers(table: &EventTable, numbers: &mut Vec<f64>) -> Result<(), SampleProblem> {
    let leaves = leaves(&table.fields);
    let columns = Vec::from_iter(0..table.fields.len());
    for batch in (0..table.parts.len()).flat_map(|part| table.read(part, &columns)) {
        let arrays = batch.1?;
        let values =
            leaves.iter().map(|leaf| leaf.all(&arrays[leaf.column]).and_then(|elements| floats(&elements)));
        let values = values.collect::<Result<Vec<_>, _>>().map_err(SampleProblem::damaged)?;
        let rows = arrays.first().map_or(0, |array| array.len());
        for row in 0..rows {
            for column in &values {
                let width = column.len() / rows;
                numbers.extend(&column[row * width..][..width]);
            }
        }
    }
    Ok(())
}

/// Reads every number of a text or NumPy file into memory, row after row.
pub fn all_numbers(path: &Path) -> Result<Vec<f64>, SampleError> {
    let mut numbers = Vec::new();
    for location in locate(&[path.into()])? {
        let read = EventTable::open(&location, None).and_then(|table| append_numbers(&table, &mut numbers));
        read.map_err(|problem| location.error(problem))?;
    }
    Ok(numbers)
}
