//! A Parquet file as a stream of events.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::ops::{ControlFlow, Range};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use argand_core::{BATCH, BLOCK, Batch, Decay, EventStream, Visitor};
use arrow::array::RecordBatch;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use rayon::prelude::*;

use crate::audit::{Audit, check_masses, checksum};
use crate::decode::{BadEvents, Decoded, Decoder, Numbers};
use crate::error::{Problem, SampleError};
use crate::layout::{Extras, Layout};

/// Row groups that one thread reads in turn.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    row_groups: Range<usize>,
    rows: Range<u64>,
    first_batch: usize,
}

/// An open sample. Its events are read anew each time that they are visited.
#[derive(Debug)]
pub struct SampleFile {
    path: PathBuf,
    decay: Decay,
    bad_events: BadEvents,
    pub(crate) metadata: ArrowReaderMetadata,
    layout: Layout,
    pub(crate) parts: Vec<Part>,
    audit: Audit,
    /// For the first row of each block that lost events, how many and the first of them.
    dropped: Mutex<BTreeMap<u64, (u64, u64)>>,
}

/// The Parquet library panics on some damaged files, where we want an error.
fn guarded<T, E: Display>(read: impl FnOnce() -> Result<T, E>) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(read)).map_or_else(
        |_| Err("its contents contradict each other".into()),
        |result| result.map_err(|error| error.to_string()),
    )
}

fn read_metadata(path: &Path) -> Result<ArrowReaderMetadata, Problem> {
    if path.is_dir() {
        return Err(Problem::Folder);
    }
    let (file, mut magic) = (File::open(path).map_err(Problem::Open)?, Vec::new());
    (&file).take(4).read_to_end(&mut magic).map_err(Problem::Open)?;
    match magic.as_slice() {
        [] => Err(Problem::EmptyFile),
        b"PAR1" => guarded(|| {
            ArrowReaderMetadata::load(&file, ArrowReaderOptions::new().with_skip_arrow_metadata(true))
        })
        .map_err(Problem::Damaged),
        _ => Err(Problem::NotParquet),
    }
}

/// Joins small row groups, so that few blocks are short.
fn divide(metadata: &ArrowReaderMetadata) -> Result<Vec<Part>, Problem> {
    let mut parts: Vec<Part> = Vec::new();
    for (index, group) in metadata.metadata().row_groups().iter().enumerate() {
        let rows = u32::try_from(group.num_rows())
            .map_err(|_| Problem::Damaged(format!("a row group claims {} rows", group.num_rows())))?;
        match parts.last_mut() {
            Some(last) if last.rows.end - last.rows.start < 8 * BATCH as u64 || rows == 0 => {
                (last.row_groups.end, last.rows.end) = (index + 1, last.rows.end + u64::from(rows));
            }
            last => {
                let (row, first_batch) = last.map_or((0, 0), |last| {
                    (last.rows.end, last.first_batch + last.rows.clone().step_by(BATCH).count())
                });
                parts.push(Part {
                    row_groups: index..index + 1,
                    rows: row..row + u64::from(rows),
                    first_batch,
                });
            }
        }
    }
    Ok(parts)
}

impl SampleFile {
    /// Finds the columns, and checks the masses of the first events against the decay.
    pub fn open(
        path: &Path,
        decay: &Decay,
        bad_events: BadEvents,
        extras: &Extras,
    ) -> Result<Self, SampleError> {
        let open = || {
            let metadata = read_metadata(path)?;
            let (layout, parts) = (Layout::new(metadata.schema(), decay, extras)?, divide(&metadata)?);
            let audit = Audit {
                masses: Vec::new(),
                weight_column: layout.weight.clone(),
                charge_column: layout.charge.clone(),
                checksum: 0,
            };
            let mut this = Self {
                path: path.into(),
                decay: decay.clone(),
                bad_events,
                metadata,
                layout,
                parts,
                audit,
                dropped: Mutex::default(),
            };
            let first = this
                .parts
                .first()
                .and_then(|part| this.read(part, false, BATCH).next())
                .ok_or(Problem::NoEvents)?;
            let numbers = this.numbers(&first.1?, 0)?;
            (this.audit.masses, this.audit.checksum) = (check_masses(&numbers, decay)?, checksum(&numbers));
            Ok(this)
        };
        open().map_err(|problem| SampleError { path: path.into(), problem })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn bad_events(&self) -> BadEvents {
        self.bad_events
    }

    /// Whether blocks come with their generated momenta.
    pub fn has_generated(&self) -> bool {
        !self.layout.generated.is_empty()
    }

    pub fn audit(&self) -> &Audit {
        &self.audit
    }

    /// How many of the events read so far were dropped, and the row of the first.
    pub fn dropped(&self) -> Option<(u64, u64)> {
        let dropped = self.dropped.lock().unwrap_or_else(PoisonError::into_inner);
        Some((dropped.values().map(|(count, _)| count).sum(), dropped.values().next()?.1))
    }

    pub(crate) fn error(&self, problem: Problem) -> SampleError {
        SampleError { path: self.path.clone(), problem }
    }

    /// The rows of a part in batches of `size`, each with its first row. A batch that is not as long as the
    /// file's index says is an error, so no event is lost silently.
    pub(crate) fn read(
        &self,
        part: &Part,
        every_column: bool,
        size: usize,
    ) -> impl Iterator<Item = (u64, Result<RecordBatch, Problem>)> + Send + use<> {
        let schema = self.metadata.schema();
        let wanted = (0..schema.fields().len()).filter(|index| {
            every_column || self.layout.names().any(|name| name == schema.field(*index).name())
        });
        // Clones of a file share their position, so each reader opens its own.
        let mut reader = guarded(|| {
            ParquetRecordBatchReaderBuilder::new_with_metadata(File::open(&self.path)?, self.metadata.clone())
                .with_projection(ProjectionMask::roots(self.metadata.parquet_schema(), wanted))
                .with_row_groups(part.row_groups.clone().collect())
                .with_batch_size(size)
                .build()
        });
        let end = part.rows.end;
        part.rows.clone().step_by(size).map(move |first_row| {
            let next = reader
                .as_mut()
                .map_err(|cause| cause.clone())
                .and_then(|reader| guarded(|| reader.next().transpose()));
            let whole = next.and_then(|batch| {
                batch
                    .filter(|batch| batch.num_rows() as u64 == (end - first_row).min(size as u64))
                    .ok_or("rows are missing".into())
            });
            if let Err(cause) = &whole {
                reader = Err(cause.clone());
            }
            (first_row, whole.map_err(|cause| Problem::DamagedRows { first_row, cause }))
        })
    }

    pub(crate) fn numbers(&self, batch: &RecordBatch, first_row: u64) -> Result<Numbers, Problem> {
        Numbers::new(batch, &self.layout)
            .map_err(|error| Problem::DamagedRows { first_row, cause: error.to_string() })
    }

    pub(crate) fn decode(
        &self,
        numbers: &Numbers,
        offset: usize,
        first_row: u64,
    ) -> Result<Decoded, Problem> {
        let decoded = Decoder { decay: &self.decay, layout: &self.layout, bad_events: self.bad_events }
            .block(numbers, offset, first_row)?;
        if let Some(first) = decoded.dropped.first() {
            let mut dropped = self.dropped.lock().unwrap_or_else(PoisonError::into_inner);
            dropped.insert(first_row + offset as u64, (decoded.dropped.len() as u64, *first));
        }
        Ok(decoded)
    }

    fn batch(&self, first_row: u64, rows: Result<RecordBatch, Problem>) -> Result<Batch, Problem> {
        let numbers = self.numbers(&rows?, first_row)?;
        let blocks = (0..numbers.rows).step_by(BLOCK).filter_map(|offset| {
            self.decode(&numbers, offset, first_row).map(|decoded| decoded.block).transpose()
        });
        Ok(Batch { blocks: blocks.collect::<Result<_, _>>()? })
    }
}

impl EventStream for SampleFile {
    fn rows(&self) -> u64 {
        self.parts.last().map_or(0, |part| part.rows.end)
    }

    fn visit(&self, visitor: &Visitor<'_>) {
        // Threads that find no part left to read help with the batches of another.
        let _: ControlFlow<()> = self.parts.iter().par_bridge().try_for_each(|part| {
            (part.first_batch..).zip(self.read(part, false, BATCH)).par_bridge().try_for_each(
                |(position, (first_row, rows))| {
                    visitor(
                        position,
                        self.batch(first_row, rows).map_err(|problem| self.error(problem).into()),
                    )
                },
            )
        });
    }
}
