//! Arrow's own files, also called Feather, and its streams.

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use arrow_array::RecordBatchReader;
use arrow_ipc::reader::{FileReader, StreamReader};

use super::wide_integers::WideIntegers;
use super::{ColumnBatches, EventTable, TableStorage, in_batches, one_part, opaque};
use crate::error::SampleProblem;

#[derive(Clone, Copy, Debug)]
pub(super) enum IpcFormat {
    File,
    Stream,
}

#[derive(Debug)]
struct IpcFile {
    path: PathBuf,
    kind: IpcFormat,
    wide: WideIntegers,
}

impl IpcFile {
    fn reader(
        &self,
        columns: Option<Vec<usize>>,
    ) -> Result<Box<dyn RecordBatchReader + Send>, SampleProblem> {
        let file = self.wide.narrowed(File::open(&self.path).map_err(SampleProblem::Open)?);
        Ok(match self.kind {
            IpcFormat::File => {
                Box::new(FileReader::try_new_buffered(file, columns).map_err(SampleProblem::damaged)?)
            }
            IpcFormat::Stream => {
                Box::new(StreamReader::try_new_buffered(file, columns).map_err(SampleProblem::damaged)?)
            }
        })
    }
}

pub(super) fn open(path: &Path, kind: IpcFormat) -> Result<EventTable, SampleProblem> {
    let wide = WideIntegers::find(&File::open(path).map_err(SampleProblem::Open)?, kind).unwrap_or_default();
    let ipc = IpcFile { path: path.into(), kind, wide };
    let mut fields = ipc.reader(None)?.schema().fields().to_vec();
    for column in &ipc.wide.columns {
        fields[*column] = opaque(fields[*column].name(), "int128".into()).into();
    }
    let mut rows = 0;
    // No index gives the number of rows.
    for batch in ipc.reader(Some(Vec::new()))? {
        let count = u32::try_from(batch.map_err(SampleProblem::damaged)?.num_rows());
        rows += u64::from(count.map_err(|_| SampleProblem::damaged("a batch claims too many rows"))?);
    }
    Ok(EventTable::new("Arrow", fields, one_part(rows), ipc))
}

impl TableStorage for IpcFile {
    fn read(&self, _: usize, _: Range<u64>, columns: &[usize]) -> Result<ColumnBatches, SampleProblem> {
        let reader = self.reader(Some(columns.to_vec()))?;
        Ok(in_batches(reader.map(|batch| Ok(batch.map_err(SampleProblem::damaged)?.into_parts().1))))
    }
}
