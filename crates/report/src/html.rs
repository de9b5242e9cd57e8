//! A document as HTML that needs no other file.

use crate::document::{Document, DocumentBlock};
use crate::table::Table;
use crate::text::{Text, escaped};

const STYLE: &str = "
body { font: 16px/1.5 Helvetica, Arial, 'Liberation Sans', sans-serif; color: #1a1a1a; background: #fff; max-width: 1300px; margin: 2em auto; padding: 0 1.2em }
h1 { font-size: 1.8em; font-weight: 500; margin-bottom: .2em }
h2 { font-size: 1.25em; font-weight: 600; border-bottom: 1px solid #ccc; margin-top: 1.8em }
p { max-width: 56em; overflow-wrap: anywhere }
table { border-collapse: collapse; margin: 1em 0; font-variant-numeric: tabular-nums; display: block; overflow-x: auto }
th, td { padding: .2em .9em; text-align: right }
table:not(.words) td { white-space: nowrap }
th:first-child, td:first-child, .words td { text-align: left }
th { border-bottom: 1px solid #1a1a1a; font-weight: 600 }
tr:nth-child(even) td { background: #f4f6f8 }
sub, sup { line-height: 0 }
.bar { text-decoration: overline }
.warning { border-left: 4px solid #d55e00; background: #fdf1e7; padding: .5em .9em }
.figures { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(540px, 100%), 1fr)); gap: 1em }
svg { max-width: 100%; height: auto; break-inside: avoid }
";

const NAVIGATION_STYLE: &str = "
nav ol { columns: 18em; margin: .5em 0 } a { color: #0072b2; text-decoration: none }
details { margin: .6em 0 } summary { cursor: pointer; color: #0072b2 }
";

fn html_table(table: &Table, names: &[Text]) -> String {
    let mut html = String::from(if table.is_words { r#"<table class="words">"# } else { "<table>" });
    if !table.header.is_empty() {
        let titles: String =
            table.header.iter().map(|title| format!("<th>{}</th>", escaped(title))).collect();
        html += &format!("<tr>{titles}</tr>\n");
    }
    let cell =
        |text: &String| Text::from(if table.is_words { text.clone() } else { text.replace('-', "−") });
    for (name, row) in names.iter().zip(&table.rows) {
        let cells = [name.clone()].into_iter().chain(row.iter().skip(1).map(cell));
        html += &format!(
            "<tr>{}</tr>\n",
            String::from_iter(cells.map(|cell| format!("<td>{}</td>", cell.to_html())))
        );
    }
    html + "</table>\n"
}

fn html_figure(svg: &String) -> String {
    format!("<div>{svg}</div>\n")
}

fn html_contents(blocks: &[DocumentBlock]) -> String {
    let link = |(position, block): (usize, &DocumentBlock)| {
        let DocumentBlock::Heading(text) = block else { return None };
        Some(format!("<li><a href=\"#part-{position}\">{}</a></li>\n", escaped(text)))
    };
    format!("<nav><ol>\n{}</ol></nav>\n", String::from_iter(blocks.iter().enumerate().filter_map(link)))
}

/// Writes the block at one position among all the `blocks` of a document.
fn html_block(blocks: &[DocumentBlock], position: usize) -> String {
    let has_contents = blocks.iter().any(|block| matches!(block, DocumentBlock::Contents));
    match &blocks[position] {
        DocumentBlock::Heading(text) if has_contents => {
            format!("<a id=\"part-{position}\"></a><h2>{}</h2>\n", escaped(text))
        }
        DocumentBlock::Heading(text) => format!("<h2>{}</h2>\n", escaped(text)),
        DocumentBlock::Contents => html_contents(blocks),
        DocumentBlock::Folded(summary, inner) => {
            format!("<details><summary>{}</summary>\n{}</details>\n", escaped(summary), inner.to_html())
        }
        DocumentBlock::FigureFile { .. } => String::new(),
        DocumentBlock::Paragraph(text) => format!("<p>{}</p>\n", escaped(text)),
        DocumentBlock::Warning(text) => format!("<p class=\"warning\">{}</p>\n", escaped(text)),
        DocumentBlock::Listing(text) => {
            format!("<pre>{}</pre>\n", Vec::from_iter(text.lines().map(escaped)).join("\n"))
        }
        DocumentBlock::Table(table, names) => html_table(table, names),
        DocumentBlock::PaperTable(table) => {
            let plain = table.to_plain();
            let names = Vec::from_iter(plain.rows.iter().map(|row| Text::particles(&row[0])));
            format!("<p>{}</p>\n{}", escaped(&table.caption), html_table(&plain, &names))
        }
        DocumentBlock::WideFigure(svg) => html_figure(svg),
        DocumentBlock::Figures(plots) => {
            format!("<div class=\"figures\">{}</div>\n", String::from_iter(plots.iter().map(html_figure)))
        }
    }
}

impl Document {
    /// Says whether a text is a page that [`Document::to_html_page`] made.
    pub fn is_html_page(html: &str) -> bool {
        html.starts_with("<!DOCTYPE html>") && html.contains(STYLE) && html.ends_with("</body>\n</html>\n")
    }

    /// Writes the contents alone, to stand in another page such as a notebook's.
    pub fn to_html(&self) -> String {
        let title = self.title.iter().map(|title| format!("<h1>{}</h1>\n", Text::particles(title).to_html()));
        title.chain((0..self.blocks.len()).map(|position| html_block(&self.blocks, position))).collect()
    }

    /// Writes a whole page.
    pub fn to_html_page(&self) -> String {
        let title = escaped(self.title.as_deref().unwrap_or_default());
        let body = self.to_html();
        format!(
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <title>{title}</title>\n<style>{STYLE}{NAVIGATION_STYLE}</style>\n</head>\n<body>\n{body}</body>\n</html>\n"
        )
    }
}
