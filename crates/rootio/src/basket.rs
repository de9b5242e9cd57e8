//! A branch's baskets as arrays.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt32Type;
use arrow_array::{ArrayRef, NullArray};
use arrow_cast::cast;
use arrow_schema::DataType;

use crate::arrays::{fixed_lists, lists, numbers};
use crate::compression::inflate;
use crate::cursor::Cursor;
use crate::file::{Key, RootFile};
use crate::picking::Picker;
use crate::tree::{EntryLayout, TreeColumn};
use crate::{Error, Pieces, Result, damaged, require};

/// A `std::vector` starts with its length in bytes, a version and its size.
pub(crate) const VECTOR_HEADER: usize = 10;
/// The bytes of a TLorentzVector with its bookkeeping. The last 32 are x, y, z and E.
const LORENTZ_VECTOR: usize = 64;

/// This says where a basket's bytes are.
#[derive(Debug)]
pub(crate) enum BasketLocation {
    File {
        place: u64,
        length: u64,
    },
    /// A basket that was never written out is saved with its tree.
    Embedded(Box<[u8]>),
}

/// A basket holds a run of one branch's entries.
#[derive(Debug)]
pub(crate) struct Basket {
    pub(crate) rows: Range<u64>,
    pub(crate) place: BasketLocation,
}

pub(crate) struct BasketEntries {
    bytes: Vec<u8>,
    count: usize,
    /// Where each entry starts, and where the last ends. The list is empty if all have one length.
    starts: Vec<usize>,
}

/// Returns 0, and then the sum up to each of the `sizes`.
fn running_sums(sizes: impl Iterator<Item = usize>) -> impl Iterator<Item = usize> {
    [0].into_iter().chain(sizes).scan(0, |sum: &mut usize, size| {
        *sum = sum.saturating_add(size);
        Some(*sum)
    })
}

impl BasketEntries {
    pub(crate) fn read(file: &RootFile, basket: &Basket) -> Result<Self> {
        let record = match &basket.place {
            BasketLocation::File { place, length } => file.bytes(*place, *length)?,
            BasketLocation::Embedded(bytes) => bytes.to_vec(),
        };
        let mut cursor = Cursor::new(&record);
        let key = Key::read(&mut cursor)?;
        // A negative size announces the features of `TIOFeatures`, of which the only one changes the list of entries.
        let has_features = (cursor.skip(6)?.big(4)? as i32) < 0;
        // The header ends with the count of entries, the end of their bytes, and a flag.
        cursor.at = (key.header as usize).saturating_sub(9);
        let count = cursor.big(4)?;
        let last = cursor.big(4)?;
        let flag = cursor.big(1)?;
        require(
            key.class == "TBasket" && count == basket.rows.end - basket.rows.start,
            "a basket is misplaced",
        )?;
        let length = last.checked_sub(key.header).ok_or_else(|| damaged("a basket has no end"))?;
        let starts = |cursor: &mut Cursor<'_>| -> Result<Vec<usize>> {
            let starts = cursor.skip(4)?.take(4 * count)?.as_chunks::<4>().0.iter();
            let starts =
                starts.map(|start| (u32::from_be_bytes(*start) as usize).wrapping_sub(key.header as usize));
            let starts: Vec<usize> = starts.chain([length as usize]).collect();
            require(starts.is_sorted(), "a basket's entries are out of order").map(|()| starts)
        };
        let (bytes, starts) = if matches!(basket.place, BasketLocation::Embedded(_)) {
            let starts = if flag % 10 == 1 { starts(&mut cursor)? } else { Vec::new() };
            (cursor.skip(key.header)?.take(length)?.to_vec(), starts)
        } else {
            let mut bytes = inflate(record[cursor.at..].to_vec(), key.length)?;
            let mut cursor = Cursor::new(&bytes);
            cursor.skip(length)?;
            let starts = match (length < key.length && flag < 80, has_features) {
                (false, _) => Vec::new(),
                (true, false) => starts(&mut cursor)?,
                (true, true) => {
                    let sizes = cursor.skip(8)?.take(4 * count.saturating_sub(1))?.as_chunks::<4>().0.iter();
                    let sizes = sizes.map(|size| u32::from_be_bytes(*size) as usize);
                    let starts: Vec<usize> = running_sums(sizes).chain([length as usize]).collect();
                    require(starts.is_sorted(), "a basket's entries are out of order").map(|()| starts)?
                }
            };
            bytes.truncate(length as usize);
            (bytes, starts)
        };
        Ok(Self { bytes, count: count as usize, starts })
    }

    /// Works out where the entries start from the column's counter, if the basket does not say.
    fn restore_starts(&mut self, file: &Arc<RootFile>, column: &TreeColumn, rows: Range<u64>) -> Result<()> {
        let Some(counter) = column.counter.as_deref().filter(|_| self.starts.is_empty()) else {
            return Ok(());
        };
        let mut lengths = Vec::new();
        for piece in pieces(file.clone(), counter.clone(), rows) {
            let piece = cast(&piece?, &DataType::UInt32)?;
            lengths.extend(piece.as_primitive::<UInt32Type>().values().iter().map(|length| *length as usize));
        }
        let element = self.bytes.len().checked_div(lengths.iter().sum()).unwrap_or(0);
        self.starts = running_sums(lengths.into_iter().map(|length| length * element)).collect();
        require(self.starts.last() == Some(&self.bytes.len()), "an array and its counter disagree")
    }

    pub(crate) fn each(&self) -> Result<impl Iterator<Item = &[u8]>> {
        let size = self.bytes.len().checked_div(self.count).unwrap_or(0);
        let is_even = size > 0 && size * self.count == self.bytes.len();
        require(is_even || !self.starts.is_empty(), "an entry has the wrong length")?;
        let start = move |entry: usize| self.starts.get(entry).copied().unwrap_or(entry * size);
        Ok((0..self.count).map(move |entry| &self.bytes[start(entry)..start(entry + 1)]))
    }

    fn array(&self, column: &TreeColumn, storage: &EntryLayout) -> Result<ArrayRef> {
        const WRONG: &str = "an entry has the wrong length";
        let shaped = |bytes: &[u8]| fixed_lists(numbers(&column.number, bytes, true)?, &column.shape);
        let is_list = matches!(column.field.data_type(), DataType::LargeList(_));
        if is_list && self.starts.is_empty() {
            return Err(Error::Unsupported("an array stored without the lengths of its entries".into()));
        }
        let mut picked = Vec::new();
        match storage {
            EntryLayout::Walked { layout, path, nesting } => {
                return Picker::pick(self.each()?, layout, path, nesting, &column.number);
            }
            EntryLayout::LorentzVectors { axis, otherwise } => {
                let is_regular = |entry: &[u8]| {
                    let size = Cursor::new(entry).skip(VECTOR_HEADER as u64 - 4).and_then(|size| size.big(4));
                    size.is_ok_and(|size| {
                        entry.len() as u64 == VECTOR_HEADER as u64 + size * LORENTZ_VECTOR as u64
                    })
                };
                let start = LORENTZ_VECTOR - 32 + 8 * axis;
                let regular = EntryLayout::Counted {
                    header: VECTOR_HEADER,
                    element: LORENTZ_VECTOR,
                    bytes: start..start + 8,
                };
                return self.array(column, if self.each()?.all(is_regular) { &regular } else { otherwise });
            }
            EntryLayout::Fixed { entry, bytes } => {
                require(self.count.checked_mul(*entry) == Some(self.bytes.len()), WRONG)?;
                if bytes.len() == *entry {
                    return Ok(shaped(&self.bytes)?);
                }
                self.bytes.chunks_exact(*entry).for_each(|entry| picked.extend(&entry[bytes.clone()]));
            }
            EntryLayout::Tail { bytes } => {
                for entry in self.each()? {
                    picked.extend(&entry.last_chunk::<32>().ok_or_else(|| damaged(WRONG))?[bytes.clone()]);
                }
            }
            EntryLayout::Counted { header, element, bytes } => {
                let mut ends = Vec::new();
                for entry in self.each()? {
                    let elements = entry.get(*header..).filter(|elements| elements.len() % element == 0);
                    let elements = elements.ok_or_else(|| damaged(WRONG))?.chunks_exact(*element);
                    elements.for_each(|element| picked.extend(&element[bytes.clone()]));
                    ends.push((picked.len() / bytes.len()) as i64);
                }
                return lists(shaped(&picked)?, ends.into_iter());
            }
        }
        Ok(shaped(&picked)?)
    }
}

/// Reads some rows of a column, one array for each basket.
pub(crate) fn pieces(file: Arc<RootFile>, column: TreeColumn, rows: Range<u64>) -> Pieces {
    let Some(storage) = column.storage.clone() else {
        return Box::new(std::iter::once(Ok(
            Arc::new(NullArray::new((rows.end - rows.start) as usize)) as ArrayRef
        )));
    };
    let mut index = column.baskets.partition_point(|basket| basket.rows.end <= rows.start);
    let mut row = rows.start;
    Box::new(std::iter::from_fn(move || {
        let first = std::mem::replace(&mut row, rows.end);
        (first < rows.end).then(|| {
            let basket = column.baskets.get(index).filter(|basket| basket.rows.contains(&first));
            let basket = basket.ok_or_else(|| damaged(format!("`{}` lacks entries", column.field.name())))?;
            let mut entries = BasketEntries::read(&file, basket)?;
            entries.restore_starts(&file, &column, basket.rows.clone())?;
            let array = entries.array(&column, &storage)?;
            index += 1;
            row = basket.rows.end.min(rows.end);
            Ok(array.slice((first - basket.rows.start) as usize, (row - first) as usize))
        })
    }))
}
