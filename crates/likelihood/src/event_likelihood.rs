//! The likelihood of one data set.

use std::sync::Arc;

use argand_core::{
    AmplitudeSource, BATCH, BLOCK, Column, ComplexJet, Evaluation, EventBlock, EventStream, Jet, Objective,
    Order, PartialSum, Point, StreamError, combined, tree_reduce,
};
use ndarray::{Array1, Array2, Axis};

use crate::cache::{AmplitudeCache, CachedBlock, WeightTotals, sum_kept};
use crate::data::{CachedSample, Composition};
use crate::error::{LikelihoodError, SampleRole};
use crate::frozen::FrozenShapes;
use crate::normalisation::Normalisation;
use crate::pass::{Pass, PassSummand, PassSums};
use crate::picked::{PickedComponents, picked_states};
use crate::scores::{Shares, Stratum};
use crate::sidebands::SidebandCorrection;

/// A normalised density below this is a zero that a minimiser has run into.
const VANISHING: f64 = 1e-8;
/// A normalised density below this, at an event of negative weight, is on the slope of such a zero.
const SMALL_DENSITY: f64 = 1e-2;

/// The negative log-likelihood of one data set, −α Σₖ wₖ ln T(pₖ) with T = f I/N + Σ f_b B/N_b. The data's
/// amplitudes are cached.
///
/// The pass over the data treats ν = ln N as one more variable, which scales every coupling by e^(−ν/2);
/// the chain rule then brings in how ν depends on the others.
#[derive(Clone)]
pub struct EventLikelihood<'a> {
    /// The data, and then each subtracted sample.
    pub(crate) parts: Arc<[CachedSample]>,
    pub(crate) totals: WeightTotals,
    pub(crate) composition: Composition<'a>,
    pub(crate) normalisation: Normalisation<'a>,
    /// The correction for learned backgrounds, if there are any.
    pub(crate) correction: Option<SidebandCorrection>,
}

/// The factors in T at one point, as functions of the variables, then ν, and then perhaps each ln N_b.
pub(crate) struct NormalisedFactors {
    pub(crate) couplings: Vec<ComplexJet>,
    pub(crate) backgrounds: Vec<Jet>,
    pub(crate) variables: usize,
    /// The logarithm ν of the normalisation, as a function of the variables alone.
    pub(crate) logarithm: Evaluation,
}

impl NormalisedFactors {
    /// Returns the derivatives of the variables and of the logarithms with respect to the variables.
    pub(crate) fn jacobian(&self) -> Array2<f64> {
        let fit_variables = self.logarithm.gradient.len();
        let mut jacobian = Array2::zeros((self.variables, fit_variables));
        jacobian.diag_mut().fill(1.0);
        jacobian.row_mut(fit_variables).assign(&self.logarithm.gradient);
        jacobian
    }
}

impl<'a> EventLikelihood<'a> {
    /// Reads and caches the data, and checks that the likelihood exists at `start`.
    pub fn new(
        data: &dyn EventStream,
        composition: Composition<'a>,
        normalisation: Normalisation<'a>,
        start: &Point,
    ) -> Result<Self, LikelihoodError> {
        let read = |sample| CachedSample::read(normalisation.source, sample, &composition, start);
        let mut parts = vec![read((data, SampleRole::Data))?];
        if let Composition::Subtracted(samples) = &composition {
            for (index, (sample, share)) in samples.iter().enumerate().filter(|(_, (_, share))| *share > 0.0)
            {
                parts.push(
                    read((*sample, SampleRole::Subtracted(index)))?
                        .scaled_to(-share * parts[0].sums.totals.weight),
                );
            }
        }
        let mut totals = WeightTotals::default();
        parts.iter().for_each(|part| totals += part.sums.totals);
        totals.require_weight(SampleRole::Data)?;
        Ok(Self { parts: parts.into(), totals, composition, normalisation, correction: None })
    }

    /// Returns a likelihood that keeps to the MC's moments however far the shapes move, if this one takes moments.
    pub fn with_rough_moments(&self) -> Option<Self> {
        Some(self.normalised_by(self.normalisation.with_rough_moments()?))
    }

    /// Returns the same likelihood with moments that follow the shapes at `point`, if this one's no longer do.
    pub fn with_moments_at(&self, point: &Point) -> Result<Option<Self>, StreamError> {
        Ok(self.normalisation.with_moments_at(point)?.map(|normalisation| self.normalised_by(normalisation)))
    }

    /// Returns a much cheaper likelihood with nearly the same minimum, normalised on a thinned MC. There is one only if
    /// shapes float, moments do not apply, and the MC is most of a step's cost.
    pub fn on_thinned_mc(&self, start: &Point) -> Option<Self> {
        Some(self.normalised_by(self.normalisation.for_first_steps(start)?))
    }

    /// Returns the likelihood as the errors and the goodness of fit see it at `point`, which has first derivatives.
    /// Its MC may be thinned.
    pub fn for_errors_at(&self, point: &Point) -> Result<Option<Self>, StreamError> {
        Ok(self.normalisation.for_errors_at(point)?.map(|normalisation| self.normalised_by(normalisation)))
    }

    fn normalised_by(&self, normalisation: Normalisation<'a>) -> Self {
        Self {
            normalisation,
            composition: self.composition.clone(),
            parts: self.parts.clone(),
            totals: self.totals,
            correction: self.correction.clone(),
        }
    }

    /// Returns the same likelihood normalised by the direct sum over the MC, if this one takes moments.
    pub fn without_moments(&self) -> Option<Self> {
        Some(self.normalised_by(self.normalisation.without_moments()?))
    }

    /// Lays the data out for many likelihoods that are [picked](Self::picked) from it.
    pub fn unpack(&mut self, point: &Point) {
        let source = self.source();
        for part in Arc::get_mut(&mut self.parts).into_iter().flatten() {
            part.batches
                .iter_mut()
                .flat_map(|(_, blocks)| blocks)
                .for_each(|block| block.unpack(source, point));
        }
    }

    /// Returns the likelihood of some of the source's components, on the same cached events.
    pub fn picked(&self, source: &'a PickedComponents<'a>) -> Self {
        self.normalised_by(self.normalisation.picked(source, &source.amplitudes))
    }

    /// Returns the likelihood of another model on the same cached events. That model's `source` has the `picks` among
    /// this one's amplitudes, in rising order, and `composition` and `start` are in its own parameters. There is none if
    /// amplitudes float, or if the `first_events` of the data show that they are not the same.
    pub fn of_smaller_model(
        &self,
        (source, picks): (&'a dyn AmplitudeSource, &'a [usize]),
        composition: Composition<'a>,
        start: &Point,
        first_events: &EventBlock,
    ) -> Option<Self> {
        let basis = source.basis();
        let own = self.source().basis();
        let is_part = picks.is_sorted() && picks.len() == basis.size() && basis.states == own.states;
        (is_part && !own.floats.contains(&true) && !basis.floats.contains(&true)).then_some(())?;
        let cached = CachedBlock::new(self.source(), first_events)
            .amplitudes(self.source(), self.normalisation.start());
        let direct = CachedBlock::new(source, first_events).amplitudes(source, start);
        let are_alike = |(cached, direct): (&ComplexJet, &ComplexJet)| {
            let gap = (cached.clone() - direct).norm_sqr().value().sum();
            gap <= 1e-20 * direct.norm_sqr().value().sum()
        };
        picked_states(&cached, own.states, picks).iter().zip(&direct).all(are_alike).then_some(())?;
        let normalisation = self.normalisation.picked(source, picks);
        Some(Self { composition, normalisation, ..self.clone() }.with_shares_at(start))
    }

    /// Returns the likelihood with its shapes held. If it is [uncorrected](Self::uncorrected), a step in it needs
    /// no MC.
    pub fn frozen(&self, source: &'a FrozenShapes<'a>) -> Result<Self, StreamError> {
        if !self.source().basis().floats.contains(&true) {
            return Ok(self.clone());
        }
        Ok(Self {
            parts: self.parts.iter().map(|part| part.frozen(source, &source.point)).collect(),
            normalisation: self.normalisation.frozen(source)?,
            ..self.clone()
        })
    }

    /// Returns how much of the data is signal, and what is done about the rest.
    pub fn composition(&self) -> &Composition<'a> {
        &self.composition
    }

    /// Returns the effective number of events, (Σw)²/Σw², of the data or of a subtracted sample.
    pub fn effective_events_of(&self, sample: SampleRole) -> f64 {
        self.parts
            .iter()
            .find(|part| part.role == sample)
            .map_or(0.0, |part| part.sums.totals.effective_events())
    }

    /// Returns the source whose amplitudes are fitted.
    pub fn source(&self) -> &'a dyn AmplitudeSource {
        self.normalisation.source
    }

    /// Returns the size of the data and the subtracted samples together.
    pub fn totals(&self) -> WeightTotals {
        self.totals
    }

    /// Returns the sum of the data's weights, without the subtracted samples.
    pub fn data_weight(&self) -> f64 {
        self.parts[0].sums.totals.weight
    }

    /// Returns the mean of the events' purities, if each has one.
    pub fn mean_purity(&self) -> Option<f64> {
        matches!(self.composition, Composition::MixedPerEvent)
            .then(|| self.parts[0].sums.signal / self.data_weight())
    }

    /// Returns the shares of signal and backgrounds in the whole data set.
    pub(crate) fn mean_shares(&self, point: &Point) -> Shares {
        let (signal, backgrounds) = match self.mean_purity() {
            Some(purity) => (purity.into(), vec![(1.0 - purity).into()]),
            None => self.composition.shares(point),
        };
        Shares { signal, backgrounds }
    }

    /// Divides the data into groups of about equal purity.
    pub(crate) fn strata(&self, point: &Point) -> Vec<Stratum> {
        if self.mean_purity().is_none() {
            return vec![Stratum { weight: self.totals.weight, shares: self.mean_shares(point) }];
        }
        let stratum = |&[weight, signal]: &[f64; 2]| {
            let purity = (signal / weight).clamp(f64::EPSILON, 1.0);
            Stratum {
                weight,
                shares: Shares { signal: purity.into(), backgrounds: vec![(1.0 - purity).into()] },
            }
        };
        self.parts[0].sums.by_purity.iter().filter(|[weight, _]| *weight > 0.0).map(stratum).collect()
    }

    /// Returns the normalisation on the MC sample.
    pub fn normalisation(&self) -> &Normalisation<'a> {
        &self.normalisation
    }

    /// Returns α = Σw/Σw², which scales a weighted likelihood to its effective number of events.
    pub fn alpha(&self) -> f64 {
        self.totals.weight / self.totals.squared_weight
    }

    /// Divides the couplings and the backgrounds' shares by their normalisations at `point`.
    pub(crate) fn normalised(&self, point: &Point, order: Order) -> Result<NormalisedFactors, StreamError> {
        self.normalised_to(point, [order; 2], false)
    }

    /// Returns the factors for a pass that takes the products of scores. Those need no second derivatives of ν, which
    /// can cost a pass over the MC.
    pub(crate) fn normalised_for_scores(
        &self,
        point: &Point,
        moves_backgrounds: bool,
    ) -> Result<NormalisedFactors, StreamError> {
        self.normalised_to(point, [Order::Hessian, Order::Gradient], moves_backgrounds)
    }

    fn normalised_to(
        &self,
        point: &Point,
        [order, order_of_logarithm]: [Order; 2],
        moves_backgrounds: bool,
    ) -> Result<NormalisedFactors, StreamError> {
        let couplings = self.source().couplings(point);
        let (signal, shares) = self.composition.shares(point);
        let padding =
            |index: usize| self.correction.as_ref().map_or(0.0, |correction| correction.padding[index]);
        let shares = Vec::from_iter(shares.iter().enumerate().map(|(index, share)| share + padding(index)));
        let logarithm = self.normalisation.logarithm(&couplings, point, order_of_logarithm)?;
        let variable = if order == Order::Hessian { Jet::variable } else { Jet::linear_variable };
        let scale = signal.sqrt() * (variable(point.variables(), logarithm.value) * -0.5).exp();
        let background = |((share, mean), index): ((&Jet, f64), usize)| {
            if moves_backgrounds { share * (-Jet::variable(index, mean.ln())).exp() } else { share / mean }
        };
        Ok(NormalisedFactors {
            couplings: couplings.iter().map(|coupling| coupling * &scale).collect(),
            backgrounds: shares
                .iter()
                .zip(self.normalisation.backgrounds())
                .zip(point.variables() + 1..)
                .map(background)
                .collect(),
            variables: point.variables() + 1 + if moves_backgrounds { shares.len() } else { 0 },
            logarithm,
        })
    }

    fn pass<'b>(&'b self, factors: &'b NormalisedFactors, order: Order) -> Pass<'b> {
        Pass::new(
            self.source().basis(),
            &factors.couplings,
            PassSummand::Logarithm(&factors.backgrounds),
            order,
            factors.variables,
        )
    }

    /// Adds a block of any of the likelihood's samples, with these weights.
    pub(crate) fn add_block(
        &self,
        pass: &Pass<'_>,
        sums: &mut PassSums,
        block: &CachedBlock,
        weight: &Column,
        point: &Point,
    ) {
        match &block.held {
            AmplitudeCache::Packed(packed) if pass.takes_packed() && self.normalisation.picks.is_none() => {
                pass.add_packed(sums, packed, &block.backgrounds, weight)
            }
            AmplitudeCache::Packed(packed) if pass.takes_scores() && self.normalisation.picks.is_none() => {
                pass.add_scores(sums, packed, weight)
            }
            AmplitudeCache::PerAmplitude(all) if self.normalisation.picks.is_none() => {
                pass.add(sums, all, &block.backgrounds, weight)
            }
            _ => pass.add(sums, &self.normalisation.amplitudes(block, point), &block.backgrounds, weight),
        }
    }

    pub(crate) fn sum(
        &self,
        pass: &Pass<'_>,
        part: &CachedSample,
        point: &Point,
        weight: impl Fn(&CachedBlock) -> Column + Sync,
    ) -> Result<PassSums, StreamError> {
        let of_blocks = |blocks: &[CachedBlock]| {
            let mut sums = pass.empty();
            blocks.iter().for_each(|block| self.add_block(pass, &mut sums, block, &weight(block), point));
            sums
        };
        let merge = |mut sums: PassSums, later| {
            sums.absorb(later);
            sums
        };
        // A small sample has too few batches to keep every thread busy, so each is halved.
        let run = BATCH / BLOCK / 2;
        let of_batch = |sums: &mut PassSums, index: usize| {
            *sums = tree_reduce(&part.batches[index].1, run, &of_blocks, &merge)
        };
        sum_kept(&part.batches, part.team.as_deref(), || pass.empty(), of_batch)
    }

    /// Evaluates the objective with the logarithms of the normalisations as variables of their own.
    pub(crate) fn unchained(
        &self,
        factors: &NormalisedFactors,
        point: &Point,
        order: Order,
    ) -> Result<Evaluation, StreamError> {
        let pass = self.pass(factors, order);
        let scale = -self.alpha();
        let mut sums = pass.empty();
        let folds = self.correction.as_ref().map_or(&[][..], |correction| &correction.folds);
        for part in self.parts.iter().filter(|_| folds.is_empty()) {
            sums.absorb(self.sum(&pass, part, point, |block| block.weight.clone())?);
        }
        for fold in folds {
            let share = 1.0 / folds.len() as f64;
            sums.absorb(self.sum(&pass, fold, point, |block| block.weight.product(share, &Column::ONE))?);
        }
        let mut total = pass.finish(sums);
        if let Some(correction) = &self.correction {
            total += &self.correction_terms(correction, factors, point, order)?;
        }
        let Evaluation { value, gradient, hessian } = total;
        Ok(Evaluation {
            value: scale * (value + self.parts[0].sums.constant),
            gradient: gradient * scale,
            hessian: hessian * scale,
        })
    }

    /// Returns the variance that the data give to the gradient, measured on their own scores. The scores are
    /// centred if the number of events is used to take something else away.
    pub fn score_variance(&self, point: &Point, is_centred: bool) -> Result<Array2<f64>, StreamError> {
        let factors = self.normalised_for_scores(point, false)?;
        let is_centred = is_centred || self.parts.len() > 1 || self.is_corrected();
        let mut variance = Array2::zeros([point.variables(); 2]);
        for part in self.parts.iter() {
            variance += &self.variance_from(part, &factors, point, is_centred)?;
        }
        Ok(variance)
    }

    /// Returns one sample's part of the gradient's variance.
    fn variance_from(
        &self,
        part: &CachedSample,
        factors: &NormalisedFactors,
        point: &Point,
        is_centred: bool,
    ) -> Result<Array2<f64>, StreamError> {
        let products = self.pass(factors, Order::Hessian);
        let slopes = self.pass(factors, Order::Gradient);
        let sums = self.sum(&products, part, point, CachedBlock::squared_weight)?;
        let mut variance = products.score_products(&sums);
        if is_centred {
            let mean = slopes.finish(self.sum(&slopes, part, point, |block| block.weight.clone())?).gradient
                / part.sums.totals.weight;
            let rest = products.finish(sums).gradient - &mean * (0.5 * part.sums.totals.squared_weight);
            variance -= &(outer(&rest, &mean) + outer(&mean, &rest));
        }
        Ok(factors.jacobian().t().dot(&variance).dot(&factors.jacobian()) * self.alpha().powi(2))
    }

    /// Returns what the gradient's variance gains because `other`, a data set of the same model, subtracts one of
    /// this one's samples too. Its centred scores are then the same in both, but for the weights' scale.
    pub(crate) fn shared_variance(
        &self,
        other: &Self,
        positions: [usize; 2],
        point: &Point,
    ) -> Result<Option<Array2<f64>>, StreamError> {
        let [ours, theirs] = [(self, positions[0]), (other, positions[1])]
            .map(|(set, index)| set.parts.iter().find(|part| part.role == SampleRole::Subtracted(index)));
        let Some((ours, theirs)) = ours.zip(theirs) else { return Ok(None) };
        let ratio = other.alpha() * theirs.sums.totals.weight / (self.alpha() * ours.sums.totals.weight);
        let factors = self.normalised_for_scores(point, false)?;
        Ok(Some(self.variance_from(ours, &factors, point, true)? * (2.0 * ratio)))
    }

    /// Returns T at a block's events, if any of them has a negative weight.
    fn densities_if_signed(
        &self,
        block: &CachedBlock,
        factors: &NormalisedFactors,
        point: &Point,
    ) -> Option<Column> {
        block.weight.lanes().iter().any(|weight| *weight < 0.0).then_some(())?;
        let amplitudes = self.normalisation.amplitudes(block, point);
        let mut total = self.source().basis().intensity(&factors.couplings, &amplitudes).value().clone();
        for (factor, density) in factors.backgrounds.iter().zip(&block.backgrounds) {
            total.add_scaled(factor.number(), density);
        }
        Some(total)
    }

    /// Finds an event of negative weight at which the density vanishes, so that the objective falls without end.
    pub fn pole(&self, point: &Point) -> Result<Option<(SampleRole, u64)>, StreamError> {
        let factors = self.normalised(point, Order::Value)?;
        let in_block = |block: &CachedBlock| {
            let total = self.densities_if_signed(block, &factors, point)?;
            (0..BLOCK)
                .find(|lane| block.weight.get(*lane) < 0.0 && total.get(*lane) < VANISHING)
                .map(|lane| block.first_row + lane as u64)
        };
        for part in self.parts.iter() {
            let found_here = part.batches.iter().flat_map(|(_, blocks)| blocks).find_map(in_block);
            if let Some(row) = combined(part.team.as_deref(), found_here, Option::or)? {
                return Ok(Some((part.role, row)));
            }
        }
        Ok(None)
    }

    /// Returns how much of the objective's fall is owed to events of negative weight near a zero of the density.
    pub fn depth_of_poles(&self, point: &Point) -> Result<f64, StreamError> {
        let factors = self.normalised(point, Order::Value)?;
        let in_block = |block: &CachedBlock| {
            let depth = |[weight, total]: [f64; 2]| {
                let is_near = weight < 0.0 && total < SMALL_DENSITY;
                if is_near { weight * (total.max(f64::MIN_POSITIVE) / SMALL_DENSITY).ln() } else { 0.0 }
            };
            Some(
                Column::combine([&block.weight, &self.densities_if_signed(block, &factors, point)?], depth)
                    .sum(),
            )
        };
        let mut depth = 0.0;
        for part in self.parts.iter() {
            let here: f64 = part.batches.iter().flat_map(|(_, blocks)| blocks).filter_map(in_block).sum();
            depth += combined(part.team.as_deref(), here, |left, right| left + right)?;
        }
        Ok(self.alpha() * depth)
    }
}

pub(crate) fn outer(left: &Array1<f64>, right: &Array1<f64>) -> Array2<f64> {
    &left.view().insert_axis(Axis(1)) * right
}

impl Objective for EventLikelihood<'_> {
    fn evaluate(&self, point: &Point, order: Order) -> Result<Evaluation, StreamError> {
        let factors = self.normalised(point, order)?;
        let Evaluation { value, gradient, hessian } = self.unchained(&factors, point, order)?;
        let nu_index = point.variables();
        let of_nu = gradient[nu_index];
        let gradient = &factors.logarithm.gradient * gradient[nu_index]
            + gradient.slice_axis(Axis(0), (..nu_index).into());
        let mut whole = factors.logarithm.hessian;
        if order == Order::Hessian {
            let slopes = &factors.logarithm.gradient;
            let mixed = &hessian.row(nu_index).slice_axis(Axis(0), (..nu_index).into())
                + &(slopes * (0.5 * hessian[[nu_index, nu_index]]));
            for ((i, j), entry) in whole.indexed_iter_mut() {
                *entry = *entry * of_nu + hessian[[i, j]] + (mixed[i] * slopes[j] + slopes[i] * mixed[j]);
            }
        }
        Ok(Evaluation { value, gradient, hessian: whole })
    }

    /// For weighted events the gradient's variance is α² Σ w² g gᵀ, with g an event's score. A subtracted
    /// sample's weight follows from the samples' sizes, so those do not fluctuate, and g is centred in each.
    fn excess_variance(&self, point: &Point) -> Result<Option<Array2<f64>>, StreamError> {
        if !self.totals.is_weighted() && !self.is_corrected() {
            return Ok(None);
        }
        Ok(Some(self.score_variance(point, false)? - self.evaluate(point, Order::Hessian)?.hessian))
    }
}
