//! The cardinal functions of a cubic spline.

use argand_core::{Column, Jet, Lanes};
use nalgebra::DMatrix;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How far outside the knots rounding may put a mass, in GeV.
pub(crate) const SLACK: f64 = 1e-9;

/// The condition at the two ends of a spline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Ends {
    /// No curvature at the end knots.
    #[default]
    Natural,
    /// A continuous third derivative at the knots next to the ends.
    NotAKnot,
}

/// For each knot, the spline that is 1 there and 0 at the others. Any spline is a sum of these.
#[derive(Clone, Debug)]
pub(crate) struct Cardinals {
    pub(crate) knots: Vec<f64>,
    /// The second derivative at each knot (row) of each cardinal function (column).
    curvatures: DMatrix<f64>,
}

impl Cardinals {
    /// `knots` must rise, and number at least 2, or 4 for [`Ends::NotAKnot`].
    pub(crate) fn new(knots: Vec<f64>, ends: Ends) -> Option<Self> {
        let count = knots.len();
        let step = |k: usize| knots[k + 1] - knots[k];
        let mut left = DMatrix::identity(count, count);
        let mut right = DMatrix::zeros(count, count);
        for k in 1..count - 1 {
            let before = step(k - 1);
            let after = step(k);
            left.view_mut((k, k - 1), (1, 3)).copy_from_slice(&[before, 2.0 * (before + after), after]);
            right.view_mut((k, k - 1), (1, 3)).copy_from_slice(&[
                6.0 / before,
                -6.0 / before - 6.0 / after,
                6.0 / after,
            ]);
        }
        if ends == Ends::NotAKnot {
            for (row, first) in [(0, 0), (count - 1, count - 3)] {
                let before = step(first);
                let after = step(first + 1);
                left.view_mut((row, first), (1, 3)).copy_from_slice(&[after, -before - after, before]);
            }
        }
        Some(Self { curvatures: left.lu().solve(&right)?, knots })
    }

    /// Each cardinal function at `x`. Beyond the knots each is `outside`, or without that goes on as its end piece.
    pub(crate) fn at(&self, x: &Column, outside: Option<f64>) -> Vec<Jet> {
        let knots = &self.knots;
        let last = self.knots.len() - 1;
        let locate = |x: &f64| {
            let k = knots[1..last].partition_point(|knot| knot < x);
            let step = knots[k + 1] - knots[k];
            let inside = (knots[0] - SLACK..=knots[last] + SLACK).contains(x);
            let t = (x - knots[k]) / step;
            let shares = outside.filter(|_| !inside).map_or([1.0 - t, t], |outside| [outside; 2]);
            (k, shares.map(|share| (share, (share * share - 1.0) * share * step * step / 6.0)))
        };
        let places: Vec<_> = x.lanes().iter().map(locate).collect();
        let cardinal = |unit_knot: usize| {
            Lanes::from_fn(|lane| {
                let (first, sides) = places[lane];
                let side = |(k, (line, bend)): (usize, (f64, f64))| {
                    f64::from(k == unit_knot) * line + self.curvatures[(k, unit_knot)] * bend
                };
                (first..).zip(sides).map(side).sum()
            })
        };
        (0..=last).map(|unit_knot| Column::Varying(cardinal(unit_knot)).into()).collect()
    }
}
