//! Objects as ROOT streams them: their frames, pointers and containers.

use crate::cursor::Cursor;
use crate::file::Key;
use crate::{Result, damaged, require};

pub(crate) const HAS_LENGTH: u64 = 0x4000_0000;
const IS_CLASS: u64 = 0x8000_0000;
const NEW_CLASS: u64 = 0xFFFF_FFFF;
const MAX_NAME: usize = 4096;

/// A cursor that knows how references count.
#[derive(Clone, Copy)]
pub(crate) struct ObjectStream<'a> {
    pub(crate) cursor: Cursor<'a>,
    /// References count from the start of the key, plus two.
    origin: u64,
}

impl<'a> ObjectStream<'a> {
    pub(crate) fn new(object: &'a [u8], key: &Key) -> Self {
        Self { cursor: Cursor::new(object), origin: key.header + 2 }
    }

    /// Starts on an entry of a basket, in which no reference can be followed.
    pub(crate) fn of_entry(entry: &'a [u8]) -> Self {
        Self { cursor: Cursor::new(entry), origin: u64::MAX }
    }

    /// Starts an object, and returns its class's version and where its members end.
    pub(crate) fn begin(&mut self) -> Result<(u64, usize)> {
        let length = self.cursor.big(4)?;
        require(length & HAS_LENGTH != 0, "an object has no length")?;
        let end = self.cursor.at + (length & !HAS_LENGTH) as usize;
        Ok((self.cursor.big(2)?, end))
    }

    pub(crate) fn go_on_at(&mut self, end: usize) -> Result<()> {
        require(end >= self.cursor.at, "an object is longer than it says")?;
        self.cursor.skip((end - self.cursor.at) as u64).map(drop)
    }

    pub(crate) fn pass(&mut self) -> Result<()> {
        self.begin().and_then(|(_, end)| self.go_on_at(end))
    }

    /// Passes TObject's own members, and returns its bits.
    pub(crate) fn pass_tobject(&mut self) -> Result<u64> {
        const IS_REFERENCED: u64 = 0x10;
        let bits = self.cursor.skip(6)?.big(4)?;
        self.cursor.skip(if bits & IS_REFERENCED == 0 { 0 } else { 2 }).map(|_| bits)
    }

    pub(crate) fn named(&mut self) -> Result<(String, String)> {
        let (_, end) = self.begin()?;
        self.pass_tobject()?;
        let name = self.cursor.string()?;
        let title = self.cursor.string()?;
        require(name.len() <= MAX_NAME && title.len() <= 16 * MAX_NAME, "a name is too long")?;
        self.go_on_at(end).map(|()| (name, title))
    }

    fn at(&self, reference: u64) -> Self {
        let at = reference.checked_sub(self.origin).map_or(usize::MAX, |at| at as usize);
        Self { cursor: Cursor { at, ..self.cursor }, ..*self }
    }

    /// Passes a pointer, and gives the class and the bytes of what it points to. With `follow`, that may be an
    /// object stored earlier.
    pub(crate) fn pointer(&mut self, follow: bool) -> Result<Option<(String, Self)>> {
        let first = self.cursor.big(4)?;
        if first & HAS_LENGTH == 0 {
            return if follow && first > 1 { self.at(first).pointer(false) } else { Ok(None) };
        }
        let mut object = *self;
        self.cursor.skip(first & !HAS_LENGTH)?;
        object.cursor.bytes = &self.cursor.bytes[..self.cursor.at];
        let class = match object.cursor.big(4)? {
            NEW_CLASS => object.class_name()?,
            tag => self.at((tag & !IS_CLASS) + 4).class_name()?,
        };
        Ok(Some((class, object)))
    }

    fn class_name(&mut self) -> Result<String> {
        let rest = self.cursor.bytes.get(self.cursor.at..).unwrap_or_default();
        let length =
            rest.iter().take(80).position(|byte| *byte == 0).ok_or_else(|| damaged("a class has no name"))?;
        let name = self.cursor.text(length as u64)?;
        self.cursor.skip(1).map(|_| name)
    }

    /// Reads the objects of a TObjArray, each with its slot.
    pub(crate) fn array(&mut self, follow: bool) -> Result<Vec<(usize, String, Self)>> {
        let (_, end) = self.begin()?;
        self.pass_tobject()?;
        let _name = self.cursor.string()?;
        let size = self.cursor.big(4)?;
        let _lower_bound = self.cursor.big(4)?;
        let mut objects = Vec::new();
        for slot in 0..size as usize {
            objects.extend(self.pointer(follow)?.map(|(class, object)| (slot, class, object)));
        }
        self.go_on_at(end).map(|()| objects)
    }

    /// Reads the objects of a TList, each with its class.
    pub(crate) fn list_items(&mut self) -> Result<Vec<(String, Self)>> {
        self.begin()?;
        self.pass_tobject()?;
        let _name = self.cursor.string()?;
        let mut objects = Vec::new();
        for _ in 0..self.cursor.big(4)? {
            objects.extend(self.pointer(true)?);
            let _option = self.cursor.string()?;
        }
        Ok(objects)
    }
}
