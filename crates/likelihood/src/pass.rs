//! One fused pass over events, for Σ w ln I or Σ w I with its exact gradient and Hessian.
//!
//! For a sum of φ(I) with I = Σₕ |Mₕ|², the Hessian has three parts:
//!
//! 1. 2 Re Σ φ′ M* ∂²M. Summing each amplitude's jet against φ′M*, and multiplying by the couplings' jets
//!    afterwards, gives this and the gradient at once.
//! 2. 2 Re Σ φ′ ∂M* ∂M, a Gram matrix of the *rows* that span ∂M: the amplitudes, and for each incoherent
//!    term and shape variable the sum Σₙ cₙ ∂Aₙ.
//! 3. Σ φ″ ∂I ∂I, the products of the same rows' scores M*·row.
//!
//! So the work on an event does not depend on how the couplings are parametrised.

use argand_core::{Basis, Column, ComplexJet, Evaluation, Jet, Order, sum_of_logarithms};
use ndarray::Array2;
use num_complex::Complex64;

use crate::gram::Gram;
use crate::kernel::Pair;

/// What is summed over events.
#[derive(Clone, Copy)]
pub(crate) enum Summand<'a> {
    Logarithm,
    /// The intensity, given the overlaps of the fixed amplitudes, which need not be summed again.
    Intensity(&'a Gram),
}

/// Σₙ cₙ ∂Aₙ/∂x over one incoherent term.
struct ShapeRow {
    term: usize,
    variable: usize,
}

pub(crate) struct Pass<'a> {
    basis: &'a Basis,
    couplings: &'a [ComplexJet],
    values: Vec<Complex64>,
    shape_rows: Vec<ShapeRow>,
    /// The incoherent term of each row.
    row_terms: Vec<usize>,
    summand: Summand<'a>,
    order: Order,
}

/// What a pass has summed so far.
pub(crate) struct Sums {
    value: f64,
    /// Σ φ′ M* Aₙ, as a function of the shape variables in Aₙ alone.
    overlaps: Vec<ComplexJet>,
    gram: Gram,
    /// The upper triangle of Σ −φ″ s sᵀ, with s the real and imaginary part of 2M*·row for each row.
    scores: Array2<f64>,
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
    ) -> Self {
        let floating_terms =
            (0..basis.terms.len()).filter(|term| basis.floats[basis.terms[*term].clone()].contains(&true));
        let shape_rows: Vec<ShapeRow> = floating_terms
            .flat_map(|term| basis.shape_variables.iter().map(move |&variable| ShapeRow { term, variable }))
            .collect();
        let row_terms = (0..basis.size())
            .map(|n| basis.term_of(n))
            .chain(shape_rows.iter().map(|row| row.term))
            .collect();
        Self {
            basis,
            couplings,
            values: couplings.iter().map(ComplexJet::number).collect(),
            shape_rows,
            row_terms,
            summand,
            order,
        }
    }

    pub(crate) fn empty(&self) -> Sums {
        let rows = if self.order == Order::Hessian { self.row_terms.len() } else { 0 };
        let scores = if matches!(self.summand, Summand::Logarithm) { 2 * rows } else { 0 };
        Sums {
            value: 0.0,
            overlaps: vec![ComplexJet::default(); self.basis.size()],
            gram: Gram::zeros(rows),
            scores: Array2::zeros((scores, scores)),
        }
    }

    /// The sums of the intensity when no amplitude floats, which need no events.
    pub(crate) fn sums_from(&self, gram: &Gram) -> Sums {
        let overlap = |n: usize| {
            self.values.iter().enumerate().map(|(m, c)| c.conj() * gram.get(m, n)).sum::<Complex64>().into()
        };
        Sums {
            value: gram.total(&self.values),
            overlaps: (0..self.basis.size()).map(overlap).collect(),
            ..self.empty()
        }
    }

    /// Adds one block.
    pub(crate) fn add(&self, sums: &mut Sums, amplitudes: &[ComplexJet], weight: &Column) {
        let mut rows: Vec<Pair> = amplitudes.iter().map(Pair::values).collect();
        let (totals, mut intensity) = totals_and_intensity(self.basis, &self.values, &rows);

        let slope = match (self.summand, weight) {
            (Summand::Intensity(_), _) => {
                sums.value += intensity.product(1.0, weight).sum();
                weight.clone()
            }
            (Summand::Logarithm, &Column::Uniform(weight)) => {
                sums.value += weight * sum_of_logarithms(&intensity.lanes());
                intensity.map(|intensity| weight / intensity)
            }
            (Summand::Logarithm, Column::Varying(_)) => {
                // An event without weight may lie on a zero of the model.
                intensity =
                    Column::combine(
                        [&intensity, weight],
                        |[intensity, weight]| if weight == 0.0 { 1.0 } else { intensity },
                    );
                sums.value += Jet::from(intensity.clone()).ln().value().product(1.0, weight).sum();
                Column::combine([weight, &intensity], |[weight, intensity]| weight / intensity)
            }
        };
        if self.order == Order::Value {
            return;
        }
        for (term, total) in self.basis.terms.iter().zip(&totals) {
            let probe = total.scaled(&slope);
            for n in term.clone() {
                add_overlap(&mut sums.overlaps[n], &probe, &rows[n], &amplitudes[n]);
            }
        }
        if self.order == Order::Gradient {
            return;
        }
        rows.extend(self.shape_rows.iter().map(|row| self.shape_row(row, amplitudes)));
        sums.gram.add_rows(&rows, &slope, |n, m| {
            self.row_terms[n] == self.row_terms[m] && self.known_overlap(n, m).is_none()
        });
        if matches!(self.summand, Summand::Logarithm) {
            let scores: Vec<Pair> = rows
                .iter()
                .zip(&self.row_terms)
                .map(|(row, term)| totals[*term].conjugate_times(row))
                .collect();
            add_products(
                &mut sums.scores,
                &scores,
                &Column::combine([&slope, &intensity], |[slope, intensity]| 4.0 * slope / intensity),
            );
        }
    }

    fn known_overlap(&self, n: usize, m: usize) -> Option<Complex64> {
        let is_fixed = |row: usize| self.basis.floats.get(row) == Some(&false);
        match self.summand {
            Summand::Intensity(fixed) if is_fixed(n) && is_fixed(m) => Some(fixed.get(n, m)),
            _ => None,
        }
    }

    fn shape_row(&self, row: &ShapeRow, amplitudes: &[ComplexJet]) -> Pair {
        let (mut re, mut im) = (Column::ZERO, Column::ZERO);
        for n in self.basis.terms[row.term].clone() {
            for (part, factor) in
                [(&amplitudes[n].re, self.values[n]), (&amplitudes[n].im, self.values[n] * Complex64::I)]
            {
                if let Some((_, slope)) = part.slopes().find(|(variable, _)| *variable == row.variable) {
                    re.add_scaled(factor.re, slope);
                    im.add_scaled(factor.im, slope);
                }
            }
        }
        Pair::new([&re, &im])
    }

    /// For each variable (column), how much of each row makes up ∂M: the real part, then the imaginary part.
    fn directions(&self, variables: usize) -> Array2<f64> {
        let mut directions = Array2::zeros((2 * self.row_terms.len(), variables));
        for (n, coupling) in self.couplings.iter().enumerate() {
            coupling.re.slopes().for_each(|(variable, slope)| directions[[2 * n, variable]] = slope.get(0));
            coupling
                .im
                .slopes()
                .for_each(|(variable, slope)| directions[[2 * n + 1, variable]] = slope.get(0));
        }
        for (n, row) in (self.couplings.len()..).zip(&self.shape_rows) {
            directions[[2 * n, row.variable]] = 1.0;
        }
        directions
    }

    /// Σ w ∇ln I ∇ln Iᵀ, after a pass of [`Summand::Logarithm`] to [`Order::Hessian`].
    pub(crate) fn score_products(&self, sums: &Sums, variables: usize) -> Array2<f64> {
        // A direction d changes I by Re(d · score), so the score's imaginary part enters with a minus.
        let sign = |index: usize| if index.is_multiple_of(2) { 1.0 } else { -1.0 };
        let products = Array2::from_shape_fn(sums.scores.dim(), |(a, b)| {
            sign(a) * sign(b) * sums.scores[[a.min(b), a.max(b)]]
        });
        let directions = self.directions(variables);
        directions.t().dot(&products).dot(&directions)
    }

    /// The sum and its derivatives.
    pub(crate) fn finish(&self, mut sums: Sums, variables: usize) -> Evaluation {
        let mut result =
            Evaluation::from_jet(&(ComplexJet::dot(self.couplings, &sums.overlaps).re * 2.0), variables);
        result.value = sums.value;
        if self.order == Order::Hessian {
            let rows = self.row_terms.len();
            for (n, m) in (0..rows).flat_map(|m| (0..=m).map(move |n| (n, m))) {
                if let Some(known) = self.known_overlap(n, m) {
                    sums.gram.set(n, m, known);
                }
            }
            let real_form = Array2::from_shape_fn((2 * rows, 2 * rows), |(a, b)| {
                let entry = sums.gram.get(a / 2, b / 2);
                2.0 * [[entry.re, -entry.im], [entry.im, entry.re]][a % 2][b % 2]
            });
            let directions = self.directions(variables);
            result.hessian += &directions.t().dot(&real_form).dot(&directions);
            if matches!(self.summand, Summand::Logarithm) {
                result.hessian -= &self.score_products(&sums, variables);
            }
        }
        result
    }
}

/// Each incoherent term's M, and I.
fn totals_and_intensity(basis: &Basis, couplings: &[Complex64], rows: &[Pair]) -> (Vec<Pair>, Column) {
    let totals: Vec<Pair> = basis
        .terms
        .iter()
        .map(|term| Pair::combination(&couplings[term.clone()], &rows[term.clone()]))
        .collect();
    let mut intensity = Column::ZERO;
    totals.iter().for_each(|total| intensity.add_scaled(1.0, &total.norm_sqr()));
    (totals, intensity)
}

/// The value of I, in fewer loops than jets take.
pub(crate) fn intensity(basis: &Basis, couplings: &[Complex64], amplitudes: &[ComplexJet]) -> Column {
    totals_and_intensity(basis, couplings, &amplitudes.iter().map(Pair::values).collect::<Vec<_>>()).1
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

/// Adds the weighted products of all rows with each other to an upper triangle.
fn add_products(sums: &mut Array2<f64>, rows: &[Pair], weight: &Column) {
    for (n, row) in rows.iter().enumerate() {
        let weighted = row.scaled(weight);
        for (m, other) in rows.iter().enumerate().skip(n) {
            for (a, products) in weighted.products(other).iter().enumerate() {
                sums[[2 * n + a, 2 * m]] += products[0];
                sums[[2 * n + a, 2 * m + 1]] += products[1];
            }
        }
    }
}
