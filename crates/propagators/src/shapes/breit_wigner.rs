//! The relativistic Breit-Wigner.

use argand_core::{ComplexJet, Jet, ParameterId, Peak, Point};
use argand_spec::{Fault, ParameterSpec};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::builder::{LineshapeBuilder, LineshapeKeys};
use crate::lineshape::{peak, propagator};
use crate::written_out::{PlainBreitWigner, WrittenOut, propagator_text};
use crate::{Lineshape, OwnWidth, Vertex};

/// 1/(m₀² − s − i m₀Γ(s)), with Γ(s) = Γ₀ (q/q₀)^(2L+1) (m₀/√s) D_L(z₀)/D_L(z) whatever the barrier form.
#[derive(Clone, Copy, Debug)]
pub struct BreitWigner {
    pub mass: ParameterId,
    pub width: ParameterId,
    own_width: OwnWidth,
}

impl BreitWigner {
    /// Makes one whose width runs as its vertex says.
    pub fn new(mass: ParameterId, width: ParameterId) -> Self {
        Self { mass, width, own_width: OwnWidth::default() }
    }
}

impl Lineshape for BreitWigner {
    fn parameters(&self) -> Vec<ParameterId> {
        vec![self.mass, self.width]
    }

    fn event_terms(&self, vertex: &Vertex, _: &Point) -> Vec<Jet> {
        vec![self.own_width.over(vertex).width_term()]
    }

    fn parts(&self, vertex: &Vertex, terms: &[Jet], point: &Point) -> Vec<ComplexJet> {
        let mass = &point[self.mass];
        let vertex = self.own_width.over(vertex);
        vec![propagator(mass, &vertex.s, &vertex.mass_times_width(&terms[0], mass, &point[self.width]))]
    }

    fn nominal_mass(&self) -> Option<ParameterId> {
        Some(self.mass)
    }

    fn has_running_width(&self) -> bool {
        true
    }

    fn written_out(&self, vertex: &Vertex, point: &Point) -> Option<WrittenOut> {
        let vertex = self.own_width.over(vertex);
        let mass = &point[self.mass];
        let width = &point[self.width];
        let daughters = vertex.daughter_masses();
        let plain = PlainBreitWigner {
            mass: mass.number(),
            width: width.number(),
            daughters,
            l: vertex.l,
            radius: vertex.radius.number(),
        };
        Some(WrittenOut {
            formula: propagator_text(mass, &vertex.mass_times_width_text(mass, width)),
            breit_wigner: Some(plain).filter(|plain| plain.mass > daughters[0] + daughters[1]),
        })
    }

    fn peaks(&self, point: &Point) -> Vec<Peak> {
        peak(point, self.mass, self.width)
    }
}

/// The keys of `breit_wigner` in a model file.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BreitWignerSpec {
    mass: ParameterSpec,
    width: ParameterSpec,
    #[serde(default, skip_serializing_if = "OwnWidth::is_absent")]
    running_width: OwnWidth,
}

impl LineshapeKeys for BreitWignerSpec {
    type Shape = BreitWigner;

    fn build(&mut self, builder: &mut LineshapeBuilder<'_>) -> Result<BreitWigner, Fault> {
        let [mass, width] = builder.pole(&mut self.mass, &mut self.width)?;
        Ok(BreitWigner {
            mass,
            width,
            own_width: self.running_width.checked(&builder.place("running_width"))?,
        })
    }
}
