//! The numeric columns of ROOT files. Programs should depend on `argand`, not on this crate.
//!
//! A TTree or an RNTuple is read as Arrow arrays, and flat columns are written as a TTree. Every length that a
//! file states is checked against the bytes that it holds before anything is allocated.

mod arrays;
mod basket;
mod compression;
mod cursor;
mod file;
mod ntuple;
mod pages;
mod streamed;
mod tree;
mod writer;

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::Field;

pub use arrays::{fixed_lists, numbers};
pub use writer::TreeWriter;

use file::RootFile;

/// Why a ROOT file cannot be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("{0}")]
    Damaged(String),
    /// Names a feature of the format that is not read.
    #[error("{0}")]
    Unsupported(String),
    /// The file holds no tree of the name asked for, or several and none was named. These are its trees.
    #[error("the trees are {0:?}")]
    WhichTree(Vec<String>),
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        damaged(error)
    }
}

impl From<arrow_schema::ArrowError> for Error {
    fn from(error: arrow_schema::ArrowError) -> Self {
        damaged(error)
    }
}

pub type Result<T> = std::result::Result<T, Error>;

fn damaged(cause: impl ToString) -> Error {
    Error::Damaged(cause.to_string())
}

fn require(holds: bool, otherwise: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(damaged(otherwise)) }
}

/// Consecutive pieces of one column.
pub type Pieces = Box<dyn Iterator<Item = Result<ArrayRef>> + Send>;

#[derive(Debug)]
enum Contents {
    Tree(tree::Tree),
    Ntuple(Arc<ntuple::Ntuple>),
}

/// A TTree or an RNTuple. It keeps no file open.
#[derive(Debug)]
pub struct Table {
    path: Box<Path>,
    name: String,
    contents: Contents,
}

impl Table {
    /// Opens the tree called `name`, which may be `folder/name`, or else the file's only one.
    pub fn open(path: &Path, name: Option<&str>) -> Result<Self> {
        let file = RootFile::open(path)?;
        let (name, key) = file.find_tree(name)?;
        let object = file.object(&key)?;
        let contents = if key.is_ntuple() {
            Contents::Ntuple(Arc::new(ntuple::Ntuple::read(&file, &object)?))
        } else {
            Contents::Tree(tree::Tree::read(&object, &key)?)
        };
        Ok(Self { path: path.into(), name, contents })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// `TTree` or `RNTuple`.
    pub fn class(&self) -> &'static str {
        if matches!(self.contents, Contents::Tree(_)) { "TTree" } else { "RNTuple" }
    }

    /// The columns. One that holds no numbers has the null type, and its C++ type under `type` in its metadata.
    /// A TLorentzVector gives the columns `NAME.px`, `NAME.py`, `NAME.pz` and `NAME.E`.
    pub fn fields(&self) -> Vec<Field> {
        match &self.contents {
            Contents::Tree(tree) => tree.columns.iter().map(|column| column.field.clone()).collect(),
            Contents::Ntuple(ntuple) => ntuple.fields(),
        }
    }

    /// Runs of rows that can be read apart from each other at little extra cost. A TTree's are multiples of `unit`.
    pub fn parts(&self, unit: u64) -> Vec<Range<u64>> {
        match &self.contents {
            Contents::Tree(tree) => tree.parts(unit),
            Contents::Ntuple(ntuple) => ntuple.parts(unit),
        }
    }

    /// Some of the columns, by their positions in [`Self::fields`], over one of the [`Self::parts`].
    pub fn read(&self, columns: &[usize], rows: Range<u64>) -> Result<Vec<Pieces>> {
        let file = Arc::new(RootFile::open(&self.path)?);
        let pieces = |column: &usize| match &self.contents {
            Contents::Tree(tree) => basket::pieces(file.clone(), tree.columns[*column].clone(), rows.clone()),
            Contents::Ntuple(ntuple) => pages::pieces(file.clone(), ntuple.clone(), *column, rows.clone()),
        };
        Ok(columns.iter().map(pieces).collect())
    }
}
