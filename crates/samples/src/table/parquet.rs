//! Parquet files.

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use argand_core::BATCH;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::file::metadata::{FileMetaData, ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData};

use super::{ColumnBatches, EventTable, PART, TableStorage};
use crate::error::SampleProblem;

#[derive(Debug)]
struct Parquet {
    path: PathBuf,
    metadata: ArrowReaderMetadata,
    /// The row groups of each part.
    row_groups: Vec<Range<usize>>,
}

/// Corrects two habits of some writers: a dictionary at offset 0 where there is none, and a total of 0 rows.
fn mended(metadata: ParquetMetaData) -> parquet::errors::Result<ParquetMetaData> {
    let mut groups = metadata.row_groups().to_vec();
    for column in groups.iter_mut().flat_map(RowGroupMetaData::columns_mut) {
        if column.dictionary_page_offset() == Some(0) {
            *column = column.clone().into_builder().set_dictionary_page_offset(None).build()?;
        }
    }
    let stated = metadata.file_metadata();
    let whole = FileMetaData::new(
        stated.version(),
        groups.iter().map(RowGroupMetaData::num_rows).fold(0, i64::saturating_add),
        stated.created_by().map(Into::into),
        stated.key_value_metadata().cloned(),
        stated.schema_descr_ptr(),
        stated.column_orders().cloned(),
    );
    Ok(ParquetMetaData::new(whole, groups))
}

pub(super) fn open(path: &Path) -> Result<EventTable, SampleProblem> {
    let file = File::open(path).map_err(SampleProblem::Open)?;
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let metadata = ParquetMetaDataReader::new()
        .parse_and_finish(&file)
        .and_then(mended)
        .and_then(|metadata| ArrowReaderMetadata::try_new(metadata.into(), options))
        .map_err(SampleProblem::damaged)?;
    // Small row groups are joined, so that few blocks are short.
    let mut parts: Vec<(Range<u64>, Range<usize>)> = Vec::new();
    for (index, group) in metadata.metadata().row_groups().iter().enumerate() {
        let count = u32::try_from(group.num_rows())
            .map_err(|_| SampleProblem::Damaged(format!("a row group claims {} rows", group.num_rows())))?;
        match parts.last_mut() {
            Some((rows, groups)) if rows.end - rows.start < PART || count == 0 => {
                groups.end = index + 1;
                rows.end += u64::from(count);
            }
            last => {
                let row = last.map_or(0, |(rows, _)| rows.end);
                parts.push((row..row + u64::from(count), index..index + 1));
            }
        }
    }
    let fields = metadata.schema().fields().clone();
    let (parts, row_groups) = parts.into_iter().unzip();
    Ok(EventTable::new("Parquet", fields, parts, Parquet { path: path.into(), metadata, row_groups }))
}

impl TableStorage for Parquet {
    fn read(&self, part: usize, _: Range<u64>, columns: &[usize]) -> Result<ColumnBatches, SampleProblem> {
        // Clones of a file share their position, so each reader opens its own.
        let file = File::open(&self.path).map_err(SampleProblem::Open)?;
        let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(file, self.metadata.clone())
            .with_projection(ProjectionMask::roots(self.metadata.parquet_schema(), columns.iter().copied()))
            .with_row_groups(self.row_groups[part].clone().collect())
            .with_batch_size(BATCH)
            .build()
            .map_err(SampleProblem::damaged)?;
        Ok(Box::new(reader.map(|batch| Ok(batch.map_err(SampleProblem::damaged)?.into_parts().1))))
    }
}
