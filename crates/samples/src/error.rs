//! What can be wrong with an event file.

use std::path::PathBuf;

use argand_core::{OperandError, StreamError};

/// A file that cannot be used as a sample.
#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct SampleError {
    /// The file's path, or the name of a table in memory.
    pub path: PathBuf,
    pub problem: SampleProblem,
}

/// A value of a [`Reading`](crate::Reading) that cannot be used.
#[derive(Clone, Debug, thiserror::Error)]
#[error("`{key}`: {message}")]
pub struct ReadingError {
    /// One of [`Reading::KEYS`](crate::Reading::KEYS), or `sample` if the key itself is unknown.
    pub key: &'static str,
    pub message: String,
}

/// This says why a file or a table cannot be used as a sample, and what to do about it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SampleProblem {
    #[error("cannot be read: {0}; check the path")]
    Open(std::io::Error),
    #[error("no file matches this pattern; check the path")]
    NoMatch,
    #[error(
        "this sample holds only invariant masses, but the model is polarised and needs every particle's direction; give four-momenta, or fit with \"polarisation\": \"none\""
    )]
    NoDirections,
    #[error("this file is named twice, so its events would count double; name it once")]
    Repeated,
    #[error(
        "row {row}: this event is also in {other}, so it would count double; one file is a copy or a part of the other, or their jobs shared a seed. Name only one of them"
    )]
    RepeatedEvents { row: u64, other: String },
    #[error("rows {0} and after have changed since they were first read; put the file back, or start again")]
    Changed(u64),
    #[error("this is a folder; name a file inside it, or several with a pattern such as `FOLDER/*.root`")]
    Folder,
    #[error("the file is empty; copy or produce it again")]
    EmptyFile,
    #[error("this is not a {0} file; give it the extension of what it holds, or copy it again")]
    NotAsNamed(&'static str),
    #[error("this is not Parquet, Arrow, ROOT, NumPy or a table of numbers as text; unpack or convert it")]
    UnknownFormat,
    #[error("this is {format}, which is not read; {remedy}")]
    ForeignFormat { format: &'static str, remedy: &'static str },
    #[error("the file uses {0}, which cannot be read; save its columns again as Parquet")]
    Unsupported(String),
    #[error("{0}")]
    WhichTree(String),
    #[error("the file is cut short or damaged ({0}); copy or produce it again")]
    Damaged(String),
    #[error(
        "rows {first_row} and after cannot be read, so the file is damaged ({cause}); copy or produce it again"
    )]
    DamagedRows { first_row: u64, cause: String },
    #[error("line {line}: {fault}")]
    BadLine { line: u64, fault: String },
    #[error(
        "its {found} {what} are no whole number of events of {particles} particles; the file is cut short, or is of another decay"
    )]
    BrokenEvent { found: u64, what: &'static str, particles: usize },
    #[error("batch {0} has other columns than the first; give every batch the same names and types")]
    UnlikeBatches(usize),
    #[error("the array `{array}` {fault}")]
    BadArray { array: String, fault: String },
    #[error("the file holds no events; check the selection that produced it")]
    NoEvents,
    #[error("a sample has from 2 to 8 particles in its final state, but the decay has {0}")]
    ParticleCount(usize),
    #[error("missing column{} {}; the file has {}. Say where each particle is with `--map LABEL=COLUMNS`", if missing.len() > 1 { "s" } else { "" }, quoted(missing), quoted(present))]
    MissingColumns { missing: Vec<String>, present: Vec<String> },
    #[error("there is no column `{column}`; {hint}")]
    UnknownColumn { column: String, hint: String },
    #[error("more than one column could be `{0}`; remove or rename the others")]
    AmbiguousColumn(String),
    #[error("column `{column}` holds {found}, not one number an event; {remedy}")]
    NotNumeric { column: String, found: String, remedy: String },
    #[error(
        "`{alias}` is an alias for `{formula:.200}`, but a stored column is needed; name one with `--map`"
    )]
    NotStored { alias: String, formula: String },
    #[error("row {row}: in `{formula:.200}`, {cause}")]
    BadOperand { row: u64, formula: String, cause: OperandError },
    #[error(transparent)]
    Reading(#[from] ReadingError),
    #[error("the masses fit both as {first} and as {second}; say which with `--{key}`")]
    TwoReadings { key: &'static str, first: String, second: String },
    #[error(
        "row {0}: `iExpt` changes, so the tree holds several pseudo-experiments; choose one with `--cut \"iExpt == 0\"`, or all with `--cut \"iExpt >= 0\"`"
    )]
    SeveralExperiments(u64),
    #[error("row {row}: {fault}; correct the file, or leave such events out with `--bad-events drop`")]
    BadEvent { row: u64, fault: String },
    #[error("{what} has a median mass of {found:.4} GeV, but {particle} has {expected:.4} GeV; {remedy}")]
    WrongMass { what: String, particle: String, found: f64, expected: f64, remedy: String },
}

impl SampleProblem {
    /// Returns the key of a [`Reading`](crate::Reading) whose value is at fault, or would settle the matter.
    pub fn key(&self) -> Option<&'static str> {
        match self {
            Self::Reading(ReadingError { key, .. }) | Self::TwoReadings { key, .. } => Some(key),
            _ => None,
        }
    }

    pub(crate) fn of_key(key: &'static str, message: impl ToString) -> Self {
        ReadingError { key, message: message.to_string() }.into()
    }

    pub(crate) fn damaged(cause: impl ToString) -> Self {
        Self::Damaged(cause.to_string())
    }
}

pub(crate) fn quoted(names: &[String]) -> String {
    const LISTED: usize = 24;
    let listed: Vec<String> = names.iter().take(LISTED).map(|name| format!("`{name}`")).collect();
    let rest =
        if names.len() > LISTED { format!(" and {} more", names.len() - LISTED) } else { String::new() };
    if names.is_empty() { "none".into() } else { listed.join(", ") + &rest }
}

/// Why an event file could not be written.
#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    /// The events to be written could not be had.
    #[error("{0}")]
    Source(StreamError),
    #[error("{0}")]
    Output(#[from] std::io::Error),
}

impl From<StreamError> for WriteError {
    fn from(error: StreamError) -> Self {
        error.downcast().map_or_else(Self::Source, |error| *error)
    }
}

impl From<SampleError> for WriteError {
    fn from(error: SampleError) -> Self {
        Self::Source(error.into())
    }
}
