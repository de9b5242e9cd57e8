//! The LaTeX note of an analysis.

use std::path::Path;

use argand_report::{Document, Table, Text};

use super::PaperFigure;
use super::cells::FitColumn;
use super::tables::paper_tables;
use crate::error::Result;
use crate::fit::Fit;
use crate::model::ComponentSummary;
use crate::present::report::{title, typeset};
use crate::present::tables::{
    cp_line, data_set_table, goodness_line, minima_line, region_lines, resolution_lines, verdict,
};
use crate::study::{Cumulative, Study};

/// The width at which a study's figure is printed.
const STUDY_MILLIMETRES: f64 = 140.0;

/// A fit with its studies, as its folder holds them.
pub(crate) struct PaperSources {
    pub(super) column: FitColumn,
    studies: Vec<Study>,
    /// What is doubtful about the studies.
    pub(crate) warnings: Vec<String>,
}

fn add_model(note: &mut Document, fit: &Fit) {
    note.heading("Model");
    note.paragraph("The intensity is the squared sum of these components, each times its complex coupling. A chain names each resonance with its daughters, and the wave of each vertex in brackets.");
    for summary in fit.channels.iter().map(|channel| channel.model.summary()) {
        let rows = |component: &ComponentSummary| {
            let names = [component.name.clone()].into_iter().chain(std::iter::repeat(String::new()));
            Vec::from_iter(names.zip(&component.chains).map(|(name, chain)| vec![name, chain.clone()]))
        };
        note.typeset_table(
            Table::of_words(&["Component", "Chains"], summary.components.iter().flat_map(rows)),
            |name| typeset(fit, name),
        );
    }
}

fn add_fit(note: &mut Document, fit: &Fit) {
    let result = fit.result();
    note.heading("Samples and fit");
    note.paragraph("The fit maximises the unbinned likelihood of the selected events. It is normalised on simulated events that passed the same selection, and so includes the efficiency. Fit fractions are taken over flat phase space, without it.");
    note.paragraph(
        Vec::from_iter(
            [Some(verdict(result)), minima_line(result), goodness_line(result), cp_line(result)]
                .into_iter()
                .flatten(),
        )
        .join(" "),
    );
    note.tables(data_set_table(result));
    note.paragraphs(region_lines(result).chain(resolution_lines(result)).chain(result.blinding_remark()));
    note.warnings(&result.warnings);
}

impl PaperSources {
    pub(crate) fn read(folder: &Path) -> Result<Self> {
        let column = FitColumn::read(folder, true, &mut Vec::new())?;
        let stored = column.fit.stored_studies(folder);
        let of_studies = stored
            .current
            .iter()
            .flat_map(|study| study.warnings().map(|warning| format!("{}: {warning}", study.view.heading)));
        Ok(Self { warnings: of_studies.chain(stored.outdated).collect(), column, studies: stored.current })
    }

    /// Returns the first figure of each study.
    pub(crate) fn study_figures(&self) -> Vec<PaperFigure> {
        let first = |study: &Study| {
            let (_, svg) = study.figures().next()?;
            let name =
                format!("study_{}", crate::run::output::distinct_stems([study.name.as_str()]).concat());
            Some(PaperFigure {
                name,
                caption: format!("{}.", study.view.heading),
                millimetres: STUDY_MILLIMETRES,
                svg: svg.into(),
            })
        };
        self.studies.iter().filter_map(first).collect()
    }

    /// Writes the note. Each of the `figures` comes with the name of its PDF file.
    pub(crate) fn note(&self, figures: &[(String, &PaperFigure)]) -> String {
        let fit = &self.column.fit;
        let tables = |names: &[&str]| paper_tables(&[(String::new(), &self.column)], names);
        let of_studies = self.study_figures();
        let owner = |figure: &PaperFigure| {
            of_studies
                .iter()
                .find(|other| other.name == figure.name)
                .map(|other| other.caption.trim_end_matches('.'))
        };
        let add_figures = |note: &mut Document, heading: Option<&str>| {
            let chosen = figures.iter().filter(|(_, figure)| owner(figure) == heading);
            chosen.for_each(|(file, figure)| note.figure_file(file, &figure.caption, figure.millimetres));
        };

        let mut note = Document::titled(title(fit));
        add_fit(&mut note, fit);
        add_model(&mut note, fit);
        note.heading("Results");
        note.append(tables(&["amplitudes", "parameters", "derived"]));
        add_figures(&mut note, None);
        note.append(tables(&["interference", "correlations"]));
        for study in &self.studies {
            note.heading(&study.view.heading);
            note.paragraphs(&study.view.paragraphs);
            note.warnings(study.warnings());
            match Cumulative::of(&study.view.heading) {
                Some(Cumulative::Systematics) => note.append(tables(&["systematics"])),
                Some(Cumulative::Derived) => {
                    note.paragraph("The quantities stand in the tables of the results.")
                }
                _ => study
                    .view
                    .tables
                    .iter()
                    .for_each(|table| note.typeset_table(table.clone(), |name| typeset_name(fit, name))),
            }
            add_figures(&mut note, Some(&study.view.heading));
        }
        note.paragraph(format!(
            "This note was written by argand {}, with the seed {}.",
            fit.result.provenance.version, fit.result.provenance.seed
        ));
        note.to_standalone_latex()
    }
}

fn typeset_name(fit: &Fit, name: &str) -> Text {
    typeset(fit, &super::cells::in_words(name))
}
