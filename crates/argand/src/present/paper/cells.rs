//! The cells of a paper's tables, from one fit and its studies.

use std::path::Path;

use argand_core::{Label, Parameter};
use argand_report::PaperCell;
use indexmap::{IndexMap, IndexSet};
use serde::Deserialize;
use serde_json::Value;

use crate::error::Result;
use crate::fit::Fit;
use crate::fit::result::{Derived, FittedParameter};
use crate::present::report::captioned;
use crate::present::stored_studies::StoredStudies;
use crate::run::folder_record::ReadingTurn;
use crate::run::json::warnings_of;

const COUPLING: [(&str, &str); 4] =
    [("magnitude", "Magnitude"), ("phase", "Phase [rad]"), ("re", "Real part"), ("im", "Imaginary part")];
const FRACTION: &str = "Fraction [%]";
const IN_REGION: &str = "In the fitted region [%]";
const LIMIT: &str = "Limit at 90% [%]";
const SIGNIFICANCE: &str = "Significance [σ]";
const BRANCHING: &str = "Branching fraction";
/// These columns stand at the end of a table, in this order.
pub(super) const LAST_COLUMNS: [&str; 6] = [FRACTION, IN_REGION, LIMIT, BRANCHING, SIGNIFICANCE, "Total"];

/// A grid holds each row's heading and its cells, by the row's name and the column's title.
pub(super) type CellGrid = IndexMap<String, (PaperCell, IndexMap<String, PaperCell>)>;

fn put(grid: &mut CellGrid, row: Label, column: &str, cell: PaperCell) {
    let (_, cells) = grid.entry(row.name.clone()).or_insert_with(|| (PaperCell::Name(row), IndexMap::new()));
    cells.insert(column.into(), cell);
}

/// Numbers the rows of a matrix, whose columns are titled with those numbers.
fn numbered(mut grid: CellGrid) -> CellGrid {
    for (number, (heading, _)) in (1..).zip(grid.values_mut()) {
        if let PaperCell::Name(label) = heading {
            *heading = PaperCell::Numbered(number, label.clone());
        }
    }
    grid
}

/// Writes the name of a parameter or of a derived quantity in words, as in `a0(1817), mass`.
pub(super) fn in_words(name: &str) -> String {
    match name.rsplit_once('.').filter(|(_, key)| key.starts_with(char::is_alphabetic)) {
        Some((owner, key)) => format!("{owner}, {}", key.replace('_', " ")),
        None if ["branching_fraction", "cp_even_fraction", "coherence_factor", "strong_phase"]
            .contains(&name) =>
        {
            name.replace('_', " ")
        }
        None => name.into(),
    }
}

fn marked(cell: PaperCell, is_blinded: bool) -> PaperCell {
    if is_blinded { PaperCell::Blinded(Box::new(cell)) } else { cell }
}

/// This is a value with its whole statistical error, and the two that stand for that where it is not Gaussian.
struct StatisticalValue {
    value: f64,
    error: Option<f64>,
    sides: Option<[f64; 2]>,
}

/// This is one fit with its studies.
pub(super) struct FitColumn {
    pub(super) fit: Fit,
    studies: Vec<Value>,
    /// Whether the tables are set for people, with sums, groups and matrices, and not for programs.
    is_typeset: bool,
}

impl FitColumn {
    /// Returns the rows of a list that some study has. `key` tells that study from others with such a list.
    pub(super) fn rows(&self, list: &str, key: &str) -> impl Iterator<Item = &Value> {
        self.studies
            .iter()
            .flat_map(move |study| study[list].as_array())
            .flatten()
            .filter(move |row| row.get(key).is_some())
    }

    /// Returns the systematic error of the quantity of this name in the list `kind`.
    pub(super) fn systematic(&self, kind: &str, name: &str) -> Option<f64> {
        self.rows(kind, "total").find(|row| row["name"] == name)?["total"].as_f64()
    }

    /// Makes the cell of a value, with any systematic error that a study lists for this name and `kind`. `unit`
    /// multiplies all.
    fn measured(&self, kind: &str, name: &str, statistical: StatisticalValue, unit: f64) -> PaperCell {
        let StatisticalValue { value, error, sides } = statistical;
        let systematic = self.systematic(kind, name);
        error.map_or(PaperCell::Plain(unit * value, 3), |error| PaperCell::Measured {
            value: unit * value,
            error: unit * error,
            sides: sides.map(|sides| sides.map(|side| unit * side)),
            systematic: systematic.map(|error| unit * error),
        })
    }

    pub(super) fn parameters(&self) -> impl Iterator<Item = &FittedParameter> {
        self.fit.result.parameters.iter().chain(&self.fit.result.tied)
    }

    fn parameter(&self, parameter: &FittedParameter) -> PaperCell {
        let statistical =
            StatisticalValue { value: parameter.value, error: parameter.error_total, sides: None };
        marked(self.measured("parameters", &parameter.name, statistical, 1.0), parameter.blinded)
    }

    fn plain(&self, name: &str) -> Label {
        Label { name: name.into(), latex: None, caption: Some(in_words(&captioned(&self.fit, name))) }
    }

    /// Returns the title and the fit's parameter for each part of a component's own coupling.
    fn coupling(&self, channel: usize, component: &str) -> Vec<(&'static str, &Parameter)> {
        let parameters = self.fit.channels[channel].model.coordinates().parameters();
        let merged = &self.fit.merged;
        let part = |&(key, title): &(&str, &'static str)| {
            let id = parameters.find(&format!("{component}.{key}"))?;
            Some((title, &merged.parameters[merged.views[channel].reals[id.0]]))
        };
        COUPLING.iter().filter_map(part).collect()
    }

    /// Returns the amplitudes, and the parameters that they do not show.
    fn amplitudes_and_others(&self) -> [CellGrid; 2] {
        let mut amplitudes = CellGrid::default();
        let mut shown = IndexSet::new();
        for (index, channel) in self.fit.channels.iter().enumerate() {
            for (component, fraction) in
                channel.model.source().basis().reported().zip(self.fit.fractions_of(index))
            {
                let label = Label { name: fraction.name.clone(), ..component.label.clone() };
                let mut add = |title: &str, cell: PaperCell| put(&mut amplitudes, label.clone(), title, cell);
                for (title, part) in self.coupling(index, &component.label.name) {
                    let fitted = self.parameters().find(|fitted| fitted.name == part.name);
                    let fixed =
                        marked(PaperCell::Fixed(part.blinding.hide(part.value)), part.blinding.is_on());
                    add(title, fitted.map_or(fixed, |fitted| self.parameter(fitted)));
                    shown.insert(&part.name);
                }
                let statistical = StatisticalValue {
                    value: fraction.value,
                    error: fraction.error_total,
                    sides: fraction.sides(),
                };
                add(FRACTION, self.measured("fractions", &fraction.name, statistical, 100.0));
                if let Some(inside) = fraction.in_region {
                    let statistical =
                        StatisticalValue { value: inside.value, error: inside.error_total, sides: None };
                    add(IN_REGION, self.measured("", "", statistical, 100.0));
                }
                fraction
                    .upper_limit
                    .into_iter()
                    .for_each(|limit| add(LIMIT, PaperCell::Below(100.0 * limit)));
                let tested = self.rows("components", "sigma").find(|row| row["name"] == *fraction.name);
                tested
                    .and_then(|row| row["sigma"].as_f64())
                    .into_iter()
                    .for_each(|sigma| add(SIGNIFICANCE, PaperCell::Plain(sigma, 1)));
            }
        }
        let mut others = CellGrid::default();
        for parameter in self.parameters().filter(|parameter| !shown.contains(&parameter.name)) {
            let label = self.plain(&(parameter.name.clone() + parameter.observed_mark()));
            put(&mut others, label, "Value", self.parameter(parameter));
        }
        [amplitudes, others]
    }

    /// Puts each group above its members, and adds the branching fractions and a row for the sum.
    fn arranged(&self, mut amplitudes: CellGrid, derived: &CellGrid) -> CellGrid {
        let branching = |name: &str| Some((BRANCHING.to_owned(), derived.get(name)?.1.first()?.1.clone()));
        for (name, (_, cells)) in &mut amplitudes {
            cells.extend(branching(&format!("{name}.branching_fraction")));
        }
        let mut rows = CellGrid::default();
        for (channel, named) in self.fit.channels.iter().enumerate() {
            let all =
                Vec::from_iter(named.model.source().basis().reported().zip(self.fit.fractions_of(channel)));
            let holds = |whole: usize, part: usize| {
                all[part].0.amplitudes.len() < all[whole].0.amplitudes.len()
                    && all[part].0.amplitudes.iter().all(|index| all[whole].0.amplitudes.contains(index))
            };
            let largest_around = |part: usize| {
                (0..all.len())
                    .rev()
                    .filter(|whole| holds(*whole, part))
                    .max_by_key(|whole| all[*whole].0.amplitudes.len())
            };
            for head in (0..all.len()).map(|index| largest_around(index).unwrap_or(index)) {
                rows.extend(amplitudes.shift_remove_entry(&all[head].1.name));
                for member in (0..all.len()).filter(|part| largest_around(*part) == Some(head)) {
                    if let Some((name, (PaperCell::Name(label), cells))) =
                        amplitudes.shift_remove_entry(&all[member].1.name)
                    {
                        rows.insert(name, (PaperCell::Member(label), cells));
                    }
                }
            }
            let sum: f64 =
                all.iter().filter(|(_, fraction)| !fraction.group).map(|(_, fraction)| fraction.value).sum();
            let name = self
                .fit
                .channel_name(channel)
                .map_or("Sum of components".into(), |name| format!("Sum of components ({name})"));
            put(&mut rows, self.plain(&name), FRACTION, PaperCell::Plain(100.0 * sum, 1));
        }
        rows
    }

    /// Returns the lower triangle of each model's components, with the fit fractions on the diagonal.
    fn interference_matrix(&self) -> CellGrid {
        let mut grid = CellGrid::default();
        let cell = |value: f64, error: Option<f64>| {
            // Terms that vanish would otherwise take many decimals, and the matrix much room.
            let is_tiny = error.is_some_and(|error| error < 1e-4);
            if is_tiny {
                PaperCell::Plain(100.0 * value, 2)
            } else {
                self.measured("", "", StatisticalValue { value, error, sides: None }, 100.0)
            }
        };
        for (channel, named) in self.fit.channels.iter().enumerate() {
            let all = Vec::from_iter(
                named.model.source().basis().components.iter().zip(self.fit.fractions_of(channel)),
            );
            let first = grid.len() + 1;
            for (row, (component, fraction)) in all.iter().enumerate().filter(|_| all.len() > 1) {
                let label = Label { name: fraction.name.clone(), ..component.label.clone() };
                for (column, (_, other)) in all.iter().enumerate().take(row + 1) {
                    let term = self
                        .fit
                        .result
                        .interference
                        .iter()
                        .find(|term| term.names[0] == other.name && term.names[1] == fraction.name);
                    let (value, error) = term.map_or((fraction.value, fraction.error_total), |term| {
                        (term.value, term.error_total)
                    });
                    put(&mut grid, label.clone(), &format!("({})", first + column), cell(value, error));
                }
            }
        }
        numbered(grid)
    }

    fn interference(&self) -> CellGrid {
        let mut grid = CellGrid::default();
        for term in &self.fit.result.interference {
            let statistical = StatisticalValue { value: term.value, error: term.error_total, sides: None };
            put(
                &mut grid,
                self.plain(&term.names.join(" with ")),
                FRACTION,
                self.measured("", "", statistical, 100.0),
            );
        }
        grid
    }

    /// Returns the lower triangle for each model, whose columns are its fractions by number.
    fn correlations(&self) -> CellGrid {
        let mut grid = CellGrid::default();
        for (channel, named) in self.fit.channels.iter().enumerate() {
            let fractions = named.model.source().basis().reported().zip(self.fit.fractions_of(channel));
            let first = if self.is_typeset { grid.len() + 1 } else { 1 };
            for (index, (component, fraction)) in
                fractions.enumerate().filter(|(_, (_, fraction))| fraction.correlations.len() > 1)
            {
                let label = Label { name: fraction.name.clone(), ..component.label.clone() };
                for (number, correlation) in (first..).zip(fraction.correlations.iter().take(index + 1)) {
                    let title = if self.is_typeset { format!("({number})") } else { number.to_string() };
                    put(&mut grid, label.clone(), &title, PaperCell::Plain(*correlation, 2));
                }
            }
        }
        grid
    }

    /// Makes the cell of a derived quantity. A branching fraction, and any value far from 1, gets a power of ten.
    fn scientific(&self, name: &str, statistical: StatisticalValue) -> PaperCell {
        let is_small = name.ends_with("branching_fraction")
            || !(1e-3..1e4).contains(&statistical.value.abs().max(statistical.error.unwrap_or(0.0)));
        let cell = self.measured("derived", name, statistical, 1.0);
        if is_small && self.is_typeset { PaperCell::Scientific(Box::new(cell)) } else { cell }
    }

    fn derived(&self) -> CellGrid {
        let mut grid = CellGrid::default();
        let studied = self.rows("derived", "error_low").filter_map(|row| Derived::deserialize(row).ok());
        let fitted = &self.fit.result.derived;
        // A study repeats the fit's own quantities, perhaps with more pseudoexperiments.
        let agrees = |quantity: &Derived| {
            let same = fitted.iter().find(|fitted| fitted.name == quantity.name);
            same.is_none_or(|fitted| (fitted.value - quantity.value).abs() <= 1e-6 * fitted.value.abs())
        };
        for quantity in
            fitted.iter().cloned().chain(studied.filter(agrees)).filter(|quantity| quantity.value.is_finite())
        {
            // A study of the first method does not say which of its quantities follow a blinded parameter.
            let is_blinded = quantity.blinded
                || quantity.error_total.is_none() && self.fit.result.blinding_remark().is_some();
            let error = quantity.error_total.or(quantity.error);
            let statistical = StatisticalValue { value: quantity.value, error, sides: quantity.sides() };
            put(
                &mut grid,
                self.plain(&quantity.name),
                "Value",
                marked(self.scientific(&quantity.name, statistical), is_blinded),
            );
        }
        grid
    }

    /// Returns the fixed values that the systematic errors leave out.
    pub(super) fn not_varied(&self) -> impl Iterator<Item = &str> {
        self.studies
            .iter()
            .flat_map(|study| study["not_varied"].as_array())
            .flatten()
            .filter_map(Value::as_str)
    }

    fn systematics(&self) -> CellGrid {
        let mut grid = CellGrid::default();
        for (kind, remark) in [("parameters", ""), ("fractions", " (fraction)"), ("derived", "")] {
            for row in self.rows(kind, "total") {
                let name = row["name"].as_str().unwrap_or_default();
                let mark = self
                    .parameters()
                    .find(|parameter| parameter.name == name)
                    .map_or("", FittedParameter::observed_mark);
                let Some(error) = row["error"].as_f64().filter(|error| *error > 0.0) else { continue };
                let statistical = row["error_total"].as_f64().unwrap_or(error);
                let sources = row["sources"]
                    .as_object()
                    .into_iter()
                    .flatten()
                    .map(|(source, error)| (source.as_str(), error));
                for (source, error) in sources.chain([("Total", &row["total"])]) {
                    let Some(error) = error.as_f64() else { continue };
                    put(
                        &mut grid,
                        self.plain(&format!("{name}{remark}{mark}")),
                        source,
                        PaperCell::Plain(error / statistical, 2),
                    );
                }
            }
        }
        self.not_varied()
            .for_each(|name| put(&mut grid, self.plain(name), "Total", PaperCell::Remark("not varied")));
        grid
    }

    /// Returns the contents of each table, in the order of their captions.
    pub(super) fn grids(&self) -> [CellGrid; 6] {
        let [amplitudes, others] = self.amplitudes_and_others();
        let mut derived = self.derived();
        if !self.is_typeset {
            return [
                amplitudes,
                others,
                self.interference(),
                derived,
                self.systematics(),
                self.correlations(),
            ];
        }
        let amplitudes = self.arranged(amplitudes, &derived);
        derived.retain(|name, _| {
            name.strip_suffix(".branching_fraction").is_none_or(|owner| !amplitudes.contains_key(owner))
        });
        [
            amplitudes,
            others,
            self.interference_matrix(),
            derived,
            self.systematics(),
            numbered(self.correlations()),
        ]
    }

    /// Reads the fit in a folder with its studies, and adds what is doubtful about them to `warnings`.
    pub(super) fn read(folder: &Path, is_typeset: bool, warnings: &mut Vec<String>) -> Result<Self> {
        let _turn = ReadingTurn::wait(folder);
        let fit = Fit::read(folder)?;
        let StoredStudies { current, outdated, .. } = fit.stored_studies(folder);
        let studies = Vec::from_iter(current.iter().map(|study| study.result().clone()));

        let untrusted = (!fit.result.status.is_trusted())
            .then(|| "this fit cannot be trusted; see the warnings in its result.json".to_owned());
        let of_studies = studies.iter().flat_map(warnings_of).map(str::to_owned);
        let remarks =
            untrusted.into_iter().chain(of_studies).chain(outdated).chain(fit.result.blinding_remark());
        warnings.extend(remarks.map(|remark| format!("{}: {remark}", folder.display())));
        Ok(Self { fit, studies, is_typeset })
    }
}
