//! A model-independent wave: a cubic spline in the mass through complex values.

use argand_core::{ComplexJet, CouplingId, Jet, ParameterId, Point};
use argand_spec::{CouplingSpec, Fault};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::builder::{LineshapeBuilder, LineshapeKeys};
use crate::cubic::{Cardinals, Ends, SLACK};
use crate::lineshape::require_grid;
use crate::{Limit, Lineshape, LineshapeError, Site, Vertex};

/// Which two real functions are interpolated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Interpolation {
    /// The magnitude and the unwrapped phase.
    #[default]
    Polar,
    /// The real and imaginary part. The wave is then linear in its values, and fits much faster.
    Cartesian,
}

#[derive(Clone, Debug)]
enum KnotValues {
    Polar(Vec<[ParameterId; 2]>),
    Cartesian(Vec<CouplingId>),
}

/// What a spline is beyond its knots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Outside {
    Undefined,
    Zero,
    Continued,
}

/// A cubic spline in m = √s.
#[derive(Clone, Debug)]
pub struct Spline {
    cardinals: Cardinals,
    values: KnotValues,
    outside: Outside,
}

impl Spline {
    const MAX_KNOTS: usize = 64;

    /// Interpolates the magnitudes and phases in `values`.
    pub fn polar(knots: &[f64], values: Vec<[ParameterId; 2]>, ends: Ends) -> Result<Self, LineshapeError> {
        Ok(Self {
            cardinals: Self::cardinals(knots, values.len(), ends)?,
            values: KnotValues::Polar(values),
            outside: Outside::Undefined,
        })
    }

    /// Interpolates the real and imaginary parts of `values`.
    pub fn cartesian(knots: &[f64], values: Vec<CouplingId>, ends: Ends) -> Result<Self, LineshapeError> {
        Ok(Self {
            cardinals: Self::cardinals(knots, values.len(), ends)?,
            values: KnotValues::Cartesian(values),
            outside: Outside::Undefined,
        })
    }

    fn cardinals(knots: &[f64], values: usize, ends: Ends) -> Result<Cardinals, LineshapeError> {
        let least = if ends == Ends::Natural { 2 } else { 4 };
        require_grid("knots", knots, least, Self::MAX_KNOTS)?;
        if values != knots.len() {
            return Err(LineshapeError::LengthMismatch {
                key: "values",
                other: "knots",
                expected: knots.len(),
                found: values,
            });
        }
        Cardinals::new(knots.to_vec(), ends).ok_or(LineshapeError::BadGrid {
            key: "knots",
            least,
            most: Self::MAX_KNOTS,
        })
    }
}

impl Lineshape for Spline {
    fn parameters(&self) -> Vec<ParameterId> {
        match &self.values {
            KnotValues::Polar(values) => values.concat(),
            KnotValues::Cartesian(_) => Vec::new(),
        }
    }

    fn parts(&self, vertex: &Vertex, _: &[Jet], point: &Point) -> Vec<ComplexJet> {
        let outside = match self.outside {
            Outside::Undefined => Some(f64::NAN),
            Outside::Zero => Some(0.0),
            Outside::Continued => None,
        };
        let cardinals = self.cardinals.at(vertex.s.sqrt().value(), outside);
        let KnotValues::Polar(values) = &self.values else {
            return cardinals.into_iter().map(ComplexJet::from).collect();
        };
        let mut magnitude = Jet::default();
        let mut phase = Jet::default();
        for (cardinal, value) in cardinals.iter().zip(values) {
            magnitude.add_product(1.0, &point[value[0]], cardinal);
            phase.add_product(1.0, &point[value[1]], cardinal);
        }
        vec![&ComplexJet::turn(&phase) * &magnitude]
    }

    fn coefficients(&self, point: &Point) -> Vec<ComplexJet> {
        match &self.values {
            KnotValues::Polar(_) => vec![ComplexJet::one()],
            KnotValues::Cartesian(values) => values.iter().map(|id| point[*id].clone()).collect(),
        }
    }

    fn scale_markers(&self, point: &Point) -> Vec<ComplexJet> {
        match &self.values {
            KnotValues::Polar(values) => {
                values.iter().map(|value| &ComplexJet::turn(&point[value[1]]) * &point[value[0]]).collect()
            }
            KnotValues::Cartesian(_) => vec![ComplexJet::one()],
        }
    }

    fn knots(&self) -> &[f64] {
        &self.cardinals.knots
    }

    fn admit(&self, site: &Site) -> Result<Vec<Limit>, LineshapeError> {
        let knots = [self.knots()[0], self.knots()[self.knots().len() - 1]];
        if self.outside == Outside::Undefined
            && (knots[0] > site.range[0] + SLACK || knots[1] < site.range[1] - SLACK)
        {
            return Err(LineshapeError::KnotsTooNarrow { knots, range: site.range });
        }
        Ok(Vec::new())
    }
}

/// The keys of `spline` in a model file.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SplineSpec {
    knots: Vec<f64>,
    /// Left out, every knot starts at 1.
    #[serde(default)]
    values: Vec<CouplingSpec>,
    #[serde(default)]
    coordinates: Interpolation,
    #[serde(default)]
    ends: Ends,
    /// Whether the wave is zero beyond its knots, which then need not span the kinematic range.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    zero_outside: bool,
    /// Whether the first and the last piece go on beyond the knots, which then need not span the kinematic range.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    extrapolate: bool,
}

impl LineshapeKeys for SplineSpec {
    type Shape = Spline;

    fn build(&mut self, builder: &mut LineshapeBuilder<'_>) -> Result<Spline, Fault> {
        builder.place("knots").require(
            self.knots.len().max(self.values.len()) <= Spline::MAX_KNOTS,
            format!("give at most {} knots", Spline::MAX_KNOTS),
        )?;
        if self.values.is_empty() {
            self.values = vec![CouplingSpec::default(); self.knots.len()];
        }
        let values = builder.couplings("values", &mut self.values)?;
        let spline = if self.coordinates == Interpolation::Cartesian {
            Spline::cartesian(&self.knots, values, self.ends)
        } else {
            let remedy = "a polar spline interpolates `magnitude` and an unwrapped `phase`; write those, or set \"coordinates\": \"cartesian\"";
            builder.place("values").require(!self.values.iter().any(CouplingSpec::is_cartesian), remedy)?;
            let parts: Vec<[ParameterId; 2]> =
                values.iter().map(|id| builder.registry.parameters[*id].parts).collect();
            // Adding 2π at one knot changes the curve, so these are no ordinary couplings.
            for id in parts.concat() {
                builder.registry.parameters[id].verbatim = true;
                builder.registry.parameters[id].periodic = false;
            }
            Spline::polar(&self.knots, parts, self.ends)
        };
        let spline = spline.map_err(|error| builder.slot.place.fault(error))?;
        let outside = match (self.zero_outside, self.extrapolate) {
            (false, false) => Outside::Undefined,
            (true, false) => Outside::Zero,
            (false, true) => Outside::Continued,
            (true, true) => {
                return Err(builder.place("extrapolate").fault("give either this or `zero_outside`"));
            }
        };
        Ok(Spline { outside, ..spline })
    }
}
