//! Every file format as a table of Arrow columns, with one row for each event.

mod ipc;
mod memory;
mod npy_header;
mod numpy;
mod parquet;
mod partition;
mod root;
mod signature;
mod text;
mod text_dialect;
mod text_header;
mod text_records;
mod text_survey;
mod wide_integers;

use std::fmt::Debug;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use argand_core::BATCH;
use argand_rootio::Alias;
use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType, Field, Fields};
pub(crate) use memory::IN_MEMORY;
pub(crate) use numpy::steps_per_event;
pub(crate) use partition::assignment;
use partition::with_folder_columns;

use crate::error::SampleProblem;
use crate::location::Location;

/// Parts about this long leave few blocks short, and still give every thread work.
const PART: u64 = 8 * BATCH as u64;

/// What the four-vectors of a file without names are called.
pub(crate) const UNNAMED: &str = "p4";

/// A batch holds the same rows of several columns.
pub(crate) type ColumnBatch = Vec<ArrayRef>;
type ColumnBatches = Box<dyn Iterator<Item = Result<ColumnBatch, SampleProblem>> + Send>;

/// A storage reads the columns of a table in one format.
trait TableStorage: Debug + Send + Sync {
    /// Reads a part's rows of some columns, given in ascending order, in batches of [`BATCH`] rows.
    fn read(&self, part: usize, rows: Range<u64>, columns: &[usize]) -> Result<ColumnBatches, SampleProblem>;
}

/// An open file or a table in memory. It holds a file's index, but keeps no file open.
#[derive(Debug)]
pub(crate) struct EventTable {
    /// The name of the format, for people.
    pub(crate) format: String,
    pub(crate) tree: Option<String>,
    pub(crate) fields: Fields,
    /// Runs of rows that one thread reads in turn.
    pub(crate) parts: Vec<Range<u64>>,
    pub(crate) aliases: Vec<Alias>,
    /// The factor that a tree gives to all its entries.
    pub(crate) weight: f64,
    /// The columns from this one on are those of a tree's friends.
    pub(crate) first_friend_column: Option<usize>,
    /// The other files that hold some of its columns.
    pub(crate) friend_files: Vec<PathBuf>,
    /// The lines of text above the numbers, other than a header.
    pub(crate) captions: Vec<String>,
    pub(crate) unread: Vec<UnreadPart>,
    /// Whether the file was never closed, so that its last events may be lost.
    pub(crate) is_recovered: bool,
    storage: Box<dyn TableStorage>,
}

/// A part of a file that is not understood, and so may hide weights or charges.
#[derive(Debug)]
pub(crate) struct UnreadPart {
    pub(crate) what: String,
    pub(crate) remedy: &'static str,
    /// What it may hold; None if that is unknown.
    pub(crate) names: Option<Vec<String>>,
}

/// Turns a panic into an error, since the Parquet and Arrow libraries panic on some damaged files.
fn guarded<T>(read: impl FnOnce() -> Result<T, SampleProblem>) -> Result<T, SampleProblem> {
    catch_unwind(AssertUnwindSafe(read))
        .unwrap_or_else(|_| Err(SampleProblem::damaged("its contents contradict each other")))
}

impl EventTable {
    /// Opens a file in the format that its first bytes show. `particles` divides four-vectors that have no names
    /// into events.
    pub(crate) fn open(location: &Location, particles: Option<usize>) -> Result<Self, SampleProblem> {
        if let Some(table) = &location.memory {
            return Ok(memory::open(table));
        }
        let path = location.path.as_path();
        if path.is_dir() {
            return Err(SampleProblem::Folder);
        }
        if !path.metadata().map_err(SampleProblem::Open)?.is_file() {
            return Err(SampleProblem::Open(std::io::Error::other(
                "a sample is read several times, so it cannot be a pipe or a device",
            )));
        }
        let magic = signature::first_bytes(path)?;
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let table = guarded(|| match (magic.as_slice(), extension.as_str()) {
            ([], _) => Err(SampleProblem::EmptyFile),
            // Some releases of uproot wrote a negative version.
            ([b'r', b'o', b'o', b't', 0 | 0xFF, ..], _) => root::open(location),
            _ if location.tree.is_some() && extension != "root" => Err(SampleProblem::WhichTree(
                "only a ROOT file holds trees; leave out the colon and what follows it".into(),
            )),
            ([b'P', b'A', b'R', b'1', ..], _) => parquet::open(path),
            ([b'A', b'R', b'R', b'O', b'W', b'1', ..], _) => ipc::open(path, ipc::IpcFormat::File),
            ([0xFF, 0xFF, 0xFF, 0xFF, ..], _) => ipc::open(path, ipc::IpcFormat::Stream),
            ([0x93, b'N', b'U', b'M', b'P', b'Y', ..], _) => numpy::open_array(path, particles),
            ([b'P', b'K', 3, 4, ..], _) => numpy::open_archive(path, particles),
            (_, extension) => {
                signature::refuse_foreign(path)?;
                Err(SampleProblem::NotAsNamed(match extension {
                    "parquet" => "Parquet",
                    "root" => "ROOT",
                    "npy" | "npz" => "NumPy",
                    "arrow" | "feather" => "Feather or Arrow",
                    _ => return text::open(path, particles),
                }))
            }
        });
        with_folder_columns(table?, path)
    }

    fn new(
        format: impl Into<String>,
        fields: impl Into<Fields>,
        parts: Vec<Range<u64>>,
        storage: impl TableStorage + 'static,
    ) -> Self {
        Self {
            format: format.into(),
            tree: None,
            fields: fields.into(),
            parts,
            aliases: Vec::new(),
            weight: 1.0,
            first_friend_column: None,
            friend_files: Vec::new(),
            captions: Vec::new(),
            unread: Vec::new(),
            is_recovered: false,
            storage: Box::new(storage),
        }
    }

    pub(crate) fn rows(&self) -> u64 {
        self.parts.last().map_or(0, |part| part.end)
    }

    /// Reads a part in batches, each with its first row. A batch that is not as long as the file's index says is an
    /// error, so no event is lost silently. `columns` ascend, and there is at least one.
    pub(crate) fn read(
        &self,
        part: usize,
        columns: &[usize],
    ) -> impl Iterator<Item = (u64, Result<ColumnBatch, SampleProblem>)> + Send + use<> {
        let rows = self.parts[part].clone();
        let mut pieces = guarded(|| self.storage.read(part, rows.clone(), columns))
            .unwrap_or_else(|problem| Box::new(std::iter::once(Err(problem))));
        rows.clone().step_by(BATCH).map(move |first_row| {
            let length = (rows.end - first_row).min(BATCH as u64) as usize;
            let batch = guarded(|| pieces.next().transpose()).and_then(|batch| {
                let is_whole = |batch: &ColumnBatch| batch.iter().all(|column| column.len() == length);
                batch.filter(is_whole).ok_or_else(|| SampleProblem::damaged("rows are missing"))
            });
            let batch = batch.map_err(|problem| {
                pieces = Box::new(std::iter::empty());
                if let SampleProblem::Damaged(cause) = problem {
                    SampleProblem::DamagedRows { first_row, cause }
                } else {
                    problem
                }
            });
            (first_row, batch)
        })
    }

    /// Reads every batch, in order.
    pub(crate) fn read_all<'a>(
        &'a self,
        columns: &'a [usize],
    ) -> impl Iterator<Item = (u64, Result<ColumnBatch, SampleProblem>)> + 'a {
        (0..self.parts.len()).flat_map(|part| self.read(part, columns))
    }
}

/// Makes one part of all the rows.
fn one_part(rows: u64) -> Vec<Range<u64>> {
    Vec::from_iter((rows > 0).then_some(0..rows))
}

/// Divides the rows into parts of [`PART`] rows.
fn equal_parts(rows: u64) -> Vec<Range<u64>> {
    (0..rows).step_by(PART as usize).map(|first| first..rows.min(first + PART)).collect()
}

/// Returns the type of numbers of type `kind` in an array of the given shape.
fn shaped(kind: DataType, shape: &[usize]) -> DataType {
    shape.iter().rev().fold(kind, |kind, size| DataType::new_fixed_size_list(kind, *size as i32, true))
}

/// Returns a column that is listed but not read.
fn opaque(name: &str, kind: String) -> Field {
    Field::new(name, DataType::Null, true)
        .with_metadata(std::collections::HashMap::from([("type".to_owned(), kind)]))
}

/// Cuts and joins pieces of any length into batches.
fn in_batches(
    mut pieces: impl Iterator<Item = Result<ColumnBatch, SampleProblem>> + Send + 'static,
) -> ColumnBatches {
    let mut rest: Option<ColumnBatch> = None;
    let mut next = move || {
        let mut taken = Vec::<ColumnBatch>::new();
        let mut wanted = BATCH;
        while wanted > 0 {
            let Some(piece) = rest.take().map(Ok).or_else(|| pieces.next()).transpose()? else { break };
            let length = piece.first().map_or(0, Array::len);
            let slice = |rows: Range<usize>| {
                piece.iter().map(|column| column.slice(rows.start, rows.len())).collect()
            };
            taken.push(slice(0..length.min(wanted)));
            rest = (length > wanted).then(|| slice(wanted..length));
            wanted = wanted.saturating_sub(length);
        }
        let joined = |column: usize| {
            let parts: Vec<&dyn Array> = taken.iter().map(|piece| piece[column].as_ref()).collect();
            arrow_select::concat::concat(&parts).map_err(SampleProblem::damaged)
        };
        taken.first().map(|first| (0..first.len()).map(joined).collect()).transpose()
    };
    Box::new(std::iter::from_fn(move || next().transpose()))
}

/// Returns the columns of several sources of batches side by side.
fn side_by_side(mut sources: Vec<ColumnBatches>) -> ColumnBatches {
    Box::new(std::iter::from_fn(move || {
        let batches: Result<Vec<ColumnBatch>, SampleProblem> =
            sources.iter_mut().map(Iterator::next).collect::<Option<_>>()?;
        Some(batches.map(|batches| batches.concat()))
    }))
}
