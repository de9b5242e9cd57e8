//! A bare complex pole, as used for the κ and the σ.

use argand_core::{ComplexJet, Jet, ParameterId, Peak, Point};
use argand_spec::{Domain, Fault, ParameterSpec};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::builder::{LineshapeBuilder, LineshapeKeys};
use crate::written_out::{WrittenOut, text_of};
use crate::{Lineshape, Vertex};

/// 1/((a − ib)² − s). Note that b is half the width.
#[derive(Clone, Copy, Debug)]
pub struct ComplexPole {
    pub a: ParameterId,
    pub b: ParameterId,
}

impl Lineshape for ComplexPole {
    fn parameters(&self) -> Vec<ParameterId> {
        vec![self.a, self.b]
    }

    fn parts(&self, vertex: &Vertex, _: &[Jet], point: &Point) -> Vec<ComplexJet> {
        let a = &point[self.a];
        let b = &point[self.b];
        vec![ComplexJet::new(a.square() - b.square() - &vertex.s, a * b * -2.0).recip()]
    }

    fn nominal_mass(&self) -> Option<ParameterId> {
        Some(self.a)
    }

    fn written_out(&self, _: &Vertex, point: &Point) -> Option<WrittenOut> {
        Some(format!("1/(({} - i*{})^2 - s)", text_of(&point[self.a]), text_of(&point[self.b])).into())
    }

    fn peaks(&self, point: &Point) -> Vec<Peak> {
        vec![Peak { mass: point[self.a].number(), width: 2.0 * point[self.b].number() }]
    }
}

/// The keys of `complex_pole` in a model file.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ComplexPoleSpec {
    a: ParameterSpec,
    b: ParameterSpec,
}

impl LineshapeKeys for ComplexPoleSpec {
    type Shape = ComplexPole;

    fn build(&mut self, builder: &mut LineshapeBuilder<'_>) -> Result<ComplexPole, Fault> {
        Ok(ComplexPole {
            a: builder.real("a", &mut self.a, Domain::Energy)?,
            b: builder.real("b", &mut self.b, Domain::Energy)?,
        })
    }
}
