//! The plots of a fit, or of a learned background.

use argand_core::{Decay, Observable};
use argand_fractions::component_pairs;
use argand_report::{
    Captions, Dalitz, Moment, Text, dalitz_plot, interference_plot, moment_plot, projection_plot,
    pull_histogram, pull_map,
};
use rayon::prelude::*;

use crate::fit::Fit;
use crate::fit::fractions::Fraction;
use crate::fit::projections::{Histograms, Sheet, is_close_up};
use crate::model::Model;
use crate::run::output::distinct_stems;

/// This is a plot, and what its file is named after.
pub(crate) struct ReportPlot {
    name: String,
    pub(crate) svg: String,
}

/// These plots stand under one heading of a report.
pub(crate) struct PlotSection {
    pub(crate) heading: String,
    pub(crate) explanation: &'static str,
    /// These plots stand side by side.
    pub(crate) narrow: Vec<ReportPlot>,
    pub(crate) wide: Option<ReportPlot>,
    /// Whether a report folds it away.
    pub(crate) is_detail: bool,
}

/// A report draws the lineshapes and the interference of no more resonances and components than this.
const MOST_DRAWN: usize = 200;

const ABOUT_PROJECTIONS: &str = "The fit is the MC weighted by the model, and its band the MC's statistical error, which the pulls include. Components are drawn without their interference.";
const ABOUT_CHECKS: &str = "Each bin of the pulls holds about as many data events. Bins in more than two variables have no map, so their pulls are compared with a unit Gaussian. A moment is the sum over events of a Legendre polynomial of the pair's helicity cosine.";
const ABOUT_CLOSURE: &str = "The background sample beside the MC weighted by the learned shape. Each MC event is weighted by trees that did not see it. A structure in the pulls is one that the shape misses.";

/// Returns each plot with the name of its file.
pub(crate) fn files(sections: &[PlotSection]) -> Vec<(String, &ReportPlot)> {
    let all = || sections.iter().flat_map(|section| section.narrow.iter().chain(&section.wide));
    distinct_stems(all().map(|plot| plot.name.as_str()))
        .into_iter()
        .map(|stem| stem + ".svg")
        .zip(all())
        .collect()
}

/// Returns the name of each plot's file, with its SVG.
pub(crate) fn named_svgs(sections: &[PlotSection]) -> Vec<(String, String)> {
    files(sections).into_iter().map(|(name, plot)| (name, plot.svg.clone())).collect()
}

fn joined<const N: usize>(words: [Option<&str>; N], separator: &str) -> String {
    Vec::from_iter(words.into_iter().flatten()).join(separator)
}

/// Returns the words that the names of a sheet's files start with. `channel` names the model if there are several.
fn file_prefix(sheet: &Sheet, channel: Option<&str>) -> String {
    let is_sum = sheet.dataset.is_none() && channel.is_some();
    let words = [
        sheet.dataset.as_deref().or(channel),
        is_sum.then_some("all"),
        sheet.closure.as_ref().map(|_| "closure"),
        sheet.cut.as_ref().map(|_| "cut"),
    ];
    joined(words, " ")
}

fn dalitz_svg(dalitz: &Dalitz, captions: &Captions<'_>) -> Option<String> {
    match dalitz.variables.each_ref().map(|name| Observable::parse(name, captions.decay)) {
        [Ok(Observable::MassSquared(x)), Ok(Observable::MassSquared(y))] => {
            Some(dalitz_plot(dalitz, [x, y], captions))
        }
        _ => None,
    }
}

impl PlotSection {
    fn side_by_side(heading: String, explanation: &'static str, plots: Vec<ReportPlot>) -> Self {
        Self { heading, explanation, narrow: plots, wide: None, is_detail: true }
    }

    /// Draws a sheet of histograms. `channel` names the model if there are several, and `sizes` are its fit fractions.
    pub(crate) fn of_sheet(sheet: &Sheet, model: &Model, channel: Option<&str>, sizes: &[f64]) -> Self {
        let decay = model.source().decay();
        let prefix = file_prefix(sheet, channel);
        let remark = joined([sheet.dataset.as_deref(), sheet.closure.as_deref(), sheet.cut.as_deref()], ", ");
        let captions = match sheet.closure {
            Some(_) => Captions { decay, remark: &remark, data: "Background sample", fit: "Reweighted MC" },
            None => Captions { decay, remark: &remark, data: "Data", fit: "Fit" },
        };
        let projections = sheet.projections.par_iter().map(|projection| {
            let observable = Observable::parse(&projection.variable, decay).ok();
            let zoom = if is_close_up(projection, decay) { " zoom" } else { "" };
            ReportPlot {
                name: format!("{prefix} {}{zoom}", projection.variable),
                svg: projection_plot(
                    projection,
                    observable.as_ref(),
                    &captions,
                    model.source().basis(),
                    sizes,
                ),
            }
        });
        let (narrow, dalitz) =
            rayon::join(|| projections.collect(), || dalitz_svg(sheet.dalitz.as_ref()?, &captions));
        let dalitz = dalitz.map(|svg| ReportPlot { name: format!("{prefix} dalitz"), svg });
        let (heading, explanation) = match (&sheet.closure, &sheet.dataset) {
            (Some(_), _) => (format!("Closure: {remark}"), ABOUT_CLOSURE),
            (None, Some(name)) => (format!("Projections of data set {name}"), ""),
            (None, None) => (titled("Projections", model, channel), ABOUT_PROJECTIONS),
        };
        let heading = sheet.cut.iter().fold(heading, |heading, cut| format!("{heading}, where {cut}"));
        Self {
            heading,
            explanation,
            narrow,
            wide: dalitz,
            is_detail: sheet.dataset.is_some() || sheet.closure.is_some(),
        }
    }
}

/// Draws the pull map of each of a model's data sets, and its Legendre moments.
fn checks(histograms: &Histograms, index: usize, decay: &Decay, channel: Option<&str>) -> Vec<ReportPlot> {
    let maps = histograms.pull_maps.iter().filter(|map| map.model == index).filter_map(|map| {
        let axis = |axis: usize| Observable::parse(map.variables.get(axis)?, decay).ok();
        let cells: Vec<_> = map
            .bins
            .iter()
            .zip(&map.pulls)
            .filter_map(|(bin, pull)| Some((*bin.first_chunk()?, (*pull)?)))
            .collect();
        let owner = if histograms.pull_maps.len() > 1 { map.dataset.as_str() } else { "" };
        let title = format!("Pulls in {} bins  {owner}", cells.len());
        Some(ReportPlot {
            name: format!("{owner} pull map"),
            svg: match map.variables.len() {
                2 => pull_map(&cells, [axis(0)?, axis(1)?], decay, title.trim()),
                _ => pull_histogram(
                    title.trim().into(),
                    &Vec::from_iter(cells.iter().map(|(_, pull)| *pull)),
                    "Bins",
                ),
            },
        })
    });
    let sheets = histograms.sheets.iter().filter(|sheet| sheet.model == index && sheet.cut.is_none());
    let moments = Vec::from_iter(sheets.flat_map(|sheet| &sheet.moments)).into_par_iter().filter_map(
        |Moment { order, projection, .. }| {
            let svg =
                moment_plot(projection, *order, &Observable::parse(&projection.variable, decay).ok()?, decay);
            Some(ReportPlot {
                name: format!("{} moment {order} {}", channel.unwrap_or_default(), projection.variable),
                svg,
            })
        },
    );
    let (maps, moments): (Vec<_>, Vec<_>) = rayon::join(|| maps.collect(), || moments.collect());
    maps.into_iter().chain(moments).collect()
}

/// Returns a heading, with the model that it is about if there are several.
pub(crate) fn titled(heading: &str, model: &Model, channel: Option<&str>) -> String {
    channel.map_or_else(|| heading.into(), |name| format!("{heading}: {} ({name})", model.title()))
}

impl Fit {
    /// Returns a channel's name, if there are several.
    pub(crate) fn channel_name(&self, channel: usize) -> Option<&str> {
        (self.channels.len() > 1).then(|| self.channels[channel].name.as_str())
    }

    pub(crate) fn fractions_of(&self, channel: usize) -> impl Iterator<Item = &Fraction> {
        self.result
            .fractions
            .iter()
            .filter(move |fraction| fraction.model.as_deref() == self.channel_name(channel))
    }

    pub(super) fn fraction_values(&self, channel: usize) -> Vec<f64> {
        self.fractions_of(channel).map(|fraction| fraction.value).collect()
    }

    /// Names a plot after its channel, if there are several.
    fn plot_of(&self, channel: usize, name: &str, svg: String) -> ReportPlot {
        ReportPlot { name: format!("{} {name}", self.channel_name(channel).unwrap_or_default()), svg }
    }

    pub(crate) fn sheet_section(&self, sheet: &Sheet) -> PlotSection {
        let channel = sheet.model;
        PlotSection::of_sheet(
            sheet,
            &self.channels[channel].model,
            self.channel_name(channel),
            &self.fraction_values(channel),
        )
    }

    /// Draws the fractions and the interference terms as a matrix, if the channel has several components.
    fn interference_matrix(&self, channel: usize) -> Option<ReportPlot> {
        let components = &self.channels[channel].model.source().basis().components;
        if components.len() < 2 {
            return None;
        }
        let names = Vec::from_iter(components.iter().map(|component| Text::of_label(&component.label)));
        let mut matrix = ndarray::Array2::zeros((names.len(), names.len()));
        matrix
            .diag_mut()
            .iter_mut()
            .zip(self.fraction_values(channel))
            .for_each(|(entry, size)| *entry = size);
        let terms = self
            .result
            .interference
            .iter()
            .filter(|term| term.model.as_deref() == self.channel_name(channel));
        for ([first, second], term) in component_pairs(names.len()).zip(terms) {
            matrix[[second, first]] = term.value;
        }
        let mut shown = Vec::from_iter(0..names.len());
        shown.sort_by(|one, other| matrix[[*other, *other]].total_cmp(&matrix[[*one, *one]]));
        shown.truncate(MOST_DRAWN);
        shown.sort_unstable();
        let names = Vec::from_iter(shown.iter().map(|component| names[*component].clone()));
        let svg = interference_plot(&names, |row, column| matrix[[shown[row], shown[column]]]);
        Some(self.plot_of(channel, "interference", svg))
    }

    /// Draws the Argand diagram of each resonance whose lineshape is not a constant.
    fn argand_diagrams(&self, channel: usize) -> Vec<ReportPlot> {
        let curves = self.lineshapes_in(channel, MOST_DRAWN).into_par_iter();
        let curves =
            curves.filter(|curve| curve.points.iter().any(|point| (point.re, point.im) != (1.0, 0.0)));
        curves
            .map(|curve| self.plot_of(channel, &format!("argand {}", curve.resonance), curve.to_svg()))
            .collect()
    }

    fn form_factors(&self, channel: usize) -> Vec<ReportPlot> {
        let curves = self.channels[channel].model.form_factor_plots(self.total_covariance(channel).as_ref());
        curves.into_iter().map(|(name, svg)| self.plot_of(channel, &name, svg)).collect()
    }

    /// Draws every plot of the report, model by model.
    pub(crate) fn sections(&self, histograms: &Histograms) -> Vec<PlotSection> {
        let mut sections = Vec::new();
        for (channel, model) in self.channels.iter().map(|channel| &channel.model).enumerate() {
            let heading = |title: &str| titled(title, model, self.channel_name(channel));
            let sheets = histograms.sheets.iter().filter(|sheet| sheet.model == channel);
            sections.extend(sheets.map(|sheet| self.sheet_section(sheet)));

            let checks = checks(histograms, channel, model.source().decay(), self.channel_name(channel));
            sections.push(PlotSection::side_by_side(heading("Goodness of fit"), ABOUT_CHECKS, checks));
            sections.push(PlotSection {
                heading: heading("Interference"),
                explanation: "",
                narrow: Vec::new(),
                wide: self.interference_matrix(channel),
                is_detail: true,
            });
            if !model.hides_shapes() {
                sections.push(PlotSection::side_by_side(
                    heading("Lineshapes"),
                    "",
                    self.argand_diagrams(channel),
                ));
                sections.push(PlotSection::side_by_side(
                    heading("Form factors"),
                    "",
                    self.form_factors(channel),
                ));
            }
        }
        sections.retain(|section| section.wide.is_some() || !section.narrow.is_empty());
        sections
    }
}
