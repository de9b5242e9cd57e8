//! A document as a LaTeX file that needs only the standard packages.

use crate::document::{Document, DocumentBlock};
use crate::latex_table::LatexTable;
use crate::text::Text;

/// Tables and figures stand where they are written, and none is wider than the page.
const PREAMBLE: &str = r"\usepackage{graphicx}
\newsavebox{\fitted}
\newcommand{\fittable}[1]{\sbox{\fitted}{#1}\ifdim\wd\fitted>\linewidth\resizebox{0.99\linewidth}{!}{\usebox{\fitted}}\else\usebox{\fitted}\fi}
\makeatletter
\renewenvironment{table}[1][]{\par\medskip\noindent\minipage{\linewidth}\def\@captype{table}\belowcaptionskip=4pt}{\endminipage\par\medskip}
\renewenvironment{figure}[1][]{\par\medskip\noindent\minipage{\linewidth}\def\@captype{figure}}{\endminipage\par\medskip}
\makeatother
\setlength{\parindent}{0pt}
\setlength{\parskip}{6pt}
\raggedright
";

/// Writes a sentence whose long words, such as paths, can be broken.
fn sentence(text: &str) -> String {
    let word = |word: &str| {
        let characters = Vec::from_iter(word.chars());
        Vec::from_iter(characters.chunks(24).map(|part| Text::from(String::from_iter(part)).to_latex()))
            .join("\\allowbreak{}")
    };
    Vec::from_iter(text.split(' ').map(word)).join(" ")
}

fn latex_block(block: &DocumentBlock) -> String {
    match block {
        DocumentBlock::Heading(text) => format!("\\section{{{}}}\n", Text::particles(text).to_latex()),
        DocumentBlock::Paragraph(text) | DocumentBlock::Listing(text) => sentence(text) + "\n",
        DocumentBlock::Warning(text) => format!("\\textbf{{Warning:}} {}\n", sentence(text)),
        DocumentBlock::Table(table, names) => LatexTable::of_texts(table, names).to_latex(),
        DocumentBlock::PaperTable(table) => LatexTable::of_paper(table).to_latex(),
        DocumentBlock::FigureFile { file, caption, millimetres } => format!(
            "\\begin{{figure}}[htbp]\n\\centering\n\\fittable{{\\includegraphics[width={millimetres}mm, height=0.85\\textheight, keepaspectratio]{{{file}}}}}\n\\caption{{{}}}\n\\end{{figure}}\n",
            sentence(caption)
        ),
        DocumentBlock::Folded(_, inner) => inner.latex_blocks(),
        DocumentBlock::WideFigure(_) | DocumentBlock::Figures(_) | DocumentBlock::Contents => String::new(),
    }
}

impl Document {
    fn latex_blocks(&self) -> String {
        Vec::from_iter(self.blocks.iter().map(latex_block)).join("\n")
    }

    /// Writes its tables for a paper as LaTeX that needs no package.
    pub fn to_latex(&self) -> String {
        Vec::from_iter(self.paper_tables().map(|table| LatexTable::of_paper(table).to_latex())).join("\n")
    }

    /// Writes all of it as a file that LaTeX compiles. Of the figures it has those that are in files.
    pub fn to_standalone_latex(&self) -> String {
        let title = self.title.iter().map(|title| {
            format!("\\begin{{center}}\\LARGE {}\\end{{center}}\n\n", Text::particles(title).to_latex())
        });
        format!(
            "\\documentclass{{article}}\n\\usepackage[a4paper, margin=15mm, bottom=22mm]{{geometry}}\n{PREAMBLE}\\begin{{document}}\n{}{}\\end{{document}}\n",
            String::from_iter(title),
            self.latex_blocks()
        )
    }
}
