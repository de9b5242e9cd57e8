//! Picking one leaf's numbers out of entries whose values have no fixed places.

use arrow_array::ArrayRef;
use arrow_schema::DataType;

use crate::arrays::{Nesting, fixed_lists, lists, numbers};
use crate::cursor::Cursor;
use crate::layout::{Layout, ListLength, Member};
use crate::objects::{HAS_LENGTH, ObjectStream};
use crate::{Result, damaged, require};

/// This bit of a container's version says that it is stored member by member.
const BY_MEMBER: u64 = 0x4000;
/// This bit of a TClonesArray says the same.
const BYPASSES_STREAMER: u64 = 1 << 12;
const MISFIT: &str = "an entry does not fit its class";

/// The way from a value to the leaf that is wanted.
#[derive(Clone, Copy)]
struct Route<'a> {
    members: &'a [usize],
    /// The number of lists around the value.
    lists: usize,
}

/// A value is only passed over if it has no route.
type Wanted<'a> = Option<Route<'a>>;

fn in_list(wanted: Wanted<'_>) -> Wanted<'_> {
    wanted.map(|route| Route { lists: route.lists + 1, ..route })
}

fn in_member(wanted: Wanted<'_>, position: usize) -> Wanted<'_> {
    let route = wanted?;
    Some(Route { members: route.members.strip_prefix(&[position])?, ..route })
}

/// The start of a stored TClonesArray.
pub(crate) struct ClonesHeader {
    pub(crate) class: String,
    count: u64,
    is_by_member: bool,
    end: usize,
}

impl ClonesHeader {
    pub(crate) fn read(stream: &mut ObjectStream<'_>) -> Result<Self> {
        let (version, end) = stream.begin()?;
        require(version >= 4, MISFIT)?;
        let is_by_member = stream.pass_tobject()? & BYPASSES_STREAMER != 0;
        let _name = stream.cursor.string()?;
        let class = stream.cursor.string()?.split(';').next().unwrap_or_default().into();
        let count = (stream.cursor.big(4)? as i32).unsigned_abs().into();
        let _lower_bound = stream.cursor.big(4)?;
        Ok(Self { class, count, is_by_member, end })
    }
}

/// A picker walks through entries, and gathers the numbers of one leaf.
pub(crate) struct Picker<'a> {
    stream: ObjectStream<'a>,
    /// The numbers, big-endian.
    bytes: Vec<u8>,
    /// Where each list ends, for each level of lists from the outside in.
    ends: Vec<Vec<i64>>,
}

impl<'a> Picker<'a> {
    /// Picks the leaf at `path` out of each of the `entries`.
    pub(crate) fn pick(
        entries: impl Iterator<Item = &'a [u8]>,
        layout: &Layout,
        path: &[usize],
        nesting: &[Nesting],
        kind: &DataType,
    ) -> Result<ArrayRef> {
        let levels = nesting.iter().filter(|level| **level == Nesting::List).count();
        let mut picker =
            Self { stream: ObjectStream::of_entry(&[]), bytes: Vec::new(), ends: vec![Vec::new(); levels] };
        for entry in entries {
            picker.stream = ObjectStream::of_entry(entry);
            picker.value(layout, Some(Route { members: path, lists: 0 }))?;
            picker.require_end(entry.len())?;
        }
        nesting.iter().rev().try_fold(numbers(kind, &picker.bytes, true)?, |values, level| match level {
            Nesting::Array(size) => Ok(fixed_lists(values, &[*size])?),
            Nesting::List => lists(values, picker.ends.pop().into_iter().flatten()),
        })
    }

    fn cursor(&mut self) -> &mut Cursor<'a> {
        &mut self.stream.cursor
    }

    fn require_end(&self, end: usize) -> Result<()> {
        require(self.stream.cursor.at == end, MISFIT)
    }

    fn close_list(&mut self, length: u64, wanted: Wanted<'_>) {
        if let Some(ends) = wanted.and_then(|route| self.ends.get_mut(route.lists)) {
            ends.push(ends.last().unwrap_or(&0) + length as i64);
        }
    }

    /// Passes the checksum that stands for the version of a class that has none.
    fn pass_checksum(&mut self, version: u64) -> Result<()> {
        self.cursor().skip(if version == 0 { 4 } else { 0 }).map(drop)
    }

    /// Calls `read` so many times, or else until `end`, and returns how often it did. Every call must read something.
    fn repeat(
        &mut self,
        count: Option<u64>,
        end: usize,
        mut read: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<u64> {
        let mut done = 0;
        while count.map_or(self.cursor().at < end, |count| done < count) {
            let start = self.cursor().at;
            read(self)?;
            require(self.cursor().at > start, MISFIT)?;
            done += 1;
        }
        Ok(done)
    }

    /// Reads so many values one after another, or else as many as the entry holds.
    fn values(&mut self, item: &Layout, count: Option<u64>, wanted: Wanted<'_>) -> Result<u64> {
        if let (Layout::Number(format), Some(count), None) = (item, count, wanted) {
            return self.cursor().skip(count.saturating_mul(format.width())).map(|_| count);
        }
        let end = self.cursor().bytes.len();
        self.repeat(count, end, |picker| picker.value(item, wanted))
    }

    fn list(&mut self, item: &Layout, length: Option<u64>, wanted: Wanted<'_>) -> Result<()> {
        self.values(item, length, in_list(wanted)).map(|length| self.close_list(length, wanted))
    }

    fn value(&mut self, layout: &Layout, wanted: Wanted<'_>) -> Result<()> {
        match layout {
            Layout::Number(format) if wanted.is_some() => {
                format.unpack(&mut self.stream.cursor, &mut self.bytes)
            }
            Layout::Number(format) => self.cursor().skip(format.width()).map(drop),
            Layout::Text => self.cursor().string().map(drop),
            Layout::Bookkeeping => self.stream.pass_tobject().map(drop),
            Layout::Reference => self.stream.pass_tobject().and_then(|_| self.cursor().skip(2).map(drop)),
            Layout::Pointer(_) => {
                let first = self.cursor().big(4)?;
                self.cursor().skip(if first & HAS_LENGTH == 0 { 0 } else { first & !HAS_LENGTH }).map(drop)
            }
            Layout::Unread(_) => self.stream.pass(),
            Layout::Framed(_) | Layout::Container(_) | Layout::Clones(_) if wanted.is_none() => {
                self.stream.pass()
            }
            Layout::Framed(contents) => {
                let (version, end) = self.stream.begin()?;
                self.pass_checksum(version)?;
                self.value(contents, wanted)?;
                self.require_end(end)
            }
            Layout::After(passed, value) => {
                passed.iter().try_for_each(|passed| self.value(passed, None))?;
                self.value(value, wanted)
            }
            Layout::Record(members) => self.record(members, None, wanted),
            Layout::Array(size, item) => self.values(item, Some(*size as u64), wanted).map(drop),
            Layout::List(ListLength::Stated, item) => {
                let length = self.cursor().big(4)?;
                self.list(item, Some(length), wanted)
            }
            Layout::List(ListLength::Rest(before), item) => {
                self.cursor().skip(*before)?;
                self.list(item, None, wanted)
            }
            Layout::List(ListLength::Member(_) | ListLength::Leaf(_), _) => Err(damaged(MISFIT)),
            Layout::Container(item) => self.containers(item, Some(1), wanted).map(drop),
            Layout::Clones(members) => self.clones(members, wanted),
            Layout::Split(member) => {
                let is_empty = self.cursor().bytes.is_empty();
                let count = if is_empty { 0 } else { self.member_of_each(member, None, in_list(wanted))? };
                self.close_list(count, wanted);
                Ok(())
            }
        }
    }

    /// Reads the members of one object or, member by member, those of so many `objects`.
    fn record(&mut self, members: &[Member], objects: Option<u64>, wanted: Wanted<'_>) -> Result<()> {
        let counter = |member: &Member| match member.layout {
            Layout::List(ListLength::Member(counter) | ListLength::Leaf(counter), _) => Some(counter),
            _ => None,
        };
        // The members' starts are kept only where a later one has to look back for its length.
        let looks_back = members.iter().any(|member| counter(member).is_some());
        let mut starts = Vec::new();
        for (position, member) in members.iter().enumerate() {
            starts.extend(looks_back.then_some(self.stream.cursor));
            let wanted = in_member(wanted, position);
            match (&member.layout, counter(member), objects) {
                (Layout::List(length, item), Some(counter), _) => {
                    let (Some(mut lengths), Some(Layout::Number(format))) =
                        (starts.get(counter).copied(), members.get(counter).map(|counter| &counter.layout))
                    else {
                        return Err(damaged(MISFIT));
                    };
                    for _ in 0..objects.unwrap_or(1) {
                        let stated = lengths.big(format.width())?;
                        let is_null = matches!(length, ListLength::Member(_)) && self.cursor().big(1)? == 0;
                        self.list(item, Some(if is_null { 0 } else { stated }), wanted)?;
                    }
                }
                (layout, _, None) => self.value(layout, wanted)?,
                (Layout::Framed(base), _, Some(count)) if member.name.is_none() => {
                    self.by_member(base, count, wanted)?
                }
                (layout, _, Some(_)) => self.member_of_each(layout, objects, wanted).map(drop)?,
            }
        }
        Ok(())
    }

    fn by_member(&mut self, class: &Layout, count: u64, wanted: Wanted<'_>) -> Result<()> {
        match class {
            _ if count == 0 => Ok(()),
            Layout::Framed(contents) => self.by_member(contents, count, wanted),
            Layout::Record(members) => self.record(members, Some(count), wanted),
            _ => Err(damaged(MISFIT)),
        }
    }

    /// Reads one member of so many objects, or else of as many as the entry holds. Containers and strings of the
    /// standard library then share one frame.
    fn member_of_each(&mut self, member: &Layout, count: Option<u64>, wanted: Wanted<'_>) -> Result<u64> {
        match member {
            Layout::Container(item) => self.containers(item, count, wanted),
            Layout::Framed(text) if matches!(**text, Layout::Text) => self.stream.pass().map(|()| 0),
            Layout::Unread(class) if class.contains('<') => self.stream.pass().map(|()| 0),
            _ => self.values(member, count, wanted),
        }
    }

    /// Reads a frame that holds so many containers, or else any number.
    fn containers(&mut self, item: &Layout, count: Option<u64>, wanted: Wanted<'_>) -> Result<u64> {
        let (version, end) = self.stream.begin()?;
        if wanted.is_none() {
            return self.stream.go_on_at(end).map(|()| 0);
        }
        let is_by_member = version & BY_MEMBER != 0;
        if is_by_member {
            let item_version = self.cursor().big(2)?;
            self.pass_checksum(item_version)?;
        }
        let count = self.repeat(count, end, |picker| {
            let length = picker.cursor().big(4)?;
            if !is_by_member {
                return picker.list(item, Some(length), wanted);
            }
            picker.by_member(item, length, in_list(wanted)).map(|()| picker.close_list(length, wanted))
        })?;
        self.require_end(end).map(|()| count)
    }

    fn clones(&mut self, object: &Layout, wanted: Wanted<'_>) -> Result<()> {
        let ClonesHeader { count, is_by_member, end, .. } = ClonesHeader::read(&mut self.stream)?;
        if count == 0 {
            self.stream.go_on_at(end)?;
        } else if is_by_member {
            self.by_member(object, count, in_list(wanted))?;
        } else {
            for _ in 0..count {
                if self.cursor().big(1)? == 0 {
                    return Err(crate::Error::Unsupported("a TClonesArray with gaps".into()));
                }
                self.value(object, in_list(wanted))?;
            }
        }
        self.close_list(count, wanted);
        self.require_end(end)
    }
}
