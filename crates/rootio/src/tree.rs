//! A TTree's branches as columns.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use arrow_schema::{DataType, Field};

use crate::arrays::Nesting;
use crate::basket::Basket;
use crate::branches::ColumnCollector;
use crate::classes::Classes;
use crate::file::{Key, RootFile};
use crate::layout::{Layout, LayoutBuilder};
use crate::streamed::{Friend, StreamedBranch, TreeDescription, read_tree};
use crate::{Alias, Result, require};

/// Parts grow past their unit once a tree has this many, so that a false count of entries costs no memory.
const MAX_PARTS: u64 = 1 << 16;

/// Where in an entry's bytes a column lies.
#[derive(Clone, Debug)]
pub(crate) enum EntryLayout {
    /// The column is some bytes of an entry of fixed length.
    Fixed { entry: usize, bytes: Range<usize> },
    /// The column is some of the last 32 bytes of an entry.
    Tail { bytes: Range<usize> },
    /// The column is the same bytes of each of any number of elements, which follow a header.
    Counted { header: usize, element: usize, bytes: Range<usize> },
    /// The column is one of x, y, z and E of a `std::vector<TLorentzVector>`. Their places are fixed unless a TRef
    /// names an element, and the other layout is then used.
    LorentzVectors { axis: usize, otherwise: Box<EntryLayout> },
    /// The column is found by walking through the entry, to the member at each position of the path in turn.
    Walked { layout: Arc<Layout>, path: Vec<usize>, nesting: Vec<Nesting> },
}

#[derive(Clone, Debug)]
pub(crate) struct TreeColumn {
    pub(crate) field: Field,
    pub(crate) number: DataType,
    pub(crate) shape: Vec<usize>,
    /// Where the numbers lie in an entry. This is `None` if the column holds no numbers.
    pub(crate) storage: Option<EntryLayout>,
    pub(crate) baskets: Arc<[Basket]>,
    /// The column that gives the lengths of this one's lists, which its baskets may leave out.
    pub(crate) counter: Option<Box<TreeColumn>>,
    /// The file that holds the baskets, if the column is a friend's.
    pub(crate) friend_file: Option<Arc<Path>>,
}

#[derive(Debug)]
pub(crate) struct RootTree {
    pub(crate) entries: u64,
    pub(crate) weight: f64,
    pub(crate) columns: Vec<TreeColumn>,
    pub(crate) aliases: Vec<Alias>,
    pub(crate) is_indexed: bool,
    pub(crate) friends: Vec<Friend>,
}

impl RootTree {
    pub(crate) fn read(file: &RootFile, object: &[u8], key: &Key) -> Result<Self> {
        let TreeDescription { entries, weight, branches, aliases, is_indexed, friends } =
            read_tree(object, key)?;
        let holds_objects = |branch: &StreamedBranch| !branch.class.is_empty();
        // Without the classes, objects are only listed, and the other branches can still be read.
        let classes = branches
            .iter()
            .any(holds_objects)
            .then(|| Classes::read(file).ok())
            .flatten()
            .unwrap_or_default();
        let mut collector = ColumnCollector {
            file,
            layouts: LayoutBuilder::new(&classes),
            entries,
            columns: Vec::new(),
            aliases,
        };
        branches.iter().for_each(|branch| collector.add(branch, ""));
        let ColumnCollector { columns, aliases, .. } = collector;
        let tree = Self { entries, weight, columns, aliases, is_indexed, friends };
        let baskets = tree.columns.iter().filter_map(|column| column.baskets.last());
        let stored = baskets.map(|basket| basket.rows.end).max().unwrap_or(0);
        require(entries <= stored && entries < 1 << 48, "it lacks some of its tree's entries")?;
        Ok(tree)
    }

    /// Divides the rows into parts. A part is no shorter than a basket, so that none is unpacked more than twice.
    pub(crate) fn parts(&self, unit: u64) -> Vec<Range<u64>> {
        let baskets = self.columns.iter().flat_map(|column| column.baskets.iter());
        let longest = baskets.map(|basket| basket.rows.end - basket.rows.start).max().unwrap_or(0);
        let step = longest.min(self.entries).max(self.entries / MAX_PARTS).max(1).next_multiple_of(unit);
        (0..self.entries).step_by(step as usize).map(|first| first..self.entries.min(first + step)).collect()
    }
}
