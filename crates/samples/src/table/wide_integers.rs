//! Polars' integers of 128 bits, which Arrow's specification lacks and its library refuses with their whole file.
//!
//! The library is shown a schema in which they have 64 bits. It can then pass over them, and they are never read.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use arrow_ipc::{Field, Int, root_as_footer, root_as_message};

use super::ipc::IpcFormat;

#[derive(Clone, Debug, Default)]
pub(super) struct WideIntegers {
    /// The positions of the columns that hold any.
    pub(super) columns: Vec<usize>,
    /// The places in the file of the bytes that give their widths.
    places: Vec<u64>,
}

/// Lists where the schema gives the width of each such integer in a field.
fn widths(field: Field<'_>) -> Vec<usize> {
    let place = |int: Int<'_>| int._tab.loc() + usize::from(int._tab.vtable().get(Int::VT_BITWIDTH));
    let own = field.type_as_int().filter(|int| int.bitWidth() == 128).map(place);
    own.into_iter().chain(field.children().into_iter().flatten().flat_map(widths)).collect()
}

impl WideIntegers {
    /// Searches the `bytes` of a schema that lie at `start` in their file. The result is `None` if they are damaged,
    /// which the library then reports.
    pub(super) fn find(start: u64, bytes: &[u8], format: IpcFormat) -> Option<Self> {
        let schema = match format {
            IpcFormat::File => root_as_footer(bytes).ok()?.schema()?,
            IpcFormat::Stream => root_as_message(bytes).ok()?.header_as_schema()?,
        };
        let mut found = Self::default();
        for (column, widths) in schema.fields()?.iter().map(widths).enumerate() {
            found.columns.extend((!widths.is_empty()).then_some(column));
            found.places.extend(widths.into_iter().map(|place| start + place as u64));
        }
        Some(found)
    }

    pub(super) fn narrowed(&self, file: File) -> NarrowedFile {
        NarrowedFile { file, places: self.places.clone() }
    }
}

/// A file that reads as if its wide integers had 64 bits.
pub(super) struct NarrowedFile {
    file: File,
    places: Vec<u64>,
}

impl Read for NarrowedFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let start = self.file.stream_position()?;
        let length = self.file.read(buffer)?;
        for place in self.places.iter().filter(|place| (start..start + length as u64).contains(place)) {
            buffer[(place - start) as usize] = 64;
        }
        Ok(length)
    }
}

impl Seek for NarrowedFile {
    fn seek(&mut self, place: SeekFrom) -> io::Result<u64> {
        self.file.seek(place)
    }
}
