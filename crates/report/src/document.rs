//! What a result has to show, before it is written for a terminal, a browser or a paper.

use std::fmt;

use crate::paper::{PaperTable, to_csv};
use crate::table::{Table, printable};
use crate::text::Text;

#[derive(Clone, Debug)]
pub(crate) enum DocumentBlock {
    Heading(String),
    Paragraph(String),
    Warning(String),
    /// These lines are laid out already.
    Listing(String),
    /// The names in the first column come typeset too.
    Table(Table, Vec<Text>),
    PaperTable(PaperTable),
    WideFigure(String),
    Figures(Vec<String>),
    /// A figure in a file beside a LaTeX document, and the width at which it is printed.
    FigureFile {
        file: String,
        caption: String,
        millimetres: f64,
    },
    /// A list of the headings, with links to them.
    Contents,
    /// Detail that a browser hides behind this summary.
    Folded(String, Document),
}

/// Headings, paragraphs, warnings, tables and figures, in their order.
///
/// It displays as text for a terminal. That leaves out the figures, and the warnings, which belong on standard error.
#[derive(Clone, Debug, Default)]
pub struct Document {
    pub(crate) title: Option<String>,
    pub(crate) blocks: Vec<DocumentBlock>,
}

impl Document {
    pub fn titled(title: impl Into<String>) -> Self {
        Self { title: Some(title.into()), blocks: Vec::new() }
    }

    pub fn heading(&mut self, text: impl Into<String>) {
        self.blocks.push(DocumentBlock::Heading(text.into()));
    }

    pub fn paragraph(&mut self, text: impl Into<String>) {
        self.blocks.push(DocumentBlock::Paragraph(text.into()));
    }

    pub fn paragraphs(&mut self, texts: impl IntoIterator<Item = impl Into<String>>) {
        texts.into_iter().for_each(|text| self.paragraph(text));
    }

    pub fn warnings(&mut self, texts: impl IntoIterator<Item = impl Into<String>>) {
        self.blocks.extend(texts.into_iter().map(|text| DocumentBlock::Warning(text.into())));
    }

    /// Adds text whose lines and spaces are kept.
    pub fn listing(&mut self, text: impl Into<String>) {
        self.blocks.push(DocumentBlock::Listing(text.into()));
    }

    pub fn table(&mut self, table: Table) {
        self.typeset_table(table, |name| name.into());
    }

    pub fn tables(&mut self, tables: impl IntoIterator<Item = Table>) {
        tables.into_iter().for_each(|table| self.table(table));
    }

    /// Adds a table, with a way to typeset the names in its first column.
    pub fn typeset_table(&mut self, table: Table, typeset: impl Fn(&str) -> Text) {
        let names = table.rows.iter().map(|row| typeset(row.first().map_or("", String::as_str))).collect();
        self.blocks.push(DocumentBlock::Table(table, names));
    }

    /// Adds a table for a paper, whose cells are still numbers with their errors.
    pub fn paper_table(&mut self, table: PaperTable) {
        self.blocks.push(DocumentBlock::PaperTable(table));
    }

    /// Adds a plot that this crate made, at its full width.
    pub fn wide_figure(&mut self, svg: impl Into<String>) {
        self.blocks.push(DocumentBlock::WideFigure(svg.into()));
    }

    /// Adds plots that this crate made, side by side where there is room.
    pub fn figures(&mut self, plots: impl IntoIterator<Item = impl Into<String>>) {
        self.blocks.push(DocumentBlock::Figures(plots.into_iter().map(Into::into).collect()));
    }

    /// Adds a figure that LaTeX reads from a file, whose name must need no escaping.
    pub fn figure_file(&mut self, file: impl Into<String>, caption: impl Into<String>, millimetres: f64) {
        self.blocks.push(DocumentBlock::FigureFile {
            file: file.into(),
            caption: caption.into(),
            millimetres,
        });
    }

    /// Adds a table of contents.
    pub fn contents(&mut self) {
        self.blocks.push(DocumentBlock::Contents);
    }

    /// Adds the detail that `fill` writes, folded away behind a summary, unless there is none.
    pub fn folded(&mut self, summary: impl Into<String>, fill: impl FnOnce(&mut Self)) {
        let mut inner = Self::default();
        fill(&mut inner);
        self.blocks.extend((!inner.blocks.is_empty()).then(|| DocumentBlock::Folded(summary.into(), inner)));
    }

    /// Adds the contents of another document, without its title.
    pub fn append(&mut self, other: Self) {
        self.blocks.extend(other.blocks);
    }

    pub(crate) fn paper_tables(&self) -> impl Iterator<Item = &PaperTable> {
        self.blocks
            .iter()
            .filter_map(|block| if let DocumentBlock::PaperTable(table) = block { Some(table) } else { None })
    }

    /// Writes its tables for a paper as Markdown.
    pub fn to_markdown(&self) -> String {
        Vec::from_iter(self.paper_tables().map(PaperTable::to_markdown)).join("\n")
    }

    /// Writes its tables for a paper as CSV, with a line for each cell.
    pub fn to_csv(&self) -> String {
        to_csv(&Vec::from_iter(self.paper_tables().cloned()))
    }
}

impl fmt::Display for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let title = self.title.clone().map(DocumentBlock::Heading);
        let mut previous: Option<&DocumentBlock> = None;
        for block in title.iter().chain(&self.blocks) {
            let text = match block {
                DocumentBlock::Heading(text) | DocumentBlock::Paragraph(text) => printable(text) + "\n",
                DocumentBlock::Listing(text) => text.lines().map(|line| printable(line) + "\n").collect(),
                DocumentBlock::Table(table, _) => table.to_string(),
                DocumentBlock::PaperTable(table) => {
                    format!("{}\n{}", printable(&table.caption), table.to_plain())
                }
                DocumentBlock::Folded(_, inner) => inner.to_string(),
                DocumentBlock::Warning(_)
                | DocumentBlock::WideFigure(_)
                | DocumentBlock::Figures(_)
                | DocumentBlock::FigureFile { .. }
                | DocumentBlock::Contents => {
                    continue;
                }
            };
            // A blank line stands between blocks, but not under a heading or within a run of sentences.
            let is_joined = matches!(
                (previous.replace(block), block),
                (None | Some(DocumentBlock::Heading(_)), _)
                    | (Some(DocumentBlock::Paragraph(_)), DocumentBlock::Paragraph(_))
            );
            write!(f, "{}{text}", if is_joined { "" } else { "\n" })?;
        }
        Ok(())
    }
}
