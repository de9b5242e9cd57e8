//! A file's folders and keys.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use crate::compression::inflate;
use crate::cursor::Cursor;
use crate::{Error, Result, require};

/// Folders deeper than this are not searched.
const MAX_DEPTH: usize = 16;

pub(crate) struct RootFile {
    file: Mutex<File>,
    length: u64,
}

/// The header of a stored object.
#[derive(Clone, Debug)]
pub(crate) struct Key {
    /// The number of bytes of the header and the object, as they are stored.
    pub(crate) stored: u64,
    /// The number of bytes of the object once it is decompressed.
    pub(crate) length: u64,
    /// The number of bytes of the header.
    pub(crate) header: u64,
    cycle: u64,
    place: u64,
    /// The place of the key of the folder that holds the object.
    folder: u64,
    pub(crate) class: String,
    name: String,
}

/// The places that a file's first bytes give.
struct FileHeader {
    first_key: u64,
    /// The record of the outermost folder.
    top_folder: u64,
    /// The key of the streamer information, or 0.
    streamers: u64,
}

/// Returns the number of bytes in a file position. Records of versions above 1000 hold 64-bit ones.
fn place_width(version: u64) -> u64 {
    if version > 1000 { 8 } else { 4 }
}

impl Key {
    pub(crate) fn read(cursor: &mut Cursor<'_>) -> Result<Self> {
        let stored = cursor.big(4)?;
        let width = place_width(cursor.big(2)?);
        let length = cursor.big(4)?;
        let header = cursor.skip(4)?.big(2)?;
        let cycle = cursor.big(2)?;
        let place = cursor.big(width)?;
        let folder = cursor.big(width)?;
        let class = cursor.string()?;
        let name = cursor.string()?;
        let _title = cursor.string()?;
        Ok(Self { stored, length, header, cycle, place, folder, class, name })
    }

    fn is_table(&self) -> bool {
        self.is_ntuple() || matches!(self.class.as_str(), "TTree" | "TNtuple" | "TNtupleD")
    }

    pub(crate) fn is_ntuple(&self) -> bool {
        self.class.starts_with("ROOT::") && self.class.ends_with("RNTuple")
    }
}

impl RootFile {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let file = File::open(path)?;
        Ok(Self { length: file.metadata()?.len(), file: Mutex::new(file) })
    }

    pub(crate) fn bytes(&self, place: u64, length: u64) -> Result<Vec<u8>> {
        require(place.saturating_add(length) <= self.length, "a record lies past its end")?;
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let mut bytes = vec![0; length as usize];
        file.seek(SeekFrom::Start(place))?;
        file.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    pub(crate) fn object(&self, key: &Key) -> Result<Vec<u8>> {
        let stored =
            self.bytes(key.place.saturating_add(key.header), key.stored.saturating_sub(key.header))?;
        inflate(stored, key.length)
    }

    /// Returns the path under which the file was made.
    pub(crate) fn first_name(&self) -> Result<String> {
        let begin = Cursor::new(&self.bytes(8, 4)?).big(4)?;
        let length = Cursor::new(&self.bytes(begin, 4)?).big(4)?;
        Ok(Key::read(&mut Cursor::new(&self.bytes(begin, length)?))?.name)
    }

    fn header(&self) -> Result<FileHeader> {
        let header = self.bytes(0, 64)?;
        let mut cursor = Cursor::new(&header);
        require(cursor.take(4)? == b"root", "it has no ROOT header")?;
        let width = if cursor.big(4)? as i32 >= 1_000_000 { 8 } else { 4 };
        let first_key = cursor.big(4)?;
        let end = cursor.big(width)?;
        let name_length = cursor.skip(width + 8)?.big(4)?;
        let streamers = cursor.skip(5)?.big(width)?;
        require(end <= self.length, "it is shorter than its header says")?;
        Ok(FileHeader { first_key, top_folder: first_key + name_length, streamers })
    }

    fn key_at(&self, place: u64) -> Result<Key> {
        let length = Cursor::new(&self.bytes(place.saturating_add(14), 2)?).big(2)?;
        Key::read(&mut Cursor::new(&self.bytes(place, length)?))
    }

    /// Returns the place and the length of the list of keys of the folder whose record is at `place`.
    fn key_list(&self, place: u64) -> Result<(u64, u64)> {
        let record = self.bytes(place, 42)?;
        let mut cursor = Cursor::new(&record);
        let width = place_width(cursor.big(2)?);
        let length = cursor.skip(8)?.big(4)?;
        Ok((cursor.skip(4 + 2 * width)?.big(width)?, length))
    }

    /// Whether the program that wrote the file got as far as listing its keys.
    pub(crate) fn is_closed(&self) -> Result<bool> {
        Ok(self.key_list(self.header()?.top_folder)?.0 != 0)
    }

    /// Finds the keys of a file that was not closed by going from each record to the next, as far as they are whole.
    fn records(&self, first_key: u64) -> impl Iterator<Item = Key> {
        let mut place = first_key;
        std::iter::from_fn(move || {
            loop {
                let start = place;
                let length = Cursor::new(&self.bytes(start, 4).ok()?).big(4).ok()? as i32;
                place += u64::from(length.unsigned_abs());
                // A negative length marks a gap.
                if length >= 0 {
                    return self
                        .key_at(start)
                        .ok()
                        .filter(|key| key.place == start && length > 0 && place <= self.length);
                }
            }
        })
    }

    /// Lists the trees of a file that was not closed.
    fn recover(&self, first_key: u64) -> Result<Vec<(String, Key)>> {
        let mut folders = HashMap::from([(first_key, String::new())]);
        let mut trees = Vec::new();
        for key in self.records(first_key) {
            let Some(prefix) = folders.get(&key.folder) else { continue };
            let name = format!("{prefix}{}", key.name);
            if key.class.starts_with("TDirectory") && name.matches('/').count() < MAX_DEPTH {
                folders.insert(key.place, name + "/");
            } else if key.is_table() {
                trees.push((name, key));
            }
        }
        require(!trees.is_empty(), "the program that wrote it did not close it, and saved no tree")
            .map(|()| trees)
    }

    /// Finds the key of the list that describes the file's classes.
    pub(crate) fn streamer_key(&self) -> Result<Option<Key>> {
        let header = self.header()?;
        if self.is_closed()? {
            return (header.streamers != 0).then(|| self.key_at(header.streamers)).transpose();
        }
        Ok(self
            .records(header.first_key)
            .filter(|key| key.class == "TList" && key.name == "StreamerInfo")
            .last())
    }

    /// Finds the tree of this name, or the only one, and returns its full name and its key.
    pub(crate) fn find_tree(&self, name: Option<&str>) -> Result<(String, Key)> {
        let header = self.header()?;
        let mut trees = Vec::new();
        if self.is_closed()? {
            self.gather(header.top_folder, "", &mut trees, &mut HashSet::new())?;
        } else {
            trees = self.recover(header.first_key)?;
        }
        // A tree is saved again and again as it grows; the highest cycle is the whole of it.
        trees.sort_by_key(|(_, key)| key.cycle);
        let name = name.map(|name| name.trim_start_matches('/'));
        let is_cycle = |(stored, key): &&(String, Key)| name == Some(&format!("{stored};{}", key.cycle));
        let cycle = trees.iter().find(is_cycle).cloned();
        let latest: BTreeMap<String, Key> = trees.into_iter().collect();
        let found = match name {
            Some(name) => latest.get_key_value(name),
            None => latest.first_key_value().filter(|_| latest.len() == 1),
        };
        let found = found.map(|(name, key)| (name.clone(), key.clone())).or(cycle);
        found.ok_or_else(|| Error::WhichTree(latest.into_keys().collect()))
    }

    /// Adds the trees of the folder whose record is at `place`.
    fn gather(
        &self,
        place: u64,
        prefix: &str,
        trees: &mut Vec<(String, Key)>,
        seen: &mut HashSet<u64>,
    ) -> Result<()> {
        let (list, length) = self.key_list(place)?;
        if list == 0 || !seen.insert(list) || prefix.matches('/').count() > MAX_DEPTH {
            return Ok(());
        }
        let list = self.bytes(list, length)?;
        let mut cursor = Cursor::new(&list);
        cursor.at = Key::read(&mut cursor)?.header as usize;
        for _ in 0..cursor.big(4)? {
            let key = Key::read(&mut cursor)?;
            let name = format!("{prefix}{}", key.name);
            if key.class.starts_with("TDirectory") {
                self.gather(key.place.saturating_add(key.header), &(name + "/"), trees, seen)?;
            } else if key.is_table() {
                trees.push((name, key));
            }
        }
        Ok(())
    }
}
