//! The table and the plots of a fit in slices.

use argand_core::{Label, Observable};
use argand_report::{Chart, Document, Table, Text, axis_title, with_error};
use serde_json::json;

use super::Slice;
use crate::chi2::report::Chi2Report;
use crate::model::Model;

impl Slice {
    fn centre(&self) -> f64 {
        (self.low + self.high) / 2.0
    }

    /// Finds a wave among its own, if it has that.
    fn position(&self, label: &Label) -> Option<usize> {
        self.fractions.iter().position(|wave| wave.name == label.name)
    }

    fn row(&self, labels: &[&Label]) -> Vec<String> {
        let fraction = |label: &Label| {
            let wave = &self.fractions[self.position(label)?];
            Some(with_error(100.0 * wave.value, wave.error_total.map(|error| 100.0 * error), 1))
        };
        let status = json!(self.status).as_str().unwrap_or_default().replace('_', " ");
        let counts = [
            format!("{} to {}", self.low, self.high),
            status,
            self.events.to_string(),
            self.minima.len().to_string(),
        ];
        counts.into_iter().chain(labels.iter().map(|label| fraction(label).unwrap_or_default())).collect()
    }
}

/// Draws one number of each slice. `best` gives it with its error at the lowest minimum, and `other` at another one.
fn against_slices(
    mut chart: Chart,
    slices: &[Slice],
    best: impl Fn(&Slice) -> Option<[f64; 2]>,
    other: impl Fn(&Slice, usize) -> Option<f64>,
) -> String {
    let trusted = || slices.iter().filter(|slice| slice.is_trusted());
    chart.points(
        "Lowest minimum",
        trusted().filter_map(|slice| best(slice).map(|[value, error]| [slice.centre(), value, error])),
    );
    let others = trusted().flat_map(|slice| (1..slice.minima.len()).map(move |minimum| (slice, minimum)));
    let others = Vec::from_iter(
        others.filter_map(|(slice, minimum)| Some([slice.centre(), other(slice, minimum)?, 0.0])),
    );
    if !others.is_empty() {
        chart.points("Other solutions", others);
    }
    chart.guide_at_y(0.0).to_svg()
}

/// Draws each wave's intensity, and each component's phase against the one at the position `reference`.
fn plots(slices: &[Slice], labels: &[&Label], reference: usize, axis: &Text) -> Vec<(String, String)> {
    let narrowest = slices.iter().map(|slice| slice.high - slice.low).fold(f64::INFINITY, f64::min);
    let events = |slice: &Slice| Some(slice.corrected_events? * narrowest / (slice.high - slice.low));
    let mut plots = Vec::new();
    for (index, label) in labels
        .iter()
        .enumerate()
        .filter(|(_, label)| slices.iter().any(|slice| slice.position(label).is_some()))
    {
        let intensity = |slice: &Slice| {
            let wave = &slice.fractions[slice.position(label)?];
            let error = wave.error_total?.hypot(wave.value / (slice.events as f64).sqrt());
            Some([events(slice)? * wave.value, events(slice)? * error])
        };
        let other_intensity = |slice: &Slice, minimum: usize| {
            Some(events(slice)? * slice.minima[minimum].fractions[slice.position(label)?])
        };
        let chart = Chart::new(
            Text::of_label(label),
            axis.clone(),
            format!("Corrected events / {}", narrowest as f32),
        );
        plots.push((
            format!("intensity_{}", index + 1),
            against_slices(chart, slices, intensity, other_intensity),
        ));

        let phase = |slice: &Slice| {
            let wave = &slice.fractions[slice.position(label)?];
            Some([wave.phase?, wave.phase_error?.min(std::f64::consts::PI)])
        };
        let other_phase =
            |slice: &Slice, minimum: usize| slice.minima[minimum].phases[slice.position(label)?];
        if index != reference && slices.iter().any(|slice| slice.is_trusted() && phase(slice).is_some()) {
            let title = Text::of_label(label).then(" against ").then(Text::of_label(labels[reference]));
            let chart = Chart::new(title, axis.clone(), "Phase difference [rad]");
            plots.push((format!("phase_{}", index + 1), against_slices(chart, slices, phase, other_phase)));
        }
    }
    plots
}

pub(super) fn report(slices: &[Slice], variable: &Observable, model: &Model, reference: usize) -> Chi2Report {
    let decay = model.source().decay();
    let labels = Vec::from_iter(model.source().basis().reported().map(|reported| &reported.label));
    let doubtful = slices.iter().filter(|slice| !slice.is_trusted());
    let warnings = Vec::from_iter(doubtful.map(|slice| {
        format!(
            "the slice from {} to {} is left out of the plots: {}",
            slice.low,
            slice.high,
            slice.warnings.first().map_or("", String::as_str)
        )
    }));
    let plots = plots(slices, &labels, reference, &axis_title(variable, decay));

    let mut document = Document::titled(format!("{}: slices of {}", model.title(), variable.name(decay)));
    document.warnings(&warnings);
    let waves = labels.iter().map(|label| format!("{} [%]", label.caption.as_ref().unwrap_or(&label.name)));
    let header = ["Slice", "Status", "Events", "Solutions"].map(String::from).into_iter().chain(waves);
    document.table(Table::of_numbers(header, slices.iter().map(|slice| slice.row(&labels))));
    document.paragraph("The fractions are those inside each slice, at its lowest minimum. The plots also show the other solutions, which the data do not exclude. An empty cell is a component that the waves can imitate there, and that they then include.");
    document.figures(plots.iter().map(|(_, svg)| svg));
    let result =
        json!({"format": 1, "variable": variable.name(decay), "slices": slices, "warnings": warnings});
    Chi2Report::new(&result, document, slices.iter().any(Slice::is_trusted), plots).with_model(model.clone())
}
