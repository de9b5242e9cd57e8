//! What can be wrong with an event file.

use std::path::PathBuf;

use argand_core::StreamError;

/// A file that cannot be used as a sample.
#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct SampleError {
    pub path: PathBuf,
    pub problem: Problem,
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("cannot be read: {0}; check the path")]
    Open(std::io::Error),
    #[error("this is a folder; name the Parquet file inside it")]
    Folder,
    #[error("the file is empty; copy or produce it again")]
    EmptyFile,
    #[error(
        "this is not a Parquet file; convert it to Parquet with the columns LABEL_px, LABEL_py, LABEL_pz and LABEL_E"
    )]
    NotParquet,
    #[error("the file is cut short or damaged ({0}); copy or produce it again")]
    Damaged(String),
    #[error(
        "rows {first_row} and after cannot be read, so the file is damaged ({cause}); copy or produce it again"
    )]
    DamagedRows { first_row: u64, cause: String },
    #[error("the file holds no events; check the selection that produced it")]
    NoEvents,
    #[error("missing column{} {}; the file has {}. Rename its columns, or change the labels in the model's `decay`", if missing.len() > 1 { "s" } else { "" }, quoted(missing), quoted(present))]
    MissingColumns { missing: Vec<String>, present: Vec<String> },
    #[error("there is no column `{column}`; {hint}")]
    UnknownColumn { column: String, hint: String },
    #[error("more than one column could be `{0}`; remove or rename the others")]
    AmbiguousColumn(String),
    #[error("column `{column}` holds {found}, not one number an event; store it as float64")]
    NotNumeric { column: String, found: String },
    #[error("row {row}: {fault}; correct the file, or leave such events out with `--bad-events drop`")]
    BadEvent { row: u64, fault: String },
    #[error("{what} has a median mass of {found:.4} GeV, but {particle} has {expected:.4} GeV; {remedy}")]
    WrongMass { what: String, particle: String, found: f64, expected: f64, remedy: String },
}

fn quoted(names: &[String]) -> String {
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
    Output(#[from] parquet::errors::ParquetError),
}

impl From<StreamError> for WriteError {
    fn from(error: StreamError) -> Self {
        error.downcast().map_or_else(Self::Source, |output| Self::Output(*output))
    }
}
