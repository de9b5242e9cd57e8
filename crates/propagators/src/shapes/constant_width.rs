//! A Breit-Wigner whose width does not run.

use argand_core::{ComplexJet, Jet, ParameterId, Peak, Point};
use argand_spec::{Fault, ParameterSpec};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::builder::{LineshapeBuilder, LineshapeKeys};
use crate::lineshape::{peak, propagator};
use crate::written_out::{WrittenOut, propagator_text, text_of};
use crate::{Lineshape, Vertex};

/// 1/(m₀² − s − i m₀Γ₀), for narrow states and those without a dominant two-body channel.
#[derive(Clone, Copy, Debug)]
pub struct ConstantWidth {
    pub mass: ParameterId,
    pub width: ParameterId,
}

impl Lineshape for ConstantWidth {
    fn parameters(&self) -> Vec<ParameterId> {
        vec![self.mass, self.width]
    }

    fn parts(&self, vertex: &Vertex, _: &[Jet], point: &Point) -> Vec<ComplexJet> {
        let mass = &point[self.mass];
        vec![propagator(mass, &vertex.s, &(mass * &point[self.width]))]
    }

    fn nominal_mass(&self) -> Option<ParameterId> {
        Some(self.mass)
    }

    fn written_out(&self, _: &Vertex, point: &Point) -> Option<WrittenOut> {
        let mass = &point[self.mass];
        Some(propagator_text(mass, &text_of(&(mass * &point[self.width]))).into())
    }

    fn peaks(&self, point: &Point) -> Vec<Peak> {
        peak(point, self.mass, self.width)
    }
}

/// The keys of `constant_width` in a model file.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConstantWidthSpec {
    mass: ParameterSpec,
    width: ParameterSpec,
}

impl LineshapeKeys for ConstantWidthSpec {
    type Shape = ConstantWidth;

    fn build(&mut self, builder: &mut LineshapeBuilder<'_>) -> Result<ConstantWidth, Fault> {
        let [mass, width] = builder.pole(&mut self.mass, &mut self.width)?;
        Ok(ConstantWidth { mass, width })
    }
}
