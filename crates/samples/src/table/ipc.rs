//! Arrow's own files, also called Feather, and its streams.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use arrow_array::RecordBatchReader;
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_ipc::root_as_footer;

use super::wide_integers::WideIntegers;
use super::{ColumnBatches, EventTable, TableStorage, in_batches, one_part, opaque};
use crate::error::SampleProblem;

/// Only so many bytes of a schema are searched.
const MAX_SCHEMA: u64 = 1 << 24;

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

/// Returns the place and the bytes of a file's footer, or of a stream's first message.
fn schema_bytes(mut file: &File, format: IpcFormat) -> io::Result<(u64, Vec<u8>)> {
    let mut length = [0; 4];
    let place = file.seek(match format {
        IpcFormat::File => SeekFrom::End(-10),
        IpcFormat::Stream => SeekFrom::Start(4),
    })?;
    file.read_exact(&mut length)?;
    let length = u64::from(u32::from_le_bytes(length));
    let start = file.seek(SeekFrom::Start(match format {
        IpcFormat::File => {
            place.checked_sub(length).ok_or_else(|| io::Error::other("its footer is longer than the file"))?
        }
        IpcFormat::Stream => place + 4,
    }))?;
    let mut bytes = Vec::new();
    file.take(length.min(MAX_SCHEMA)).read_to_end(&mut bytes).map(|_| (start, bytes))
}

/// Whether a footer lists a batch that cannot lie in a file of this size. The library would make room for it first.
fn overruns(footer: &[u8], size: u64) -> bool {
    let Ok(footer) = root_as_footer(footer) else { return false };
    let mut blocks = [footer.dictionaries(), footer.recordBatches()].into_iter().flatten().flatten();
    blocks.any(|block| block.bodyLength() as u64 > size || block.metaDataLength() as u64 > size)
}

pub(super) fn open(path: &Path, kind: IpcFormat) -> Result<EventTable, SampleProblem> {
    let file = File::open(path).map_err(SampleProblem::Open)?;
    let size = file.metadata().map_err(SampleProblem::Open)?.len();
    let (start, schema) = schema_bytes(&file, kind).map_err(SampleProblem::damaged)?;
    if matches!(kind, IpcFormat::File) && overruns(&schema, size) {
        return Err(SampleProblem::damaged("a batch lies past its end"));
    }
    let wide = WideIntegers::find(start, &schema, kind).unwrap_or_default();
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
