//! The term that keeps a learned background from biasing a fit.
//!
//! A shape B that was learned from a sample is never quite right, and the signal would take up what it misses. So
//! for each such background, with n_b events in the data, the objective gains
//!
//! n_b [mean of ln T over the background's sample − mean of ln T over the MC weighted by B].
//!
//! The sample cancels the data's background on average, and the weighted MC puts back exactly what T assumes. The
//! gradient at the truth therefore has mean zero for any B, which decides only how precise the fit is.
//!
//! Where the background is large, the sample's own scatter adds to the data's: the variance of its n_b events is
//! n_b + n_b²/n for a sample of n. The most precise fit weighs events by that. So T is padded with n_b²/n more events
//! of the shape B, and as many of the weighted MC join the data, where they leave the gradient's mean as it is.
//!
//! A fitted share enters n_b as a number and not as a variable, so a fit must be repeated until the two agree.

use std::sync::Arc;

use argand_core::{Column, Evaluation, EventStream, Jet, Order, PartialSum, Point, StreamError};
use ndarray::{Array1, Array2, Axis};

use crate::cache::{CachedBlock, sum_kept};
use crate::data::CachedSample;
use crate::error::{LikelihoodError, SampleRole};
use crate::event_likelihood::{EventLikelihood, NormalisedFactors, outer};
use crate::pass::{Pass, PassSummand};
use crate::products::{Products, paired};
use crate::scores::{KindSums, MeanScores, Scorer, gradient, weighted_sums};

/// The events that a background's density was learned from.
#[derive(Clone, Copy)]
pub struct BackgroundSample<'a> {
    /// The background's position among those of the data set.
    pub background: usize,
    /// Data sets that give the same number have the same events, whose fluctuations move them together.
    pub identity: usize,
    /// The first columns of its blocks are the backgrounds' densities, from trees that did not see the event.
    pub events: &'a dyn EventStream,
}

/// A [`BackgroundSample`] with its amplitudes cached.
pub(crate) struct Sideband {
    pub(crate) background: usize,
    identity: usize,
    part: CachedSample,
}

/// What a corrected likelihood has besides its data and its MC.
#[derive(Clone)]
pub(crate) struct SidebandCorrection {
    sidebands: Arc<[Sideband]>,
    /// The data with the densities of each fold of trees. Their mean ln T stands for the data's, since each event
    /// of the other samples has the density of one fold too.
    pub(crate) folds: Arc<[CachedSample]>,
    /// The point at which the shares in n_b are taken.
    shares_at: Point,
    /// For each background, what is added to its factor in T.
    pub(crate) padding: Vec<f64>,
}

impl Sideband {
    fn weight(&self) -> f64 {
        self.part.sums.totals.weight
    }

    pub(crate) fn mean_score(&self, scorer: &Scorer<'_>) -> Result<Array1<f64>, StreamError> {
        let empty = || KindSums(Array2::zeros((1, scorer.point.variables())));
        let add = |KindSums(sums): &mut KindSums, index: usize| {
            for block in &self.part.batches[index].1 {
                let (_, scores) = scorer.of_block(block);
                *sums += &weighted_sums(&scores.as_background, &block.weight);
            }
        };
        let KindSums(sums) = sum_kept(&self.part.batches, self.part.team.as_deref(), empty, add)?;
        Ok(sums.remove_axis(Axis(0)) / self.weight())
    }
}

impl<'a> EventLikelihood<'a> {
    /// Corrects the likelihood with the `samples` of its learned backgrounds. `folds` are the data again, with the
    /// densities of each fold of trees; without them the data's own densities are used. The shares at `nominal` set
    /// the padding. They need not be the true ones, but likelihoods can be compared only if they are the same.
    pub fn corrected(
        self,
        samples: &[BackgroundSample<'_>],
        folds: &[&dyn EventStream],
        [start, nominal]: [&Point; 2],
    ) -> Result<Self, LikelihoodError> {
        if samples.is_empty() {
            return Ok(self);
        }
        let read = |events, role| CachedSample::read(self.source(), (events, role), &self.composition, start);
        let sideband = |sample: &BackgroundSample<'_>| {
            let part = CachedSample::read(
                self.source(),
                (sample.events, SampleRole::Background(sample.background)),
                &self.composition,
                start,
            )?;
            Ok(Sideband { background: sample.background, identity: sample.identity, part })
        };
        let sidebands: Arc<[Sideband]> =
            samples.iter().map(sideband).collect::<Result<_, LikelihoodError>>()?;
        let (_, factors) = self.composition.shares(nominal);
        let shares = self.mean_shares(nominal).backgrounds;
        let mut padding = vec![0.0; shares.len()];
        for Sideband { background, part, .. } in sidebands.iter() {
            let events = self.totals.effective_events() * shares[*background].number().max(0.0);
            padding[*background] =
                factors[*background].number() * events / part.sums.totals.effective_events();
        }
        let correction = SidebandCorrection {
            sidebands,
            padding,
            folds: folds.iter().map(|fold| read(*fold, SampleRole::Data)).collect::<Result<_, _>>()?,
            shares_at: start.clone(),
        };
        Ok(Self { correction: Some(correction), ..self })
    }

    /// Whether a background's sample corrects the likelihood.
    pub fn is_corrected(&self) -> bool {
        self.correction.is_some()
    }

    /// Returns the same likelihood with its learned shapes taken as exact, which needs no pass over the MC.
    pub fn uncorrected(&self) -> Self {
        Self { correction: None, normalisation: self.normalisation.with_memory(), ..self.clone() }
    }

    /// Returns the same likelihood, with the sizes of the backgrounds in its correction taken at `point`.
    pub fn with_shares_at(&self, point: &Point) -> Self {
        let moved = |correction: &SidebandCorrection| SidebandCorrection {
            shares_at: point.clone(),
            ..correction.clone()
        };
        Self { correction: self.correction.as_ref().map(moved), ..self.clone() }
    }

    /// Whether the size of a background in its correction depends on the variables that `point` has derivatives in.
    pub fn has_moving_correction(&self, point: &Point) -> bool {
        let shares = self.mean_shares(point);
        self.sidebands().iter().any(|sideband| shares.backgrounds[sideband.background].varies())
    }

    /// Returns what is added to a background's share in T, for events whose own share of it is this.
    pub(crate) fn padding(&self, background: usize, share: f64) -> f64 {
        let padding = self.correction.as_ref().map_or(0.0, |correction| correction.padding[background]);
        if self.mean_purity().is_some() { padding * share } else { padding }
    }

    pub(crate) fn sidebands(&self) -> &[Sideband] {
        self.correction.as_ref().map_or(&[], |correction| &correction.sidebands)
    }

    /// Returns (Σw)²/Σw² of the sample of the background at this position, if that sample corrects the likelihood.
    pub fn sideband_events(&self, background: usize) -> Option<f64> {
        let sideband = self.sidebands().iter().find(|sideband| sideband.background == background)?;
        Some(sideband.part.sums.totals.effective_events())
    }

    /// Returns what the correction adds to Σ w ln T, in the variables of `normalised`.
    pub(crate) fn correction_terms(
        &self,
        correction: &SidebandCorrection,
        normalised: &NormalisedFactors,
        point: &Point,
        order: Order,
    ) -> Result<Evaluation, StreamError> {
        let mc_weight = self.normalisation.totals().weight;
        let shape_sums: Vec<f64> = self.normalisation.backgrounds().map(|mean| mean * mc_weight).collect();
        let mut total = Evaluation::from_jet(&Jet::default(), normalised.variables);
        for stratum in self.strata(&correction.shares_at) {
            let share_of = |sideband: &Sideband| stratum.shares.backgrounds[sideband.background].number();
            let padding_of = |sideband: &Sideband| self.padding(sideband.background, share_of(sideband));
            // A data event with a purity of its own has these odds in its density already.
            let purity = stratum.shares.signal.number();
            let odds = if self.mean_purity().is_some() { (1.0 - purity) / purity } else { 1.0 };
            let factors: Vec<Jet> = normalised.backgrounds.iter().map(|factor| factor * odds).collect();
            let summand = PassSummand::Logarithm(&factors);
            let pass =
                Pass::new(self.source().basis(), &normalised.couplings, summand, order, normalised.variables);

            let as_background = |block: &CachedBlock| {
                Column::sum_of_products(correction.sidebands.iter().map(|sideband| {
                    let scale = stratum.weight * (share_of(sideband) + padding_of(sideband))
                        / shape_sums[sideband.background];
                    (scale, &block.backgrounds[sideband.background], &block.weight)
                }))
            };
            let mut sums = self.normalisation.sum_blocks(
                || pass.empty(),
                |sums, block| self.add_block(&pass, sums, block, &as_background(block), point),
            )?;
            for sideband in correction.sidebands.iter() {
                let scale = -stratum.weight * share_of(sideband) / sideband.weight();
                let subtracted = self
                    .sum(&pass, &sideband.part, point, |block| block.weight.product(scale, &Column::ONE))?;
                sums.absorb(subtracted);
            }
            total += &pass.finish(sums);
            // A constant gives the padded T a mean of 1 again.
            let padding: f64 = correction.sidebands.iter().map(padding_of).sum();
            total.value -= stratum.weight * (1.0 + padding) * padding.ln_1p();
        }
        Ok(total)
    }
}

/// Returns how the objective's gradient changes with the variables through the shares in n_b, which its Hessian
/// leaves out.
pub(crate) fn share_response(scorer: &Scorer<'_>, means: &MeanScores) -> Array2<f64> {
    let variables = scorer.point.variables();
    let mut response = Array2::zeros((variables, variables));
    for Sideband { background, .. } in scorer.set.sidebands() {
        let missed = &means.backgrounds[*background] - &means.of_shapes[*background];
        response += &outer(&missed, &gradient(&scorer.shares.backgrounds[*background], variables));
    }
    response * scorer.set.alpha()
}

/// Returns the variance that the backgrounds' samples give to the gradient of these data sets' objectives.
pub(crate) fn sideband_variance(
    sets: &[(&Scorer<'_>, &MeanScores)],
    variables: usize,
) -> Result<Array2<f64>, StreamError> {
    let mut uses: Vec<(&Sideband, &Scorer<'_>, &MeanScores)> = sets
        .iter()
        .flat_map(|&(scorer, means)| {
            scorer.set.sidebands().iter().map(move |sideband| (sideband, scorer, means))
        })
        .collect();
    uses.sort_by_key(|(sideband, ..)| sideband.identity);
    let mut variance = Array2::zeros((variables, variables));
    for sharing in uses.chunk_by(|left, right| left.0.identity == right.0.identity) {
        let first = &sharing[0].0.part;
        let add = |products: &mut Products, batch: usize| {
            for position in 0..first.batches[batch].1.len() {
                let mut shifts = vec![Column::ZERO; variables];
                for (sideband, scorer, means) in sharing {
                    let block = &sideband.part.batches[batch].1[position];
                    let share = scorer.shares.backgrounds[sideband.background].number();
                    let scale = scorer.set.alpha() * share / sideband.weight();
                    let (_, scores) = scorer.of_block(block);
                    let centred = scores.as_background.iter().zip(&means.backgrounds[sideband.background]);
                    for (shift, (score, mean)) in shifts.iter_mut().zip(centred) {
                        shift.add_product(scale, &score.map(|score| score - mean), &block.weight);
                    }
                }
                products.add(&paired(&shifts), &Column::ONE);
            }
        };
        variance += &sum_kept(&first.batches, first.team.as_deref(), || Products::zeros(variables), add)?
            .matrix(variables);
    }
    Ok(variance)
}
