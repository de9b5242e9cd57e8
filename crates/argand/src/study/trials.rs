//! Fits of some of a model's components and candidates.
//!
//! One model holds them all, with its shapes fixed, so each amplitude is computed once.

use std::collections::BTreeSet;

use argand_core::{ComplexJet, Component, StreamError};
use argand_fractions::Gauge;
use argand_likelihood::{EventLikelihood, McMemory, PickedComponents};
use argand_minimiser::{Minimum, minimise};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::candidates::Candidate;
use super::journal::Journal;
use crate::analysis::{Analysis, FitParameters};
use crate::error::{Error, Result};
use crate::fit::{Starts, Unfolding, likelihoods, objective};
use crate::sample::options::Options;

/// Some components at their minimum.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct TrialFit {
    /// In rising order.
    pub(super) components: Vec<usize>,
    pub(super) nll: f64,
    pub(super) x: Vec<f64>,
}

/// Whether a trial has the correction for a learned background, which costs a pass over the MC at each step. Only trials
/// of one kind can be compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Accuracy {
    Rough,
    Exact,
}

/// The likelihoods of the model that holds every candidate.
pub(super) struct Trials<'a> {
    analysis: &'a Analysis,
    joint: &'a FitParameters,
    likelihoods: &'a [EventLikelihood<'a>],
    pub(super) names: Vec<String>,
    /// The variables of each component's own coupling.
    variables: Vec<Vec<usize>>,
    /// The variables of the waves in each component, which it may share with others.
    wave_variables: Vec<BTreeSet<usize>>,
    journal: &'a Journal,
    pub(super) options: &'a Options,
}

impl TrialFit {
    pub(super) fn with(&self, added: Option<usize>, removed: Option<usize>) -> Vec<usize> {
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

/// Does some `work` with the trials of an analysis and of some candidates, and with the trial that has none of those.
pub(super) fn with_trials<T>(
    analysis: &Analysis,
    candidates: &[Candidate],
    (journal, options): (&Journal, &Options),
    work: impl FnOnce(&Trials<'_>, TrialFit) -> Result<T>,
) -> Result<T> {
    let model = &analysis.channels[0].model;
    let whole = model
        .with_candidates(candidates)
        .map_err(|error| Error::option("--chain", format!("the candidates cannot be added: {error}")))?;
    let analysis = analysis.with_model(0, whole.with_shapes_fixed()?)?;
    let whole = &analysis.channels[0].model;
    let joint = analysis.joint()?;
    let mut staged = analysis.staged(&joint, options)?;
    // Every step of a search needs the errors.
    staged.iter_mut().for_each(|set| set.mc_memory = McMemory::ALL);
    let mut likelihoods = likelihoods(&analysis, &joint, &staged)?;
    likelihoods.iter_mut().for_each(|likelihood| likelihood.unpack(&joint.start()));

    let names = whole.component_names();
    let variables_of_waves = |component: usize| {
        let parameters = whole.wave_parameters(component).into_iter();
        parameters.filter_map(|id| joint.coordinates.variable(joint.views[0].reals[id.0])).collect()
    };
    let trials = Trials {
        analysis: &analysis,
        joint: &joint,
        likelihoods: &likelihoods,
        variables: names.iter().map(|name| joint.variables_of(name)).collect(),
        wave_variables: (0..names.len()).map(variables_of_waves).collect(),
        names,
        journal,
        options,
    };
    let present = model.component_names();
    let components =
        (0..trials.names.len()).filter(|index| present.contains(&trials.names[*index])).collect();
    let start = trials.fit(components, vec![joint.coordinates.start()], 0, Accuracy::Exact)?;
    work(
        &trials,
        start.ok_or_else(|| {
            model.error("with its shapes fixed the fit finds no minimum; fit again with more `--starts`")
        })?,
    )
}

impl Trials<'_> {
    /// Returns the variables that some components have.
    fn variables_of(&self, components: &[usize]) -> BTreeSet<usize> {
        let of_component =
            |component: &usize| self.variables[*component].iter().chain(&self.wave_variables[*component]);
        components.iter().flat_map(of_component).copied().collect()
    }

    /// Lists the variables that a trial would lose with one of its components.
    pub(super) fn lost_with(&self, trial: &TrialFit, component: usize) -> Vec<usize> {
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
        accuracy: Accuracy,
    ) -> Result<Minimum, StreamError> {
        let mut bounds = self.joint.coordinates.bounds();
        let all = self.variables_of(&Vec::from_iter(0..self.names.len()));
        all.difference(&self.variables_of(components))
            .for_each(|variable| bounds[*variable] = [start[*variable]; 2]);
        self.options.progress.advance(0);
        let uncorrected = Vec::from_iter(terms.iter().map(EventLikelihood::uncorrected));
        let rough = minimise(&|x| objective(self.joint, &uncorrected, x), start, &bounds)?;
        if accuracy == Accuracy::Rough || !terms.iter().any(EventLikelihood::is_corrected) {
            return Ok(rough);
        }
        minimise(&|x| objective(self.joint, terms, x), &rough.x, &bounds)
    }

    /// The best of the `starts`, and of so many random ones.
    pub(super) fn fit(
        &self,
        components: Vec<usize>,
        starts: Vec<Vec<f64>>,
        random: u64,
        accuracy: Accuracy,
    ) -> Result<Option<TrialFit>> {
        let key = format!(
            "{components:?} {accuracy:?} {:08x}",
            crc32fast::hash(json!([self.names, starts, random]).to_string().as_bytes())
        );
        self.journal.recall(key, || {
            let ends: Vec<Minimum> = self.on(&components, |terms| {
                let coordinates = &self.joint.coordinates;
                let random_starts = (random > 0)
                    .then(|| Starts::new(coordinates, terms, &coordinates.start(), self.options.seed));
                let random =
                    random_starts.iter().flat_map(|starts| (1..=random).map(|index| starts.get(index)));
                starts
                    .iter()
                    .cloned()
                    .chain(random)
                    .collect::<Vec<_>>()
                    .par_iter()
                    .map(|start| self.descend(&components, terms, start, accuracy))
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
    pub(super) fn scales(&self, trial: &TrialFit, tested: &[usize]) -> Result<Vec<f64>> {
        let calibration = self.on(&trial.components, |terms| {
            let minimum = self.descend(&trial.components, terms, &trial.x, Accuracy::Exact)?;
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
                known.scale(&gauge.presence(&[component], &self.lost_with(trial, component)))
            })
        };
        Ok(tested.iter().map(scale).collect())
    }

    pub(super) fn absent(&self, current: &TrialFit) -> Vec<usize> {
        (0..self.names.len())
            .filter(|component| {
                !current.components.contains(component) && !self.variables[*component].is_empty()
            })
            .collect()
    }

    pub(super) fn removable(&self, current: &TrialFit) -> Vec<usize> {
        current
            .components
            .iter()
            .copied()
            .filter(|component| !self.variables[*component].is_empty())
            .collect()
    }

    /// Returns the parameters of a trial by name, but for those of the components that it lacks.
    pub(super) fn values(&self, trial: &TrialFit) -> Vec<(String, f64)> {
        let absent = self.variables_of(&self.absent(trial));
        let kept = self.variables_of(&trial.components);
        let values = self.joint.values_at(&trial.x).into_iter().enumerate();
        values
            .filter(|(variable, _)| kept.contains(variable) || !absent.contains(variable))
            .map(|(_, value)| value)
            .collect()
    }

    /// Fits a trial again, from where it ended.
    pub(super) fn again(&self, trial: &TrialFit, accuracy: Accuracy) -> Result<Option<TrialFit>> {
        self.fit(trial.components.clone(), vec![trial.x.clone()], 0, accuracy)
    }

    /// Fits `current` with one more component, and perhaps one less.
    pub(super) fn roughly_with(
        &self,
        current: &TrialFit,
        added: usize,
        removed: Option<usize>,
    ) -> Result<Option<TrialFit>> {
        let multiples: &[f64] = if removed.is_some() { &[0.0, 0.6] } else { &[0.0, 0.6, -0.6] };
        self.fit(
            current.with(Some(added), removed),
            self.starts(current, added, multiples),
            0,
            Accuracy::Rough,
        )
    }
}
