//! The likelihood of one data set.

use std::sync::Arc;

use argand_core::{
    AmplitudeSource, BLOCK, Column, ComplexJet, Evaluation, EventStream, Jet, Objective, Order, Point,
    StreamError, tree_reduce,
};
use ndarray::{Array1, Array2, Axis};

use crate::cache::{BLOCKS_PER_TASK, CachedBlock, Totals};
use crate::data::{Composition, Part};
use crate::error::{LikelihoodError, SampleRole};
use crate::normalisation::Normalisation;
use crate::pass::{Pass, Summand, Sums};
use crate::picked::Picked;

/// A normalised density below this is a zero that a minimiser has run into.
const VANISHING: f64 = 1e-8;

/// −α Σₖ wₖ ln T(pₖ), with T = f I/N + Σ f_b B/N_b, over data whose amplitudes are cached.
///
/// The pass over the data treats ν = ln N as one more variable, which scales every coupling by e^(−ν/2);
/// the chain rule then brings in how ν depends on the others.
pub struct EventLikelihood<'a> {
    /// The data, and then each subtracted sample.
    parts: Arc<[Part]>,
    totals: Totals,
    pub(crate) composition: Composition<'a>,
    pub(crate) normalisation: Normalisation<'a>,
}

/// The factors in T at one point, as functions of the variables, then ν, and then perhaps each ln N_b.
pub(crate) struct Normalised {
    pub(crate) couplings: Vec<ComplexJet>,
    pub(crate) backgrounds: Vec<Jet>,
    variables: usize,
    /// ν, as a function of the variables alone.
    pub(crate) logarithm: Evaluation,
}

impl Normalised {
    /// The derivatives of the variables and the logarithms in the variables.
    pub(crate) fn jacobian(&self) -> Array2<f64> {
        let own = self.logarithm.gradient.len();
        let mut jacobian = Array2::zeros((self.variables, own));
        jacobian.diag_mut().fill(1.0);
        jacobian.row_mut(own).assign(&self.logarithm.gradient);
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
        let read = |sample| Part::read(normalisation.source, sample, &composition, start);
        let mut parts = vec![read((data, SampleRole::Data))?];
        if let Composition::Subtracted(samples) = &composition {
            for (index, (sample, share)) in samples.iter().enumerate().filter(|(_, (_, share))| *share > 0.0)
            {
                parts.push(
                    read((*sample, SampleRole::Subtracted(index)))?
                        .scaled_to(-share * parts[0].totals.weight),
                );
            }
        }
        let mut totals = Totals::default();
        parts.iter().for_each(|part| totals += part.totals);
        totals.require_weight(SampleRole::Data)?;
        Ok(Self { parts: parts.into(), totals, composition, normalisation })
    }

    /// A much cheaper likelihood with nearly the same minimum, normalised on part of the MC. There is one
    /// only if shapes float and the MC is most of a step's cost.
    pub fn approximation(&self, start: &Point) -> Option<Self> {
        (self.normalisation.totals().events > 3 * self.totals.events).then_some(())?;
        let (normalisation, composition) = (self.normalisation.thinned(start)?, self.composition.clone());
        Some(Self { normalisation, composition, parts: self.parts.clone(), totals: self.totals })
    }

    /// The likelihood of some of its components, on the same cached events.
    pub fn picked(&self, source: &'a Picked<'a>) -> Self {
        Self {
            normalisation: self.normalisation.picked(source),
            composition: self.composition.clone(),
            parts: self.parts.clone(),
            totals: self.totals,
        }
    }

    pub fn composition(&self) -> &Composition<'a> {
        &self.composition
    }

    /// (Σw)²/Σw² of the data or of a subtracted sample.
    pub fn effective_events_of(&self, sample: SampleRole) -> f64 {
        self.parts.iter().find(|part| part.role == sample).map_or(0.0, |part| part.totals.effective_events())
    }

    pub fn source(&self) -> &'a dyn AmplitudeSource {
        self.normalisation.source
    }

    /// Of the data and the subtracted samples together.
    pub fn totals(&self) -> Totals {
        self.totals
    }

    /// The sum of the data's own weights.
    pub fn data_weight(&self) -> f64 {
        self.parts[0].totals.weight
    }

    /// The mean of the events' purities, if each has one.
    pub fn mean_purity(&self) -> Option<f64> {
        matches!(self.composition, Composition::MixedPerEvent)
            .then(|| self.parts[0].signal / self.data_weight())
    }

    pub fn normalisation(&self) -> &Normalisation<'a> {
        &self.normalisation
    }

    /// Scales a weighted likelihood to its effective number of events.
    pub fn alpha(&self) -> f64 {
        self.totals.weight / self.totals.squared_weight
    }

    pub(crate) fn normalised(
        &self,
        point: &Point,
        order: Order,
        moves_backgrounds: bool,
    ) -> Result<Normalised, StreamError> {
        let (couplings, (signal, shares)) = (self.source().couplings(point), self.composition.shares(point));
        let logarithm = self.normalisation.logarithm(&couplings, point, order)?;
        let scale = signal.sqrt() * (Jet::variable(point.variables(), logarithm.value) * -0.5).exp();
        let background = |((share, mean), index): ((&Jet, f64), usize)| {
            if moves_backgrounds { share * (-Jet::variable(index, mean.ln())).exp() } else { share / mean }
        };
        Ok(Normalised {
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

    fn pass<'b>(&'b self, at: &'b Normalised, order: Order) -> Pass<'b> {
        Pass::new(
            self.source().basis(),
            &at.couplings,
            Summand::Logarithm(&at.backgrounds),
            order,
            at.variables,
        )
    }

    fn sum(
        &self,
        pass: &Pass<'_>,
        part: &Part,
        point: &Point,
        weight: impl Fn(&Column) -> Column + Sync,
    ) -> Sums {
        let sum_blocks = |blocks: &[CachedBlock]| {
            let mut sums = pass.empty();
            for block in blocks {
                pass.add(
                    &mut sums,
                    &self.source().amplitudes(&block.prepared, point),
                    &block.backgrounds,
                    &weight(&block.weight),
                );
            }
            sums
        };
        tree_reduce(&part.blocks, BLOCKS_PER_TASK, &sum_blocks, &Sums::merge)
    }

    /// The objective, with the logarithms of the normalisations as variables of their own.
    pub(crate) fn unchained(&self, at: &Normalised, point: &Point, order: Order) -> Evaluation {
        let (pass, scale) = (self.pass(at, order), -self.alpha());
        let sums = self
            .parts
            .iter()
            .map(|part| self.sum(&pass, part, point, Column::clone))
            .fold(pass.empty(), Sums::merge);
        let Evaluation { value, gradient, hessian } = pass.finish(sums);
        Evaluation {
            value: scale * (value + self.parts[0].constant),
            gradient: gradient * scale,
            hessian: hessian * scale,
        }
    }

    /// One sample's part of the gradient's variance.
    fn variance_from(&self, part: &Part, at: &Normalised, point: &Point) -> Array2<f64> {
        let (products, slopes) = (self.pass(at, Order::Hessian), self.pass(at, Order::Gradient));
        let sums = self.sum(&products, part, point, |weight| weight.product(1.0, weight));
        let mut variance = products.score_products(&sums);
        if self.parts.len() > 1 {
            let mean =
                slopes.finish(self.sum(&slopes, part, point, Column::clone)).gradient / part.totals.weight;
            let rest = products.finish(sums).gradient - &mean * (0.5 * part.totals.squared_weight);
            variance -= &(outer(&rest, &mean) + outer(&mean, &rest));
        }
        at.jacobian().t().dot(&variance).dot(&at.jacobian()) * self.alpha().powi(2)
    }

    /// What the gradient's variance gains because `other`, a data set of the same model, subtracts one of this
    /// one's samples too. Its centred scores are then the same in both, but for the weights' scale.
    pub(crate) fn shared_variance(
        &self,
        other: &Self,
        positions: [usize; 2],
        point: &Point,
    ) -> Result<Option<Array2<f64>>, StreamError> {
        let [own, theirs] = [(self, positions[0]), (other, positions[1])]
            .map(|(set, index)| set.parts.iter().find(|part| part.role == SampleRole::Subtracted(index)));
        let Some((own, theirs)) = own.zip(theirs) else { return Ok(None) };
        let ratio = other.alpha() * theirs.totals.weight / (self.alpha() * own.totals.weight);
        Ok(Some(
            self.variance_from(own, &self.normalised(point, Order::Hessian, false)?, point) * (2.0 * ratio),
        ))
    }

    /// An event of negative weight at which the density vanishes, so that the objective falls without end.
    pub fn pole(&self, point: &Point) -> Result<Option<(SampleRole, u64)>, StreamError> {
        let at = self.normalised(point, Order::Value, false)?;
        let in_block = |block: &CachedBlock| {
            block.weight.lanes().iter().any(|weight| *weight < 0.0).then_some(())?;
            let mut total = self
                .source()
                .basis()
                .intensity(&at.couplings, &self.source().amplitudes(&block.prepared, point))
                .value()
                .clone();
            at.backgrounds
                .iter()
                .zip(&block.backgrounds)
                .for_each(|(k, density)| total.add_scaled(k.number(), density));
            (0..BLOCK)
                .find(|lane| block.weight.get(*lane) < 0.0 && total.get(*lane) < VANISHING)
                .map(|lane| block.first_row + lane as u64)
        };
        Ok(self.parts.iter().find_map(|part| Some((part.role, part.blocks.iter().find_map(in_block)?))))
    }
}

pub(crate) fn outer(a: &Array1<f64>, b: &Array1<f64>) -> Array2<f64> {
    &a.view().insert_axis(Axis(1)) * b
}

impl Objective for EventLikelihood<'_> {
    fn evaluate(&self, point: &Point, order: Order) -> Result<Evaluation, StreamError> {
        let at = self.normalised(point, order, false)?;
        let (sum, jacobian) = (self.unchained(&at, point, order), at.jacobian());
        Ok(Evaluation {
            value: sum.value,
            gradient: sum.gradient.dot(&jacobian),
            hessian: jacobian.t().dot(&sum.hessian).dot(&jacobian)
                + at.logarithm.hessian * sum.gradient[point.variables()],
        })
    }

    /// For weighted events the gradient's variance is α² Σ w² g gᵀ, with g an event's score. A subtracted
    /// sample's weight follows from the samples' sizes, so those do not fluctuate, and g is centred in each.
    fn excess_variance(&self, point: &Point) -> Result<Option<Array2<f64>>, StreamError> {
        if !self.totals.is_weighted() {
            return Ok(None);
        }
        let at = self.normalised(point, Order::Hessian, false)?;
        let variance =
            self.parts.iter().map(|part| self.variance_from(part, &at, point)).reduce(|sum, part| sum + part);
        let hessian = self.evaluate(point, Order::Hessian)?.hessian;
        Ok(variance.map(|variance| variance - hessian))
    }
}
