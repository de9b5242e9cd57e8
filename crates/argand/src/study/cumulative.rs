//! The studies whose runs add up, so that one run does not erase the rows of another.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

use super::budget::{self, Budget};
use super::derive::Derivations;
use super::{Study, derive, significance};
use crate::fit::Fit;
use crate::fit::result::Derived;
use crate::run::json::warnings_of;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cumulative {
    Significance,
    Derived,
    Systematics,
}

fn texts(rows: &Value, key: &str) -> Vec<String> {
    rows.as_array().into_iter().flatten().filter_map(|row| Some(row[key].as_str()?.to_owned())).collect()
}

/// The warnings of some runs, but for those about a row that a later run has replaced. `list` holds the rows.
fn standing_warnings(runs: &[&Value], list: &str) -> Vec<String> {
    let mut warnings = indexmap::IndexSet::new();
    for (index, run) in runs.iter().enumerate().filter(|(_, run)| !texts(&run[list], "name").is_empty()) {
        let replaced = Vec::from_iter(runs[index + 1..].iter().flat_map(|later| texts(&later[list], "name")));
        let stands = |warning: &&str| !replaced.iter().any(|name| warning.contains(&format!("`{name}`")));
        warnings.extend(warnings_of(run).filter(stands).map(str::to_owned));
    }
    warnings.into_iter().collect()
}

fn significances(fit: &Fit, runs: &[&Value]) -> Option<Study> {
    let mut rows: IndexMap<String, significance::ComponentTest> = IndexMap::new();
    for run in runs {
        for mut row in Vec::<significance::ComponentTest>::deserialize(&run["components"]).ok()? {
            row.toys = row.toys.or(rows.get(&row.name).and_then(|earlier| earlier.toys));
            rows.insert(row.name.clone(), row);
        }
    }
    let mut in_order =
        Vec::from_iter(fit.result.fractions.iter().filter_map(|fraction| rows.shift_remove(&fraction.name)));
    in_order.extend(rows.into_values());
    Some(significance::study(&in_order, standing_warnings(runs, "components")))
}

fn derivations(fit: &Fit, results: &[&Value]) -> Option<Study> {
    let mut runs: Vec<Derivations> =
        results.iter().map(|run| Derivations::deserialize(*run).ok()).collect::<Option<_>>()?;
    // The bins of one run belong together, and those that were asked for come before the default ones.
    let binned = (0..runs.len()).max_by_key(|index| (runs[*index].own_bins, *index))?;
    let mut rows: IndexMap<String, Derived> = IndexMap::new();
    for (index, run) in runs.iter().enumerate() {
        let has_other_efficiency = run.derived.iter().any(|row| {
            row.name.ends_with("efficiency")
                && rows.get(&row.name).is_some_and(|earlier| earlier.value != row.value)
        });
        rows.retain(|name, _| !(has_other_efficiency && name.ends_with("branching_fraction")));
        let is_of_other_bins = |row: &Derived| {
            index != binned && run.strong_phases.iter().any(|bins| bins.names.contains(&row.name))
        };
        rows.extend(
            run.derived
                .iter()
                .filter(|row| !is_of_other_bins(row))
                .map(|row| (row.name.clone(), row.clone())),
        );
    }
    let rows = Vec::from_iter(rows.into_values());
    let all = runs.iter().flat_map(|run| &run.sensitivities).map(|follower| (&follower.name, follower));
    let mut study = derive::study(&rows, &fit.merged.parameters, standing_warnings(results, "derived"));
    study.result["sensitivities"] =
        serde_json::json!(Vec::from_iter(IndexMap::<_, _>::from_iter(all).into_values()));
    if runs[binned].own_bins {
        study.result["own_bins"] = true.into();
    }
    Some(study.with_strong_phases(runs.swap_remove(binned).strong_phases).paragraph(derive::ABOUT_ERRORS))
}

impl Cumulative {
    pub(crate) fn of(heading: &str) -> Option<Self> {
        match heading {
            significance::HEADING => Some(Self::Significance),
            derive::HEADING => Some(Self::Derived),
            budget::HEADING => Some(Self::Systematics),
            _ => None,
        }
    }

    /// Returns a checksum of what it depends on besides the likelihood, if there is anything.
    pub(crate) fn assumptions(self, fit: &Fit) -> Option<u32> {
        match self {
            Self::Significance => None,
            Self::Derived => Some(fit.assumptions() ^ fit.yields_fingerprint()),
            Self::Systematics => Some(fit.assumptions()),
        }
    }

    /// What a run's result holds. It is of no more use once later runs hold all of that.
    pub(crate) fn entries(self, result: &Value) -> BTreeSet<String> {
        match self {
            Self::Significance => {
                let rows = result["components"].as_array().into_iter().flatten();
                let toys = rows
                    .filter(|row| row.get("toys").is_some())
                    .map(|row| format!("toys of {}", row["name"]));
                texts(&result["components"], "name").into_iter().chain(toys).collect()
            }
            Self::Derived => {
                let bins = result.get("own_bins").map(|_| "bins of the user's".into());
                texts(&result["derived"], "name").into_iter().chain(bins).collect()
            }
            Self::Systematics => {
                let fitted = result["sources"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter(|source| source.get("is_added").is_none());
                fitted.filter_map(|source| Some(source["source"].as_str()?.to_owned())).collect()
            }
        }
    }

    /// The study that the results of some runs amount to, the earliest first.
    pub(crate) fn combined(self, fit: &Fit, runs: &[&Value]) -> Option<Study> {
        runs.first()?;
        match self {
            Self::Significance => significances(fit, runs),
            Self::Derived => derivations(fit, runs),
            Self::Systematics => {
                let budgets = runs.iter().filter_map(|run| Budget::deserialize(*run).ok());
                Some(budgets.reduce(Budget::followed_by)?.study(fit.outdated()))
            }
        }
    }
}
