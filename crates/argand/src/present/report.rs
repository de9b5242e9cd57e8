//! The page that gathers a fit's tables and plots.

use argand_report::{Document, Table, Text};

use super::plots::{PlotSection, titled};
use super::stored_studies::StoredStudies;
use super::tables::{
    correlation_table, cp_line, data_set_table, goodness_line, minima_fraction_table, minima_line,
    minima_table, parameter_table, region_lines, resolution_lines, verdict,
};
use crate::fit::fractions::Fraction;
use crate::fit::{Fit, derived_table, fraction_table};
use crate::model::ComponentSummary;

fn add_plots(page: &mut Document, section: &PlotSection) {
    page.paragraphs(Some(section.explanation).filter(|text| !text.is_empty()));
    page.figures(section.narrow.iter().map(|plot| &plot.svg));
    section.wide.iter().for_each(|plot| page.wide_figure(&plot.svg));
}

pub(super) fn add_sections<'a>(page: &mut Document, sections: impl IntoIterator<Item = &'a PlotSection>) {
    for section in sections {
        page.heading(&section.heading);
        add_plots(page, section);
    }
}

/// Writes each component in `text` that is named by its chain as the plots write it.
pub(super) fn captioned(fit: &Fit, text: &str) -> String {
    let components = fit.channels.iter().flat_map(|channel| &channel.model.source().basis().components);
    let captions =
        components.filter_map(|component| Some((&component.label.name, component.label.caption.as_ref()?)));
    captions.fold(text.into(), |text, (name, caption)| text.replace(name, caption))
}

pub(super) fn typeset(fit: &Fit, name: &str) -> Text {
    Text::particles(&captioned(fit, name))
}

fn add_fractions(page: &mut Document, fit: &Fit) {
    for (index, channel) in fit.channels.iter().enumerate() {
        page.heading(titled("Fit fractions", &channel.model, fit.channel_name(index)));
        let fractions: Vec<Fraction> = fit.fractions_of(index).cloned().collect();
        let labels =
            channel.model.source().basis().reported().map(|component| &component.label).zip(&fractions);
        let typeset_fraction = |name: &str| {
            let labelled = labels.clone().find_map(|(label, fraction)| {
                let mark =
                    name.strip_prefix(&fraction.name).filter(|mark| ["", " (group)"].contains(mark))?;
                Some(Text::of_label(label).then(mark))
            });
            labelled.unwrap_or_else(|| name.into())
        };
        page.typeset_table(fraction_table(&fractions), typeset_fraction);
        page.folded("Correlations of the fractions", |detail| {
            correlation_table(&fractions)
                .into_iter()
                .for_each(|table| detail.typeset_table(table, typeset_fraction));
        });
    }
    page.paragraph(format!(
        "Over flat phase space, without efficiency. The errors come from {} pseudoexperiments, drawn from the whole statistical covariance. Two errors are given where they are not Gaussian.",
        fit.result.provenance.draws
    ));
    page.paragraphs(region_lines(&fit.result));
}

fn add_parameters(page: &mut Document, fit: &Fit) {
    let result = fit.result();
    page.heading("Parameters");
    page.typeset_table(parameter_table(result), |name| {
        name.rsplit_once('.')
            .map_or_else(|| name.into(), |(owner, key)| typeset(fit, owner).then(format!(", {key}")))
    });
    page.paragraph(
        "The error is the whole statistical one. Its parts, from the size of each sample, add in quadrature.",
    );
    page.folded("Minima", |detail| {
        detail.tables((result.provenance.starts > 1).then(|| minima_table(result)));
        minima_fraction_table(result, usize::MAX)
            .into_iter()
            .for_each(|table| detail.typeset_table(table, |name| typeset(fit, name)));
    });
    if !result.derived.is_empty() {
        page.heading("Derived quantities");
        page.table(derived_table(&result.derived));
        page.paragraphs(result.blinding_remark());
    }
}

fn add_studies(page: &mut Document, fit: &Fit, studies: &StoredStudies) {
    page.warnings(&studies.outdated);
    for study in &studies.current {
        page.heading(&study.view.heading);
        page.warnings(study.warnings());
        for table in &study.view.tables {
            page.typeset_table(table.clone(), |name| typeset(fit, name));
        }
        page.paragraphs(&study.view.paragraphs);
        page.figures(study.figures().take(1).map(|(_, svg)| svg));
        if study.figures().count() > 1 {
            page.folded("More figures", |detail| detail.figures(study.figures().skip(1).map(|(_, svg)| svg)));
        }
    }
}

fn add_inputs(page: &mut Document, fit: &Fit) {
    page.heading("Model and samples");
    let provenance = &fit.result.provenance;
    let mut facts = vec![vec!["Input".into(), provenance.model.clone()]];
    for summary in fit.channels.iter().map(|channel| channel.model.summary()) {
        let row = |component: &ComponentSummary| vec![component.name.clone(), component.chains.join("; ")];
        page.typeset_table(Table::of_words(&[], summary.components.iter().map(row)), Text::particles);
        facts.extend(summary.reference.map(|reference| vec!["Reference".into(), reference]));
    }
    for record in &provenance.samples {
        let role = match record.role.as_str() {
            "data" => "Data",
            "mc" => "MC",
            "gen_mc" => "Generator-level MC",
            _ => "Background",
        };
        let name =
            if fit.result.datasets.len() > 1 { format!("{role}, {}", record.dataset) } else { role.into() };
        let origin = record.path.as_ref().or(record.generated.as_ref()).map_or("", String::as_str);
        facts.push(vec![name, format!("{origin} ({} events)", record.events)]);
    }
    facts.push(vec!["Program".into(), format!("argand {}, seed {}", provenance.version, provenance.seed)]);
    page.table(Table::of_words(&[], facts));
}

pub(super) fn title(fit: &Fit) -> String {
    let of_models = || Vec::from_iter(fit.channels.iter().map(|channel| channel.model.title())).join(", ");
    fit.result.provenance.spec().title.unwrap_or_else(of_models)
}

/// Writes the text of `report.html`.
pub(super) fn report(fit: &Fit, sections: &[PlotSection], studies: &StoredStudies) -> String {
    let result = fit.result();
    let mut page = Document::titled(title(fit));
    page.paragraph(verdict(result));
    page.paragraphs([minima_line(result), cp_line(result), goodness_line(result)].into_iter().flatten());
    page.warnings(&result.warnings);
    page.contents();
    add_fractions(&mut page, fit);
    add_sections(&mut page, sections.iter().filter(|section| !section.is_detail));
    add_parameters(&mut page, fit);
    if let Some(table) = data_set_table(result) {
        page.heading("Data sets");
        page.table(table);
    }
    page.paragraphs(resolution_lines(result));
    add_studies(&mut page, fit, studies);
    if sections.iter().any(|section| section.is_detail) {
        page.heading("Further plots");
    }
    for section in sections.iter().filter(|section| section.is_detail) {
        page.folded(&section.heading, |detail| add_plots(detail, section));
    }
    add_inputs(&mut page, fit);
    page.to_html_page()
}
