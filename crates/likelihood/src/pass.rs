//! One fused pass over events, for Σ w ln T or Σ w I with its exact gradient and Hessian.
//!
//! I = Σₕ |Mₕ|² is the intensity, and T = I + Σ k B adds the backgrounds. For a sum of φ(T), the Hessian has three parts:
//!
//! 1. 2 Re Σ φ′ M* ∂²M. Summing each amplitude's jet against φ′M*, and multiplying by the couplings' jets
//!    afterwards, gives this and the gradient at once. The backgrounds' Σ φ′ B ∂²k is found in the same way.
//! 2. 2 Re Σ φ′ ∂M* ∂M, a Gram matrix of the [`Rows`].
//! 3. Σ φ″ ∂T ∂T, the products of the rows' scores and of the backgrounds whose k is fitted.
//!
//! So the work on an event does not depend on how the couplings are parametrised.

use argand_core::{Basis, Column, ComplexJet, Evaluation, Jet, Order, sum_of_logarithms};
use ndarray::{Array2, Axis};
use num_complex::Complex64;

use crate::gram::Gram;
use crate::kernel::Pair;
use crate::products::{Products, paired};
use crate::rows::{Rows, along};

/// What is summed over events.
#[derive(Clone, Copy)]
pub(crate) enum Summand<'a> {
    /// ln T, given each background's k.
    Logarithm(&'a [Jet]),
    /// The intensity, given the overlaps of the fixed amplitudes, which need not be summed again.
    Intensity(&'a Gram),
}

pub(crate) struct Pass<'a> {
    rows: Rows<'a>,
    couplings: &'a [ComplexJet],
    backgrounds: &'a [Jet],
    /// The rows' directions, and then two lines for each background whose k is fitted.
    directions: Array2<f64>,
    /// The variables that T depends on, with their directions, if they are so much fewer than the scores
    /// that it pays to take products of ∂T itself. That is so with many incoherent terms.
    fewer: Option<(Vec<usize>, Array2<f64>)>,
    summand: Summand<'a>,
    order: Order,
}

/// What a pass has summed so far.
pub(crate) struct Sums {
    value: f64,
    /// Σ φ′ M* Aₙ, as a function of the shape variables in Aₙ alone.
    overlaps: Vec<ComplexJet>,
    /// Σ φ′ B.
    backgrounds: Vec<f64>,
    gram: Gram,
    /// Σ −4φ″ s sᵀ of the scores s.
    scores: Products,
}

impl Sums {
    pub(crate) fn merge(mut self, other: Self) -> Self {
        self.absorb(&other);
        self
    }

    pub(crate) fn absorb(&mut self, other: &Self) {
        self.value += other.value;
        for (sum, overlap) in self.overlaps.iter_mut().zip(&other.overlaps) {
            *sum = std::mem::take(sum) + overlap;
        }
        self.backgrounds.iter_mut().zip(&other.backgrounds).for_each(|(sum, part)| *sum += part);
        self.gram += &other.gram;
        self.scores += &other.scores;
    }
}

impl<'a> Pass<'a> {
    pub(crate) fn new(
        basis: &'a Basis,
        couplings: &'a [ComplexJet],
        summand: Summand<'a>,
        order: Order,
        variables: usize,
    ) -> Self {
        let rows = Rows::new(basis, couplings, variables);
        let backgrounds = if let Summand::Logarithm(backgrounds) = summand { backgrounds } else { &[] };
        let (own, fitted) = (rows.directions.nrows(), backgrounds.iter().filter(|k| k.varies()));
        let mut directions = Array2::zeros((own + 2 * fitted.clone().count(), variables));
        directions.slice_axis_mut(Axis(0), (..own).into()).assign(&rows.directions);
        for (line, k) in (own..).step_by(2).zip(fitted) {
            k.slopes().for_each(|(variable, slope)| directions[[line, variable]] = 0.5 * slope.get(0));
        }
        let moved: Vec<usize> =
            (0..variables).filter(|i| directions.column(*i).iter().any(|entry| *entry != 0.0)).collect();
        let fewer = (2 * moved.len() < directions.nrows())
            .then(|| (moved.clone(), directions.select(Axis(1), &moved)));
        Self { rows, couplings, backgrounds, directions, fewer, summand, order }
    }

    pub(crate) fn empty(&self) -> Sums {
        let scores = self.fewer.as_ref().map_or(self.directions.nrows(), |(moved, _)| moved.len());
        let [rows, scores] = match (self.order, self.summand) {
            (Order::Hessian, Summand::Logarithm(_)) => [self.rows.terms.len(), scores],
            (Order::Hessian, Summand::Intensity(_)) => [self.rows.terms.len(), 0],
            _ => [0, 0],
        };
        Sums {
            value: 0.0,
            overlaps: vec![ComplexJet::default(); self.couplings.len()],
            backgrounds: vec![0.0; self.backgrounds.len()],
            gram: Gram::zeros(rows),
            scores: Products::zeros(scores),
        }
    }

    /// The sums of the intensity when no amplitude floats, which need no events.
    pub(crate) fn sums_from(&self, gram: &Gram) -> Sums {
        let values = &self.rows.values;
        let overlap = |n: usize| {
            values.iter().enumerate().map(|(m, c)| c.conj() * gram.get(m, n)).sum::<Complex64>().into()
        };
        Sums { value: gram.total(values), overlaps: (0..values.len()).map(overlap).collect(), ..self.empty() }
    }

    /// Adds one block, with each background's B.
    pub(crate) fn add(
        &self,
        sums: &mut Sums,
        amplitudes: &[ComplexJet],
        backgrounds: &[Column],
        weight: &Column,
    ) {
        let mut block = self.rows.evaluate(amplitudes);
        let mut total = std::mem::take(&mut block.intensity);
        self.backgrounds
            .iter()
            .zip(backgrounds)
            .for_each(|(k, density)| total.add_scaled(k.number(), density));

        let slope = match (self.summand, weight) {
            (Summand::Intensity(_), _) => {
                sums.value += total.product(1.0, weight).sum();
                weight.clone()
            }
            (Summand::Logarithm(_), &Column::Uniform(weight)) => {
                sums.value += weight * sum_of_logarithms(&total.lanes());
                total.map(|total| weight / total)
            }
            (Summand::Logarithm(_), Column::Varying(_)) => {
                // An event without weight may lie on a zero of the model.
                total = Column::combine(
                    [&total, weight],
                    |[total, weight]| if weight == 0.0 { 1.0 } else { total },
                );
                sums.value += Jet::from(total.clone()).ln().value().product(1.0, weight).sum();
                Column::combine([weight, &total], |[weight, total]| weight / total)
            }
        };
        if self.order == Order::Value {
            return;
        }
        for (term, total) in self.rows.basis.terms.iter().zip(&block.totals) {
            let probe = total.scaled(&slope);
            for n in term.clone() {
                add_overlap(&mut sums.overlaps[n], &probe, &block.rows[n], &amplitudes[n]);
            }
        }
        let fitted = || (0..self.backgrounds.len()).filter(|index| self.backgrounds[*index].varies());
        fitted().for_each(|index| sums.backgrounds[index] += backgrounds[index].product(1.0, &slope).sum());
        if self.order == Order::Gradient {
            return;
        }
        self.rows.add_shape_rows(&mut block, amplitudes);
        sums.gram.add_rows(&block.rows, &slope, |n, m| {
            self.rows.terms[n] == self.rows.terms[m] && self.known_overlap(n, m).is_none()
        });
        if matches!(self.summand, Summand::Logarithm(_)) {
            let mut scores = self.rows.scores(&block);
            scores.extend(fitted().map(|index| Pair::new([&backgrounds[index]; 2])));
            if let Some((_, directions)) = &self.fewer {
                scores = paired(&along(directions.view(), scores, 1.0));
            }
            sums.scores
                .add(&scores, &Column::combine([&slope, &total], |[slope, total]| 4.0 * slope / total));
        }
    }

    fn known_overlap(&self, n: usize, m: usize) -> Option<Complex64> {
        let is_fixed = |row: usize| self.rows.basis.floats.get(row) == Some(&false);
        match self.summand {
            Summand::Intensity(fixed) if is_fixed(n) && is_fixed(m) => Some(fixed.get(n, m)),
            _ => None,
        }
    }

    /// Σ w ∇ln T ∇ln Tᵀ, after a pass of [`Summand::Logarithm`] to [`Order::Hessian`].
    pub(crate) fn score_products(&self, sums: &Sums) -> Array2<f64> {
        match &self.fewer {
            Some((moved, _)) => sums.scores.scattered(moved, self.directions.ncols()),
            None => {
                self.directions.t().dot(&sums.scores.matrix(self.directions.nrows())).dot(&self.directions)
            }
        }
    }

    /// The sum and its derivatives.
    pub(crate) fn finish(&self, mut sums: Sums) -> Evaluation {
        let mut linear = ComplexJet::dot(self.couplings, &sums.overlaps).re * 2.0;
        self.backgrounds.iter().zip(&sums.backgrounds).for_each(|(k, sum)| linear.add_scaled(*sum, k));
        let mut result =
            Evaluation { value: sums.value, ..Evaluation::from_jet(&linear, self.directions.ncols()) };
        if self.order == Order::Hessian {
            let (rows, directions) = (self.rows.terms.len(), &self.rows.directions);
            for (n, m) in (0..rows).flat_map(|m| (0..=m).map(move |n| (n, m))) {
                if let Some(known) = self.known_overlap(n, m) {
                    sums.gram.set(n, m, known);
                }
            }
            let real_form = Array2::from_shape_fn((2 * rows, 2 * rows), |(a, b)| {
                let entry = sums.gram.get(a / 2, b / 2);
                2.0 * [[entry.re, -entry.im], [entry.im, entry.re]][a % 2][b % 2]
            });
            result.hessian += &directions.t().dot(&real_form).dot(directions);
            if matches!(self.summand, Summand::Logarithm(_)) {
                result.hessian -= &self.score_products(&sums);
            }
        }
        result
    }
}

/// Adds Σ conj(`probe`) · `amplitude`, derivatives and all. `row` is the amplitude's value.
fn add_overlap(sum: &mut ComplexJet, probe: &Pair, row: &Pair, amplitude: &ComplexJet) {
    let value = probe.dot(row);
    let mut overlap = ComplexJet::from(value);
    for (term, columns) in amplitude.terms() {
        let coefficient = probe.dot(&Pair::new(columns));
        overlap.re.set_term(term, coefficient.re);
        overlap.im.set_term(term, coefficient.im);
    }
    *sum = std::mem::take(sum) + &overlap;
}
