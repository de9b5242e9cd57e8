//! The rows that span the changes of a source's amplitude M: the basis amplitudes, and for each incoherent
//! term and shape variable the sum Σₙ cₙ ∂Aₙ. A direction d in them changes I by 2 Re(d · M*·row).

use argand_core::{Basis, Column, ComplexJet};
use ndarray::{Array2, ArrayView2};
use num_complex::Complex64;

use crate::kernel::ComplexLanes;

struct ShapeRow {
    term: usize,
    variable: usize,
}

/// These rows span the changes of a source's amplitude M at one point.
pub(crate) struct AmplitudeRows<'a> {
    pub(crate) basis: &'a Basis,
    /// The couplings' values.
    pub(crate) values: Vec<Complex64>,
    shape_rows: Vec<ShapeRow>,
    /// The incoherent term of each row.
    pub(crate) terms: Vec<usize>,
    /// For each variable (column), how much of each row makes up ∂M: the real part, then the imaginary part.
    pub(crate) directions: Array2<f64>,
}

/// One state's rows over a block, with each incoherent term's M.
pub(crate) struct StateRows {
    pub(crate) rows: Vec<ComplexLanes>,
    pub(crate) totals: Vec<ComplexLanes>,
}

/// A block's rows in each state, and the intensity.
pub(crate) struct EvaluatedRows {
    pub(crate) states: Vec<StateRows>,
    pub(crate) intensity: Column,
}

impl<'a> AmplitudeRows<'a> {
    pub(crate) fn new(basis: &'a Basis, couplings: &[ComplexJet], variables: usize) -> Self {
        let floating_terms =
            (0..basis.terms.len()).filter(|term| basis.floats[basis.terms[*term].clone()].contains(&true));
        let shape_rows: Vec<ShapeRow> = floating_terms
            .flat_map(|term| basis.shape_variables.iter().map(move |&variable| ShapeRow { term, variable }))
            .collect();
        let terms: Vec<usize> = (0..basis.size())
            .map(|n| basis.term_of(n))
            .chain(shape_rows.iter().map(|row| row.term))
            .collect();
        let mut directions = Array2::zeros((2 * terms.len(), variables));
        for (row, part) in couplings.iter().flat_map(|coupling| [&coupling.re, &coupling.im]).enumerate() {
            part.slopes().for_each(|(variable, slope)| directions[[row, variable]] = slope.get(0));
        }
        for (n, row) in (couplings.len()..).zip(&shape_rows) {
            directions[[2 * n, row.variable]] = 1.0;
        }
        Self {
            basis,
            values: couplings.iter().map(ComplexJet::number).collect(),
            shape_rows,
            terms,
            directions,
        }
    }

    /// Finds a block's rows, each term's M and the intensity. The shape rows are not yet among the rows.
    pub(crate) fn evaluate(&self, amplitudes: &[ComplexJet]) -> EvaluatedRows {
        let of_state = |amplitudes: &[ComplexJet]| {
            let rows: Vec<ComplexLanes> = amplitudes.iter().map(ComplexLanes::values).collect();
            let total = |term: &std::ops::Range<usize>| {
                ComplexLanes::combination(&self.values[term.clone()], &rows[term.clone()])
            };
            StateRows { totals: self.basis.terms.iter().map(total).collect(), rows }
        };
        let states: Vec<StateRows> = self.basis.by_state(amplitudes).map(of_state).collect();
        let mut intensity = Column::ZERO;
        for total in states.iter().flat_map(|state| &state.totals) {
            intensity.add_scaled(1.0, &total.norm_sqr());
        }
        EvaluatedRows { states, intensity }
    }

    pub(crate) fn add_shape_rows(&self, block: &mut EvaluatedRows, amplitudes: &[ComplexJet]) {
        for (state, amplitudes) in block.states.iter_mut().zip(self.basis.by_state(amplitudes)) {
            self.add_shape_rows_of_state(state, amplitudes);
        }
    }

    fn add_shape_rows_of_state(&self, state: &mut StateRows, amplitudes: &[ComplexJet]) {
        state.rows.extend(self.shape_rows.iter().map(|row| {
            let parts = self.basis.terms[row.term].clone().flat_map(|n| {
                [(&amplitudes[n].re, self.values[n]), (&amplitudes[n].im, self.values[n] * Complex64::I)]
            });
            let slopes = parts.filter_map(|(part, factor)| {
                Some((factor, part.slopes().find(|(variable, _)| *variable == row.variable)?.1))
            });
            let sum = |of: fn(Complex64) -> f64| {
                Column::sum_of_products(
                    slopes.clone().map(|(factor, slope)| (of(factor), slope, &Column::ONE)),
                )
            };
            ComplexLanes::new([&sum(|factor| factor.re), &sum(|factor| factor.im)])
        }));
    }

    /// Returns row*·M for each row, summed over the states. Its two parts pair off with those of a direction.
    pub(crate) fn scores(&self, block: &EvaluatedRows) -> Vec<ComplexLanes> {
        let score = |(row, term): (usize, &usize)| {
            ComplexLanes::conjugate_products(
                block.states.iter().map(|state| [&state.rows[row], &state.totals[*term]]),
            )
        };
        self.terms.iter().enumerate().map(score).collect()
    }

    /// Returns the intensity of each event, and the scores of all rows.
    pub(crate) fn intensity_and_scores(&self, amplitudes: &[ComplexJet]) -> (Column, Vec<ComplexLanes>) {
        let mut block = self.evaluate(amplitudes);
        self.add_shape_rows(&mut block, amplitudes);
        let scores = self.scores(&block);
        (block.intensity, scores)
    }

    /// Returns the intensity of each event, and its derivative in each variable.
    pub(crate) fn slopes(&self, amplitudes: &[ComplexJet]) -> (Column, Vec<Column>) {
        let (intensity, scores) = self.intensity_and_scores(amplitudes);
        (intensity, along(self.directions.view(), scores, 2.0))
    }
}

/// Splits each score into its two parts.
pub(crate) fn parts(scores: Vec<ComplexLanes>) -> Vec<Column> {
    scores.into_iter().flat_map(|score| score.0.map(Column::Varying)).collect()
}

/// Returns, for each column of `directions`, `scale` times the sum of the scores that it selects.
pub(crate) fn along(directions: ArrayView2<'_, f64>, scores: Vec<ComplexLanes>, scale: f64) -> Vec<Column> {
    let parts = parts(scores);
    let combine = |direction: ndarray::ArrayView1<'_, f64>| {
        Column::sum_of_products(
            direction.iter().zip(&parts).map(|(factor, part)| (scale * factor, part, &Column::ONE)),
        )
    };
    directions.columns().into_iter().map(combine).collect()
}
