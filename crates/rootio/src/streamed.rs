//! A TTree's description as ROOT streams it: class versions 16 (ROOT 5.14) to 20, and Geant4's 5.

use std::sync::Arc;

use crate::basket::{Basket, BasketLocation};
use crate::file::Key;
use crate::objects::ObjectStream;
use crate::{Alias, Error, Meaning, Result, require};

const MAX_DEPTH: usize = 16;
/// The versions of TTree and TBranch that Geant4 writes, which are those of ROOT 3.
const GEANT4_TREE: u64 = 5;
const GEANT4_BRANCH: u64 = 8;

/// A TLeaf, which describes one variable of a branch.
#[derive(Debug)]
pub(crate) struct StreamedLeaf {
    pub(crate) class: String,
    pub(crate) name: String,
    /// The leaf's title, which gives its dimensions, as in `p4[n][4]`.
    pub(crate) title: String,
    /// The numbers in an entry, or for each count of its counter.
    pub(crate) length: usize,
    pub(crate) is_unsigned: bool,
    pub(crate) is_counted: bool,
    /// Whether the leaf is a TLeafObject whose entries start with their class's name.
    names_class: bool,
}

/// A TBranch, with the branches inside it.
#[derive(Debug, Default)]
pub(crate) struct StreamedBranch {
    pub(crate) name: String,
    /// The C++ class that the branch holds, or holds a member of.
    pub(crate) class: String,
    /// The checksum that tells that class's versions apart.
    pub(crate) checksum: Option<u64>,
    pub(crate) role: BranchRole,
    pub(crate) entries: u64,
    pub(crate) leaves: Vec<StreamedLeaf>,
    pub(crate) branches: Vec<StreamedBranch>,
    pub(crate) baskets: Arc<[Basket]>,
}

/// What each entry of a branch holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum BranchRole {
    /// The values of the branch's leaves.
    Leaves,
    Member(ClassMember),
    /// All the members of an object, or a container.
    Members,
    /// An object as its own streamer writes it.
    Object,
    /// The name of a class, and then such an object.
    NamedObject,
    #[default]
    Other,
}

/// How a TBranchElement holds one member of a class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ClassMember {
    /// The member's position in the description of its class.
    pub(crate) position: usize,
    /// ROOT's code for the member's type.
    pub(crate) code: u64,
    pub(crate) is_in_collection: bool,
}

/// Another tree that holds further columns of the same entries.
#[derive(Clone, Debug)]
pub(crate) struct Friend {
    /// What formulas call the friend.
    pub(crate) name: String,
    /// The friend's file. This is empty if it is in the same file as the tree.
    pub(crate) file: String,
    pub(crate) tree: String,
}

pub(crate) struct TreeDescription {
    pub(crate) entries: u64,
    /// The factor that `TTree::SetWeight` gives to all its entries.
    pub(crate) weight: f64,
    pub(crate) branches: Vec<StreamedBranch>,
    pub(crate) aliases: Vec<Alias>,
    /// Whether `TTree::BuildIndex` was called, after which a friend's entries are found by their values.
    pub(crate) is_indexed: bool,
    pub(crate) friends: Vec<Friend>,
}

pub(crate) fn read_tree(object: &[u8], key: &Key) -> Result<TreeDescription> {
    let mut stream = ObjectStream::new(object, key);
    if key.class != "TTree" {
        stream.begin()?;
    }
    let (version, _) = stream.begin()?;
    if !matches!(version, GEANT4_TREE | 16..=20) {
        return Err(Error::Unsupported(format!("version {version} of TTree")));
    }
    // Its name and its line, fill and marker styles.
    (0..4).try_for_each(|_| stream.pass())?;
    if version == GEANT4_TREE {
        let entries = f64::from_bits(stream.cursor.big(8)?) as u64;
        stream.cursor.skip(3 * 8 + 7 * 4)?;
        let branches = stream.branches(0)?;
        return Ok(TreeDescription {
            entries,
            weight: 1.0,
            branches,
            aliases: Vec::new(),
            is_indexed: false,
            friends: Vec::new(),
        });
    }
    let since = |first: u64, bytes: u64| if version >= first { bytes } else { 0 };
    let entries = stream.cursor.big(8)?;
    let weight = f64::from_bits(stream.cursor.skip(24 + since(18, 8))?.big(8)?);
    let ranges = stream.cursor.skip(12 + since(17, 4))?.big(since(19, 4))?;
    stream.cursor.skip(40 + since(18, 8) + since(19, 2 + 16 * ranges))?;
    if version >= 20 {
        stream.pass()?;
    }
    let branches = stream.branches(0)?;
    // The leaves, which the branches have given already.
    stream.pass()?;
    let aliases = stream.list()?.into_iter().map(ObjectStream::alias).collect::<Result<_>>()?;
    // The values and the order of an index, as the oldest trees kept them.
    for width in [8, 4] {
        let count = stream.cursor.big(4)?;
        stream.cursor.skip(width * count)?;
    }
    let is_indexed = stream.pointer(false)?.is_some();
    let friends = stream.list()?.into_iter().map(ObjectStream::friend).collect::<Result<_>>()?;
    Ok(TreeDescription { entries, weight, branches, aliases, is_indexed, friends })
}

impl ObjectStream<'_> {
    /// Reads the objects of a TList that a pointer may point to.
    fn list(&mut self) -> Result<Vec<Self>> {
        let Some((_, mut list)) = self.pointer(false)? else { return Ok(Vec::new()) };
        Ok(list.list_items()?.into_iter().map(|(_, object)| object).collect())
    }

    fn alias(mut self) -> Result<Alias> {
        let (name, formula) = self.named()?;
        Ok(Alias { name, meaning: Meaning::Formula(formula) })
    }

    fn friend(mut self) -> Result<Friend> {
        self.begin()?;
        let (name, file) = self.named()?;
        Ok(Friend { name, file, tree: self.cursor.string()? })
    }

    fn branches(&mut self, depth: usize) -> Result<Vec<StreamedBranch>> {
        require(depth <= MAX_DEPTH, "branches are nested too deeply")?;
        self.array(false)?
            .into_iter()
            .map(|(_, class, mut object)| object.any_branch(&class, depth))
            .collect()
    }

    fn any_branch(&mut self, class: &str, depth: usize) -> Result<StreamedBranch> {
        if class == "TBranch" {
            return self.branch(depth);
        }
        let (version, _) = self.begin()?;
        if !matches!(class, "TBranchElement" | "TBranchObject") {
            self.begin()?;
            let name = self.named().map_or_else(|_| class.into(), |(name, _)| name);
            return Ok(StreamedBranch { name, class: class.into(), ..StreamedBranch::default() });
        }
        let mut branch = self.branch(depth)?;
        branch.class = self.cursor.string()?;
        if class == "TBranchObject" {
            let names_class = branch.leaves.first().is_some_and(|leaf| leaf.names_class);
            branch.role = if names_class { BranchRole::NamedObject } else { BranchRole::Object };
            return Ok(branch);
        }
        // Geant4 writes the first version, which has none of these.
        if version > 1 {
            let _parent = self.cursor.string()?;
            let _clones = self.cursor.string()?;
            branch.checksum = Some(self.cursor.big(4)?);
        }
        let position = self.cursor.skip(if version >= 10 { 2 } else { 4 })?.big(4)? as i32;
        let kind = self.cursor.big(4)? as i32;
        let code = self.cursor.big(4)?;
        branch.role = match (usize::try_from(position), kind) {
            // These hold only the size of a split container.
            (_, 3 | 4) => BranchRole::Other,
            (Ok(position), _) => {
                BranchRole::Member(ClassMember { position, code, is_in_collection: matches!(kind, 31 | 41) })
            }
            (_, -1) => BranchRole::Object,
            _ => BranchRole::Members,
        };
        Ok(branch)
    }

    fn branch(&mut self, depth: usize) -> Result<StreamedBranch> {
        let (version, end) = self.begin()?;
        if !matches!(version, GEANT4_BRANCH | 10..=13) {
            return Err(Error::Unsupported(format!("version {version} of TBranch")));
        }
        let (name, _) = self.named()?;
        self.pass()?;
        let written = self.cursor.skip(12)?.big(4)? as usize;
        let is_narrow = version == GEANT4_BRANCH;
        self.cursor.skip(if is_narrow { 4 } else { 8 })?;
        if version >= 13 {
            self.pass()?;
        }
        let slots = self.cursor.skip(4)?.big(4)?;
        let entries = self.cursor.skip(4)?.big(8)?;
        let entries = if is_narrow { f64::from_bits(entries) as u64 } else { entries };
        self.cursor.skip(if version >= 11 { 24 } else { 16 })?;
        let branches = self.branches(depth + 1)?;
        let leaves = self.array(true)?.into_iter().map(|(_, class, mut object)| object.leaf(class));
        let leaves = leaves.collect::<Result<_>>()?;
        let baskets = self.baskets(version, slots, written, entries)?;
        self.go_on_at(end)?;
        Ok(StreamedBranch {
            name,
            role: BranchRole::Leaves,
            entries,
            leaves,
            branches,
            baskets: baskets.into(),
            ..StreamedBranch::default()
        })
    }

    /// Reads where a branch's baskets are. Its lists have so many `slots`, of which so many were `written` to the file.
    fn baskets(&mut self, version: u64, slots: u64, written: usize, entries: u64) -> Result<Vec<Basket>> {
        let embedded = self.array(false)?;
        let mut list = |width: u64| -> Result<Vec<u64>> {
            let flag = self.cursor.big(1)?;
            let count = if flag == 0 { 0 } else { slots };
            // The oldest version marks a list of 64-bit numbers with a 2.
            let width = if version == GEANT4_BRANCH && flag != 2 { 4 } else { width };
            (0..count).map(|_| self.cursor.big(width)).collect()
        };
        let lengths = list(4)?;
        let firsts = list(8)?;
        let places = list(8)?;
        let mut baskets = Vec::new();
        for (slot, &first) in firsts.iter().enumerate().take(written.saturating_add(1)) {
            let last = firsts.get(slot + 1).filter(|_| slot < written).map_or(entries, |next| *next);
            let inside = embedded
                .binary_search_by_key(&slot, |(filled, ..)| *filled)
                .map(|found| embedded[found].2.cursor);
            let place = match (places.get(slot).zip(lengths.get(slot)), inside) {
                (Some((&place, &length)), _) if place != 0 && slot < written => {
                    BasketLocation::File { place, length }
                }
                (_, Ok(cursor)) => BasketLocation::Embedded(cursor.bytes[cursor.at..].into()),
                _ => continue,
            };
            baskets.extend((first < last).then_some(Basket { rows: first..last, place }));
        }
        Ok(baskets)
    }

    fn leaf(&mut self, class: String) -> Result<StreamedLeaf> {
        self.begin()?;
        let (_, end) = self.begin()?;
        let (name, title) = self.named()?;
        let length = self.cursor.big(4)? as usize;
        let is_unsigned = self.cursor.skip(9)?.big(1)? != 0;
        let is_counted = self.cursor.big(4)? != 0;
        let names_class =
            class == "TLeafObject" && self.go_on_at(end).and_then(|()| self.cursor.big(1))? != 0;
        Ok(StreamedLeaf { class, name, title, length, is_unsigned, is_counted, names_class })
    }
}
