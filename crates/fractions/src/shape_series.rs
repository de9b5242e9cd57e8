//! The overlaps as a polynomial in the floating shapes' variables, which spares each draw its own amplitudes.

use argand_core::Point;
use argand_likelihood::Gram;
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use crate::uncertainty::Uncertainty;

/// The series holds within so many standard deviations of its centre in each direction.
const REACH: f64 = 5.0;
/// All its coefficients together have at most this many entries.
const MOST_ENTRIES: usize = 1 << 23;
/// With more variables than this it costs about as much as the draws themselves.
const MOST_VARIABLES: usize = 24;

/// A series of second order along the independent directions of the shapes' errors. It passes through the overlaps one
/// standard deviation from its centre.
pub(crate) struct ShapeSeries {
    centre: Vec<f64>,
    /// The variables that it follows.
    variables: Vec<usize>,
    /// This turns their shifts into standard deviations along the directions.
    whitening: DMatrix<f64>,
    /// The variables that amplitudes depend on, but that must stay at the centre.
    held: Vec<usize>,
    at_centre: Gram,
    linear: Vec<Gram>,
    /// The coefficient of each product of two directions, with their positions.
    quadratic: Vec<([usize; 2], Gram)>,
}

fn combination(terms: &[(f64, &Gram)]) -> Gram {
    let mut sum = Gram::zeros(terms[0].1.size());
    terms.iter().for_each(|(factor, gram)| sum.add_scaled(*factor, gram));
    sum
}

impl ShapeSeries {
    /// Fits the series to the `overlaps` around the centre of an `uncertainty`, in the variables of some `shapes`. The
    /// result is `None` if it would be too large, or if the overlaps do not exist everywhere.
    pub(crate) fn new(
        uncertainty: &Uncertainty<'_>,
        shapes: &[usize],
        overlaps: impl Fn(&Point) -> Gram + Sync,
    ) -> Option<Self> {
        let centre = uncertainty.centre().point.x().to_vec();
        let (variables, held): (Vec<usize>, Vec<usize>) =
            shapes.iter().partition(|variable| uncertainty.covariance_of(&[**variable])[(0, 0)] > 0.0);
        let count = variables.len();
        let directions = uncertainty.covariance_of(&variables).cholesky()?.unpack();
        let at = |moves: &[(usize, f64)]| {
            let mut x = centre.clone();
            for (direction, sign) in moves {
                variables
                    .iter()
                    .zip(&directions.column(*direction))
                    .for_each(|(variable, step)| x[*variable] += sign * step);
            }
            Some(overlaps(&uncertainty.point_within_bounds(&x)?)).filter(Gram::is_finite)
        };
        let at_centre = at(&[])?;
        let pairs = Vec::from_iter((0..count).flat_map(|j| (0..=j).map(move |i| [i, j])));
        (count <= MOST_VARIABLES && pairs.len() * at_centre.size().pow(2) <= MOST_ENTRIES).then_some(())?;

        let either_side = |i: usize| Some([at(&[(i, -1.0)])?, at(&[(i, 1.0)])?]);
        let sides: Vec<[Gram; 2]> = (0..count).into_par_iter().map(either_side).collect::<Option<_>>()?;
        let quadratic = |[i, j]: [usize; 2]| {
            let [below, above] = &sides[i];
            let coefficient = if i == j {
                combination(&[(0.5, below), (0.5, above), (-1.0, &at_centre)])
            } else {
                combination(&[
                    (1.0, &at(&[(i, 1.0), (j, 1.0)])?),
                    (-1.0, above),
                    (-1.0, &sides[j][1]),
                    (1.0, &at_centre),
                ])
            };
            Some(([i, j], coefficient))
        };
        Some(Self {
            quadratic: pairs.into_par_iter().map(quadratic).collect::<Option<_>>()?,
            linear: sides.iter().map(|[below, above]| combination(&[(-0.5, below), (0.5, above)])).collect(),
            whitening: directions.solve_lower_triangular(&DMatrix::identity(count, count))?,
            centre,
            variables,
            held,
            at_centre,
        })
    }

    /// Returns the overlaps at `x`, if that is within its reach.
    pub(crate) fn at(&self, x: &[f64]) -> Option<Gram> {
        let shifts = self.variables.iter().map(|variable| x[*variable] - self.centre[*variable]);
        let pulls = &self.whitening * DVector::from_iterator(self.variables.len(), shifts);
        let is_held = |variable: &usize| x[*variable] == self.centre[*variable];
        (pulls.iter().all(|pull| pull.abs() < REACH) && self.held.iter().all(is_held)).then_some(())?;
        let mut gram = self.at_centre.clone();
        pulls.iter().zip(&self.linear).for_each(|(pull, slope)| gram.add_scaled(*pull, slope));
        self.quadratic
            .iter()
            .for_each(|([i, j], curvature)| gram.add_scaled(pulls[*i] * pulls[*j], curvature));
        Some(gram)
    }
}
