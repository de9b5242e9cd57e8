//! What the first lines of a text file say about the rest: delimiter, decimal mark, header and layout.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::path::Path;

use super::signature::coded_list;
use super::text_header::{line, name, split_anew, stacked, without_root_types};
use super::text_records::{TextRecord, TextRecords, last_mark, number};
use crate::error::SampleProblem;

/// At most this many records are looked at.
const HEAD: usize = 400;
/// The records that are looked at hold at most this many fields.
const HEAD_FIELDS: usize = 1 << 18;
const MAX_COLUMNS: usize = 10_000;
/// These delimiters are tried, in order of preference.
const DELIMITERS: [Option<u8>; 5] = [Some(b';'), Some(b'\t'), Some(b','), Some(b'|'), None];
/// A lone number that more four-vectors follow is a count of events, not a weight.
const MAX_WEIGHTED: usize = 16;

#[derive(Clone, Debug)]
pub(super) enum LineLayout {
    /// A header, and whether each column holds numbers.
    Named(Vec<(String, bool)>),
    /// A line for each particle. If a line with one number starts each event, the number of particles.
    ParticleLines { after_lead: Option<usize> },
    /// A line of so many numbers for each event.
    Unnamed(usize),
}

#[derive(Clone, Debug)]
pub(super) struct Dialect {
    pub(super) delimiter: Option<u8>,
    pub(super) mark: Option<u8>,
    /// The records before the first event.
    pub(super) preamble: usize,
    /// The records before the first event that are no header.
    pub(super) captions: Vec<String>,
    pub(super) shape: LineLayout,
}

/// A record, and how many numbers it holds.
type CountedRecord = (TextRecord, usize);

fn is_number(field: &[u8]) -> bool {
    !field.is_empty() && number(field, None).is_some()
}

/// Reads the first records, and returns them with the problem that ended the reading early, if one did.
fn head(
    path: &Path,
    delimiter: Option<u8>,
) -> Result<(Vec<CountedRecord>, Option<SampleProblem>), SampleProblem> {
    let mut records = TextRecords::open(path, delimiter)?;
    let mut head = Vec::new();
    let mut fields = 0;
    while head.len() < HEAD && fields < HEAD_FIELDS {
        match records.advance() {
            Ok(true) => {}
            end => return Ok((head, end.err())),
        }
        let record = records.record.clone();
        let numbers =
            if record.is_comment { 0 } else { record.fields().filter(|field| is_number(field)).count() };
        fields += record.len() + record.fields().map(<[u8]>::len).sum::<usize>() / 16;
        head.push((record, numbers));
    }
    Ok((head, None))
}

fn commonest(values: impl Iterator<Item = usize>) -> Option<usize> {
    let mut counts = BTreeMap::new();
    values.for_each(|value| *counts.entry(value).or_insert(0) += 1);
    counts.into_iter().max_by_key(|(_, count)| *count).map(|(value, _)| value)
}

/// Whether the first column of the rows tells them apart as an index does, by whole numbers or by words.
fn starts_with_index(body: &[CountedRecord]) -> bool {
    let is_label = |field: &[u8]| !is_number(field) || field.iter().all(u8::is_ascii_digit);
    let rows = body.iter().filter(|(_, numbers)| *numbers > 0);
    let labels: HashSet<&[u8]> = rows.clone().map(|(record, _)| record.get(0)).collect();
    labels.iter().all(|label| is_label(label)) && 2 * labels.len() > rows.count()
}

/// Whether rows of four numbers under these `names` are four-vectors: some have signs, and one is at least about the
/// length of the other three.
fn are_four_vectors(names: &[String], body: &[CountedRecord], mark: Option<u8>) -> bool {
    let row = |(record, _): &CountedRecord| {
        [0, 1, 2, 3].map(|column| number(record.get(column), mark).unwrap_or(0.0))
    };
    let rows: Vec<[f64; 4]> = body.iter().filter(|(_, numbers)| *numbers == 4).map(row).collect();
    let holds_negative = |column: &usize| rows.iter().any(|row| row[*column].is_sign_negative());
    let is_energy = |column: usize| {
        let is_timelike =
            |row: &&[f64; 4]| 2.2 * row[column].powi(2) >= row.iter().map(|value| value * value).sum();
        4 * rows.iter().filter(is_timelike).count() >= 3 * rows.len()
    };
    let is_of_event =
        |name: &String| ["weight", "charge"].iter().any(|word| name.to_lowercase().contains(word));
    (0..4).filter(holds_negative).count() > 1 && (0..4).any(is_energy) && !names.iter().any(is_of_event)
}

/// Whether a whole number on a line of its own comes again and again before lines of `width` fields.
fn counts_lines(records: &[CountedRecord], width: usize) -> bool {
    let starts_event = |pair: &&[CountedRecord]| {
        pair[0].0.used() == 1 && pair[0].0.get(0).iter().all(u8::is_ascii_digit) && pair[1].0.used() == width
    };
    records.windows(2).filter(starts_event).count() > 1
}

/// The names in a header, and which of the records above the numbers hold it.
struct TextHeader {
    records: Range<usize>,
    names: Vec<String>,
}

impl TextHeader {
    /// Searches the records `above` the first row.
    fn find(above: &[CountedRecord], body: &[CountedRecord], delimiter: Option<u8>) -> Option<Self> {
        let (row, numbers) = body.first()?;
        let width = row.used();
        let is_header = |(record, _): &CountedRecord| {
            let names: Vec<&[u8]> = record.fields().filter(|field| !field.is_empty()).collect();
            let fits = record.used() >= width && record.used() <= row.len();
            // A row of units repeats itself.
            fits && 2 * record.fields().filter(|field| is_number(field)).count() < width
                && 4 * names.iter().collect::<HashSet<_>>().len() > 3 * names.len().max(width - 1)
        };
        let on_two_lines = |lower: usize| {
            let names = stacked(&above[lower - 1].0, &above[lower].0, width)?;
            Some(Self { records: lower - 1..lower + 1, names })
        };
        let split = |place: usize| {
            let names = split_anew(&line(&above[place].0, delimiter), width)?;
            Some(Self { records: place..place + 1, names })
        };
        let like_the_rows = || {
            let plain = above.iter().rposition(|counted| is_header(counted) && !counted.0.is_comment);
            let place = plain.or_else(|| above.iter().rposition(is_header))?;
            let record = &above[place].0;
            let names = record.fields().take(record.used()).map(name).collect();
            // Over rows that spaces set apart, `a, b, c` also has the right number of words.
            split(place).filter(|_| delimiter.is_none()).or(Some(Self { records: place..place + 1, names }))
        };
        let unlike_the_rows = || {
            // Rows that are mostly words, or end in remarks, were split at the wrong sign.
            let has_remark = row.fields().any(|field| field.windows(2).any(|pair| pair == b" #"));
            (0..above.len()).rev().filter(|_| 2 * numbers > width && !has_remark).find_map(split)
        };
        // R and pandas give the index no name.
        let without_index = || {
            let (record, _) =
                above.last().filter(|(record, _)| !record.is_comment && record.used() + 1 == width)?;
            let names = split_anew(&line(record, delimiter), width - 1)
                .filter(|_| width > 2 && starts_with_index(body))?;
            Some(Self { records: above.len() - 1..above.len(), names: [vec![String::new()], names].concat() })
        };
        (1..above.len())
            .rev()
            .find_map(on_two_lines)
            .or_else(like_the_rows)
            .or_else(unlike_the_rows)
            .or_else(without_index)
    }
}

impl Dialect {
    pub(super) fn of(path: &Path) -> Result<Self, SampleProblem> {
        // The delimiter is the first under which a header fits the rows, or else the one that sets most numbers free.
        let mut best = (0, None, Vec::new());
        let mut first_problem = None;
        for delimiter in DELIMITERS {
            let (head, problem) = head(path, delimiter)?;
            first_problem = first_problem.or(problem);
            let counts = head.iter().map(|(_, numbers)| *numbers).filter(|numbers| *numbers > 1);
            let score = commonest(counts.clone()).unwrap_or(0) * counts.clone().count();
            let is_table = |dialect: Self| {
                matches!(dialect.shape, LineLayout::Named(_))
                    && 2 * counts.count() >= head.len() - dialect.preamble
            };
            let is_table = score > 0 && Self::from_head(delimiter, &head).is_some_and(is_table);
            if is_table || score > best.0 || (best.0 == 0 && delimiter.is_none()) {
                best = (score, delimiter, head);
            }
            if is_table {
                break;
            }
        }
        let (_, delimiter, head) = best;
        if head.iter().any(|(record, _)| record.fields().any(|field| field.contains(&0))) {
            return Err(SampleProblem::UnknownFormat);
        }
        let dialect = Self::from_head(delimiter, &head);
        match dialect.as_ref().map(|dialect| (dialect.delimiter, &dialect.shape)) {
            None if head.len() == 1 && head[0].0.fields().all(<[u8]>::is_ascii) => {
                Err(SampleProblem::NoEvents)
            }
            None => Err(first_problem.unwrap_or(SampleProblem::UnknownFormat)),
            Some((_, LineLayout::Named(columns))) if columns.len() > MAX_COLUMNS => {
                Err(SampleProblem::Unsupported(format!("more than {MAX_COLUMNS} columns of text")))
            }
            Some((_, &LineLayout::Unnamed(width))) if width > 4 && counts_lines(&head, width) => {
                Err(coded_list())
            }
            // Without names, tabs only line numbers up, as spaces do.
            Some((Some(b'\t'), LineLayout::ParticleLines { .. } | LineLayout::Unnamed(_))) => {
                Self::from_head(None, &self::head(path, None)?.0).ok_or(SampleProblem::UnknownFormat)
            }
            Some(_) => dialect.ok_or(SampleProblem::UnknownFormat),
        }
    }

    fn from_head(delimiter: Option<u8>, head: &[CountedRecord]) -> Option<Self> {
        let is_one_column = head.last().is_some_and(|(record, numbers)| record.used() == 1 && *numbers == 1);
        let typical = commonest(head.iter().map(|(_, numbers)| *numbers).filter(|numbers| *numbers > 1))
            .or(is_one_column.then_some(1))?;
        let is_typical = |(_, numbers): &&CountedRecord| *numbers == typical;
        let width = commonest(head.iter().filter(is_typical).map(|(record, _)| record.used()))?;
        let body_start = head.iter().position(|counted| is_typical(&counted) && counted.0.used() == width)?;
        let (above, body) = head.split_at(body_start);
        let marks = body
            .iter()
            .flat_map(|(record, _)| record.fields())
            .filter(|field| is_number(field))
            .filter_map(last_mark);
        let mark = commonest(marks.map(usize::from)).map(|mark| mark as u8);
        let is_one_particle =
            |header: &TextHeader| width == 4 && typical == 4 && are_four_vectors(&header.names, body, mark);

        // GooFit ends its preamble with a rule.
        let rule = above
            .iter()
            .rposition(|(record, _)| record.get(0).starts_with(b"===="))
            .map_or(0, |rule| rule + 1);
        let header = TextHeader::find(above, body, delimiter).filter(|header| !is_one_particle(header));
        let dialect =
            Self { delimiter, mark, preamble: rule, captions: Vec::new(), shape: LineLayout::Unnamed(width) };
        Some(match header {
            Some(header) => dialect.with_header(header, above, body, width),
            None => dialect.without_header(head, above, width),
        })
    }

    fn lines_of(&self, records: &[CountedRecord]) -> Vec<String> {
        records.iter().map(|(record, _)| line(record, self.delimiter)).collect()
    }

    /// Completes the dialect of a table whose columns have names. The `body` has rows of `width` fields.
    fn with_header(
        self,
        header: TextHeader,
        above: &[CountedRecord],
        body: &[CountedRecord],
        width: usize,
    ) -> Self {
        let TextHeader { records: header, names } = header;
        let holds_numbers = |column: usize| {
            let mut fields =
                body.iter().filter(|(_, numbers)| *numbers > 0).map(|(record, _)| record.get(column));
            fields.clone().any(is_number) || fields.all(<[u8]>::is_empty)
        };
        let columns = without_root_types(names).into_iter().zip((0..).map(holds_numbers)).collect();
        let is_caption = |(record, numbers): &&CountedRecord| {
            *numbers == 0 && !(record.is_comment && record.used() >= width && record.fields().any(is_number))
        };
        let preamble = header.end + above[header.end..].iter().take_while(is_caption).count();
        let captions =
            [self.lines_of(&above[..header.start]), self.lines_of(&above[header.end..preamble])].concat();
        Self { preamble: preamble.max(self.preamble), captions, shape: LineLayout::Named(columns), ..self }
    }

    /// Completes the dialect of a file whose lines of `width` numbers have no names.
    fn without_header(self, head: &[CountedRecord], above: &[CountedRecord], width: usize) -> Self {
        let rule = self.preamble;
        // A line that is mostly numbers is no title: it is read, and reported if it is faulty.
        let is_data = |(record, numbers): &CountedRecord| *numbers == record.used() || 2 * numbers > width;
        let mut preamble = rule + above[rule..].iter().take_while(|counted| !is_data(counted)).count();
        // pandas numbers the columns of a table that has no names.
        preamble += usize::from(
            width > 1
                && head[preamble].0.used() == width
                && head[preamble]
                    .0
                    .fields()
                    .enumerate()
                    .all(|(index, field)| field == index.to_string().as_bytes()),
        );
        let mut lengths =
            head[preamble..].iter().filter(|(record, _)| !record.is_comment).map(|(record, _)| record.used());
        let run = (lengths.next() == Some(1)).then(|| lengths.take_while(|length| *length == width).count());
        let after_lead = run.filter(|run| width == 4 && (1..=MAX_WEIGHTED).contains(run));
        preamble += usize::from(width > 1 && run.is_some() && after_lead.is_none());
        let shape =
            if width == 4 { LineLayout::ParticleLines { after_lead } } else { LineLayout::Unnamed(width) };
        Self { preamble, captions: self.lines_of(&head[..preamble]), shape, ..self }
    }
}
