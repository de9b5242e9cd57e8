//! Polars' integers of 128 bits, which Arrow's specification lacks and its library refuses with their whole file.
//!
//! The library is shown a schema in which they have 64 bits. It can then pass over them, and they are never read.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use arrow_ipc::{Field, Int, root_as_footer, root_as_message};

use super::ipc::IpcFormat;

/// Longer schemas are not searched.
const MAX_SCHEMA: u64 = 1 << 24;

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

/// Returns the place and the bytes of a file's footer, or of a stream's first message.
fn schema_bytes(mut file: &File, format: IpcFormat) -> io::Result<(u64, Vec<u8>)> {
    let mut length = [0; 4];
    let place = file.seek(match format {
        IpcFormat::File => SeekFrom::End(-10),
        IpcFormat::Stream => SeekFrom::Start(4),
    })?;
    file.read_exact(&mut length)?;
    let length = u64::from(u32::from_le_bytes(length));
    let start = file.seek(SeekFrom::Start(match format {
        IpcFormat::File => place.saturating_sub(length),
        IpcFormat::Stream => place + 4,
    }))?;
    let mut bytes = Vec::new();
    file.take(length.min(MAX_SCHEMA)).read_to_end(&mut bytes).map(|_| (start, bytes))
}

impl WideIntegers {
    /// Searches a file's schema. The result is `None` if that is damaged, which the library then reports.
    pub(super) fn find(file: &File, format: IpcFormat) -> Option<Self> {
        let (start, bytes) = schema_bytes(file, format).ok()?;
        let schema = match format {
            IpcFormat::File => root_as_footer(&bytes).ok()?.schema()?,
            IpcFormat::Stream => root_as_message(&bytes).ok()?.header_as_schema()?,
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
