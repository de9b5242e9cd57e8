//! From a minimum to values and covariances that cover.

use std::sync::Arc;

use argand_core::{Coordinates, Objective, Order, Point, StreamError};
use nalgebra::DMatrix;
use ndarray::{Array1, Array2};

use crate::event_likelihood::EventLikelihood;
use crate::scores::Scorer;
use crate::sidebands::{self, sideband_variance};
use crate::signal_mc::McGenerator;
use crate::survey::{McPass, ScoredSet, SetWithScores, survey};

/// The most steps that are taken towards the true values behind a resolution.
const MAX_UNFOLDING_STEPS: usize = 30;
/// The true values are reached when no variable moves by more than this many of its errors.
const UNFOLDED: f64 = 1e-2;

/// What a data set's signal MC says about the fit.
#[derive(Clone, Copy, Debug)]
pub struct SignalMc {
    /// The squared distance between the fitted and the generating density, in statistical errors.
    pub chi2: f64,
    /// Whether generated momenta corrected the errors, and with a generating model the values.
    pub is_corrected: bool,
}

/// The covariances of a fit and the shift of its values, all in the minimiser's variables.
#[derive(Clone, Debug)]
pub struct FitCovariances {
    /// This is added to the minimum to undo what resolution did to it.
    pub shift: Array1<f64>,
    /// The covariance that comes from the finite data.
    pub covariance: Array2<f64>,
    /// The covariance that comes from the finite MC.
    pub covariance_mc: Array2<f64>,
    /// The covariance that comes from the finite samples of learned backgrounds, if there are any.
    pub covariance_background: Option<Array2<f64>>,
    /// Whether the true values behind the resolution of flat MC were found, if they were looked for.
    pub is_unfolded: Option<bool>,
    /// What each data set's signal MC says about the fit, if it has any.
    pub signal_mc: Vec<Option<SignalMc>>,
    /// What each data set's MC expects at the minimum.
    pub surveys: Vec<McPass>,
}

impl FitCovariances {
    /// Returns zeros, for a fit that has no errors.
    pub fn none(variables: usize, sets: usize) -> Self {
        Self {
            shift: Array1::zeros(variables),
            covariance: Array2::zeros((variables, variables)),
            covariance_mc: Array2::zeros((variables, variables)),
            covariance_background: None,
            is_unfolded: None,
            signal_mc: vec![None; sets],
            surveys: Vec::new(),
        }
    }

    /// Returns the whole statistical covariance.
    pub fn total(&self) -> Array2<f64> {
        self.covariance_background.iter().fold(&self.covariance + &self.covariance_mc, |sum, part| sum + part)
    }
}

/// Two data sets of one model that subtract the same sample, and its position among each one's.
#[derive(Clone, Copy, Debug)]
pub struct SharedSample {
    pub sets: [usize; 2],
    pub positions: [usize; 2],
}

/// Returns (1 − `matrix`)⁻¹, if it exists.
fn resolvent(matrix: &Array2<f64>) -> Option<Array2<f64>> {
    let inverse = DMatrix::from_fn(matrix.nrows(), matrix.ncols(), |i, j| f64::from(i == j) - matrix[[i, j]])
        .try_inverse()?;
    Some(Array2::from_shape_fn(matrix.dim(), |place| inverse[place]))
        .filter(|inverse| inverse.iter().all(|entry| entry.is_finite()))
}

/// Reads each MC sample once more, for the gradient's variance from all of them and each data set's survey.
fn survey_all(
    sets: &[SetWithScores<'_>],
    points: [&Point; 2],
) -> Result<(Array2<f64>, Vec<McPass>), StreamError> {
    let mut variance = Array2::zeros([points[0].variables(); 2]);
    let mut surveys = vec![McPass::default(); sets.len()];
    for (index, (set, _)) in sets.iter().enumerate() {
        let shares_mc =
            |other: &usize| Arc::ptr_eq(&sets[*other].0.normalisation.mc.plain, &set.normalisation.mc.plain);
        let sharing: Vec<usize> = (0..sets.len()).filter(shares_mc).collect();
        if let Some(thinned) = set.for_errors_at(points[1])? {
            let (part, mut found) = survey(&[(&thinned, sets[index].1)], points)?;
            variance += &part;
            surveys[index] = found.remove(0).checked_on_whole_sample(set, points[1])?;
        } else if sharing[0] == index {
            let (part, found) = survey(&Vec::from_iter(sharing.iter().map(|other| sets[*other])), points)?;
            variance += &part;
            sharing.into_iter().zip(found).for_each(|(other, found)| surveys[other] = found);
        }
    }
    Ok((variance, surveys))
}

/// A data set's likelihood, and what generated its MC if that can carry resolution.
type FittedSet<'a> = (&'a EventLikelihood<'a>, Option<McGenerator>);

/// Finds the scores of the data sets that need them. Those that fold in resolution start with the true values at
/// the `point`, which has first derivatives.
fn scored<'a>(sets: &[FittedSet<'a>], point: &'a Point) -> Result<Vec<Option<ScoredSet<'a>>>, StreamError> {
    let of_set = |&(set, generator): &FittedSet<'a>| {
        let folds = generator == Some(McGenerator::Flat);
        if !folds && !set.is_corrected() {
            return Ok(None);
        }
        let scorer = Scorer::new(set, point)?;
        let means = scorer.means()?;
        let folded = folds.then(|| scorer.folded(&means, point.clone())).transpose()?;
        Ok(Some(ScoredSet { scorer, means, folded }))
    };
    sets.iter().map(of_set).collect()
}

fn surveyed<'a>(sets: &[FittedSet<'a>], scored: &'a [Option<ScoredSet<'a>>]) -> Vec<SetWithScores<'a>> {
    sets.iter().zip(scored).map(|((set, _), scored)| (*set, scored.as_ref())).collect()
}

/// Finds what each data set's MC expects at the fitted values `x`.
pub fn surveys(
    sets: &[FittedSet<'_>],
    coordinates: &Coordinates,
    x: &[f64],
) -> Result<Vec<McPass>, StreamError> {
    let points = [&coordinates.jets(x), &coordinates.slopes(x)];
    let scored = scored(sets, points[1])?;
    Ok(survey_all(&surveyed(sets, &scored), points)?.1)
}

/// Returns (1 + H⁻¹K)⁻¹, where K is how the gradient follows the background shares that a correction takes as fixed
/// numbers. It turns the step that a fit made from those shares into the step to where the two agree.
pub fn share_response(
    sets: &[EventLikelihood<'_>],
    coordinates: &Coordinates,
    x: &[f64],
    inverse_hessian: &Array2<f64>,
) -> Result<Option<Array2<f64>>, StreamError> {
    let point = coordinates.slopes(x);
    let mut response = Array2::zeros(inverse_hessian.dim());
    for set in sets.iter().filter(|set| set.has_moving_correction(&point)) {
        let scorer = Scorer::new(set, &point)?;
        response -= &sidebands::share_response(&scorer, &scorer.means()?);
    }
    Ok(resolvent(&inverse_hessian.dot(&response)))
}

/// The equation that the true values solve, to first order about the minimum: (H − `lost`) shift = `missed`.
struct Linearised {
    lost: Array2<f64>,
    missed: Array1<f64>,
}

/// The shift from the minimum to the true values, and (1 − H⁻¹·lost)⁻¹ there.
struct TrueValues {
    shift: Array1<f64>,
    correction: Array2<f64>,
}

/// Finds the true values by Newton's method. The data sets that fold in resolution are not linearised; `linear`
/// counts their whole Hessians as lost.
fn solve(
    linear: &Linearised,
    scored: &mut [Option<ScoredSet<'_>>],
    coordinates: &Coordinates,
    x: &[f64],
    inverse_hessian: &Array2<f64>,
) -> Result<Option<TrueValues>, StreamError> {
    let mut folding: Vec<&mut ScoredSet<'_>> =
        scored.iter_mut().flatten().filter(|set| set.folded.is_some()).collect();
    let mut shift = Array1::zeros(x.len());
    for _ in 0..MAX_UNFOLDING_STEPS {
        let mut lost = linear.lost.clone();
        let mut missed = &linear.missed + &linear.lost.dot(&shift);
        for folded in folding.iter().filter_map(|set| set.folded.as_ref()) {
            lost -= &folded.information;
            missed += &folded.missed_gradient;
        }
        let Some(correction) = resolvent(&inverse_hessian.dot(&lost)) else { return Ok(None) };
        let step = correction.dot(&(inverse_hessian.dot(&missed) - &shift));
        let is_small = |(step, variance): (&f64, &f64)| step.abs() <= UNFOLDED * variance.sqrt();
        if folding.is_empty() || step.iter().zip(inverse_hessian.diag()).all(is_small) {
            return Ok(Some(TrueValues { shift: shift + step, correction }));
        }
        // No step goes more than half the way to a bound, so that a width stays positive.
        let room = |(i, [low, high]): (usize, [f64; 2])| {
            let wall = if step[i] < 0.0 { low } else { high };
            if step[i] == 0.0 { 1.0 } else { 0.5 * (wall - x[i] - shift[i]) / step[i] }
        };
        let length = coordinates.bounds().into_iter().enumerate().map(room).fold(1.0, f64::min);
        shift.scaled_add(length, &step);
        let truth = coordinates.slopes(&Vec::from_iter(x.iter().zip(&shift).map(|(x, shift)| x + shift)));
        for set in &mut folding {
            set.folded = Some(set.scorer.folded(&set.means, truth.clone())?);
        }
    }
    Ok(None)
}

/// What the data sets add to the plain Hessian errors, before resolution is undone.
struct DataTerms {
    linear: Linearised,
    /// The gradient's variance from the data exceeds the Hessian by this much.
    excess: Array2<f64>,
    signal_mc: Vec<Option<SignalMc>>,
}

/// Gathers the effects of weights, learned backgrounds, resolution and shared samples from all data sets.
fn data_terms<'a>(
    sets: &[FittedSet<'a>],
    scored: &[Option<ScoredSet<'_>>],
    shared: &[SharedSample],
    points: [&'a Point; 2],
) -> Result<DataTerms, StreamError> {
    let jets = points[0];
    let zeros = || Array2::zeros([jets.variables(); 2]);
    let mut linear = Linearised { lost: zeros(), missed: Array1::zeros(jets.variables()) };
    let mut excess = zeros();
    let mut signal_mc = vec![None; sets.len()];
    for (index, &(set, generator)) in sets.iter().enumerate() {
        if generator == Some(McGenerator::Flat) {
            let hessian = set.evaluate(jets, Order::Hessian)?.hessian;
            excess += &(set.score_variance(jets, true)? - &hessian);
            linear.lost += &hessian;
            continue;
        }
        excess += &set.excess_variance(jets)?.unwrap_or_else(zeros);
        if let Some(ScoredSet { scorer, means, .. }) = &scored[index] {
            linear.lost -= &sidebands::share_response(scorer, means);
        }
        let Some(generator) = generator else { continue };
        let comparison = Scorer::new(set, points[1])?.compare(generator)?;
        if let Some(response) = &comparison.response {
            linear.lost += &response.lost_information;
            linear.missed += &response.missed_gradient;
        }
        signal_mc[index] =
            Some(SignalMc { chi2: comparison.chi2, is_corrected: comparison.response.is_some() });
    }
    for SharedSample { sets: [first, second], positions } in shared {
        excess += &sets[*first].0.shared_variance(sets[*second].0, *positions, jets)?.unwrap_or_else(zeros);
    }
    Ok(DataTerms { linear, excess, signal_mc })
}

/// Finds the errors at the minimum `x` of the data sets' likelihoods and any constraints, whose inverse Hessian is
/// given.
pub fn errors(
    sets: &[FittedSet<'_>],
    shared: &[SharedSample],
    coordinates: &Coordinates,
    x: &[f64],
    inverse_hessian: &Array2<f64>,
) -> Result<FitCovariances, StreamError> {
    let jets = coordinates.jets(x);
    let points = [&jets, &coordinates.slopes(x)];
    let mut scored = scored(sets, points[1])?;
    let DataTerms { linear, excess, mut signal_mc } = data_terms(sets, &scored, shared, points)?;

    let solution = solve(&linear, &mut scored, coordinates, x, inverse_hessian)?;
    let folds = sets.iter().any(|(_, generator)| *generator == Some(McGenerator::Flat));
    let is_unfolded = folds.then_some(solution.is_some());
    let TrueValues { shift, correction } = solution.unwrap_or_else(|| {
        signal_mc.iter_mut().flatten().for_each(|set: &mut SignalMc| set.is_corrected = false);
        scored.iter_mut().flatten().for_each(|set| set.folded = None);
        TrueValues { shift: Array1::zeros(x.len()), correction: Array2::eye(x.len()) }
    });
    let (from_mc, surveys) = survey_all(&surveyed(sets, &scored), points)?;
    let with_scores = Vec::from_iter(scored.iter().flatten().map(|set| (&set.scorer, &set.means)));
    let has_sidebands = sets.iter().any(|(set, _)| set.is_corrected());
    let from_sidebands = has_sidebands.then(|| sideband_variance(&with_scores, x.len())).transpose()?;

    // D⁻¹, which is H⁻¹ where nothing is lost. The gradient's variance is H + excess from the data.
    let bread = correction.dot(inverse_hessian);
    let sandwich = |variance: &Array2<f64>| bread.dot(variance).dot(&bread.t());
    Ok(FitCovariances {
        shift,
        covariance: bread.dot(&correction.t()) + sandwich(&excess),
        covariance_mc: sandwich(&from_mc),
        covariance_background: from_sidebands.as_ref().map(sandwich),
        is_unfolded,
        signal_mc,
        surveys,
    })
}
