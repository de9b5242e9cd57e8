//! A Breit-Wigner whose running width comes from a user's table.

use argand_core::{ComplexJet, Jet, ParameterId, Peak, Point};
use argand_spec::{Fault, ParameterSpec};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::builder::{LineshapeBuilder, LineshapeKeys};
use crate::lineshape::{peak, propagator, require_grid};
use crate::{Limit, Lineshape, LineshapeError, Site, Vertex, WidthMass};

const MAX_POINTS: usize = 100_000;

/// 1/(m₀² − s − i√s Γ₀ w(s)/w(m₀²)), with w interpolated between the table's points and constant beyond them.
#[derive(Clone, Debug)]
pub struct TabulatedWidth {
    mass: ParameterId,
    width: ParameterId,
    s: Vec<f64>,
    shape: Vec<f64>,
    /// The second derivative at each point, which is zero for straight lines.
    curvatures: Vec<f64>,
    /// w before the first point.
    below: f64,
    width_mass: WidthMass,
}

/// Returns the second derivatives of the natural cubic spline through some points.
fn natural_curvatures(x: &[f64], y: &[f64]) -> Vec<f64> {
    let mut curvatures = vec![0.0; x.len()];
    let mut couplings = vec![0.0; x.len()];
    for k in 1..x.len() - 1 {
        let before = x[k] - x[k - 1];
        let after = x[k + 1] - x[k];
        let bend = 6.0 * ((y[k + 1] - y[k]) / after - (y[k] - y[k - 1]) / before);
        let pivot = 2.0 * (before + after) - before * couplings[k - 1];
        couplings[k] = after / pivot;
        curvatures[k] = (bend - before * curvatures[k - 1]) / pivot;
    }
    for k in (1..x.len() - 1).rev() {
        curvatures[k] -= couplings[k] * curvatures[k + 1];
    }
    curvatures
}

impl TabulatedWidth {
    pub fn new(
        mass: ParameterId,
        width: ParameterId,
        s: Vec<f64>,
        shape: Vec<f64>,
    ) -> Result<Self, LineshapeError> {
        require_grid("s", &s, 2, MAX_POINTS)?;
        if shape.len() != s.len() {
            return Err(LineshapeError::LengthMismatch {
                key: "shape",
                other: "s",
                expected: s.len(),
                found: shape.len(),
            });
        }
        Ok(Self {
            mass,
            width,
            curvatures: vec![0.0; s.len()],
            below: shape[0],
            s,
            shape,
            width_mass: WidthMass::Running,
        })
    }

    /// Returns w and its first two derivatives.
    fn curve(&self, s: f64) -> [f64; 3] {
        match self.s.partition_point(|point| *point <= s) {
            0 => [self.below, 0.0, 0.0],
            next if next == self.s.len() => [self.shape[next - 1], 0.0, 0.0],
            next => {
                let step = self.s[next] - self.s[next - 1];
                let along = s - self.s[next - 1];
                let curvature = self.curvatures[next - 1];
                let third = (self.curvatures[next] - curvature) / step;
                let slope = (self.shape[next] - self.shape[next - 1]) / step
                    - step * (curvature / 2.0 + third * step / 6.0);
                [
                    self.shape[next - 1] + along * (slope + along * (curvature / 2.0 + along * third / 6.0)),
                    slope + along * (curvature + along * third / 2.0),
                    curvature + along * third,
                ]
            }
        }
    }

    fn interpolate(&self, s: &Jet) -> Jet {
        let derivative = |order: usize| s.value().map(|s| self.curve(s)[order]);
        s.compose(derivative(0), |_| [derivative(1), derivative(2)])
    }
}

impl Lineshape for TabulatedWidth {
    fn parameters(&self) -> Vec<ParameterId> {
        vec![self.mass, self.width]
    }

    fn event_terms(&self, vertex: &Vertex, _: &Point) -> Vec<Jet> {
        let shape = self.interpolate(&vertex.s);
        vec![if self.width_mass == WidthMass::Running { vertex.s.sqrt() * shape } else { shape }]
    }

    fn parts(&self, vertex: &Vertex, terms: &[Jet], point: &Point) -> Vec<ComplexJet> {
        let mass = &point[self.mass];
        let scale = &point[self.width] / self.interpolate(&mass.square());
        let scale = if self.width_mass == WidthMass::Running { scale } else { scale * mass };
        vec![propagator(mass, &vertex.s, &(scale * &terms[0]))]
    }

    fn nominal_mass(&self) -> Option<ParameterId> {
        Some(self.mass)
    }

    fn peaks(&self, point: &Point) -> Vec<Peak> {
        peak(point, self.mass, self.width)
    }

    fn admit(&self, _: &Site) -> Result<Vec<Limit>, LineshapeError> {
        // The width is divided by the table's value at the mass, so that must lie past the leading zeros.
        let last_zero = self.s.iter().zip(&self.shape).take_while(|(_, shape)| **shape <= 0.0).last();
        Ok(last_zero
            .map(|(s, _)| Limit { parameter: self.mass, range: [s.max(0.0).sqrt() + 1e-3, f64::INFINITY] })
            .into_iter()
            .collect())
    }
}

/// The keys of `tabulated_width` in a model file.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TabulatedSpec {
    mass: ParameterSpec,
    width: ParameterSpec,
    s: Vec<f64>,
    shape: Vec<f64>,
    /// Whether a natural cubic spline joins the points, and not straight lines.
    cubic: Option<bool>,
    /// The shape before the first point, if it is not that point's.
    below: Option<f64>,
    /// The mass that multiplies the width, by default the `running` one.
    width_mass: Option<WidthMass>,
}

impl LineshapeKeys for TabulatedSpec {
    type Shape = TabulatedWidth;

    fn build(&mut self, builder: &mut LineshapeBuilder<'_>) -> Result<TabulatedWidth, Fault> {
        let is_width = self.shape.iter().chain(&self.below).all(|value| *value >= 0.0)
            && self.shape.iter().any(|value| *value > 0.0);
        builder.place("shape").require(is_width, "a width's shape cannot be negative, or zero throughout")?;
        let [mass, width] = builder.pole(&mut self.mass, &mut self.width)?;
        let mut table = TabulatedWidth::new(mass, width, self.s.clone(), self.shape.clone())
            .map_err(|error| builder.slot.place.fault(error))?;
        if self.cubic == Some(true) {
            table.curvatures = natural_curvatures(&table.s, &table.shape);
        }
        table.below = self.below.unwrap_or(table.below);
        table.width_mass = self.width_mass.unwrap_or(table.width_mass);
        Ok(table)
    }
}
