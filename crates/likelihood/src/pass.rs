//! One fused pass over events, for Σ w ln T or Σ w I with its exact gradient and Hessian.
//!
//! I = Σₕ |Mₕ|² is the intensity, and T = I + Σ k B adds the backgrounds. For a sum of φ(T), the Hessian has three parts:
//!
//! 1. 2 Re Σ φ′ M* ∂²M. Summing each amplitude's jet against φ′M*, and multiplying by the couplings' jets
//!    afterwards, gives this and the gradient at once. The backgrounds' Σ φ′ B ∂²k is found in the same way.
//! 2. 2 Re Σ φ′ ∂M* ∂M, a Gram matrix of the [`AmplitudeRows`].
//! 3. Σ φ″ ∂T ∂T, the products of the rows' scores and of the backgrounds whose k is fitted.
//!
//! So the work on an event does not depend on how the couplings are parametrised.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use argand_core::{Basis, Column, ComplexJet, Evaluation, Jet, Order, PartialSum, Term, sum_of_logarithms};
use ndarray::{Array1, Array2, Axis};
use num_complex::Complex64;
use serde::{Deserialize, Serialize};

use crate::gram::Gram;
use crate::kernel::ComplexLanes;
use crate::packed::PackedAmplitudes;
use crate::products::{Products, paired};
use crate::rows::{AmplitudeRows, StateRows, along};

/// What is summed over events.
#[derive(Clone, Copy)]
pub(crate) enum PassSummand<'a> {
    /// The summand is ln T, with each background's factor k given.
    Logarithm(&'a [Jet]),
    /// The summand is the intensity. The overlaps of the fixed amplitudes are given, and need not be summed again.
    Intensity(&'a Gram),
}

/// A pass sums ln T or I over events at one point, with derivatives up to some order.
pub(crate) struct Pass<'a> {
    rows: AmplitudeRows<'a>,
    couplings: &'a [ComplexJet],
    backgrounds: &'a [Jet],
    /// The rows' directions, and then two lines for each background whose k is fitted.
    directions: Array2<f64>,
    /// The variables that T depends on, with their directions, if they are so much fewer than the scores
    /// that it pays to take products of ∂T itself. That is so with many incoherent terms.
    active_variables: Option<(Vec<usize>, Array2<f64>)>,
    summand: PassSummand<'a>,
    order: Order,
}

/// What a pass has summed so far.
#[derive(Serialize, Deserialize)]
pub(crate) struct PassSums {
    value: f64,
    /// The sum Σ φ′ M* Aₙ for each amplitude.
    overlaps: Vec<Complex64>,
    /// The further terms of each one's series in the shape variables of Aₙ alone.
    series: BTreeMap<(usize, Term), Complex64>,
    /// The sum Σ φ′ B for each background.
    backgrounds: Vec<f64>,
    gram: Gram,
    /// The products Σ −4φ″ s sᵀ of the scores s.
    scores: Products,
}

impl PartialSum for PassSums {
    fn absorb(&mut self, later: Self) {
        self.value += later.value;
        self.overlaps.iter_mut().zip(later.overlaps).for_each(|(sum, part)| *sum += part);
        later.series.into_iter().for_each(|(term, part)| *self.series.entry(term).or_default() += part);
        self.backgrounds.iter_mut().zip(later.backgrounds).for_each(|(sum, part)| *sum += part);
        self.gram += &later.gram;
        self.scores += &later.scores;
    }
}

impl<'a> Pass<'a> {
    pub(crate) fn new(
        basis: &'a Basis,
        couplings: &'a [ComplexJet],
        summand: PassSummand<'a>,
        order: Order,
        variables: usize,
    ) -> Self {
        let rows = AmplitudeRows::new(basis, couplings, variables);
        let backgrounds = if let PassSummand::Logarithm(backgrounds) = summand { backgrounds } else { &[] };
        let amplitude_lines = rows.directions.nrows();
        let fitted = backgrounds.iter().filter(|k| k.varies());
        let mut directions = Array2::zeros((amplitude_lines + 2 * fitted.clone().count(), variables));
        directions.slice_axis_mut(Axis(0), (..amplitude_lines).into()).assign(&rows.directions);
        for (line, k) in (amplitude_lines..).step_by(2).zip(fitted) {
            k.slopes().for_each(|(variable, slope)| directions[[line, variable]] = 0.5 * slope.get(0));
        }
        let moved: Vec<usize> = (0..variables)
            .filter(|variable| directions.column(*variable).iter().any(|entry| *entry != 0.0))
            .collect();
        let active_variables = (2 * moved.len() < directions.nrows())
            .then(|| (moved.clone(), directions.select(Axis(1), &moved)));
        Self { rows, couplings, backgrounds, directions, active_variables, summand, order }
    }

    pub(crate) fn empty(&self) -> PassSums {
        let scores = self.active_variables.as_ref().map_or(self.directions.nrows(), |(moved, _)| moved.len());
        let [rows, scores] = match (self.order, self.summand) {
            (Order::Hessian, PassSummand::Logarithm(_)) => [self.rows.terms.len(), scores],
            (Order::Hessian, PassSummand::Intensity(_)) => [self.rows.terms.len(), 0],
            _ => [0, 0],
        };
        PassSums {
            value: 0.0,
            overlaps: vec![Complex64::ZERO; self.couplings.len()],
            series: BTreeMap::new(),
            backgrounds: vec![0.0; self.backgrounds.len()],
            gram: Gram::zeros(rows),
            scores: Products::zeros(scores),
        }
    }

    /// Returns the sums of the intensity when no amplitude floats, which need no events.
    pub(crate) fn sums_from(&self, gram: &Gram) -> PassSums {
        let values = &self.rows.values;
        let overlap =
            |n: usize| values.iter().enumerate().map(|(m, c)| c.conj() * gram.get(m, n)).sum::<Complex64>();
        PassSums {
            value: gram.total(values),
            overlaps: (0..values.len()).map(overlap).collect(),
            ..self.empty()
        }
    }

    /// Whether [`Self::add_packed`] does this pass's work.
    pub(crate) fn takes_packed(&self) -> bool {
        self.order == Order::Gradient
            && self.rows.basis.is_coherent()
            && matches!(self.summand, PassSummand::Logarithm(_))
    }

    /// Whether T is one |M|². The scores are then the rows times M*, so their products hold the rows' Gram matrix too.
    pub(crate) fn takes_scores(&self) -> bool {
        self.order == Order::Hessian
            && self.rows.basis.is_coherent()
            && matches!(self.summand, PassSummand::Logarithm([]))
            && self.active_variables.is_none()
    }

    /// Adds a block as [`Self::add`] does, for a pass that [takes scores](Self::takes_scores) when no amplitude
    /// floats.
    pub(crate) fn add_scores(&self, sums: &mut PassSums, amplitudes: &PackedAmplitudes, weight: &Column) {
        let (intensity, scores) = amplitudes.intensity_and_scores(&self.rows.values);
        let (total, slope) = add_logarithms(sums, intensity, weight);
        add_summed_scores(sums, &scores, &slope);
        sums.scores.add(&scores, &curvature(&slope, &total));
    }

    /// Adds a block as [`Self::add`] does, in one loop over the packed amplitudes.
    pub(crate) fn add_packed(
        &self,
        sums: &mut PassSums,
        amplitudes: &PackedAmplitudes,
        backgrounds: &[Column],
        weight: &Column,
    ) {
        let mut rest = Column::ZERO;
        self.backgrounds
            .iter()
            .zip(backgrounds)
            .for_each(|(k, density)| rest.add_scaled(k.number(), density));
        let total = amplitudes.add_slopes(&self.rows.values, &rest, weight, &mut sums.overlaps);
        sums.value += weighted_logarithms(&total, weight);
        for (index, density) in
            backgrounds.iter().enumerate().filter(|(index, _)| self.backgrounds[*index].varies())
        {
            sums.backgrounds[index] +=
                Column::combine([density, weight, &total], |[density, weight, total]| {
                    density * weight / total
                })
                .sum();
        }
    }

    /// Adds one block, with each background's B.
    pub(crate) fn add(
        &self,
        sums: &mut PassSums,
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

        let (total, slope) = match self.summand {
            PassSummand::Intensity(_) => {
                sums.value += total.product(1.0, weight).sum();
                (total, weight.clone())
            }
            PassSummand::Logarithm(_) => add_logarithms(sums, total, weight),
        };
        if self.order == Order::Value {
            return;
        }
        let has_scores = self.order == Order::Hessian && matches!(self.summand, PassSummand::Logarithm(_));
        for (state, amplitudes) in block.states.iter().zip(self.rows.basis.by_state(amplitudes)) {
            self.add_overlaps(sums, state, amplitudes, &slope, has_scores);
        }
        let fitted = || (0..self.backgrounds.len()).filter(|index| self.backgrounds[*index].varies());
        fitted().for_each(|index| sums.backgrounds[index] += backgrounds[index].product(1.0, &slope).sum());
        if self.order == Order::Gradient {
            return;
        }
        self.rows.add_shape_rows(&mut block, amplitudes);
        for state in block.states.iter().filter(|_| !self.takes_scores()) {
            sums.gram.add_rows(&state.rows, &slope, |n, m| {
                self.rows.terms[n] == self.rows.terms[m] && self.known_overlap(n, m).is_none()
            });
        }
        if has_scores {
            let mut scores = self.rows.scores(&block);
            add_summed_scores(sums, &scores, &slope);
            scores.extend(fitted().map(|index| ComplexLanes::new([&backgrounds[index]; 2])));
            if let Some((_, directions)) = &self.active_variables {
                scores = paired(&along(directions.view(), scores, 1.0));
            }
            sums.scores.add(&scores, &curvature(&slope, &total));
        }
    }

    /// Adds Σ φ′ M* A of one state for each amplitude, with its series in the shape variables. A pass that
    /// `has_scores` takes only the series from here.
    fn add_overlaps(
        &self,
        sums: &mut PassSums,
        state: &StateRows,
        amplitudes: &[ComplexJet],
        slope: &Column,
        has_scores: bool,
    ) {
        for (term, total) in self.rows.basis.terms.iter().zip(&state.totals) {
            let probe = LazyCell::new(|| total.scaled(slope));
            for n in term.clone() {
                if !has_scores {
                    sums.overlaps[n] += probe.dot(&state.rows[n]);
                }
                for (term, columns) in amplitudes[n].terms() {
                    *sums.series.entry((n, term)).or_default() += probe.dot(&ComplexLanes::new(columns));
                }
            }
        }
    }

    fn known_overlap(&self, n: usize, m: usize) -> Option<Complex64> {
        let is_fixed = |row: usize| self.rows.basis.floats.get(row) == Some(&false);
        match self.summand {
            PassSummand::Intensity(fixed) if is_fixed(n) && is_fixed(m) => Some(fixed.get(n, m)),
            _ => None,
        }
    }

    /// Returns Σ w ∇ln T ∇ln Tᵀ, after a pass of [`PassSummand::Logarithm`] to [`Order::Hessian`].
    pub(crate) fn score_products(&self, sums: &PassSums) -> Array2<f64> {
        match &self.active_variables {
            Some((moved, _)) => sums.scores.scattered(moved, self.directions.ncols()),
            None => sandwiched(&sums.scores.matrix(self.directions.nrows()), &self.directions),
        }
    }

    /// Turns the sums into the total and its derivatives.
    pub(crate) fn finish(&self, mut sums: PassSums) -> Evaluation {
        let mut overlaps: Vec<ComplexJet> = sums.overlaps.iter().map(|overlap| (*overlap).into()).collect();
        for ((n, term), coefficient) in &sums.series {
            overlaps[*n].re.set_term(*term, coefficient.re);
            overlaps[*n].im.set_term(*term, coefficient.im);
        }
        let mut linear = Jet::default();
        for (coupling, overlap) in self.couplings.iter().zip(&overlaps) {
            linear.add_product(2.0, &coupling.re, &overlap.re);
            linear.add_product(-2.0, &coupling.im, &overlap.im);
        }
        self.backgrounds.iter().zip(&sums.backgrounds).for_each(|(k, sum)| linear.add_scaled(*sum, k));
        let mut result =
            Evaluation { value: sums.value, ..Evaluation::from_jet(&linear, self.directions.ncols()) };
        if self.order == Order::Hessian {
            let rows = self.rows.terms.len();
            for (n, m) in (0..rows).flat_map(|m| (0..=m).map(move |n| (n, m))) {
                let from_scores = self.takes_scores().then(|| sums.scores.hermitian(n, m).conj() / 4.0);
                if let Some(known) = self.known_overlap(n, m).or(from_scores) {
                    sums.gram.set(n, m, known);
                }
            }
            let mut form = Array2::zeros([self.directions.nrows(); 2]);
            for (n, m) in (0..rows).flat_map(|n| (0..rows).map(move |m| (n, m))) {
                let Complex64 { re, im } = 2.0 * sums.gram.get(n, m);
                for (a, b, entry) in [(0, 0, re), (0, 1, -im), (1, 0, im), (1, 1, re)] {
                    form[[2 * n + a, 2 * m + b]] = entry;
                }
            }
            match (self.summand, &self.active_variables) {
                (PassSummand::Intensity(_), _) => {}
                (PassSummand::Logarithm(_), None) => form -= &sums.scores.matrix(self.directions.nrows()),
                (PassSummand::Logarithm(_), Some(_)) => result.hessian -= &self.score_products(&sums),
            }
            result.hessian += &sandwiched(&form, &self.directions);
        }
        result
    }
}

/// Returns DᵀAD for a symmetric A. A coupling depends on few variables, so most of the `directions` D are zero.
/// Both are laid out row by row.
fn sandwiched(matrix: &Array2<f64>, directions: &Array2<f64>) -> Array2<f64> {
    let (lines, variables) = directions.dim();
    let mut entries = Vec::new();
    for (line, row) in directions.rows().into_iter().enumerate() {
        for (variable, entry) in row.as_slice().unwrap_or_default().iter().enumerate() {
            if *entry != 0.0 {
                entries.push((line, variable, *entry));
            }
        }
    }
    let from_left = |matrix: &[f64], width: usize| {
        let mut product = vec![0.0; variables * width];
        for (line, variable, entry) in &entries {
            let row = &matrix[line * width..][..width];
            product[variable * width..][..width]
                .iter_mut()
                .zip(row)
                .for_each(|(sum, value)| *sum += entry * value);
        }
        product
    };
    let half = from_left(matrix.as_slice().unwrap_or_default(), lines);
    let mut turned = vec![0.0; half.len()];
    for (variable, row) in half.chunks(lines.max(1)).enumerate() {
        row.iter().enumerate().for_each(|(line, entry)| turned[line * variables + variable] = *entry);
    }
    Array1::from(from_left(&turned, variables)).into_shape_with_order([variables; 2]).unwrap_or_default()
}

/// Adds Σ w ln T, and gives T and φ′ = w/T. An event without weight may lie on a zero of the model, so its T becomes 1.
fn add_logarithms(sums: &mut PassSums, mut total: Column, weight: &Column) -> (Column, Column) {
    if matches!(weight, Column::Varying(_)) {
        total = Column::combine([&total, weight], |[total, weight]| if weight == 0.0 { 1.0 } else { total });
    }
    sums.value += weighted_logarithms(&total, weight);
    let slope = Column::combine([weight, &total], |[weight, total]| weight / total);
    (total, slope)
}

/// Adds Σ φ′ M* A for each amplitude, from its score A* M.
fn add_summed_scores(sums: &mut PassSums, scores: &[ComplexLanes], slope: &Column) {
    let real = ComplexLanes::new([slope, &Column::ZERO]);
    sums.overlaps.iter_mut().zip(scores).for_each(|(overlap, score)| *overlap += score.dot(&real));
}

/// Returns −4φ″.
fn curvature(slope: &Column, total: &Column) -> Column {
    Column::combine([slope, total], |[slope, total]| 4.0 * slope / total)
}

/// Returns Σ w ln T.
fn weighted_logarithms(total: &Column, weight: &Column) -> f64 {
    match weight {
        Column::Uniform(weight) => weight * sum_of_logarithms(&total.lanes()),
        Column::Varying(_) => Jet::from(total.clone()).ln().value().product(1.0, weight).sum(),
    }
}
