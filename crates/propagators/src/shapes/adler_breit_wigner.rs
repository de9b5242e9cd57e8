//! A scalar's Breit-Wigner whose width has an Adler zero.

use argand_core::{ComplexJet, Jet, ParameterId, Peak, Point};
use argand_spec::{Domain, Fault, ParameterSpec};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::builder::{LineshapeBuilder, LineshapeKeys};
use crate::lineshape::{peak, propagator};
use crate::written_out::{WrittenOut, propagator_text, text_of};
use crate::{Lineshape, Vertex};

/// 1/(m₀² − s − i m₀Γ₀ e^(−γs) (s − s_A)/(m₀² − s_A)), as LHCb has it for the Kπ S wave of Λc → pKπ.
#[derive(Clone, Copy, Debug)]
pub struct AdlerBreitWigner {
    pub mass: ParameterId,
    pub width: ParameterId,
    pub adler_zero: ParameterId,
    pub gamma: ParameterId,
}

impl Lineshape for AdlerBreitWigner {
    fn parameters(&self) -> Vec<ParameterId> {
        vec![self.mass, self.width, self.adler_zero, self.gamma]
    }

    fn parts(&self, vertex: &Vertex, _: &[Jet], point: &Point) -> Vec<ComplexJet> {
        let mass = &point[self.mass];
        let zero = &point[self.adler_zero];
        let scale = mass * &point[self.width] / (mass.square() - zero);
        let damping = (-&point[self.gamma] * &vertex.s).exp();
        vec![propagator(mass, &vertex.s, &(scale * (&vertex.s - zero) * damping))]
    }

    fn nominal_mass(&self) -> Option<ParameterId> {
        Some(self.mass)
    }

    fn written_out(&self, _: &Vertex, point: &Point) -> Option<WrittenOut> {
        let mass = &point[self.mass];
        let zero = &point[self.adler_zero];
        let scale = text_of(&(mass * &point[self.width] / (mass.square() - zero)));
        let absorptive = format!("{scale}*(s - {})*exp(-{}*s)", text_of(zero), text_of(&point[self.gamma]));
        Some(propagator_text(mass, &absorptive).into())
    }

    fn peaks(&self, point: &Point) -> Vec<Peak> {
        peak(point, self.mass, self.width)
    }
}

/// The keys of `adler_breit_wigner` in a model file.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AdlerSpec {
    mass: ParameterSpec,
    width: ParameterSpec,
    /// s_A, in GeV².
    adler_zero: ParameterSpec,
    /// γ, in GeV⁻².
    gamma: ParameterSpec,
}

impl LineshapeKeys for AdlerSpec {
    type Shape = AdlerBreitWigner;

    fn build(&mut self, builder: &mut LineshapeBuilder<'_>) -> Result<AdlerBreitWigner, Fault> {
        let [mass, width] = builder.pole(&mut self.mass, &mut self.width)?;
        let adler_zero = builder.real("adler_zero", &mut self.adler_zero, Domain::Any)?;
        let gamma = builder.real("gamma", &mut self.gamma, Domain::Any)?;
        Ok(AdlerBreitWigner { mass, width, adler_zero, gamma })
    }
}
