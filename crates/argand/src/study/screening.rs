//! The score test, which ranks any number of candidates without fitting them.
//!
//! At the model's minimum a candidate has the coupling zero. The slope of the likelihood in that coupling, measured
//! against its variance once the model's own couplings have taken up what they can, is a χ² of two degrees of freedom.

use std::sync::{Arc, OnceLock};

use argand_core::random::{Purpose, stream};
use argand_core::{BLOCK, Batch, EventStream, Order, StreamError, TransformedStream, fold_batches};
use argand_likelihood::{EventLikelihood, McMemory};
use nalgebra::DMatrix;
use ndarray::{Array2, Axis, concatenate};
use rand::RngExt;
use rand_distr::StandardNormal;

use super::candidates::Candidate;
use super::quietly;
use crate::analysis::{Analysis, FitParameters};
use crate::error::{Error, Result};
use crate::fit::{PreparedDataSet, likelihoods, objective_to};
use crate::model::Model;
use crate::sample::options::Options;

/// So many candidates are computed side by side.
const BATCH_SIZE: usize = 40;
/// The MC is thinned to about so many events, or to ten for each of the data's if that is more.
const ENOUGH_MC: u64 = 300_000;
/// So many imaginary samples without any further component show what chance can do.
const NULL_DRAWS: usize = 500;
/// They take their correlations from about so many of the data's events.
const NULL_EVENTS: usize = 4096;

/// What the test says of some candidates.
#[derive(Default)]
pub(super) struct Screened {
    /// Each one's χ², or `None` if the model cannot take it or has it already.
    pub(super) chi2: Vec<Option<f64>>,
    /// The largest χ² of them all in each of the imaginary samples, if those were asked for.
    pub(super) null_maxima: Vec<f64>,
}

impl Screened {
    fn append(&mut self, more: Self) {
        self.chi2.extend(more.chi2);
        self.null_maxima.resize(self.null_maxima.len().max(more.null_maxima.len()), 0.0);
        self.null_maxima.iter_mut().zip(more.null_maxima).for_each(|(most, other)| *most = most.max(other));
    }

    /// Lists the positions of those that have a χ², the largest first.
    pub(super) fn ranking(&self) -> Vec<usize> {
        let mut ranked =
            Vec::from_iter(self.chi2.iter().enumerate().filter_map(|(index, chi2)| Some((index, (*chi2)?))));
        ranked.sort_by(|first, second| second.1.total_cmp(&first.1));
        ranked.into_iter().map(|(index, _)| index).collect()
    }
}

/// What is wanted of a test, besides each candidate's χ².
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ScreenKind {
    /// A candidate that the model refuses is an error.
    UsersList,
    /// It is passed over.
    Table,
    /// It is passed over, and the imaginary samples are made.
    WithNull,
}

/// The samples of an analysis, held in memory for many tests.
pub(super) struct Screen {
    analysis: Analysis,
    held: Vec<PreparedDataSet>,
    /// A Gaussian number for each imaginary sample and each event.
    multipliers: OnceLock<Array2<f64>>,
    options: Options,
}

fn held(sample: &dyn EventStream, most: u64) -> Result<TransformedStream<'static>, StreamError> {
    let step = sample.rows().div_ceil(most).max(1);
    let mut position = 0;
    let keep = |kept: &mut Vec<Batch>, batch: Batch| {
        kept.extend((position % step == 0).then_some(batch));
        position += 1;
        Ok(())
    };
    fold_batches(sample, Vec::new(), Ok, keep).map(TransformedStream::unchanged)
}

/// Returns each candidate's χ² for each row of `slopes`. A candidate is given by its variables, and every other variable
/// is fitted.
fn efficient_chi2(
    slopes: &Array2<f64>,
    variance: &Array2<f64>,
    candidates: &[Vec<usize>],
) -> Vec<Option<Vec<f64>>> {
    let scales = variance.diag().mapv(|variance| if variance > 0.0 { variance.sqrt().recip() } else { 0.0 });
    let correlation = |rows: &[usize], columns: &[usize]| {
        DMatrix::from_fn(rows.len(), columns.len(), |i, j| {
            variance[[rows[i], columns[j]]] * scales[rows[i]] * scales[columns[j]]
        })
    };
    let pulls = |variables: &[usize]| {
        DMatrix::from_fn(variables.len(), slopes.nrows(), |i, draw| {
            slopes[[draw, variables[i]]] * scales[variables[i]]
        })
    };
    let fitted = Vec::from_iter(
        (0..scales.len()).filter(|variable| !candidates.iter().flatten().any(|tested| tested == variable)),
    );
    let inverse = |matrix: DMatrix<f64>| match matrix.len() {
        0 => Some(matrix),
        _ => matrix.iter().all(|entry| entry.is_finite()).then(|| matrix.pseudo_inverse(1e-7).ok())?,
    };
    let of_fitted = inverse(correlation(&fitted, &fitted));
    let fitted_pulls = pulls(&fitted);
    let chi2 = |tested: &Vec<usize>| {
        let cross = correlation(tested, &fitted);
        let regression = &cross * of_fitted.as_ref().filter(|_| !tested.is_empty())?;
        let residual = pulls(tested) - &regression * &fitted_pulls;
        let weighted = inverse(correlation(tested, tested) - regression * cross.transpose())? * &residual;
        Some(residual.component_mul(&weighted).row_sum().iter().copied().collect())
    };
    candidates.iter().map(chi2).collect()
}

impl Screen {
    pub(super) fn new(analysis: &Analysis, options: &Options) -> Result<Self> {
        let staged = analysis.staged(&analysis.joint()?, options)?;
        let sets = staged.len() as u64;
        let hold = |(staged, set): (PreparedDataSet, &crate::analysis::DataSet)| {
            Ok(PreparedDataSet {
                data: held(&staged.data, u64::MAX)?,
                mc: held(&staged.mc, (ENOUGH_MC / sets).max(10 * staged.data.rows()))?,
                // A ranking does without the correction for a learned background.
                backgrounds: if set.subtracts() { staged.backgrounds.clone() } else { Vec::new() },
                folds: Vec::new(),
                mc_memory: McMemory::default(),
                ..staged
            })
        };
        let held = staged.into_iter().zip(&analysis.datasets).map(hold).collect::<Result<_, StreamError>>();
        Ok(Self {
            analysis: analysis.clone(),
            held: held.map_err(Error::from_stream)?,
            multipliers: OnceLock::new(),
            options: Options { progress: options.progress.clone(), ..quietly(options) },
        })
    }

    /// Returns the slopes that imaginary samples have, with their variance. Each such sample weights the data's own
    /// events by Gaussian numbers, which keeps the correlations between all candidates and none of the signal.
    fn null_slopes(
        &self,
        joint: &FitParameters,
        terms: &[EventLikelihood<'_>],
        x: &[f64],
    ) -> Result<[Array2<f64>; 2], StreamError> {
        let point = joint.coordinates.slopes(x);
        let blocks = (NULL_EVENTS / BLOCK / terms.len()).max(1);
        let scores =
            terms.iter().map(|term| term.sampled_scores(&point, blocks)).collect::<Result<Vec<_>, _>>()?;
        let scores = concatenate(Axis(0), &Vec::from_iter(scores.iter().map(|rows| rows.view())))?;
        let multipliers = self.multipliers.get_or_init(|| {
            let mut generator = stream(self.options.seed, Purpose::ScoreField, 0);
            Array2::from_shape_simple_fn((NULL_DRAWS, scores.nrows()), || generator.sample(StandardNormal))
        });
        Ok([multipliers.dot(&scores), scores.t().dot(&scores)])
    }

    /// Tests the `candidates`, which `whole` has beside the model's own components.
    fn tested(&self, whole: Model, candidates: &[Candidate], kind: ScreenKind) -> Result<Screened> {
        let analysis = self.analysis.with_model(0, whole)?;
        let joint = analysis.joint()?;
        let with_samples = |(staged, held): (PreparedDataSet, &PreparedDataSet)| PreparedDataSet {
            source: Arc::clone(&staged.source),
            rule: staged.rule,
            data: held.data.clone(),
            mc: held.mc.clone(),
            backgrounds: held.backgrounds.clone(),
            folds: Vec::new(),
            mc_memory: McMemory::default(),
            bins: None,
        };
        let staged = analysis.staged(&joint, &quietly(&self.options))?;
        let staged = Vec::from_iter(staged.into_iter().zip(&self.held).map(with_samples));
        let terms = likelihoods(&analysis, &joint, &staged)?;
        let variables =
            Vec::from_iter(candidates.iter().map(|candidate| joint.variables_of(&candidate.name)));
        let mut x = joint.coordinates.start();
        variables.iter().flatten().for_each(|variable| x[*variable] = 0.0);

        let slopes = objective_to(Order::Gradient, &joint, &terms, &x).map_err(Error::from_stream)?.gradient;
        let mut variance = Array2::zeros([x.len(); 2]);
        for term in &terms {
            variance +=
                &term.score_variance(&joint.coordinates.jets(&x), true).map_err(Error::from_stream)?;
        }
        let chi2 = efficient_chi2(&slopes.insert_axis(Axis(0)), &variance, &variables);
        let mut screened =
            Screened { chi2: chi2.into_iter().map(|chi2| Some(chi2?[0])).collect(), ..Screened::default() };
        if kind == ScreenKind::WithNull {
            let [slopes, variance] = self.null_slopes(&joint, &terms, &x).map_err(Error::from_stream)?;
            for null_maxima in efficient_chi2(&slopes, &variance, &variables).into_iter().flatten() {
                screened.append(Screened { chi2: Vec::new(), null_maxima });
            }
        }
        Ok(screened)
    }

    /// Tests one batch. If the model refuses that, its halves are tried.
    fn batch(&self, model: &Model, candidates: &[Candidate], kind: ScreenKind) -> Result<Screened> {
        match (model.with_candidates(candidates), candidates) {
            (Ok(whole), _) => self.tested(whole, candidates, kind),
            (Err(error), [only]) if kind == ScreenKind::UsersList => Err(Error::option(
                "--chain",
                format!("the candidate `{}` cannot be added: {error}", only.name),
            )),
            (Err(_), [_]) => Ok(Screened { chi2: vec![None], ..Screened::default() }),
            (Err(_), _) => {
                let (first, second) = candidates.split_at(candidates.len() / 2);
                let mut screened = self.batch(model, first, kind)?;
                screened.append(self.batch(model, second, kind)?);
                Ok(screened)
            }
        }
    }

    /// Tests candidates beside a `model` that is at its minimum.
    pub(super) fn test(&self, model: &Model, candidates: &[Candidate], kind: ScreenKind) -> Result<Screened> {
        let model = model.with_shapes_fixed()?;
        // The test does not depend on a coupling's size, and giving one spares the model from finding its own.
        let sized = |candidate: &Candidate| {
            let mut sized = candidate.clone();
            if ["magnitude", "phase", "re", "im"].iter().all(|key| sized.entry.get(key).is_none()) {
                sized.entry["magnitude"] = 1.into();
            }
            sized
        };
        self.options.progress.begin("ranking candidates", candidates.len() as u64);
        let mut screened = Screened::default();
        for batch in candidates.chunks(BATCH_SIZE) {
            screened.append(self.batch(&model, &Vec::from_iter(batch.iter().map(sized)), kind)?);
            self.options.progress.advance(batch.len() as u64);
        }
        Ok(screened)
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    #[test]
    fn what_the_fitted_variables_explain_does_not_count() {
        let variance = array![[4.0, 1.0], [1.0, 1.0]];
        let chi2 =
            super::efficient_chi2(&array![[2.0, 3.0], [4.0, 1.0]], &variance, &[vec![1]]).remove(0).unwrap();
        assert!((chi2[0] - 2.5 * 2.5 / 0.75).abs() < 1e-9 && chi2[1].abs() < 1e-9);
    }
}
