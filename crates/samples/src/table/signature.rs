//! What a file's first bytes say that it is.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use flate2::read::MultiGzDecoder;

use crate::error::SampleProblem;

const GZIP: &[u8] = b"\x1f\x8b";
const HDF5: &[u8] = b"\x89HDF\r\n\x1a\n";
/// The bytes that are looked at.
const START: u64 = 1024;

const CONVERT: &str = "save the momenta as Parquet, ROOT, NumPy or CSV";
const UNPACK: &str = "unpack it";
/// Formats that are not read, each with the place and the bytes of its signature, and what to do.
const FOREIGN: [(usize, &[u8], &str, &str); 22] = [
    (0, HDF5, "an HDF5 file", CONVERT),
    (512, HDF5, "an HDF5 file", CONVERT),
    (0, b"\x80\x02", "a Python pickle", CONVERT),
    (0, b"\x80\x03", "a Python pickle", CONVERT),
    (0, b"\x80\x04", "a Python pickle", CONVERT),
    (0, b"\x80\x05", "a Python pickle", CONVERT),
    (0, b"FEA1", "a file of Feather 1", "save it as Feather 2"),
    (0, b"SQLite format 3\0", "an SQLite database", CONVERT),
    (0, b"MATLAB 5.0 MAT", "a MATLAB file", CONVERT),
    (0, b"Obj\x01", "an Avro file", CONVERT),
    (0, b"<stata_dta>", "a Stata file", CONVERT),
    (0, b"\x72\x02\x01\0", "a Stata file", CONVERT),
    (0, b"ORC\n", "an ORC file", CONVERT),
    (0, b"ORC\0", "an ORC file", CONVERT),
    (0, b"SIMPLE  =", "a FITS file", CONVERT),
    (0, b"HIPO", "a HIPO file", CONVERT),
    (0, b"\xd0\xcf\x11\xe0", "an Excel workbook", "save the sheet as CSV"),
    (4, b"1AY&SY", "a file packed with bzip2", UNPACK),
    (0, b"\xfd7zXZ\0", "a file packed with xz", UNPACK),
    (0, b"\x28\xb5\x2f\xfd", "a file packed with zstd", UNPACK),
    (0, b"\x04\x22\x4d\x18", "a file packed with LZ4", UNPACK),
    (257, b"ustar", "a tar archive", UNPACK),
];
/// Formats of text that are no tables, each with how it starts.
const FOREIGN_TEXT: [(&[u8], &str); 6] = [
    (b"<LesHouchesEvents", "a Les Houches event file (LHE)"),
    (b"HepMC::", "a HepMC file"),
    (b"<?xml", "an XML file"),
    (b"{\"", "a JSON file"),
    (b"[{", "a JSON file"),
    (b"[[", "a JSON file"),
];
/// Binary formats that are read in pieces, which gzip does not allow.
const SEEKABLE: [(&[u8], &str); 5] = [
    (b"root\0", "a gzipped ROOT file"),
    (b"PAR1", "a gzipped Parquet file"),
    (b"ARROW1", "a gzipped Arrow file"),
    (b"\x93NUMPY", "a gzipped NumPy file"),
    (b"PK\x03\x04", "a gzipped archive"),
];

fn start_of(input: impl Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    input.take(START).read_to_end(&mut start).map(|_| start)
}

pub(super) fn first_bytes(path: &Path) -> Result<Vec<u8>, SampleProblem> {
    File::open(path).and_then(start_of).map_err(SampleProblem::Open)
}

/// Opens a file, which is unpacked as it is read if it is gzipped.
pub(super) fn unpacked(path: &Path) -> Result<Box<dyn Read + Send>, SampleProblem> {
    let is_gzipped = first_bytes(path)?.starts_with(GZIP);
    let file = File::open(path).map_err(SampleProblem::Open)?;
    Ok(if is_gzipped { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) })
}

/// Refuses, by its format's name, a file that should not be tried as text.
pub(super) fn refuse_foreign(path: &Path) -> Result<(), SampleProblem> {
    let start = start_of(unpacked(path)?).map_err(SampleProblem::damaged)?;
    let holds =
        |place: usize, signature: &[u8]| start.get(place..).is_some_and(|rest| rest.starts_with(signature));
    let text: Vec<u8> = start.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect();
    let binary = FOREIGN.iter().filter(|(place, signature, ..)| holds(*place, signature));
    let textual = FOREIGN_TEXT.iter().filter(|(signature, _)| text.starts_with(signature));
    let gzipped = SEEKABLE.iter().filter(|(signature, _)| holds(0, signature));
    let mut found = binary
        .map(|&(_, _, format, remedy)| (format, remedy))
        .chain(textual.map(|&(_, format)| (format, CONVERT)))
        .chain(gzipped.map(|&(_, format)| (format, UNPACK)));
    found.next().map_or(Ok(()), |(format, remedy)| Err(SampleProblem::ForeignFormat { format, remedy }))
}

/// Refuses text that has a count before each event and more than a four-vector on each line.
pub(super) fn coded_list() -> SampleProblem {
    SampleProblem::ForeignFormat { format: "a list with a particle's code on each line", remedy: CONVERT }
}
