//! The systematic errors of a fit: each variation's shifts, and the table that they add up to.

use argand_report::{Table, fixed};
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Study;
use super::derive::Derivations;
use crate::analysis::systematic_sources::Combine;
use crate::fit::result::{blinded_mark, observed_mark};

pub(super) const HEADING: &str = "Systematic errors";
/// A source that the first method had, whose error is now a part of the statistical one.
const LEARNED_SHAPE: &str = "Learned shape";

/// The list of a result that a number stands in.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ResultList {
    Parameters,
    Fractions,
    Derived,
    /// Each data set's efficiency, whose shifts are relative. These have no rows.
    Efficiencies,
}

/// One number of a result, with its statistical and its systematic errors.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct BudgetRow {
    pub(super) name: String,
    pub(super) value: Option<f64>,
    pub(super) error_total: Option<f64>,
    /// From the data and the MC.
    pub(super) error: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) error_background: Option<f64>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) blinded: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) observed: bool,
    /// The error in each column.
    pub(super) sources: IndexMap<String, Option<f64>>,
    pub(super) total: Option<f64>,
    pub(super) total_in_errors: Option<f64>,
}

/// How far a variation moved one quantity, if it has that.
#[derive(Serialize, Deserialize)]
pub(super) struct Shift {
    pub(super) of: ResultList,
    pub(super) name: String,
    pub(super) shift: Option<f64>,
    /// How far chance would, where the variation changes a sample.
    pub(super) scatter: Option<f64>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Variation {
    pub(super) name: String,
    pub(super) failure: Option<String>,
    /// What is doubtful about its samples, and is not about the fit's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) warnings: Vec<String>,
    pub(super) shifts: Vec<Shift>,
    /// The relative change of each data set's efficiency.
    #[serde(default)]
    pub(super) efficiencies: Vec<Shift>,
}

/// A source with the outcome of each of its variations.
#[derive(Serialize, Deserialize)]
pub(super) struct VariedSource {
    pub(super) source: String,
    pub(super) column: String,
    pub(super) combine: Combine,
    /// The parameters that it gives other values.
    #[serde(default)]
    pub(super) sets: Vec<String>,
    /// Whether it comes from another study, and took no fit of its own.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_added: bool,
    pub(super) variations: Vec<Variation>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Budget {
    pub(super) parameters: Vec<BudgetRow>,
    pub(super) fractions: Vec<BudgetRow>,
    pub(super) derived: Vec<BudgetRow>,
    pub(super) sources: Vec<VariedSource>,
    pub(super) not_varied: Vec<String>,
    /// The derived quantities whose shifts follow from those of others.
    pub(super) followers: Vec<String>,
    /// What the analysis's own yields give, with the fingerprint of those.
    pub(super) of_yields: Option<(u32, Derivations)>,
}

impl VariedSource {
    /// Whether the user listed it. The others are named after their parameters, and share a few columns.
    fn is_written(&self) -> bool {
        self.source == self.column && self.source != LEARNED_SHAPE && !self.is_added
    }

    /// Its error on each quantity that it moves. What chance explains of a shift is not booked.
    fn errors(&self) -> IndexMap<(ResultList, &str), Option<f64>> {
        let mut booked: IndexMap<(ResultList, &str), Vec<f64>> = IndexMap::new();
        for Shift { of, name, shift, scatter } in
            self.variations.iter().flat_map(|variation| &variation.shifts)
        {
            let beyond_chance =
                shift.map(|shift| (shift.powi(2) - scatter.unwrap_or(0.0).powi(2)).max(0.0).sqrt());
            booked.entry((*of, name)).or_default().extend(beyond_chance);
        }
        booked.into_iter().map(|(quantity, shifts)| (quantity, self.combine.error(&shifts))).collect()
    }

    fn warnings(&self) -> impl Iterator<Item = String> {
        self.variations.iter().flat_map(|Variation { name, failure, warnings, .. }| {
            let subject = format!("variation {name} of `{}`", self.source);
            let failed = failure
                .as_ref()
                .map(|cause| format!("{subject} failed, and is missing from the totals: {cause}"));
            failed.into_iter().chain(warnings.iter().map(move |warning| format!("{subject}: {warning}")))
        })
    }
}

impl BudgetRow {
    fn in_errors(&self, shift: Option<f64>) -> Option<f64> {
        Some(shift? / self.error_total.or(self.error).filter(|_| self.error > Some(0.0))?)
    }

    fn cells(&self, list: ResultList) -> Vec<String> {
        let kind = if list == ResultList::Fractions { " (fraction)" } else { "" };
        let name =
            format!("{}{kind}{}{}", self.name, observed_mark(self.observed), blinded_mark(self.blinded));
        let cell =
            |shift: &Option<f64>| self.in_errors(*shift).map_or("none".into(), |shift| fixed(shift, 2));
        [name].into_iter().chain(self.sources.values().chain([&self.total]).map(cell)).collect()
    }
}

impl Budget {
    /// That of a `later` run, with the sources that the user listed only in this one.
    pub(super) fn followed_by(mut self, mut later: Self) -> Self {
        let followers = self.followers.clone();
        self.forget(&followers);
        let is_repeated =
            |earlier: &VariedSource| later.sources.iter().any(|varied| varied.source == earlier.source);
        let kept = Vec::from_iter(
            self.sources.into_iter().filter(|earlier| earlier.is_written() && !is_repeated(earlier)),
        );
        let is_set = |name: &String| kept.iter().any(|earlier| earlier.sets.contains(name));
        later.sources.retain(|varied| varied.is_written() || !varied.sets.iter().any(is_set));
        later.not_varied.retain(|name| !is_set(name));
        let first_written = later.sources.iter().take_while(|varied| !varied.is_written()).count();
        later.sources.splice(first_written..first_written, kept);
        later
    }

    /// Fills in each row's errors, and returns the rows of the table.
    fn add_up(&mut self) -> Vec<Vec<String>> {
        let errors = Vec::from_iter(self.sources.iter().map(|varied| (&varied.column, varied.errors())));
        let lists = [
            (ResultList::Parameters, &mut self.parameters),
            (ResultList::Fractions, &mut self.fractions),
            (ResultList::Derived, &mut self.derived),
        ];
        let mut cells = Vec::new();
        for (list, row) in
            lists.into_iter().flat_map(|(list, rows)| rows.iter_mut().map(move |row| (list, row)))
        {
            row.sources.clear();
            for (column, errors) in &errors {
                let sum = row.sources.entry((*column).clone()).or_default();
                let error = errors.get(&(list, row.name.as_str())).copied().flatten();
                *sum = sum.iter().copied().chain(error).reduce(f64::hypot);
            }
            row.total = row.sources.values().flatten().copied().reduce(f64::hypot);
            row.total_in_errors = row.in_errors(row.total);
            cells.push(row.cells(list));
        }
        cells
    }

    /// `outdated` is any warning about the fit's method.
    pub(super) fn study(mut self, outdated: Option<String>) -> Study {
        let mut rows = self.add_up();
        let columns: IndexSet<&str> = self.sources.iter().map(|varied| varied.column.as_str()).collect();
        for name in &self.not_varied {
            rows.push(
                [vec![name.clone()], vec![String::new(); columns.len()], vec!["not varied".into()]].concat(),
            );
        }
        let variations =
            || self.sources.iter().filter(|varied| !varied.is_added).flat_map(|varied| &varied.variations);
        let mut result = json!(self);
        result["failed"] = variations().filter(|variation| variation.failure.is_some()).count().into();

        let mut warnings: Vec<String> = self.sources.iter().flat_map(VariedSource::warnings).collect();
        warnings.extend(self.sources.is_empty().then(|| "nothing was varied; give fixed values an `uncertainty`, or list `systematics` in a file for `--variations`".into()));
        warnings.extend((!self.not_varied.is_empty()).then(|| format!(
            "the totals leave out `{}`, for which no error is known; give each an `uncertainty`, which is 0 for a value that is exact",
            self.not_varied.join("`, `")
        )));
        warnings.extend(outdated);
        let fits = variations().count();
        Study::new("systematics", HEADING, result, warnings)
            .table(Table::of_numbers(["Quantity"].into_iter().chain(columns).chain(["Total"]), rows))
            .paragraph(format!(
                "In units of the whole statistical error. Sources add in quadrature; {fits} fits were made."
            ))
    }
}
