//! The steps of a search for components.
//!
//! One model holds every candidate, with its shapes fixed, so each amplitude is computed once. A trial is a fit
//! of some of its components.

use std::collections::{BTreeSet, HashSet};

use argand_core::{ComplexJet, Component, StreamError};
use argand_fractions::Gauge;
use argand_goodness::sigmas;
use argand_likelihood::{EventLikelihood, PickedComponents};
use argand_minimiser::{Minimum, minimise};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::journal::Journal;
use crate::analysis::{Analysis, FitParameters};
use crate::error::{Error, Result};
use crate::fit::{Unfolding, objective, random_start};
use crate::sample::options::Options;

/// Random starts that a model gets after each change, in case another minimum has become the lowest.
const RANDOM_STARTS: u64 = 6;

/// Some components at their minimum.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct TrialFit {
    /// In rising order.
    pub(super) components: Vec<usize>,
    pub(super) nll: f64,
    pub(super) x: Vec<f64>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Action {
    Add,
    Remove,
    Swap,
}

/// One line of the table of what was tried.
#[derive(Serialize)]
pub(super) struct Tried {
    pub(super) step: usize,
    pub(super) action: Action,
    pub(super) name: String,
    /// For a swap, the component that it would replace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) replaces: Option<String>,
    /// `None` if the fit failed.
    pub(super) delta_nll: Option<f64>,
    pub(super) sigma: Option<f64>,
    pub(super) accepted: bool,
}

/// The likelihoods of the model that holds every candidate, and what has been tried on them.
pub(super) struct Searcher<'a> {
    pub(super) analysis: &'a Analysis,
    pub(super) joint: &'a FitParameters,
    pub(super) likelihoods: &'a [EventLikelihood<'a>],
    pub(super) names: Vec<String>,
    /// The variables of each component's own coupling.
    pub(super) variables: Vec<Vec<usize>>,
    /// The variables of the waves in each component, which it may share with others.
    pub(super) wave_variables: Vec<BTreeSet<usize>>,
    pub(super) threshold: f64,
    pub(super) journal: &'a Journal,
    pub(super) options: &'a Options,
    pub(super) tried: Vec<Tried>,
}

impl TrialFit {
    fn with(&self, added: Option<usize>, removed: Option<usize>) -> Vec<usize> {
        let mut components: Vec<usize> = self
            .components
            .iter()
            .copied()
            .filter(|component| Some(*component) != removed)
            .chain(added)
            .collect();
        components.sort_unstable();
        components
    }
}

impl Searcher<'_> {
    /// Returns the variables that some components have.
    pub(super) fn variables_of(&self, components: &[usize]) -> BTreeSet<usize> {
        let of_component =
            |component: &usize| self.variables[*component].iter().chain(&self.wave_variables[*component]);
        components.iter().flat_map(of_component).copied().collect()
    }

    /// Lists the variables that a trial would lose with one of its components.
    fn lost_with(&self, trial: &TrialFit, component: usize) -> Vec<usize> {
        self.variables_of(&[component])
            .difference(&self.variables_of(&trial.with(None, Some(component))))
            .copied()
            .collect()
    }

    fn on<T>(
        &self,
        components: &[usize],
        work: impl FnOnce(&[EventLikelihood<'_>]) -> Result<T, StreamError>,
    ) -> Result<T> {
        let sources: Vec<PickedComponents<'_>> =
            self.likelihoods.iter().map(|term| PickedComponents::new(term.source(), components)).collect();
        work(
            &self
                .likelihoods
                .iter()
                .zip(&sources)
                .map(|(term, source)| term.picked(source))
                .collect::<Vec<_>>(),
        )
        .map_err(Error::from_stream)
    }

    fn descend(
        &self,
        components: &[usize],
        terms: &[EventLikelihood<'_>],
        start: &[f64],
    ) -> Result<Minimum, StreamError> {
        let mut bounds = self.joint.coordinates.bounds();
        let all = self.variables_of(&Vec::from_iter(0..self.names.len()));
        all.difference(&self.variables_of(components))
            .for_each(|variable| bounds[*variable] = [start[*variable]; 2]);
        self.options.progress.advance(0);
        let mut start = start.to_vec();
        // The correction for a learned background costs a pass over the MC, so it is left for the last steps.
        if terms.iter().any(EventLikelihood::is_corrected) {
            let uncorrected = Vec::from_iter(terms.iter().map(EventLikelihood::uncorrected));
            start = minimise(&|x| objective(self.joint, &uncorrected, x), &start, &bounds)?.x;
        }
        minimise(&|x| objective(self.joint, terms, x), &start, &bounds)
    }

    /// The best of the `starts`, and of so many random ones.
    pub(super) fn fit(
        &self,
        components: Vec<usize>,
        starts: Vec<Vec<f64>>,
        random: u64,
    ) -> Result<Option<TrialFit>> {
        let key =
            format!("{components:?} {:08x}", crc32fast::hash(json!([starts, random]).to_string().as_bytes()));
        self.journal.recall(key, || {
            let ends: Vec<Minimum> = self.on(&components, |terms| {
                let coordinates = &self.joint.coordinates;
                let random = (1..=random).map(|index| {
                    random_start(coordinates, terms, &coordinates.start(), self.options.seed, index)
                });
                starts
                    .iter()
                    .cloned()
                    .chain(random)
                    .collect::<Vec<_>>()
                    .par_iter()
                    .map(|start| self.descend(&components, terms, start))
                    .collect()
            })?;
            let best =
                ends.into_iter().filter(|end| end.converged).min_by(|a, b| a.value.total_cmp(&b.value));
            Ok(best.map(|best| TrialFit { components: components.clone(), nll: best.value, x: best.x }))
        })
    }

    /// `current`, with a new component at each of some multiples of the size that the model gave it.
    fn starts(&self, current: &TrialFit, component: usize, multiples: &[f64]) -> Vec<Vec<f64>> {
        let natural = self.joint.coordinates.start();
        let start = |multiple: &f64| {
            let mut x = current.x.clone();
            self.variables[component]
                .iter()
                .for_each(|variable| x[*variable] = multiple * natural[*variable]);
            x
        };
        multiples.iter().map(start).collect()
    }

    /// For each of the `tested` components of a trial, what turns its 2ΔNLL into a χ².
    fn scales(&self, trial: &TrialFit, tested: &[usize]) -> Result<Vec<f64>> {
        let calibration = self.on(&trial.components, |terms| {
            let minimum = self.descend(&trial.components, terms, &trial.x)?;
            self.analysis.calibration(self.joint, terms, &minimum, Unfolding::FlatMcOnly)
        })?;
        let first = &self.likelihoods[0];
        let point = self.joint.coordinates.slopes(&trial.x);
        let couplings = Vec::from_iter(first.source().couplings(&point).iter().map(ComplexJet::number));
        let share = |(index, component): (usize, &Component)| {
            let overlap = first.normalisation().starting_gram().overlap(
                &couplings,
                &component.amplitudes,
                &component.amplitudes,
            );
            if trial.components.contains(&index) { overlap } else { 0.0 }
        };
        let shares = Vec::from_iter(first.source().basis().components.iter().enumerate().map(share));
        let gauge = Gauge::new(first.source(), &point, &shares);
        let scale = |&component: &usize| {
            calibration.as_ref().map_or(1.0, |known| {
                known.scale(&gauge.presence(component, &self.lost_with(trial, component)))
            })
        };
        Ok(tested.iter().map(scale).collect())
    }

    /// Returns the significance of a component of a trial, which `gain`s so much from it.
    fn sigma(&self, trial: &TrialFit, component: usize, gain: f64, scale: f64) -> f64 {
        sigmas(2.0 * gain * scale, self.lost_with(trial, component).len() as f64)
    }

    fn absent(&self, current: &TrialFit) -> Vec<usize> {
        (0..self.names.len())
            .filter(|component| {
                !current.components.contains(component) && !self.variables[*component].is_empty()
            })
            .collect()
    }

    fn removable(&self, current: &TrialFit) -> Vec<usize> {
        current
            .components
            .iter()
            .copied()
            .filter(|component| !self.variables[*component].is_empty())
            .collect()
    }

    /// Notes the trials of one step.
    fn record(&mut self, trials: impl IntoIterator<Item = Tried>) {
        let step = self.tried.last().map_or(1, |last| last.step + 1);
        self.tried.extend(trials.into_iter().map(|trial| Tried { step, ..trial }));
    }

    /// Describes a trial of one component that has failed and is not accepted, for its outcome to be laid over.
    fn trial_of(&self, action: Action, component: usize) -> Tried {
        let name = self.names[component].clone();
        Tried { step: 0, action, name, replaces: None, delta_nll: None, sigma: None, accepted: false }
    }

    /// The model with the most significant candidate, if that is significant enough.
    fn add(&mut self, current: &TrialFit) -> Result<Option<TrialFit>> {
        let attempt = |candidate: usize| {
            let starts = self.starts(current, candidate, &[0.0, 0.6, -0.6]);
            let Some(trial) = self.fit(current.with(Some(candidate), None), starts, 0)? else {
                return Ok((candidate, None));
            };
            let sigma =
                self.sigma(&trial, candidate, current.nll - trial.nll, self.scales(&trial, &[candidate])?[0]);
            Ok((candidate, Some((sigma, trial))))
        };
        let mut trials: Vec<(usize, Option<(f64, TrialFit)>)> =
            self.absent(current).into_par_iter().panic_fuse().map(attempt).collect::<Result<_>>()?;
        let sigma = |outcome: &Option<(f64, TrialFit)>| outcome.as_ref().map(|(sigma, _)| *sigma);
        trials.sort_by(|a, b| sigma(&b.1).unwrap_or(f64::MIN).total_cmp(&sigma(&a.1).unwrap_or(f64::MIN)));
        let best = trials
            .first()
            .and_then(|(_, outcome)| outcome.clone())
            .filter(|(sigma, _)| *sigma >= self.threshold);
        let rows = trials.iter().enumerate().map(|(rank, (candidate, outcome))| Tried {
            delta_nll: outcome.as_ref().map(|(_, trial)| current.nll - trial.nll),
            sigma: sigma(outcome),
            accepted: rank == 0 && best.is_some(),
            ..self.trial_of(Action::Add, *candidate)
        });
        self.record(Vec::from_iter(rows));
        Ok(best.map(|(_, trial)| trial))
    }

    /// The model without its weakest component, if that is not significant.
    fn prune(&mut self, current: &TrialFit) -> Result<Option<TrialFit>> {
        let removable = self.removable(current);
        let scales = self.scales(current, &removable)?;
        let trial = |(component, scale): (usize, f64)| {
            let trial = self.fit(current.with(None, Some(component)), vec![current.x.clone()], 1)?;
            Ok((
                component,
                trial.map(|trial| (self.sigma(current, component, trial.nll - current.nll, scale), trial)),
            ))
        };
        let trials: Vec<(usize, Option<(f64, TrialFit)>)> =
            removable.into_par_iter().zip(scales).panic_fuse().map(trial).collect::<Result<_>>()?;
        let weakest = trials
            .iter()
            .filter_map(|(component, trial)| Some((*component, trial.clone()?)))
            .min_by(|a, b| a.1.0.total_cmp(&b.1.0))
            .filter(|(_, (sigma, _))| *sigma < self.threshold);
        let is_weakest =
            |component: usize| weakest.as_ref().is_some_and(|(weakest, _)| *weakest == component);
        let rows = trials.iter().map(|(component, outcome)| Tried {
            delta_nll: outcome.as_ref().map(|(_, trial)| trial.nll - current.nll),
            sigma: outcome.as_ref().map(|(sigma, _)| *sigma),
            accepted: is_weakest(*component),
            ..self.trial_of(Action::Remove, *component)
        });
        self.record(Vec::from_iter(rows));
        Ok(weakest.map(|(_, (_, trial))| trial))
    }

    /// The model with one of the components that were added exchanged for a candidate, if that is better. An early
    /// step can take a wave that merely resembles the right one.
    fn swap(&mut self, current: &TrialFit, first_candidate: usize) -> Result<Option<TrialFit>> {
        let added = self.removable(current).into_iter().filter(|component| *component >= first_candidate);
        let pairs: Vec<(usize, usize)> =
            added.flat_map(|old| self.absent(current).into_iter().map(move |new| (old, new))).collect();
        let trial = |(old, new): (usize, usize)| {
            Ok(self
                .fit(current.with(Some(new), Some(old)), self.starts(current, new, &[0.0]), 0)?
                .map(|trial| (old, new, trial)))
        };
        let trials: Vec<Option<(usize, usize, TrialFit)>> =
            pairs.into_par_iter().panic_fuse().map(trial).collect::<Result<_>>()?;
        let Some((old, new, best)) = trials.into_iter().flatten().min_by(|a, b| a.2.nll.total_cmp(&b.2.nll))
        else {
            return Ok(None);
        };
        let is_better = best.nll < current.nll - 0.01;
        self.record([Tried {
            replaces: Some(self.names[old].clone()),
            delta_nll: Some(current.nll - best.nll),
            accepted: is_better,
            ..self.trial_of(Action::Swap, new)
        }]);
        Ok(is_better.then_some(best))
    }

    /// Takes steps from a model until none changes it.
    pub(super) fn run(&mut self, mut current: TrialFit) -> Result<TrialFit> {
        let first_candidate = current.components.len();
        let mut seen = HashSet::new();
        // The calibrations differ from model to model, so the steps could otherwise go round in a circle.
        while seen.insert(current.components.clone()) {
            self.options
                .progress
                .begin(&format!("searching from {} components", current.components.len()), 0);
            let changed = match self.add(&current)? {
                None => self.swap(&current, first_candidate)?,
                added => added,
            };
            current = changed.unwrap_or(current);
            current = self
                .fit(current.components.clone(), vec![current.x.clone()], RANDOM_STARTS)?
                .unwrap_or(current);
            while let Some(pruned) = self.prune(&current)? {
                current = pruned;
            }
        }
        Ok(current)
    }
}
