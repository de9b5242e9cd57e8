//! The scan for a state that no table has, over its mass, its width, its spin and its parity.

use std::collections::HashSet;

use argand_core::SpinParity;
use argand_goodness::{chi2_tail, sigmas, sigmas_among};
use argand_report::{Table, fixed};
use rayon::prelude::*;
use serde::Serialize;
use serde_json::json;

use super::Study;
use super::candidates::Candidate;
use super::journal::Journal;
use super::screening::{Screen, ScreenKind, Screened};
use super::state_grid::{Placement, Pole};
use super::trials::{Accuracy, TrialFit, with_trials};
use crate::analysis::Analysis;
use crate::error::{Error, Result};
use crate::fit::Fit;
use crate::sample::options::Options;

/// So many peaks of the map are fitted roughly, since the score test underrates a strong signal.
const FITTED_PEAKS: usize = 40;
const PEAKS_PER_PLACEMENT: usize = 5;
/// The best peak of so many placements is fitted exactly.
const FITTED_PLACEMENTS: usize = 8;
/// Around a clear signal, every point within this many GeV is fitted.
const NEARBY: f64 = 0.2;
const DRAWN_MAPS: usize = 3;
/// Beyond the largest χ² that this share of the imaginary samples exceed, the tail is continued by its known form.
const TAIL_SHARE: f64 = 0.05;
const MODEL_FILE: &str = "new_states_model.json";

/// What [`Fit::new_states`] does. Start from the default and set the fields that matter.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct NewStates {
    /// The spins and parities, written like `1-`; by default all up to spin 5/2 that the decay allows.
    pub jp: Vec<String>,
}

#[derive(Clone, Serialize)]
pub(super) struct FoundState {
    pub(super) chain: String,
    jp: String,
    mass: f64,
    width: f64,
    /// Whether the mass and the width were fitted, and are not those of a grid point.
    is_refined: bool,
    pub(super) delta_nll: f64,
    pub(super) sigma_local: f64,
    pub(super) sigma_global: f64,
    p_global: f64,
    /// Whether no state of the table has its charge and its flavour.
    is_exotic: bool,
}

impl FoundState {
    /// Whether the evidence for it is enough to take it into a model.
    pub(super) fn is_established(&self) -> bool {
        self.sigma_global >= if self.is_exotic { 5.0 } else { 3.0 }
    }
}

#[derive(Default)]
pub(super) struct FoundStates {
    /// The best first.
    pub(super) states: Vec<FoundState>,
    pub(super) maps: Vec<String>,
    /// The analysis with the best of them in its model, and that component.
    pub(super) with_best: Option<(Analysis, Candidate)>,
    grid_points: usize,
}

/// A grid point whose coupling was fitted.
struct FittedPoint {
    /// Its position among all the points of the scan.
    number: usize,
    placement: usize,
    pole: Pole,
    gain: f64,
    /// What turns twice the gain into a χ².
    scale: f64,
    /// The parameters there. The state is named as [`point_name`] has it.
    values: Vec<(String, f64)>,
}

impl FittedPoint {
    fn chi2(&self) -> f64 {
        2.0 * self.gain.max(0.0) * self.scale
    }
}

fn point_name(number: usize) -> String {
    format!("X(point {number})")
}

/// Picks the highest points of the scan, but none that lies within a higher one of the same placement.
fn peaks(points: &[(usize, Pole)], screened: &Screened) -> Vec<usize> {
    let mut peaks: Vec<usize> = Vec::new();
    for index in screened.ranking() {
        let (placement, pole) = points[index];
        let beside =
            Vec::from_iter(peaks.iter().map(|peak| points[*peak]).filter(|(other, _)| *other == placement));
        let is_apart = beside
            .iter()
            .all(|(_, other)| (other.mass - pole.mass).abs() > 0.75 * other.width.max(pole.width));
        peaks.extend(
            (is_apart && beside.len() < PEAKS_PER_PLACEMENT && peaks.len() < FITTED_PEAKS).then_some(index),
        );
    }
    peaks
}

/// Lists the points of a fitted one's placement that lie near it in mass, whatever their widths.
fn neighbours(points: &[(usize, Pole)], centre: &FittedPoint) -> Vec<usize> {
    let is_near = |(placement, pole): (usize, Pole)| {
        placement == centre.placement && (pole.mass - centre.pole.mass).abs() < NEARBY
    };
    (0..points.len()).filter(|index| is_near(points[*index])).collect()
}

/// Returns the number of independent trials of which the best would pass `chi2` as often as the whole scan does.
/// `maxima` are the scan's largest χ² in the imaginary samples, in falling order.
fn equivalent_trials(chi2: f64, maxima: &[f64]) -> f64 {
    let Some(&tail_start) = maxima.get((TAIL_SHARE * maxima.len() as f64) as usize) else { return 1.0 };
    let level = chi2.clamp(1e-3, tail_start.max(1e-3));
    let share =
        (maxima.partition_point(|maximum| *maximum >= level) as f64 + 0.5) / (maxima.len() as f64 + 1.0);
    // Over two dimensions the peaks above a high level grow in number as that level does.
    ((-share).ln_1p() / (-chi2_tail(level, 2.0)).ln_1p() * (chi2 / level).max(1.0)).max(1.0)
}

pub(super) struct StateScan<'a> {
    /// The analysis at its minimum.
    pub(super) analysis: &'a Analysis,
    pub(super) screen: &'a Screen,
    pub(super) journal: &'a Journal,
    pub(super) options: &'a Options,
}

impl StateScan<'_> {
    /// Fits the `peaks` among the points. It returns the best of each of the best placements, and the NLL without any.
    fn fitted_points(
        &self,
        placements: &[Placement],
        points: &[(usize, Pole)],
        peaks: &[usize],
    ) -> Result<(Vec<FittedPoint>, f64)> {
        let candidate =
            |&number: &usize| placements[points[number].0].fixed_at(&point_name(number), points[number].1);
        let candidates = Vec::from_iter(peaks.iter().map(candidate));
        with_trials(self.analysis, &candidates, (self.journal, self.options), |trials, without| {
            let rough = |(&number, candidate): (&usize, &Candidate)| {
                let component =
                    trials.absent(&without).into_iter().find(|index| trials.names[*index] == candidate.name);
                let Some(component) = component else { return Ok(None) };
                Ok(trials.roughly_with(&without, component, None)?.map(|trial| (number, component, trial)))
            };
            let rough: Vec<Option<(usize, usize, TrialFit)>> =
                peaks.par_iter().zip(&candidates).map(rough).collect::<Result<_>>()?;
            let mut best = Vec::from_iter(rough.into_iter().flatten());
            best.sort_by(|first, second| first.2.nll.total_cmp(&second.2.nll));
            let mut seen = HashSet::new();
            best.retain(|(number, ..)| seen.len() < FITTED_PLACEMENTS && seen.insert(points[*number].0));

            let exact = |(number, component, rough): (usize, usize, TrialFit)| {
                let Some(exact) = trials.again(&rough, Accuracy::Exact)? else { return Ok(None) };
                let scale = trials.scales(&exact, &[component])?[0];
                let (placement, pole) = points[number];
                Ok(Some(FittedPoint {
                    number,
                    placement,
                    pole,
                    gain: without.nll - exact.nll,
                    scale,
                    values: trials.values(&exact),
                }))
            };
            let fitted: Vec<Option<FittedPoint>> = best.into_par_iter().map(exact).collect::<Result<_>>()?;
            let mut fitted = Vec::from_iter(fitted.into_iter().flatten());
            fitted.sort_by(|first, second| second.chi2().total_cmp(&first.chi2()));
            Ok((fitted, without.nll))
        })
    }

    /// Returns the analysis with a state of this `name` at a point's couplings. `candidate` has that state.
    fn with_state(&self, candidate: Candidate, name: &str, point: &FittedPoint) -> Result<Analysis> {
        let model = self.analysis.channels[0].model.with_candidates(&[candidate])?;
        let values = point
            .values
            .iter()
            .map(|(parameter, value)| (parameter.replace(&point_name(point.number), name), *value));
        self.analysis.with_model(0, model)?.with_values(values)
    }

    /// Lets a point's mass and width float. It returns the point and the NLL there, unless that ends at a bound.
    fn refined(
        &self,
        placement: &Placement,
        point: &FittedPoint,
        starts: u64,
    ) -> Result<Option<(FittedPoint, f64)>> {
        let name = point_name(point.number);
        let analysis = self.with_state(placement.floating_from(&name, point.pole), &name, point)?;
        let Some((joint, best)) = analysis.minimum_within_bounds(starts, self.options)? else {
            return Ok(None);
        };
        let mut values = joint.values_at(&best.x);
        let mut take = |key: &str| {
            Some(
                values
                    .remove(values.iter().position(|(parameter, _)| *parameter == format!("{name}.{key}"))?)
                    .1,
            )
        };
        let pole = take("mass").zip(take("width")).map(|(mass, width)| Pole { mass, width });
        Ok(pole.map(|pole| (FittedPoint { pole, values, ..*point }, best.value)))
    }

    /// Names a state after its mass, as no other resonance of the model is named.
    fn name_for(&self, pole: Pole) -> String {
        let taken = self.analysis.channels[0].model.to_json();
        let mut names = ((1e3 * pole.mass).round() as u64..).map(|mass| format!("X({mass})"));
        names.find(|name| !taken.contains(name) && !argand_chains::is_in_table(name)).unwrap_or_default()
    }

    /// Scans for states of these spins and parities, or else of the usual ones.
    pub(super) fn run(&self, wanted: &[SpinParity]) -> Result<FoundStates> {
        let model = &self.analysis.channels[0].model;
        let placements = Placement::all_in(model, wanted);
        let points = placements
            .iter()
            .enumerate()
            .flat_map(|(index, placement)| placement.grid().into_iter().map(move |pole| (index, pole)));
        let points = Vec::from_iter(points);
        let candidates = points
            .iter()
            .enumerate()
            .map(|(number, (placement, pole))| placements[*placement].fixed_at(&point_name(number), *pole));
        let mut screened = self.screen.test(model, &Vec::from_iter(candidates), ScreenKind::WithNull)?;
        screened.null_maxima.sort_by(|first, second| second.total_cmp(first));
        let (fitted, nll) = self.fitted_points(&placements, &points, &peaks(&points, &screened))?;

        let mut found = FoundStates { grid_points: points.len(), ..FoundStates::default() };
        for (rank, on_grid) in fitted.iter().enumerate() {
            let placement = &placements[on_grid.placement];
            let sigma_global =
                sigmas_among(on_grid.chi2(), 2.0, equivalent_trials(on_grid.chi2(), &screened.null_maxima));
            let is_contender = rank == 0 || sigma_global > 3.0 && on_grid.chi2() > 0.6 * fitted[0].chi2();
            // A real state can have several minima, in its own shape and in the other couplings.
            let is_signal = is_contender && sigma_global > 3.0;
            let around = is_signal
                .then(|| self.fitted_points(&placements, &points, &neighbours(&points, on_grid)))
                .transpose()?;
            let on_grid = around.as_ref().and_then(|(best, _)| best.first()).unwrap_or(on_grid);
            let starts = if is_signal && rank == 0 { Options::AUTOMATIC_STARTS } else { 1 };
            let refined =
                is_contender.then(|| self.refined(placement, on_grid, starts)).transpose()?.flatten();
            let (point, gain) =
                refined.as_ref().map_or((on_grid, on_grid.gain), |(point, there)| (point, nll - there));
            let name = self.name_for(point.pole);
            let candidate = if refined.is_some() {
                placement.floating_from(&name, point.pole)
            } else {
                placement.fixed_at(&name, point.pole)
            };
            let state = FoundState {
                chain: candidate.name.clone(),
                jp: placement.spin_parity.to_string(),
                mass: point.pole.mass,
                width: point.pole.width,
                is_refined: refined.is_some(),
                delta_nll: gain,
                sigma_local: sigmas(2.0 * gain.max(on_grid.gain) * point.scale, 2.0),
                sigma_global,
                p_global: chi2_tail(sigma_global.powi(2), 1.0),
                is_exotic: placement.is_exotic,
            };
            // Among clear signals the grid is too coarse to choose, and the refined fits decide.
            if rank == 0 || is_contender && state.sigma_local > found.states[0].sigma_local {
                found.with_best = Some((self.with_state(candidate.clone(), &name, point)?, candidate));
                found.states.insert(0, state);
            } else {
                found.states.push(state);
            }
            let first = points.partition_point(|(other, _)| *other < on_grid.placement);
            found.maps.extend((rank < DRAWN_MAPS).then(|| placement.map(&screened.chi2[first..], model)));
        }
        found
            .states
            .get_mut(1..)
            .unwrap_or_default()
            .sort_by(|first, second| second.sigma_local.total_cmp(&first.sigma_local));
        Ok(found)
    }
}

pub(super) fn state_table(states: &[FoundState]) -> Table {
    let row = |state: &FoundState| {
        let pole = [state.mass, state.width].map(|value| fixed(value, if state.is_refined { 3 } else { 2 }));
        let strength = [state.delta_nll, state.sigma_local, state.sigma_global].map(|value| fixed(value, 1));
        [state.chain.clone(), state.jp.clone()].into_iter().chain(pole).chain(strength).collect()
    };
    Table::of_numbers(
        ["Further state", "JP", "Mass [GeV]", "Width [GeV]", "ΔNLL", "Local σ", "Global σ"],
        states.iter().map(row),
    )
}

impl Fit {
    /// Scans the mass, the width, the spin and the parity of one more resonance. The study holds the model with the best.
    pub fn new_states(&self, how: &NewStates, options: &Options) -> Result<Study> {
        self.require_one_chain_model()?;
        let wanted =
            how.jp.iter().map(|text| text.trim().parse().map_err(|error| Error::option("--jp", error)));
        let wanted = Vec::from_iter(wanted.collect::<Result<indexmap::IndexSet<SpinParity>>>()?);
        let analysis = self.baseline(options)?;
        let journal = Journal::open(self, "new_states", &json!([how.jp, options.seed]))?;
        let screen = Screen::new(&analysis, options)?;
        let found =
            StateScan { analysis: &analysis, screen: &screen, journal: &journal, options }.run(&wanted)?;
        let (with_best, _) = found.with_best.ok_or_else(|| {
            Error::option("--jp", "no state of these spins and parities can be added to this decay; name others, or leave the flag out")
        })?;

        let model = format!("{}/{MODEL_FILE}", super::FOLDER);
        let about = format!(
            "The global σ allows for all {} points of the scan. A state with two decimals is at a grid point, and one with three was fitted. The model with the first is {model}.",
            found.grid_points
        );
        let result = json!({"states": found.states, "grid_points": found.grid_points, "model": model});
        let mut study = Study::new("new_states", "New states", result, Vec::from_iter(self.outdated()))
            .table(state_table(&found.states))
            .paragraph(about);
        study.files.push((MODEL_FILE.into(), with_best.channels[0].model.to_json()));
        Ok(found.maps.into_iter().fold(study, Study::figure).resuming(&journal))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn independent_points_are_as_many_trials() {
        let quantile = |rank: usize| -2.0 * (1.0 - (1.0 - (rank as f64 + 0.5) / 500.0).powf(1.0 / 30.0)).ln();
        let maxima = Vec::from_iter((0..500).map(quantile));
        assert!(
            [6.0, 9.0, 12.0]
                .iter()
                .all(|chi2| (super::equivalent_trials(*chi2, &maxima) / 30.0 - 1.0).abs() < 0.05)
        );
    }
}
