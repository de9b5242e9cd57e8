//! How the values inside an entry follow each other, as worked out from its C++ type.

use crate::arrays::Nesting;
use crate::classes::{ClassInfo, Classes, MemberInfo};
use crate::number::NumberFormat;

/// Types that lie deeper in each other than this are not read.
const MAX_DEPTH: usize = 12;
/// The members that are worked out for one tree. Classes that hold each other many times over could give any number.
const MAX_MEMBERS: usize = 1 << 16;
/// The code of a TObject base that its class does not store.
const IGNORED: u64 = u32::MAX as u64;
const MAX_ARRAY: usize = 1 << 24;
/// These containers are all stored as a size and then the elements.
const SEQUENCES: [&str; 8] =
    ["vector", "ROOT::VecOps::RVec", "ROOT::RVec", "list", "deque", "set", "multiset", "unordered_set"];

#[derive(Debug)]
pub(crate) enum Layout {
    Number(NumberFormat),
    Text,
    /// TObject's own members.
    Bookkeeping,
    /// A TRef, which is passed over.
    Reference,
    /// A pointer to an object of this type, which is passed over.
    Pointer(String),
    /// An object of this type, which states its length and is passed over.
    Unread(String),
    /// A length in bytes and a version, and then the contents.
    Framed(Box<Layout>),
    /// A value after some that are passed over.
    After(Vec<Layout>, Box<Layout>),
    Record(Vec<Member>),
    Array(usize, Box<Layout>),
    List(ListLength, Box<Layout>),
    /// A container with a frame of its own, which says whether it is stored object by object or member by member.
    Container(Box<Layout>),
    /// A TClonesArray of objects with these members.
    Clones(Box<Layout>),
    /// One member of each object of a split container.
    Split(Box<Layout>),
}

/// What says how long a list is.
#[derive(Clone, Copy, Debug)]
pub(crate) enum ListLength {
    /// The length stands before the elements.
    Stated,
    /// The member at this position in the same record. A byte before the elements says whether there are any.
    Member(usize),
    /// The leaf at this position in the same leaf list.
    Leaf(usize),
    /// The list fills the entry, but for so many bytes before it.
    Rest(u64),
}

#[derive(Debug)]
pub(crate) struct Member {
    /// The member's name. A base class has none, unless it is only listed.
    pub(crate) name: Option<String>,
    pub(crate) layout: Layout,
}

/// One number inside a layout, or something else that is listed as a column.
pub(crate) struct LayoutLeaf {
    pub(crate) name: String,
    /// The position of the member that leads to it in each record.
    pub(crate) path: Vec<usize>,
    pub(crate) nesting: Vec<Nesting>,
    /// The number's format, or the type that is not read.
    pub(crate) content: Result<NumberFormat, String>,
}

impl Layout {
    pub(crate) fn in_arrays(self, shape: &[usize]) -> Self {
        shape.iter().rev().fold(self, |item, size| Self::Array(*size, item.into()))
    }

    /// Lists the leaves of a value that is called `name`.
    pub(crate) fn leaves(&self, name: &str) -> Vec<LayoutLeaf> {
        let leaf =
            |content| vec![LayoutLeaf { name: name.into(), path: Vec::new(), nesting: Vec::new(), content }];
        let nested = |item: &Self, level: Nesting| {
            let mut leaves = item.leaves(name);
            leaves.iter_mut().for_each(|leaf| leaf.nesting.insert(0, level));
            leaves
        };
        match self {
            Self::Number(format) => leaf(Ok(format.clone())),
            Self::Text => leaf(Err("string".into())),
            Self::Bookkeeping => Vec::new(),
            Self::Reference => leaf(Err("TRef".into())),
            Self::Pointer(class) | Self::Unread(class) => leaf(Err(class.clone())),
            Self::Framed(contents) | Self::After(_, contents) => contents.leaves(name),
            Self::Array(size, item) => nested(item, Nesting::Array(*size)),
            Self::List(_, item) | Self::Container(item) | Self::Clones(item) | Self::Split(item) => {
                nested(item, Nesting::List)
            }
            Self::Record(members) => {
                let of_member = |(position, member): (usize, &Member)| {
                    let name = member.name.as_ref().map_or(name.into(), |member| format!("{name}.{member}"));
                    let mut leaves = member.layout.leaves(&name);
                    leaves.iter_mut().for_each(|leaf| leaf.path.insert(0, position));
                    leaves
                };
                members.iter().enumerate().flat_map(of_member).collect()
            }
        }
    }
}

/// Returns the type of a container's elements, without the allocator that may follow it.
pub(crate) fn element_of(class: &str) -> Option<&str> {
    let (container, arguments) = class.trim().strip_suffix('>')?.split_once('<')?;
    let mut depth = 0;
    let is_end = |character: char| {
        depth += i32::from(character == '<') - i32::from(character == '>');
        character == ',' && depth == 0
    };
    let is_sequence = SEQUENCES.contains(&container.trim_start_matches("std::"));
    arguments.split(is_end).next().map(str::trim).filter(|_| is_sequence)
}

/// A builder works out layouts from a file's classes. Each method returns `None` for a type that cannot even be
/// passed over.
pub(crate) struct LayoutBuilder<'a> {
    pub(crate) classes: &'a Classes,
    members_left: usize,
    depth: usize,
}

impl<'a> LayoutBuilder<'a> {
    pub(crate) fn new(classes: &'a Classes) -> Self {
        Self { classes, members_left: MAX_MEMBERS, depth: 0 }
    }

    fn deeper(&mut self, build: impl FnOnce(&mut Self) -> Option<Layout>) -> Option<Layout> {
        self.depth += 1;
        let layout = if self.depth <= MAX_DEPTH { build(self) } else { None };
        self.depth -= 1;
        layout
    }

    /// Returns the members of a class, without a frame.
    pub(crate) fn record(&mut self, class: &str, checksum: Option<u64>) -> Option<Layout> {
        let info = self
            .classes
            .find(class, checksum)
            .filter(|info| info.members.iter().any(|member| member.code != IGNORED))?;
        self.members_left = self.members_left.checked_sub(info.members.len())?;
        self.deeper(|builder| {
            let member = |member: &MemberInfo| {
                let layout = builder.member(member, info)?;
                let is_named = !member.is_base || matches!(layout, Layout::Unread(_));
                Some(Member { name: is_named.then(|| member.name.clone()), layout })
            };
            let stored = info.members.iter().filter(|member| member.code != IGNORED);
            stored.map(member).collect::<Option<_>>().map(Layout::Record)
        })
    }

    /// Returns an object as it is stored inside another.
    pub(crate) fn object(&mut self, class: &str) -> Option<Layout> {
        let array = |number: &str| {
            Some(Layout::List(ListLength::Stated, Layout::Number(NumberFormat::named(number)?).into()))
        };
        match class {
            "TObject" => Some(Layout::Bookkeeping),
            "TString" => Some(Layout::Text),
            "string" | "std::string" => Some(Layout::Framed(Layout::Text.into())),
            "TArrayD" => array("double"),
            "TArrayF" => array("float"),
            "TArrayI" => array("int"),
            "TArrayS" => array("short"),
            "TArrayC" => array("char"),
            "TArrayL" | "TArrayL64" => array("long"),
            "TDatime" => NumberFormat::named("unsigned int").map(Layout::Number),
            "TRef" => Some(Layout::Reference),
            "TRefArray" | "TObjArray" | "TClonesArray" | "TList" | "THashList" | "TMap" => {
                Some(Layout::Unread(class.into()))
            }
            _ => {
                let known = match element_of(class) {
                    Some(element) => self.element(element).map(|item| Layout::Container(item.into())),
                    None => self.record(class, None).map(|members| Layout::Framed(members.into())),
                };
                known.or_else(|| Some(Layout::Unread(class.into())))
            }
        }
    }

    /// Returns an element of a container, in which strings and further containers have no frames.
    fn element(&mut self, class: &str) -> Option<Layout> {
        self.deeper(|builder| match (NumberFormat::named(class), element_of(class)) {
            (Some(format), _) => Some(Layout::Number(format)),
            (_, Some(inner)) => Some(Layout::List(ListLength::Stated, builder.element(inner)?.into())),
            _ if matches!(class, "string" | "std::string" | "TString") => Some(Layout::Text),
            _ => Some(Layout::Framed(builder.record(class, None)?.into())),
        })
    }

    /// Returns a member of the class `owner`.
    pub(crate) fn member(&mut self, member: &MemberInfo, owner: &ClassInfo) -> Option<Layout> {
        // The code of a fixed array is that of its elements plus 20, and that of a counted one plus 40.
        let size = member.shape.iter().try_fold(1, |size: usize, length| size.checked_mul(*length))?;
        let number = || NumberFormat::of(member.code % 20, &member.title).map(Layout::Number);
        let class = member.type_name.trim_start_matches("const ");
        let single = match member.code {
            _ if !(1..=MAX_ARRAY).contains(&size) => return None,
            _ if member.is_base => return self.object(&member.name),
            1..=39 => number()?,
            41..=59 if member.shape.is_empty() => {
                let is_counter = |other: &MemberInfo| Some(&other.name) == member.counter.as_ref();
                let mut stored = owner.members.iter().filter(|member| member.code != IGNORED);
                Layout::List(ListLength::Member(stored.position(is_counter)?), number()?.into())
            }
            61 | 62 | 65..=67 | 81 | 82 => self.object(class)?,
            // The comment `->` promises that a pointer is never null, and its object is then stored in place.
            63 | 68 => self.object(class.trim_end_matches('*'))?,
            64 | 69 => Layout::Pointer(class.into()),
            300 | 365 | 500 if member.shape.is_empty() && !class.ends_with('*') => self.object(class)?,
            85..=87 | 320 | 500 | 501 => return Some(Layout::Unread(class.into())),
            _ => return None,
        };
        Some(single.in_arrays(&member.shape))
    }
}
