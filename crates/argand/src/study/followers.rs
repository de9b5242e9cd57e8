//! What other studies add to the systematic errors: the toys' bias, and the quantities that follow from the fit's own
//! numbers and from its efficiencies. These need no further fit, so the studies may be made in any order.

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::budget::{self, Budget, BudgetRow, ResultList, Shift, Variation, VariedSource};
use super::derive::{self, Derivations};
use super::{Study, toys};
use crate::analysis::systematic_sources::Combine;
use crate::fit::Fit;
use crate::fit::result::{DataSetResult, Derived};

const FIT_BIAS: &str = "Fit bias";

/// How a quantity changes with one number of a fit. For an efficiency, that number is its relative change.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Slope {
    pub(super) of: ResultList,
    pub(super) name: String,
    pub(super) slope: f64,
}

/// What a derived quantity's systematic error follows from.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Sensitivity {
    pub(super) name: String,
    pub(super) slopes: Vec<Slope>,
    /// Its errors from numbers outside the fit, by their columns.
    pub(super) outside: IndexMap<String, f64>,
}

#[derive(Deserialize)]
struct Bias {
    name: String,
    bias: f64,
    bias_error: f64,
}

impl From<&Derived> for BudgetRow {
    fn from(derived: &Derived) -> Self {
        Self {
            name: derived.name.clone(),
            value: Some(derived.value),
            error_total: derived.error_total,
            error: derived.error,
            error_background: derived.error_background,
            blinded: derived.blinded,
            ..Self::default()
        }
    }
}

impl Sensitivity {
    /// Returns its shift in a variation, which has none if that lacks a number that it follows.
    fn shift(&self, variation: &Variation) -> Shift {
        let part = |slope: &Slope| {
            let found = variation
                .shifts
                .iter()
                .chain(&variation.efficiencies)
                .find(|shift| shift.of == slope.of && shift.name == slope.name)?;
            Some([slope.slope * found.shift?, slope.slope * found.scatter.unwrap_or(0.0)])
        };
        let parts: Option<Vec<[f64; 2]>> = self.slopes.iter().map(part).collect();
        Shift {
            of: ResultList::Derived,
            name: self.name.clone(),
            shift: parts.as_ref().map(|parts| parts.iter().map(|[shift, _]| shift).sum()),
            scatter: parts.map(|parts| parts.iter().fold(0.0, |sum, [_, scatter]| scatter.hypot(sum))),
        }
    }
}

fn added_source(name: &str, shifts: Vec<Shift>) -> VariedSource {
    let (efficiencies, shifts) = shifts.into_iter().partition(|shift| shift.of == ResultList::Efficiencies);
    let variations =
        vec![Variation { name: "1".into(), failure: None, warnings: Vec::new(), shifts, efficiencies }];
    VariedSource {
        source: name.into(),
        column: name.into(),
        combine: Combine::Max,
        sets: Vec::new(),
        is_added: true,
        variations,
    }
}

/// Takes each bias for a shift, of which its error is the part that chance explains. Toys keep the efficiencies.
fn bias_source(toys: &Value, fit: &Fit) -> VariedSource {
    let of_list = |(of, key): (ResultList, &str)| {
        let biases = Vec::<Bias>::deserialize(&toys[key]).unwrap_or_default().into_iter();
        biases.map(move |Bias { name, bias, bias_error }| Shift {
            of,
            name,
            shift: Some(bias),
            scatter: Some(bias_error),
        })
    };
    let biases = [(ResultList::Parameters, "parameters"), (ResultList::Fractions, "fractions")]
        .into_iter()
        .flat_map(of_list);
    let unmoved = |set: &DataSetResult| Shift {
        of: ResultList::Efficiencies,
        name: set.name.clone(),
        shift: Some(0.0),
        scatter: None,
    };
    added_source(FIT_BIAS, biases.chain(fit.result.datasets.iter().map(unmoved)).collect())
}

impl Budget {
    pub(super) fn forget(&mut self, names: &[String]) {
        self.derived.retain(|row| !names.contains(&row.name));
        for variation in self.sources.iter_mut().flat_map(|varied| &mut varied.variations) {
            variation.shifts.retain(|shift| shift.of != ResultList::Derived || !names.contains(&shift.name));
        }
    }

    /// Adds the quantities of `derivations` that it lacks, if they follow from its own.
    fn follow(&mut self, derivations: &[&Derivations]) {
        let mut followers = IndexMap::new();
        for derived in derivations {
            let row_of = |name: &str| {
                derived.derived.iter().find(|quantity| quantity.name == name).map(BudgetRow::from)
            };
            let new = derived
                .sensitivities
                .iter()
                .filter(|follower| self.derived.iter().all(|row| row.name != follower.name));
            followers.extend(
                new.filter_map(|follower| Some((&follower.name, (follower, row_of(&follower.name)?)))),
            );
        }
        for variation in self.sources.iter_mut().flat_map(|varied| &mut varied.variations) {
            let shifts = Vec::from_iter(followers.values().map(|(follower, _)| follower.shift(variation)));
            variation.shifts.extend(shifts);
        }
        for column in IndexSet::<&String>::from_iter(
            followers.values().flat_map(|(follower, _)| follower.outside.keys()),
        ) {
            let shift = |(follower, _): &(&Sensitivity, BudgetRow)| Shift {
                of: ResultList::Derived,
                name: follower.name.clone(),
                shift: follower.outside.get(column).copied(),
                scatter: None,
            };
            self.sources.push(added_source(column, followers.values().map(shift).collect()));
        }
        self.followers = followers.keys().map(|name| (*name).clone()).collect();
        self.derived.extend(followers.into_values().map(|(_, row)| row));
    }

    /// Returns it with what the results of `derive` and of `toys` add, in place of what earlier ones did.
    pub(super) fn completed(mut self, fit: &Fit, derived: Option<&Value>, toys: Option<&Value>) -> Self {
        let earlier = std::mem::take(&mut self.followers);
        self.forget(&earlier);
        self.sources.retain(|varied| !varied.is_added);
        self.sources.extend(toys.map(|toys| bias_source(toys, fit)));
        let stored = derived.and_then(|result| Derivations::deserialize(result).ok());
        // The variations were made in the usual bins.
        let other_bins =
            stored.iter().filter(|stored| stored.own_bins).flat_map(|stored| &stored.strong_phases);
        self.forget(&Vec::from_iter(other_bins.flat_map(|bins| bins.names.clone())));
        let own = self.of_yields.take().filter(|(fingerprint, _)| *fingerprint == fit.yields_fingerprint());
        // The analysis's own expressions were varied directly, but have no toys.
        let listed = stored.iter().flat_map(|stored| &stored.sensitivities);
        let listed = Vec::from_iter(
            listed.filter(|follower| self.derived.iter().any(|row| row.name == follower.name)),
        );
        for bias in
            self.sources.iter_mut().filter(|varied| varied.is_added).flat_map(|varied| &mut varied.variations)
        {
            let shifts = Vec::from_iter(listed.iter().map(|follower| follower.shift(bias)));
            bias.shifts.extend(shifts);
        }
        self.follow(&Vec::from_iter(own.iter().map(|(_, own)| own).chain(&stored)));
        Self { of_yields: own, ..self }
    }
}

impl Fit {
    /// Returns the systematic errors among some `studies` with what the others add, if that is anything.
    pub(crate) fn completed_systematics(&self, studies: &[Study]) -> Option<Study> {
        let find = |heading: &str| studies.iter().find(|study| study.view.heading == heading);
        let systematics = find(budget::HEADING)?;
        let [derived, toys] =
            [derive::HEADING, toys::HEADING].map(|heading| find(heading).map(Study::result));
        let budget = Budget::deserialize(systematics.result()).ok()?;
        let has_additions = |budget: &Budget| {
            !budget.followers.is_empty() || budget.sources.iter().any(|varied| varied.is_added)
        };
        let had_additions = has_additions(&budget);
        let budget = budget.completed(self, derived, toys);
        if !had_additions
            && !has_additions(&budget)
            && derived.is_none_or(|derived| derived.get("own_bins").is_none())
        {
            return None;
        }
        let completed = budget.study(self.outdated());
        let mut study = Study { view: completed.view, ..systematics.clone() };
        completed.result.as_object()?.iter().for_each(|(key, value)| study.result[key] = value.clone());
        Some(study)
    }
}
