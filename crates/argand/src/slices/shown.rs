//! The table and the plots of a fit in slices.

use argand_core::Observable;
use argand_report::{Chart, Document, Table, Text, axis_title, with_error};
use serde_json::json;

use super::Slice;
use crate::chi2::report::Chi2Report;
use crate::model::Model;

impl Slice {
    fn centre(&self) -> f64 {
        (self.low + self.high) / 2.0
    }

    fn row(&self, waves: usize) -> Vec<String> {
        let fraction = |index: usize| {
            let wave = self.fractions.get(index)?;
            Some(with_error(100.0 * wave.value, wave.error_total.map(|error| 100.0 * error), 1))
        };
        let status = json!(self.status).as_str().unwrap_or_default().replace('_', " ");
        let counts = [
            format!("{} to {}", self.low, self.high),
            status,
            self.events.to_string(),
            self.minima.len().to_string(),
        ];
        counts.into_iter().chain((0..waves).map(|index| fraction(index).unwrap_or_default())).collect()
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

/// Draws each wave's intensity, and each component's phase against the first one's.
fn plots(slices: &[Slice], names: &[Text], axis: &Text) -> Vec<(String, String)> {
    let narrowest = slices.iter().map(|slice| slice.high - slice.low).fold(f64::INFINITY, f64::min);
    let events = |slice: &Slice| Some(slice.corrected_events? * narrowest / (slice.high - slice.low));
    let mut plots = Vec::new();
    for (index, name) in names.iter().enumerate() {
        let intensity = |slice: &Slice| {
            let wave = &slice.fractions[index];
            let error = wave.error_total?.hypot(wave.value / (slice.events as f64).sqrt());
            Some([events(slice)? * wave.value, events(slice)? * error])
        };
        let chart =
            Chart::new(name.clone(), axis.clone(), format!("Corrected events / {}", narrowest as f32));
        let svg = against_slices(chart, slices, intensity, |slice, minimum| {
            Some(events(slice)? * slice.minima[minimum].fractions[index])
        });
        plots.push((format!("intensity_{}", index + 1), svg));

        let phase = |slice: &Slice| {
            Some([
                slice.fractions[index].phase?,
                slice.fractions[index].phase_error?.min(std::f64::consts::PI),
            ])
        };
        if index > 0 && slices.iter().any(|slice| slice.is_trusted() && phase(slice).is_some()) {
            let chart = Chart::new(
                name.clone().then(" against ").then(names[0].clone()),
                axis.clone(),
                "Phase difference [rad]",
            );
            plots.push((
                format!("phase_{}", index + 1),
                against_slices(chart, slices, phase, |slice, minimum| slice.minima[minimum].phases[index]),
            ));
        }
    }
    plots
}

pub(super) fn report(slices: &[Slice], variable: &Observable, model: &Model) -> Chi2Report {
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
    let plots = plots(
        slices,
        &Vec::from_iter(labels.iter().map(|label| Text::of_label(label))),
        &axis_title(variable, decay),
    );

    let mut document = Document::titled(format!("{}: slices of {}", model.title(), variable.name(decay)));
    document.warnings(&warnings);
    let waves = labels.iter().map(|label| format!("{} [%]", label.caption.as_ref().unwrap_or(&label.name)));
    let header = ["Slice", "Status", "Events", "Solutions"].map(String::from).into_iter().chain(waves);
    document.table(Table::of_numbers(header, slices.iter().map(|slice| slice.row(labels.len()))));
    document.paragraph("The fractions are those inside each slice, at its lowest minimum. The plots also show the other solutions, which the data do not exclude.");
    document.figures(plots.iter().map(|(_, svg)| svg));
    let result =
        json!({"format": 1, "variable": variable.name(decay), "slices": slices, "warnings": warnings});
    Chi2Report::new(&result, document, slices.iter().any(Slice::is_trusted), plots).with_model(model.clone())
}
