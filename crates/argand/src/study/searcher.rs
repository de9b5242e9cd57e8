//! The steps of a search among a few candidates: adding, exchanging and removing components.

use std::collections::HashSet;

use argand_goodness::{sigmas, sigmas_among};
use rayon::prelude::*;
use serde::Serialize;

use super::trials::{Accuracy, TrialFit, Trials};
use crate::error::Result;

/// Random starts that a model gets after each change, in case another minimum has become the lowest.
const RANDOM_STARTS: u64 = 6;
/// So many of the best rough trials of a step are fitted exactly.
const FINALISTS: usize = 6;

/// Chance must imitate a candidate in fewer than one search of twenty, unless a low threshold says otherwise.
const GLOBAL_SIGMA: f64 = 2.0;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Action {
    Add,
    Remove,
    Swap,
}

/// One line of the table of what was tried.
#[derive(Clone, Serialize)]
pub(super) struct Tried {
    pub(super) step: usize,
    pub(super) action: Action,
    pub(super) name: String,
    /// For a swap, the component that it would replace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) replaces: Option<String>,
    /// `None` if the fit failed.
    pub(super) delta_nll: Option<f64>,
    /// The free parameters that the larger of the two models has beyond the other.
    pub(super) ndf: usize,
    /// The significance of this component by itself. Only the best trials of a step have one.
    pub(super) sigma: Option<f64>,
    /// The same, as the best of all the candidates. The fit's own components have none.
    pub(super) sigma_global: Option<f64>,
    pub(super) accepted: bool,
    /// Whether it came from the scan for new states.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_new_state: bool,
}

impl Tried {
    pub(super) fn new(action: Action, name: &str) -> Self {
        Self {
            step: 0,
            action,
            name: name.into(),
            replaces: None,
            delta_nll: None,
            ndf: 0,
            sigma: None,
            sigma_global: None,
            accepted: false,
            is_new_state: false,
        }
    }

    pub(super) fn description(&self) -> String {
        match (self.action, &self.replaces) {
            (_, Some(old)) => format!("{} in place of {old}", self.name),
            (Action::Remove, _) => format!("remove {}", self.name),
            _ => format!("add {}", self.name),
        }
    }
}

/// What a search has tried, and by which rules.
pub(super) struct Searcher {
    pub(super) threshold: f64,
    /// The number of candidates, for which the global significance allows.
    pub(super) candidates: usize,
    /// The components of the fit that the search started from. They were not picked from many.
    pub(super) own: Vec<String>,
    pub(super) tried: Vec<Tried>,
    /// The changes to the latest model that were fitted exactly and not made.
    pub(super) declined: Vec<Tried>,
}

type Outcome = (Tried, Option<TrialFit>);

impl Searcher {
    /// Whether a component is significant, both by itself and as the best of all the candidates.
    fn passes(&self, trial: &Tried) -> bool {
        trial.sigma >= Some(self.threshold)
            && trial.sigma_global.is_none_or(|sigma| sigma >= GLOBAL_SIGMA.min(self.threshold / 2.0))
    }

    /// Notes the trials of one step.
    pub(super) fn record(&mut self, trials: impl IntoIterator<Item = Tried>) {
        let step = self.tried.last().map_or(1, |last| last.step + 1);
        self.tried.extend(trials.into_iter().map(|trial| Tried { step, ..trial }));
    }

    /// Notes a step that takes the first of its `outcomes` if that is `accepted`, and returns that one's fit.
    fn concluded(&mut self, mut outcomes: Vec<Outcome>, accepted: bool) -> Option<TrialFit> {
        outcomes.first_mut()?.0.accepted = accepted;
        self.record(outcomes.iter().map(|(row, _)| row.clone()));
        if accepted {
            self.declined.clear();
            return outcomes.swap_remove(0).1;
        }
        let exact = Vec::from_iter(outcomes.into_iter().filter_map(|(row, fit)| fit.map(|_| row)));
        self.declined.retain(|earlier| exact.iter().all(|row| row.description() != earlier.description()));
        self.declined.extend(exact);
        None
    }

    /// Describes what a `component` of the `larger` trial gains. `scale` turns twice that into a χ².
    fn weighed(
        &self,
        trials: &Trials<'_>,
        larger: &TrialFit,
        component: usize,
        [gain, scale]: [f64; 2],
        action: Action,
    ) -> Tried {
        let name = &trials.names[component];
        let ndf = trials.lost_with(larger, component).len();
        let chi2 = 2.0 * gain * scale;
        Tried {
            delta_nll: Some(gain),
            ndf,
            sigma: Some(sigmas(chi2, ndf as f64)),
            sigma_global: (!self.own.contains(name))
                .then(|| sigmas_among(chi2, ndf as f64, self.candidates.max(1) as f64)),
            ..Tried::new(action, name)
        }
    }

    /// The model with the most significant candidate, if that is significant enough.
    fn add(&mut self, trials: &Trials<'_>, current: &TrialFit) -> Result<Option<TrialFit>> {
        let rough_nll = trials.again(current, Accuracy::Rough)?.map_or(current.nll, |rough| rough.nll);
        let rough = |candidate: usize| Ok((candidate, trials.roughly_with(current, candidate, None)?));
        let mut rough: Vec<(usize, Option<TrialFit>)> =
            trials.absent(current).into_par_iter().panic_fuse().map(rough).collect::<Result<_>>()?;
        let nll = |trial: &Option<TrialFit>| trial.as_ref().map_or(f64::MAX, |trial| trial.nll);
        rough.sort_by(|first, second| nll(&first.1).total_cmp(&nll(&second.1)));

        let outcome = |(rank, (candidate, rough)): (usize, (usize, Option<TrialFit>))| {
            let row = Tried::new(Action::Add, &trials.names[candidate]);
            let Some(finalist) = rough.as_ref().filter(|_| rank < FINALISTS) else {
                return Ok((Tried { delta_nll: rough.map(|rough| rough_nll - rough.nll), ..row }, None));
            };
            let Some(exact) = trials.again(finalist, Accuracy::Exact)? else { return Ok((row, None)) };
            let scale = trials.scales(&exact, &[candidate])?[0];
            Ok((
                self.weighed(trials, &exact, candidate, [current.nll - exact.nll, scale], Action::Add),
                Some(exact),
            ))
        };
        let mut outcomes: Vec<Outcome> =
            rough.into_par_iter().enumerate().panic_fuse().map(outcome).collect::<Result<_>>()?;
        outcomes.sort_by(|first, second| {
            second.0.sigma.unwrap_or(-1.0).total_cmp(&first.0.sigma.unwrap_or(-1.0))
        });
        let accepted = outcomes.first().is_some_and(|(best, _)| self.passes(best));
        Ok(self.concluded(outcomes, accepted))
    }

    /// The model without its weakest component, if that is not significant.
    fn prune(&mut self, trials: &Trials<'_>, current: &TrialFit) -> Result<Option<TrialFit>> {
        let removable = trials.removable(current);
        let scales = trials.scales(current, &removable)?;
        let outcome = |(component, scale): (usize, f64)| {
            let without = trials.fit(
                current.with(None, Some(component)),
                vec![current.x.clone()],
                1,
                Accuracy::Exact,
            )?;
            let row = without.as_ref().map(|without| {
                self.weighed(trials, current, component, [without.nll - current.nll, scale], Action::Remove)
            });
            Ok((row.unwrap_or_else(|| Tried::new(Action::Remove, &trials.names[component])), without))
        };
        let mut outcomes: Vec<Outcome> =
            removable.into_par_iter().zip(scales).panic_fuse().map(outcome).collect::<Result<_>>()?;
        let is_weak = |(row, _): &Outcome| row.sigma.is_some() && !self.passes(row);
        outcomes.sort_by(|first, second| {
            first.0.sigma.unwrap_or(f64::MAX).total_cmp(&second.0.sigma.unwrap_or(f64::MAX))
        });
        outcomes.sort_by_key(|outcome| !is_weak(outcome));
        let accepted = outcomes.first().is_some_and(is_weak);
        Ok(self.concluded(outcomes, accepted))
    }

    /// The model with one of the components that were added exchanged for a candidate, if that is better. An early
    /// step can take a wave that merely resembles the right one.
    fn swap(&mut self, trials: &Trials<'_>, current: &TrialFit) -> Result<Option<TrialFit>> {
        let added = trials
            .removable(current)
            .into_iter()
            .filter(|component| !self.own.contains(&trials.names[*component]));
        let pairs = Vec::from_iter(
            added.flat_map(|old| trials.absent(current).into_iter().map(move |new| (old, new))),
        );
        let rough = |(old, new): (usize, usize)| {
            Ok(trials.roughly_with(current, new, Some(old))?.map(|trial| (old, new, trial)))
        };
        let rough: Vec<Option<(usize, usize, TrialFit)>> =
            pairs.into_par_iter().panic_fuse().map(rough).collect::<Result<_>>()?;
        let mut finalists = Vec::from_iter(rough.into_iter().flatten());
        finalists.sort_by(|first, second| first.2.nll.total_cmp(&second.2.nll));
        finalists.truncate(FINALISTS);

        let outcome = |(old, new, rough): (usize, usize, TrialFit)| {
            let exact = trials.again(&rough, Accuracy::Exact)?;
            let delta_nll = exact.as_ref().map(|exact| current.nll - exact.nll);
            Ok((
                Tried {
                    replaces: Some(trials.names[old].clone()),
                    delta_nll,
                    ..Tried::new(Action::Swap, &trials.names[new])
                },
                exact,
            ))
        };
        let mut outcomes: Vec<Outcome> =
            finalists.into_par_iter().panic_fuse().map(outcome).collect::<Result<_>>()?;
        outcomes.sort_by(|first, second| {
            second.0.delta_nll.unwrap_or(f64::MIN).total_cmp(&first.0.delta_nll.unwrap_or(f64::MIN))
        });
        let accepted = outcomes.first().is_some_and(|(best, _)| best.delta_nll > Some(0.01));
        Ok(self.concluded(outcomes, accepted))
    }

    /// Takes steps from a model until none changes it, but at most so many.
    pub(super) fn run(
        &mut self,
        trials: &Trials<'_>,
        mut current: TrialFit,
        most_steps: usize,
    ) -> Result<TrialFit> {
        let mut seen = HashSet::new();
        // The calibrations differ from model to model, so the steps could otherwise go round in a circle.
        while seen.len() < most_steps && seen.insert(current.components.clone()) {
            trials
                .options
                .progress
                .begin(&format!("searching from {} components", current.components.len()), 0);
            let changed = match self.add(trials, &current)? {
                None => self.swap(trials, &current)?,
                added => added,
            };
            current = changed.unwrap_or(current);
            let lowest = trials.fit(
                current.components.clone(),
                vec![current.x.clone()],
                RANDOM_STARTS,
                Accuracy::Rough,
            )?;
            let lowest = lowest.map(|lowest| trials.again(&lowest, Accuracy::Exact)).transpose()?.flatten();
            current = lowest.filter(|lowest| lowest.nll < current.nll).unwrap_or(current);
            while let Some(pruned) = self.prune(trials, &current)? {
                current = pruned;
            }
        }
        Ok(current)
    }
}
