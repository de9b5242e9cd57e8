//! The lines of a text file as fields, and fields as numbers.

use std::io::{BufReader, Read, Take};
use std::path::{Path, PathBuf};

use csv::ByteRecord;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::signature::unpacked;
use crate::error::SampleProblem;

const MAX_LINE: u64 = 1 << 20;

/// The records of a file that are not blank.
pub(super) struct TextRecords {
    path: PathBuf,
    reader: csv::Reader<Take<Box<dyn Read + Send>>>,
    /// The sign between fields. It is `None` for runs of white space.
    delimiter: Option<u8>,
    raw: ByteRecord,
    pub(super) record: TextRecord,
}

#[derive(Clone, Default)]
pub(super) struct TextRecord {
    fields: ByteRecord,
    pub(super) is_comment: bool,
}

impl TextRecord {
    pub(super) fn len(&self) -> usize {
        self.fields.len()
    }

    pub(super) fn get(&self, index: usize) -> &[u8] {
        self.fields.get(index).unwrap_or_default().trim_ascii()
    }

    pub(super) fn fields(&self) -> impl DoubleEndedIterator<Item = &[u8]> + ExactSizeIterator + Clone {
        (0..self.len()).map(|index| self.get(index))
    }

    /// Counts the fields up to the last that holds anything.
    pub(super) fn used(&self) -> usize {
        self.fields().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1)
    }
}

fn decoded(path: &Path) -> Result<Box<dyn Read + Send>, SampleProblem> {
    Ok(Box::new(DecodeReaderBytesBuilder::new().strip_bom(true).build(unpacked(path)?)))
}

impl TextRecords {
    pub(super) fn open(path: &Path, delimiter: Option<u8>) -> Result<Self, SampleProblem> {
        let mut builder = csv::ReaderBuilder::new();
        builder
            .has_headers(false)
            .flexible(true)
            .quoting(delimiter.is_some())
            .delimiter(delimiter.unwrap_or(0));
        let reader = builder.from_reader(decoded(path)?.take(MAX_LINE));
        Ok(Self {
            path: path.into(),
            reader,
            delimiter,
            raw: ByteRecord::new(),
            record: TextRecord::default(),
        })
    }

    /// Reports a fault of the present record. The lines are counted anew, since the CSV reader places a record
    /// before the blank lines and line ends that precede it.
    pub(super) fn error(&self, fault: String) -> SampleProblem {
        let start = self.raw.position().map_or(0, csv::Position::byte);
        let mut line = 1;
        let mut last = 0;
        let bytes = decoded(&self.path)
            .into_iter()
            .flat_map(|text| BufReader::new(text.take(start + MAX_LINE)).bytes().map_while(Result::ok));
        for (_, byte) in (0..).zip(bytes).take_while(|(place, byte)| *place < start || b"\r\n".contains(byte))
        {
            line += u64::from(byte == b'\r' || (byte == b'\n' && last != b'\r'));
            last = byte;
        }
        SampleProblem::BadLine { line, fault }
    }

    /// Moves to the next record, if there is one.
    pub(super) fn advance(&mut self) -> Result<bool, SampleProblem> {
        loop {
            self.reader.get_mut().set_limit(MAX_LINE);

            let has_record = self.reader.read_byte_record(&mut self.raw).map_err(SampleProblem::damaged)?;
            if self.reader.get_ref().limit() == 0 {
                let fault = "it is longer than 1 MiB, or a quote is never closed; check the file".into();
                return Err(self.error(fault));
            }
            if !has_record {
                return Ok(false);
            }
            if self.has_swallowed_row() {
                let fault = "a quote opens here and is not closed on this line, so the next rows would be lost; close it or remove it";
                return Err(self.error(fault.into()));
            }
            self.split();
            if self.record.used() > 0 {
                return Ok(true);
            }
        }
    }

    /// Whether a quoted field runs over a line's end and holds a row's worth of fields, where prose would not.
    fn has_swallowed_row(&self) -> bool {
        let breaks_line = |text: &[u8]| text.contains(&b'\n') || text.contains(&b'\r');
        let Some(delimiter) = self.delimiter.filter(|_| breaks_line(self.raw.as_slice())) else {
            return false;
        };
        self.raw.iter().filter(|field| breaks_line(field)).any(|field| {
            let delimiters = field.iter().filter(|byte| **byte == delimiter).count();
            let parts = field.split(|byte| [delimiter, b'\n', b'\r'].contains(byte));
            let numbers = parts.filter(|part| number(part.trim_ascii(), None).is_some_and(f64::is_finite));
            delimiters >= (self.raw.len() - 1).max(1) && numbers.count() > 1
        })
    }

    fn split(&mut self) {
        let TextRecord { fields, is_comment } = &mut self.record;

        let first = self.raw.get(0).unwrap_or_default().trim_ascii_start();
        // A spreadsheet writes #N/A and #DIV/0! for values.
        *is_comment = first.starts_with(b"#") && number(first.trim_ascii(), None).is_none();
        if self.delimiter.is_some() {
            std::mem::swap(fields, &mut self.raw);
            return self.raw.set_position(fields.position().cloned());
        }
        fields.clear();
        let words = self.raw.iter().flat_map(|text| text.split(u8::is_ascii_whitespace));
        let words = words.filter(|word| !(word.is_empty() || (*is_comment && *word == b"#")));
        fields.extend(words.take_while(|word| *is_comment || !word.starts_with(b"#")));
    }
}

/// Returns the last point or comma in a number.
pub(super) fn last_mark(field: &[u8]) -> Option<u8> {
    field.iter().rev().copied().find(|byte| matches!(byte, b'.' | b','))
}

/// Returns the number in a field, which is NaN if it is missing. `mark` is the file's decimal mark, if it is known.
pub(super) fn number(field: &[u8], mark: Option<u8>) -> Option<f64> {
    const MISSING: [&str; 10] =
        ["", "na", "n/a", "null", "none", "#n/a", "#div/0!", "#num!", "#value!", "#ref!"];
    let text = std::str::from_utf8(field).ok()?;
    if mark != Some(b',')
        && let Ok(value) = text.parse()
    {
        return Some(value);
    }
    let text = text.trim().to_ascii_lowercase();
    match text.as_str() {
        "true" => return Some(1.0),
        "false" => return Some(0.0),
        text if MISSING.contains(&text) => return Some(f64::NAN),
        _ => {}
    }
    // Fortran writes 1.5D+00.
    let text = text.replace('−', "-").replace('d', "e");
    let mark = char::from(mark.or(last_mark(field)).unwrap_or(b'.'));
    let Some((whole, fraction)) = text.split_once(mark) else {
        return text.parse().ok().filter(|_| !text.contains('.'));
    };
    // Thousands may be set apart only where a decimal mark shows that they are thousands.
    let mut groups = whole.split(['.', ',', '\'', '\u{a0}', '\u{202f}']);
    let lead = groups.next()?.to_owned();
    let whole = groups.try_fold(lead, |digits, group| (group.len() == 3).then(|| digits + group))?;
    format!("{whole}.{fraction}").parse().ok()
}
