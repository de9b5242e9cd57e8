//! The columns that each kind of branch gives.

use std::sync::Arc;

use arrow_schema::{DataType, Field};

use crate::arrays::{Nesting, nested_type, opaque, width};
use crate::basket::{BasketEntries, VECTOR_HEADER};
use crate::file::RootFile;
use crate::layout::{Layout, LayoutBuilder, ListLength, Member, element_of};
use crate::number::{DOUBLE32, FLOAT16, NumberFormat};
use crate::objects::ObjectStream;
use crate::picking::{ClonesHeader, Picker};
use crate::streamed::{BranchRole, ClassMember, StreamedBranch, StreamedLeaf};
use crate::tree::{EntryLayout, TreeColumn};
use crate::{Alias, Meaning};

const COMPONENTS: [&str; 4] = ["px", "py", "pz", "E"];
/// A class may have a streamer of its own, which its description does not show. So many entries are tried to see.
const TRIAL_ENTRIES: usize = 64;

/// A collector turns a tree's branches into columns.
pub(crate) struct ColumnCollector<'a> {
    pub(crate) file: &'a RootFile,
    pub(crate) layouts: LayoutBuilder<'a>,
    /// The number of the tree's entries.
    pub(crate) entries: u64,
    pub(crate) columns: Vec<TreeColumn>,
    pub(crate) aliases: Vec<Alias>,
}

impl ColumnCollector<'_> {
    fn push(
        &mut self,
        name: &str,
        branch: &StreamedBranch,
        number: DataType,
        shape: Vec<usize>,
        storage: EntryLayout,
    ) {
        let arrays = shape.iter().map(|size| Nesting::Array(*size));
        let nesting = match &storage {
            EntryLayout::Walked { nesting, .. } => nesting.clone(),
            EntryLayout::Counted { .. } => [Nesting::List].into_iter().chain(arrays).collect(),
            _ => arrays.collect(),
        };
        let is_counted = |leaf: &&StreamedLeaf| leaf.is_counted && branch.class.is_empty();
        let counter = branch.leaves.first().filter(is_counted).and_then(counter_name);
        let counter =
            counter.and_then(|name| self.columns.iter().rfind(|column| column.field.name() == name));
        self.columns.push(TreeColumn {
            field: Field::new(name, nested_type(&number, &nesting), true),
            number,
            shape,
            storage: Some(storage),
            baskets: branch.baskets.clone(),
            counter: counter
                .filter(|counter| counter.field.data_type().is_integer() && counter.counter.is_none())
                .cloned()
                .map(Box::new),
            friend_file: None,
        });
    }

    fn push_opaque(&mut self, name: &str, branch: &StreamedBranch, class: &str) {
        self.columns.push(TreeColumn {
            field: opaque(name, class),
            number: DataType::Null,
            shape: Vec::new(),
            storage: None,
            baskets: branch.baskets.clone(),
            counter: None,
            friend_file: None,
        });
    }

    /// Reads a branch's first basket. If it is damaged, that is reported when the branch is read.
    fn first_entries(&self, branch: &StreamedBranch) -> Option<BasketEntries> {
        BasketEntries::read(self.file, branch.baskets.first()?).ok()
    }

    /// Adds a column for each leaf of a layout, or lists the branch as of an unread `class` if there is none.
    fn push_walked(&mut self, name: &str, branch: &StreamedBranch, layout: Option<Layout>, class: &str) {
        let leaves = layout.as_ref().map_or_else(Vec::new, |layout| layout.leaves(name));
        let Some(layout) = layout.filter(|_| !leaves.is_empty()).map(Arc::new) else {
            return self.push_opaque(name, branch, class);
        };
        let needs_trial = !branch.class.is_empty() && leaves.iter().any(|leaf| leaf.content.is_ok());
        let first = needs_trial.then(|| self.first_entries(branch)).flatten();
        for leaf in leaves {
            let name = component_name(leaf.name);
            let number = match leaf.content {
                Ok(format) => format.kind(),
                Err(class) => {
                    self.push_opaque(&name, branch, &class);
                    continue;
                }
            };
            let trial = first.as_ref().and_then(|first| first.each().ok()).map(|entries| {
                Picker::pick(entries.take(TRIAL_ENTRIES), &layout, &leaf.path, &leaf.nesting, &number)
            });
            if matches!(trial, Some(Err(_))) {
                self.push_opaque(&name, branch, class);
            } else {
                let storage =
                    EntryLayout::Walked { layout: layout.clone(), path: leaf.path, nesting: leaf.nesting };
                self.push(&name, branch, number, Vec::new(), storage);
            }
        }
    }

    /// Adds the columns of a branch. `top` is the name of the outermost branch above this one. The members of an
    /// object repeat their names under every branch of its class, so that name goes before them.
    pub(crate) fn add(&mut self, branch: &StreamedBranch, top: &str) {
        let bare = branch.name.split('[').next().unwrap_or_default().trim_end_matches('.');
        let is_whole = top.is_empty() || bare.strip_prefix(top).is_some_and(|rest| rest.starts_with('.'));
        let name = if is_whole { bare.to_owned() } else { format!("{top}.{bare}") };
        if !branch.branches.is_empty() {
            return branch
                .branches
                .iter()
                .for_each(|inner| self.add(inner, if top.is_empty() { bare } else { top }));
        }
        if branch.entries < self.entries && !branch.leaves.is_empty() {
            return self.push_opaque(&name, branch, &format!("a branch of only {} entries", branch.entries));
        }
        match (branch.role, branch.leaves.as_slice()) {
            (BranchRole::Leaves, [_, ..]) => self.add_leaves(&name, branch),
            (BranchRole::Member(member), [leaf]) => self.add_member(name, branch, member, leaf),
            (BranchRole::Members | BranchRole::Object | BranchRole::NamedObject, [_]) => {
                self.add_object(&name, branch)
            }
            _ => self.push_opaque(&name, branch, &branch.class),
        }
    }

    /// Adds a branch that holds a whole object or container.
    fn add_object(&mut self, name: &str, branch: &StreamedBranch) {
        let class = branch.class.as_str();
        if class == "TLorentzVector" {
            for (axis, component) in COMPONENTS.iter().enumerate() {
                let storage = EntryLayout::Tail { bytes: 8 * axis..8 * axis + 8 };
                self.push(&format!("{name}.{component}"), branch, DataType::Float64, Vec::new(), storage);
            }
            return;
        }
        if let Some(NumberFormat::Plain(number)) = element_of(class).and_then(NumberFormat::named) {
            let size = width(&number);
            let storage = EntryLayout::Counted { header: VECTOR_HEADER, element: size, bytes: 0..size };
            return self.push(name, branch, number, Vec::new(), storage);
        }
        let layout = match branch.role {
            _ if class == "TClonesArray" => self.clones(branch),
            BranchRole::Members if element_of(class).is_none() => self.layouts.record(class, branch.checksum),
            _ => self.layouts.object(class),
        };
        let layout = layout.map(|object| match branch.role {
            BranchRole::NamedObject => {
                // The class's name has its length before it and a zero after it.
                let zero = Layout::Number(NumberFormat::Plain(DataType::UInt8));
                Layout::After(vec![Layout::Text, zero], object.into())
            }
            _ => object,
        });
        let first = self.columns.len();
        self.push_walked(name, branch, layout, class);
        if element_of(class) == Some("TLorentzVector") && self.columns.len() == first + COMPONENTS.len() {
            for (axis, column) in self.columns[first..].iter_mut().enumerate() {
                let shortcut =
                    |walked: EntryLayout| EntryLayout::LorentzVectors { axis, otherwise: walked.into() };
                column.storage = column.storage.take().map(shortcut);
            }
        }
    }

    /// Returns the layout of an unsplit TClonesArray, whose entries name the class of its objects.
    fn clones(&mut self, branch: &StreamedBranch) -> Option<Layout> {
        let entries = self.first_entries(branch)?;
        let mut first = ObjectStream::of_entry(entries.each().ok()?.next()?);
        if branch.role == BranchRole::NamedObject {
            first.cursor.string().and_then(|_| first.cursor.big(1)).ok()?;
        }
        let members = self.layouts.record(&ClonesHeader::read(&mut first).ok()?.class, None)?;
        Some(Layout::Clones(Layout::Framed(members.into()).into()))
    }

    /// Adds a branch that holds one member of a class.
    fn add_member(
        &mut self,
        name: String,
        branch: &StreamedBranch,
        member: ClassMember,
        leaf: &StreamedLeaf,
    ) {
        let owner = self.layouts.classes.find(&branch.class, branch.checksum);
        let info = owner.and_then(|owner| owner.members.get(member.position));
        let class =
            info.map_or(&branch.class, |info| if info.is_base { &info.name } else { &info.type_name });
        // Codes above 20 are fixed arrays of the type 20 lower, and those above 40 counted ones.
        let is_counted = (41..60).contains(&member.code);
        let is_known =
            member.code < 60 && (info.is_some() || !matches!(member.code % 20, DOUBLE32 | FLOAT16));
        let format =
            NumberFormat::of(member.code % 20, info.map_or("", |info| &info.title)).filter(|_| is_known);
        let shape = shape(leaf);
        let layout = match format {
            _ if is_counted && member.is_in_collection => None,
            Some(NumberFormat::Plain(number)) => {
                let size = width(&number) * shape.iter().product::<usize>();
                let storage = if is_counted || member.is_in_collection {
                    EntryLayout::Counted { header: usize::from(is_counted), element: size, bytes: 0..size }
                } else {
                    EntryLayout::Fixed { entry: size, bytes: 0..size }
                };
                return self.push(&component_name(name), branch, number, shape, storage);
            }
            Some(packed) if is_counted => {
                Some(Layout::List(ListLength::Rest(1), Layout::Number(packed).into()))
            }
            _ => info.zip(owner).and_then(|(info, owner)| self.layouts.member(info, owner)),
        };
        let layout =
            layout.map(|layout| if member.is_in_collection { Layout::Split(layout.into()) } else { layout });
        // The members of a base class count as the object's own.
        let base =
            info.filter(|info| info.is_base).and_then(|base| name.strip_suffix(&format!(".{}", base.name)));
        let has_members =
            layout.as_ref().is_some_and(|layout| layout.leaves("").iter().any(|leaf| !leaf.name.is_empty()));
        self.push_walked(base.filter(|_| has_members).unwrap_or(&name), branch, layout, class);
    }

    fn add_leaves(&mut self, name: &str, branch: &StreamedBranch) {
        let is_alone = branch.leaves.len() == 1;
        if is_alone && branch.leaves[0].name != name {
            self.aliases
                .push(Alias { name: branch.leaves[0].name.clone(), meaning: Meaning::Column(name.into()) });
        }
        let name_of =
            |leaf: &StreamedLeaf| if is_alone { name.to_owned() } else { format!("{name}.{}", leaf.name) };
        let plain = branch.leaves.iter().map(|leaf| {
            let NumberFormat::Plain(number) = leaf_format(leaf).filter(|_| is_alone || !leaf.is_counted)?
            else {
                return None;
            };
            let shape = shape(leaf);
            Some((leaf, width(&number) * shape.iter().product::<usize>(), number, shape))
        });
        let Some(leaves) = plain.collect::<Option<Vec<_>>>() else {
            let Some(layout) = leaf_list(&branch.leaves) else {
                return branch
                    .leaves
                    .iter()
                    .for_each(|leaf| self.push_opaque(&name_of(leaf), branch, &leaf.class));
            };
            return self.push_walked(name, branch, Some(layout), "a leaf list");
        };
        let entry = leaves.iter().map(|(_, size, ..)| size).sum();
        let mut start = 0;
        for (leaf, size, number, shape) in leaves {
            let storage = if leaf.is_counted {
                EntryLayout::Counted { header: 0, element: size, bytes: 0..size }
            } else {
                EntryLayout::Fixed { entry, bytes: start..start + size }
            };
            self.push(&name_of(leaf), branch, number, shape, storage);
            start += size;
        }
    }
}

/// Returns the layout of a branch's leaves. An array may be counted by another branch only if it comes last.
fn leaf_list(leaves: &[StreamedLeaf]) -> Option<Layout> {
    let member = |(position, leaf): (usize, &StreamedLeaf)| {
        let name = (leaves.len() > 1).then(|| leaf.name.clone());
        if leaf.class == "TLeafC" {
            return Some(Member { name, layout: Layout::Text });
        }
        let mut layout = Layout::Number(leaf_format(leaf)?).in_arrays(&shape(leaf));
        if leaf.is_counted {
            let counter =
                leaves[..position].iter().position(|other| Some(other.name.as_str()) == counter_name(leaf));
            let rest = (position + 1 == leaves.len()).then_some(ListLength::Rest(0));
            layout = Layout::List(counter.map(ListLength::Leaf).or(rest)?, layout.into());
        }
        Some(Member { name, layout })
    };
    leaves.iter().enumerate().map(member).collect::<Option<_>>().map(Layout::Record)
}

/// Gives the members of a TLorentzVector or a PxPyPzEVector the names `px`, `py`, `pz` and `E`.
pub(crate) fn component_name(name: String) -> String {
    let members = [".fP.fX", ".fP.fY", ".fP.fZ", ".fE"].into_iter().zip(COMPONENTS);
    let coordinates = [".fCoordinates.fX", ".fCoordinates.fY", ".fCoordinates.fZ", ".fCoordinates.fT"];
    let renamed =
        |(member, component): (&str, &str)| Some(format!("{}.{component}", name.strip_suffix(member)?));
    // A PtEtaPhiEVector keeps all its names.
    let members = members.filter(|_| !name.ends_with(".fCoordinates.fE"));
    coordinates.into_iter().zip(COMPONENTS).chain(members).find_map(renamed).unwrap_or(name)
}

/// Returns `n` of a leaf whose title is `p4[n][4]`.
fn counter_name(leaf: &StreamedLeaf) -> Option<&str> {
    leaf.title.split(['[', ']']).nth(1)
}

/// Returns the fixed dimensions in a leaf's title, or one dimension if they do not give its length.
fn shape(leaf: &StreamedLeaf) -> Vec<usize> {
    let length = leaf.length.clamp(1, 1 << 24);
    let sizes = leaf.title.split('[').skip(1).take(8).filter_map(|rest| rest.split(']').next()?.parse().ok());
    let sizes: Vec<usize> = sizes.collect();
    if sizes.iter().try_fold(1, |product: usize, size| product.checked_mul(*size)) == Some(length) {
        sizes
    } else {
        Vec::from_iter((length > 1).then_some(length))
    }
}

fn leaf_format(leaf: &StreamedLeaf) -> Option<NumberFormat> {
    let unsigned = 10 * u64::from(leaf.is_unsigned);
    let code = match leaf.class.strip_prefix("TLeaf")? {
        "O" => 18,
        "F" => 5,
        "D" => 8,
        "D32" => DOUBLE32,
        "F16" => FLOAT16,
        "B" => 1 + unsigned,
        "S" => 2 + unsigned,
        "I" => 3 + unsigned,
        "L" | "G" => 4 + unsigned,
        _ => return None,
    };
    // The range follows the type's letter, as in `x[3]/d[0,pi/2,12]`.
    let letter = ["/d[", "/f["].iter().find_map(|letter| leaf.title.find(letter));
    NumberFormat::of(code, &leaf.title[letter.unwrap_or(0)..])
}
