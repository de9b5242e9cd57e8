//! Tables for a paper, as LaTeX, Markdown or CSV.

use argand_core::Label;

use crate::rounding::{fixed, pdg_decimals};
use crate::table::Table;
use crate::text::Text;

#[derive(Clone, Debug, Default)]
pub enum PaperCell {
    #[default]
    Empty,
    Name(Label),
    /// The name of a member of the group above it.
    Member(Label),
    /// The name of a row of a matrix, whose column has this number.
    Numbered(usize, Label),
    /// A value with errors, which gets a power of ten if it is very small or large.
    Scientific(Box<PaperCell>),
    /// A number that is shown with so many decimals.
    Plain(f64, i32),
    Fixed(f64),
    /// A few words in place of a number.
    Remark(&'static str),
    /// A number that is hidden behind an offset.
    Blinded(Box<PaperCell>),
    /// An upper limit.
    Below(f64),
    /// A value with errors, which is rounded by the statistical one.
    Measured {
        value: f64,
        error: f64,
        /// The errors below and above, where they are shown in place of the one.
        sides: Option<[f64; 2]>,
        systematic: Option<f64>,
    },
}

/// Each row starts with its name.
#[derive(Clone, Debug)]
pub struct PaperTable {
    pub caption: String,
    pub header: Vec<String>,
    pub rows: Vec<Vec<PaperCell>>,
}

fn rounded(value: f64, decimals: i32) -> String {
    let step = 10f64.powi(-decimals.min(0));
    if decimals < 0 { fixed((value / step).round() * step, 0) } else { fixed(value, decimals as usize) }
}

impl PaperCell {
    /// The value, its error, its systematic error, and its errors below and above, as far as it has them.
    fn numbers(&self) -> [Option<String>; 5] {
        let alone = |text: String| [Some(text), None, None, None, None];
        match *self {
            Self::Empty | Self::Name(_) | Self::Member(_) | Self::Numbered(..) => Default::default(),
            Self::Blinded(ref cell) | Self::Scientific(ref cell) => cell.numbers(),
            Self::Plain(value, decimals) => alone(rounded(value, decimals)),
            Self::Fixed(value) => alone((value as f32).to_string()),
            Self::Remark(words) => alone(words.into()),
            Self::Below(limit) => {
                let decimals = 1 - limit.abs().log10().floor().clamp(-14.0, 14.0) as i32;
                alone(rounded(limit + 0.5 * 10f64.powi(-decimals), decimals))
            }
            Self::Measured { value, error, sides, systematic } => {
                let decimals =
                    pdg_decimals(if error > 0.0 { error } else { systematic.unwrap_or(0.0) }).unwrap_or(3);
                let [low, high] = [0, 1].map(|side| sides.map(|sides| sides[side]));
                [Some(value), Some(error), systematic, low, high]
                    .map(|number| Some(rounded(number?, decimals)))
            }
        }
    }

    /// Writes the cell's numbers, with `plus_minus` before each symmetric error. `both` writes an asymmetric pair.
    fn formula(&self, plus_minus: &str, both: fn(&str, &str) -> String) -> String {
        let [value, error, systematic, low, high] = self.numbers();
        let symmetric =
            |error: Option<String>| error.map_or(String::new(), |error| format!(" {plus_minus} {error}"));
        let statistical = match low.zip(high) {
            Some((low, high)) if low != high => both(&low, &high),
            Some((either, _)) => symmetric(Some(either)),
            None => symmetric(error),
        };
        let relation = if matches!(self, Self::Below(_)) { "< " } else { "" };
        format!("{relation}{}{statistical}{}", value.unwrap_or_default(), symmetric(systematic))
    }

    fn remark(&self) -> &'static str {
        match self {
            Self::Fixed(_) => " (fixed)",
            Self::Blinded(cell) if matches!(**cell, Self::Fixed(_)) => " (fixed, blinded)",
            Self::Blinded(_) => " (blinded)",
            _ => "",
        }
    }

    /// Returns a value with errors in units of a power of ten, and that power, if it needs one.
    fn in_powers_of_ten(&self) -> Option<(Self, i32)> {
        match self {
            Self::Blinded(cell) => cell.in_powers_of_ten(),
            Self::Scientific(cell) => {
                let Self::Measured { value, error, sides, systematic } = **cell else { return None };
                let power =
                    Some(value.abs().max(error)).filter(|size| size.is_normal())?.log10().floor() as i32;
                let scaled = |number: f64| number / 10f64.powi(power);
                let sides = sides.map(|sides| sides.map(scaled));
                let cell = Self::Measured {
                    value: scaled(value),
                    error: scaled(error),
                    sides,
                    systematic: systematic.map(scaled),
                };
                (!(-1..4).contains(&power)).then_some((cell, power))
            }
            _ => None,
        }
    }

    fn label(&self) -> Option<&Label> {
        if let Self::Name(label) | Self::Member(label) | Self::Numbered(_, label) = self {
            Some(label)
        } else {
            None
        }
    }

    /// Returns what stands before its name, given the format's `indent`.
    fn lead(&self, indent: &str) -> String {
        match self {
            Self::Member(_) => indent.into(),
            Self::Numbered(number, _) => format!("({number}) "),
            _ => String::new(),
        }
    }

    pub(crate) fn latex(&self) -> String {
        let formula = |cell: &Self| cell.formula(r"\pm", |low, high| format!("^{{+{high}}}_{{-{low}}}"));
        match (self, self.label(), self.in_powers_of_ten()) {
            (Self::Empty, ..) => String::new(),
            (Self::Remark(words), ..) => (*words).into(),
            (_, Some(Label { latex: Some(latex), .. }), _) => {
                format!("{}${}$", self.lead(r"\quad "), latex.trim_matches('$'))
            }
            // A row that starts with [ or * would be read as part of the line break before it.
            (_, Some(label), _) => {
                format!("{}{{{}}}", self.lead(r"\quad "), Text::of_label(label).to_latex())
            }
            (.., Some((scaled, power))) => {
                format!(r"$({}) \times 10^{{{power}}}${}", formula(&scaled), self.remark())
            }
            _ => format!("${}${}", formula(self), self.remark()),
        }
    }

    /// Estimates its printed width in characters.
    pub(crate) fn length(&self) -> usize {
        self.label()
            .map_or_else(|| self.plain(), |label| self.lead("  ") + &Text::of_label(label).plain())
            .chars()
            .count()
    }

    fn plain(&self) -> String {
        let formula = |cell: &Self| cell.formula("±", |low, high| format!(" +{high} -{low}"));
        match (self.label(), self.in_powers_of_ten()) {
            (Some(label), _) => self.lead("  ") + &label.name,
            (_, Some((scaled, power))) => format!("({}) × 10^{power}{}", formula(&scaled), self.remark()),
            _ => formula(self) + self.remark(),
        }
    }

    fn markdown(&self) -> String {
        self.label().map_or_else(|| self.plain(), |label| self.lead("&emsp;") + &markdown_text(&label.name))
    }
}

fn markdown_text(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if r"\`*_<>|&[]$~#".contains(character) {
            escaped.push('\\');
        }
        escaped.push(if character.is_control() { ' ' } else { character });
    }
    escaped
}

/// A spreadsheet would run a cell that starts like a formula.
fn csv_text(text: &str) -> String {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{text}") } else { text.into() }
}

impl PaperTable {
    pub(crate) fn to_plain(&self) -> Table {
        Table::of_numbers(
            &self.header,
            self.rows.iter().map(|row| row.iter().map(PaperCell::plain).collect()),
        )
    }

    pub(crate) fn to_markdown(&self) -> String {
        let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
        let head = line(self.header.iter().map(|title| markdown_text(title)).collect())
            + "|---"
            + &"|---:".repeat(self.header.len() - 1)
            + "|\n";
        let rows: String =
            self.rows.iter().map(|row| line(row.iter().map(PaperCell::markdown).collect())).collect();
        format!("{}\n\n{head}{rows}", markdown_text(&self.caption))
    }
}

/// One line for each number of each table, so that the file has one header.
pub(crate) fn to_csv(tables: &[PaperTable]) -> String {
    let header =
        ["table", "row", "column", "value", "error", "systematic_error", "error_low", "error_high", "remark"];
    let mut lines = vec![header.map(String::from).to_vec()];
    for (table, row) in tables.iter().flat_map(|table| table.rows.iter().map(move |row| (table, row))) {
        let name = row.first().and_then(PaperCell::label).map_or("", |label| label.name.as_str());
        for (title, cell) in table.header.iter().zip(row).filter(|(_, cell)| cell.numbers()[0].is_some()) {
            let names = [table.caption.split('.').next().unwrap_or_default(), name, title].map(csv_text);
            let remark = cell.remark().trim_matches([' ', '(', ')']).into();
            lines.push(
                names
                    .into_iter()
                    .chain(cell.numbers().map(Option::unwrap_or_default))
                    .chain([remark])
                    .collect(),
            );
        }
    }
    let mut writer = csv::Writer::from_writer(Vec::new());
    // Writing lines of one length to memory cannot fail.
    lines.iter().for_each(|line| drop(writer.write_record(line)));
    String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_rounded_by_the_pdg_rule() {
        let cases = [
            (0.827, 0.119, "0.83 ± 0.12"),
            (0.827, 0.367, "0.8 ± 0.4"),
            (0.827, 0.0354, "0.827 ± 0.035"),
            (0.827, 0.0961, "0.83 ± 0.10"),
            (1234.0, 56.0, "1230 ± 60"),
        ];
        for (value, error, expected) in cases {
            assert_eq!(
                PaperCell::Measured { value, error, sides: None, systematic: None }.markdown(),
                expected
            );
        }
    }

    #[test]
    fn a_small_value_gets_a_power_of_ten() {
        let measured =
            PaperCell::Measured { value: 0.00454, error: 0.00034, sides: None, systematic: Some(0.0001) };
        assert_eq!(
            PaperCell::Scientific(Box::new(measured)).latex(),
            r"$(4.54 \pm 0.34 \pm 0.10) \times 10^{-3}$"
        );
    }

    #[test]
    fn two_errors_stand_for_one_and_a_limit_is_rounded_up() {
        let skewed = PaperCell::Measured {
            value: 0.31,
            error: 0.25,
            sides: Some([0.18, 0.32]),
            systematic: Some(0.1),
        };
        assert_eq!(skewed.markdown(), "0.31 +0.32 -0.18 ± 0.10");
        assert_eq!(skewed.latex(), r"$0.31^{+0.32}_{-0.18} \pm 0.10$");
        assert_eq!(PaperCell::Below(0.721).markdown(), "< 0.73");
    }
}
