//! The numeric columns of ROOT files. Programs should depend on `argand`, not on this crate.
//!
//! A TTree or an RNTuple is read as Arrow arrays, and flat columns are written as a TTree. Every length that a
//! file states is checked against the bytes that it holds before anything is allocated.

mod arrays;
mod basket;
mod branches;
mod classes;
mod compression;
mod cursor;
mod file;
mod friends;
mod layout;
mod ntuple;
mod number;
mod objects;
mod pages;
mod picking;
mod streamed;
mod tree;
mod writer;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::Field;

pub use arrays::{fixed_lists, numbers};
pub use friends::{FriendFault, UnreadFriend};
pub use writer::TreeWriter;

use file::RootFile;

/// Why a ROOT file cannot be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("{0}")]
    Damaged(String),
    /// The file uses this feature of the format, which is not read.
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

/// A name that formulas may use, although no column has it.
#[derive(Clone, Debug)]
pub struct Alias {
    pub name: String,
    pub meaning: Meaning,
}

/// What an [`Alias`] stands for.
#[derive(Clone, Debug)]
pub enum Meaning {
    /// The column of this name.
    Column(String),
    /// The text that `TTree::SetAlias` was given.
    Formula(String),
}

#[derive(Debug)]
enum TreeOrNtuple {
    Tree(tree::RootTree),
    Ntuple(Arc<ntuple::Ntuple>),
}

/// A TTree or an RNTuple. It keeps no file open.
#[derive(Debug)]
pub struct Table {
    path: Box<Path>,
    name: String,
    contents: TreeOrNtuple,
    unread_friends: Vec<UnreadFriend>,
    is_recovered: bool,
}

impl Table {
    /// Opens the tree called `name`, which may be `folder/name`, or else the file's only one.
    pub fn open(path: &Path, name: Option<&str>) -> Result<Self> {
        let file = RootFile::open(path)?;
        let (name, key) = file.find_tree(name)?;
        let object = file.object(&key)?;
        let mut unread_friends = Vec::new();
        let contents = if key.is_ntuple() {
            TreeOrNtuple::Ntuple(Arc::new(ntuple::Ntuple::read(&file, &object)?))
        } else {
            let mut tree = tree::RootTree::read(&file, &object, &key)?;
            unread_friends = tree.join_friends(path, &name);
            TreeOrNtuple::Tree(tree)
        };
        Ok(Self { path: path.into(), name, contents, unread_friends, is_recovered: !file.is_closed()? })
    }

    /// Returns the tree's name, with its folders.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the file was never closed, so that the entries after the tree's last save are lost.
    pub fn is_recovered(&self) -> bool {
        self.is_recovered
    }

    /// Returns `TTree` or `RNTuple`.
    pub fn class(&self) -> &'static str {
        if matches!(self.contents, TreeOrNtuple::Tree(_)) { "TTree" } else { "RNTuple" }
    }

    fn tree(&self) -> Option<&tree::RootTree> {
        if let TreeOrNtuple::Tree(tree) = &self.contents { Some(tree) } else { None }
    }

    /// Returns the factor that `TTree::SetWeight` gave to all the entries.
    pub fn weight(&self) -> f64 {
        self.tree().map_or(1.0, |tree| tree.weight)
    }

    /// Returns the other names that formulas may use: the tree's aliases, the leaves that are called otherwise than
    /// their branches, and its friends' columns in full.
    pub fn aliases(&self) -> &[Alias] {
        self.tree().map_or(&[], |tree| &tree.aliases)
    }

    /// Returns the position of the first column that is a friend's, if any is.
    pub fn first_friend_column(&self) -> Option<usize> {
        self.tree()?.columns.iter().position(|column| column.friend_file.is_some())
    }

    /// Returns the friends whose columns could not be put beside the tree's.
    pub fn unread_friends(&self) -> &[UnreadFriend] {
        &self.unread_friends
    }

    /// Lists the other files that hold some of the columns.
    pub fn friend_files(&self) -> Vec<&Path> {
        let columns = self.tree().into_iter().flat_map(|tree| &tree.columns);
        let mut files: Vec<&Path> = columns
            .filter_map(|column| column.friend_file.as_deref())
            .filter(|file| **file != *self.path)
            .collect();
        files.dedup();
        files
    }

    /// Lists the tree's columns, and then those of its friends. One that holds no numbers has the null type, and
    /// its C++ type under `type` in its metadata. A TLorentzVector gives the columns `NAME.px`, `NAME.py`,
    /// `NAME.pz` and `NAME.E`.
    pub fn fields(&self) -> Vec<Field> {
        match &self.contents {
            TreeOrNtuple::Tree(tree) => tree.columns.iter().map(|column| column.field.clone()).collect(),
            TreeOrNtuple::Ntuple(ntuple) => ntuple.fields(),
        }
    }

    /// Divides the rows into runs that can be read apart from each other at little extra cost. A TTree's are
    /// multiples of `unit`.
    pub fn parts(&self, unit: u64) -> Vec<Range<u64>> {
        match &self.contents {
            TreeOrNtuple::Tree(tree) => tree.parts(unit),
            TreeOrNtuple::Ntuple(ntuple) => ntuple.parts(unit),
        }
    }

    /// Reads some of the columns, by their positions in [`Self::fields`], over one of the [`Self::parts`].
    pub fn read(&self, columns: &[usize], rows: Range<u64>) -> Result<Vec<Pieces>> {
        let mut files: HashMap<&Path, Arc<RootFile>> = HashMap::new();
        let mut pieces = Vec::new();
        for &column in columns {
            let path = self.tree().and_then(|tree| tree.columns[column].friend_file.as_deref());
            let path = path.unwrap_or(&self.path);
            let file = match files.entry(path) {
                Entry::Occupied(open) => open.get().clone(),
                Entry::Vacant(place) => place.insert(Arc::new(RootFile::open(path)?)).clone(),
            };
            pieces.push(match &self.contents {
                TreeOrNtuple::Tree(tree) => basket::pieces(file, tree.columns[column].clone(), rows.clone()),
                TreeOrNtuple::Ntuple(ntuple) => pages::pieces(file, ntuple.clone(), column, rows.clone()),
            });
        }
        Ok(pieces)
    }
}
