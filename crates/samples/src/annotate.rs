//! Writing computed columns beside a sample's own.

use std::io::Write;
use std::sync::Arc;

use argand_core::{BATCH, BLOCK, Column, EventBlock, StreamError};
use arrow::array::{ArrayRef, BooleanArray, Float64Array, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema};
use parquet::errors::ParquetError;
use rayon::prelude::*;

use crate::error::WriteError;
use crate::reader::SampleFile;
use crate::writer::parquet_writer;

/// Columns to compute for each event.
pub struct Annotation<'a> {
    pub names: Vec<String>,
    /// Gives one column for each name.
    pub compute: &'a (dyn Fn(&EventBlock) -> Result<Vec<Column>, StreamError> + Sync),
    /// Whether the input's columns are carried along. One that has one of the `names` gets `.input` added.
    pub keep_input: bool,
}

impl SampleFile {
    /// Writes a Parquet file with a row for each event that is not dropped, in order.
    pub fn annotate(
        &self,
        annotation: &Annotation<'_>,
        output: impl Write + Send,
        origin: &str,
    ) -> Result<(), WriteError> {
        let input = self.metadata.schema();
        let set_apart = |field: &Arc<Field>| {
            let mut names =
                std::iter::successors(Some(field.name().clone()), |name| Some(format!("{name}.input")));
            let is_free = |name: &String| {
                !annotation.names.contains(name) && (name == field.name() || input.index_of(name).is_err())
            };
            Field::clone(field).with_name(names.find(is_free).unwrap_or_default())
        };
        let kept = input.fields().iter().filter(|_| annotation.keep_input).map(set_apart);
        let computed = annotation.names.iter().map(|name| Field::new(name, DataType::Float64, false));
        let schema = Arc::new(Schema::new(kept.chain(computed).collect::<Vec<_>>()));
        let mut writer = parquet_writer(output, schema.clone(), origin)?;

        for (first_row, rows) in
            self.parts.iter().flat_map(|part| self.read(part, annotation.keep_input, 8 * BATCH))
        {
            let rows = rows.map_err(|problem| StreamError::from(self.error(problem)))?;
            let (computed, is_kept) = self.compute(annotation, &rows, first_row)?;
            let columns = rows.columns().iter().filter(|_| annotation.keep_input).cloned().chain(computed);
            let batch =
                RecordBatch::try_new(schema.clone(), columns.collect()).map_err(ParquetError::from)?;
            writer
                .write(&arrow::compute::filter_record_batch(&batch, &is_kept).map_err(ParquetError::from)?)?;
        }
        writer.close()?;
        Ok(())
    }

    fn compute(
        &self,
        annotation: &Annotation<'_>,
        rows: &RecordBatch,
        first_row: u64,
    ) -> Result<(Vec<ArrayRef>, BooleanArray), StreamError> {
        let numbers = self.numbers(rows, first_row).map_err(|problem| self.error(problem))?;
        let compute_block = |offset: usize| {
            let decoded = self.decode(&numbers, offset, first_row).map_err(|problem| self.error(problem))?;
            let columns = decoded.block.as_ref().map(annotation.compute).transpose()?;
            Ok((columns.unwrap_or_else(|| vec![Column::ZERO; annotation.names.len()]), decoded.dropped))
        };
        // Collected before any error is looked at, so that it is always the first that is reported.
        let blocks: Vec<Result<_, StreamError>> =
            (0..numbers.rows).into_par_iter().step_by(BLOCK).map(compute_block).collect();
        let blocks = blocks.into_iter().collect::<Result<Vec<_>, _>>()?;
        let array = |index: usize| -> ArrayRef {
            Arc::new(Float64Array::from_iter_values(
                (0..numbers.rows).map(|row| blocks[row / BLOCK].0[index].get(row % BLOCK)),
            ))
        };
        let mut is_kept = vec![true; numbers.rows];
        blocks
            .iter()
            .flat_map(|(_, dropped)| dropped)
            .for_each(|row| is_kept[(row - first_row) as usize] = false);
        Ok(((0..annotation.names.len()).map(array).collect(), is_kept.into()))
    }
}
