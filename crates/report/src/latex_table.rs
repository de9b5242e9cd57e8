//! Tables as LaTeX that needs no package, in parts that each fit a page.

use std::ops::Range;

use crate::paper::{PaperCell, PaperTable};
use crate::table::Table;
use crate::text::Text;

const MOST_ROWS: usize = 38;
/// A table of more columns than this, besides its names, may be divided.
const UNDIVIDED_COLUMNS: usize = 6;
/// The widths in characters that fit a page in the normal size and in the two smaller ones.
const WIDTHS: [(usize, &str); 3] = [(90, ""), (105, "\\footnotesize\n"), (125, "\\scriptsize\n")];
/// The space between columns, in characters.
const GAP: usize = 2;
/// A longer title of a column takes several lines.
const TITLE_LINE: usize = 14;

/// A cell as LaTeX, and its width in characters.
type LatexCell = (String, usize);

pub(crate) struct LatexTable {
    caption: String,
    header: Vec<LatexCell>,
    rows: Vec<Vec<LatexCell>>,
    alignment: &'static str,
}

fn words(text: &Text) -> LatexCell {
    (format!("{{{}}}", text.to_latex()), text.plain().chars().count())
}

fn title(text: &str) -> LatexCell {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line)
                if line.chars().count() + word.chars().count() < TITLE_LINE || word.starts_with('[') =>
            {
                *line += &format!(" {word}")
            }
            _ => lines.push(word.into()),
        }
    }
    let width = lines.iter().map(|line| line.chars().count()).max().unwrap_or(0);
    match &Vec::from_iter(lines.iter().map(|line| Text::from(line).to_latex()))[..] {
        [only] => (only.clone(), width),
        several => (format!("\\shortstack{{{{\\strut{{}}{}}}}}", several.join("}\\\\{")), width),
    }
}

impl LatexTable {
    pub(crate) fn of_paper(table: &PaperTable) -> Self {
        let cell = |cell: &PaperCell| (cell.latex(), cell.length());
        Self {
            caption: Text::from(&table.caption).to_latex(),
            header: table.header.iter().map(|text| title(text)).collect(),
            rows: table.rows.iter().map(|row| row.iter().map(cell).collect()).collect(),
            alignment: "c",
        }
    }

    /// Takes a table of texts, whose first column is typeset as `names`.
    pub(crate) fn of_texts(table: &Table, names: &[Text]) -> Self {
        let cell = |text: &String| {
            words(&if table.is_words { Text::particles(text) } else { text.replace('-', "−").into() })
        };
        let row = |(name, row): (&Text, &Vec<String>)| {
            [words(name)].into_iter().chain(row.iter().skip(1).map(cell)).collect()
        };
        Self {
            caption: String::new(),
            header: table.header.iter().map(|text| title(text)).collect(),
            rows: names.iter().zip(&table.rows).map(row).collect(),
            alignment: if table.is_words { "l" } else { "r" },
        }
    }

    fn width(&self, column: usize) -> usize {
        GAP + [&self.header]
            .into_iter()
            .chain(&self.rows)
            .filter_map(|row| Some(row.get(column)?.1))
            .max()
            .unwrap_or(0)
    }

    /// Divides the columns after the names into runs that fit the page.
    fn runs(&self) -> Vec<Range<usize>> {
        let count = [&self.header].into_iter().chain(&self.rows).map(Vec::len).max().unwrap_or(1);
        let mut runs: Vec<Range<usize>> = Vec::new();
        for column in 1..count {
            let fits = |run: &Range<usize>| {
                (run.start..=column).chain([0]).map(|column| self.width(column)).sum::<usize>() <= WIDTHS[2].0
            };
            match runs.last_mut() {
                Some(run)
                    if count <= 1 + UNDIVIDED_COLUMNS
                        || run.len() < 3
                        || column + 2 >= count
                        || fits(run) =>
                {
                    run.end += 1
                }
                _ => runs.push(column..column + 1),
            }
        }
        runs
    }

    fn part(&self, rows: &[&Vec<LatexCell>], run: &Range<usize>, is_first: bool) -> String {
        let columns = || [0].into_iter().chain(run.clone());
        let line = |row: &Vec<LatexCell>| {
            Vec::from_iter(columns().map(|column| row.get(column).map_or("", |cell| &cell.0))).join(" & ")
                + " \\\\\n"
        };
        let width: usize = columns().map(|column| self.width(column)).sum();
        let size = WIDTHS.iter().find(|(most, _)| width <= *most).unwrap_or(&WIDTHS[2]).1;
        let caption = match (self.caption.as_str(), is_first) {
            ("", _) => String::new(),
            (caption, true) => format!("\\caption{{{caption}}}\n"),
            (caption, false) => {
                format!("\\caption{{{}, continued.}}\n", caption.split('.').next().unwrap_or_default())
            }
        };
        let header = if self.header.is_empty() { String::new() } else { line(&self.header) + "\\hline\n" };
        format!(
            "\\begin{{table}}[htbp]\n\\centering\n{caption}{size}\\providecommand{{\\fittable}}[1]{{#1}}\\renewcommand{{\\arraystretch}}{{1.2}}\\setlength{{\\tabcolsep}}{{4pt}}\n\
             \\fittable{{\\begin{{tabular}}{{l{}}}\n\\hline\n{header}{}\\hline\n\\end{{tabular}}}}\n\\end{{table}}\n",
            self.alignment.repeat(run.len()),
            String::from_iter(rows.iter().map(|row| line(row)))
        )
    }

    /// Writes one `table` environment for each part. A document may define `\fittable` to shrink one that is too wide.
    pub(crate) fn to_latex(&self) -> String {
        let runs = self.runs();
        let mut parts = Vec::new();
        for run in &runs {
            let is_filled = |row: &&Vec<LatexCell>| {
                runs.len() == 1 || row.iter().take(run.end).skip(run.start).any(|cell| cell.1 > 0)
            };
            let filled = Vec::from_iter(self.rows.iter().filter(is_filled));
            for rows in filled.chunks(filled.len().div_ceil(filled.len().div_ceil(MOST_ROWS).max(1)).max(1)) {
                parts.push(self.part(rows, run, parts.is_empty()));
            }
        }
        parts.join("\n")
    }
}
