//! Writing events in the standard layout.

use std::io::Write;
use std::sync::Arc;

use argand_core::{Batch, Decay, EventStream, fold_batches};
use arrow::array::{ArrayRef, Float64Array, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;

use crate::error::WriteError;
use crate::layout::COMPONENTS;

/// Row groups this small let several threads read one file.
const ROW_GROUP: usize = 1 << 16;

/// Momenta are as good as random, so neither a dictionary nor compression would shrink them.
pub(crate) fn parquet_writer<W: Write + Send>(
    output: W,
    schema: SchemaRef,
    origin: &str,
) -> Result<ArrowWriter<W>, ParquetError> {
    let properties = WriterProperties::builder()
        .set_dictionary_enabled(false)
        .set_max_row_group_row_count(Some(ROW_GROUP))
        .set_key_value_metadata(Some(vec![KeyValue::new("argand".into(), origin.to_owned())]));
    ArrowWriter::try_new(output, schema, Some(properties.build()))
}

/// Writes the momenta of unweighted events as Parquet. `origin` is stored in the file's metadata.
pub fn write_events(
    events: &dyn EventStream,
    decay: &Decay,
    output: impl Write + Send,
    origin: &str,
) -> Result<(), WriteError> {
    let columns: Vec<(usize, usize)> =
        (0..decay.finals.len()).flat_map(|particle| [1, 2, 3, 0].map(|axis| (particle, axis))).collect();
    let field = |&(particle, axis): &(usize, usize)| {
        Field::new(format!("{}_{}", decay.finals[particle].label, COMPONENTS[axis]), DataType::Float64, false)
    };
    let schema = Arc::new(Schema::new(columns.iter().map(field).collect::<Vec<_>>()));
    let to_rows = |batch: Batch| {
        let array = |&(particle, axis): &(usize, usize)| -> ArrayRef {
            let mut values = Vec::new();
            batch.blocks.iter().for_each(|block| {
                values.extend_from_slice(&block.momenta[particle][axis].lanes()[..block.rows])
            });
            Arc::new(Float64Array::from(values))
        };
        Ok(RecordBatch::try_new(schema.clone(), columns.iter().map(array).collect())
            .map_err(ParquetError::from)?)
    };
    let writer =
        fold_batches(events, parquet_writer(output, schema.clone(), origin)?, to_rows, |writer, rows| {
            Ok(writer.write(&rows)?)
        })?;
    writer.close()?;
    Ok(())
}
