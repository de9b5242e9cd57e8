//! ρ-ω mixing in π⁺π⁻.

use argand_core::{ComplexJet, CouplingId, Jet, ParameterId, Peak, Point};
use argand_spec::{CouplingSpec, Domain, Fault, ParameterSpec};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::builder::{LineshapeBuilder, LineshapeKeys, require_masses};
use crate::lineshape::{peak, propagator};
use crate::{GounarisSakurai, Limit, Lineshape, LineshapeError, Site, Vertex, WidthMass};

/// How the ω enters. GS is the ρ's lineshape, c the mixing coupling and B the ω's constant-width propagator.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mixing {
    /// GS·(1 + c·RBW), with the ω's relativistic Breit-Wigner and c in GeV².
    #[default]
    Besiii,
    /// GS·(1 + cΔB)/(1 − Δ²·GS·B), with Δ = δ(m_ρ + m_ω).
    MassMatrix,
    /// GS·(1 + c·s·B).
    Cmd2,
}

/// A ρ that interferes with the ω. Every form is linear in c, and so has two parts.
#[derive(Clone, Copy, Debug)]
pub struct RhoOmega {
    pub rho: GounarisSakurai,
    pub omega_mass: ParameterId,
    pub omega_width: ParameterId,
    pub mixing: CouplingId,
    pub form: Mixing,
    /// δ in GeV, which only [`Mixing::MassMatrix`] reads.
    pub delta: ParameterId,
}

impl Lineshape for RhoOmega {
    fn parameters(&self) -> Vec<ParameterId> {
        vec![self.rho.mass, self.rho.width, self.omega_mass, self.omega_width, self.delta]
    }

    fn event_terms(&self, vertex: &Vertex, point: &Point) -> Vec<Jet> {
        self.rho.event_terms(vertex, point)
    }

    fn parts(&self, vertex: &Vertex, terms: &[Jet], point: &Point) -> Vec<ComplexJet> {
        let rho = self.rho.amplitude(vertex, terms, point);
        let mass = &point[self.omega_mass];
        let width = &point[self.omega_width];
        let absorptive = match self.form {
            Mixing::Besiii => vertex.mass_times_width(&terms[0], mass, width),
            Mixing::MassMatrix | Mixing::Cmd2 => mass * width,
        };
        let both = &rho * &propagator(mass, &vertex.s, &absorptive);
        match self.form {
            Mixing::Besiii => vec![rho, both],
            Mixing::Cmd2 => vec![rho, &both * &vertex.s],
            Mixing::MassMatrix => {
                let off_diagonal = &point[self.delta] * (&point[self.rho.mass] + mass);
                let resummed = (ComplexJet::one() - &(&both * &off_diagonal.square())).recip();
                vec![&rho * &resummed, &(&both * &resummed) * &off_diagonal]
            }
        }
    }

    fn coefficients(&self, point: &Point) -> Vec<ComplexJet> {
        vec![ComplexJet::one(), point[self.mixing].clone()]
    }

    fn nominal_mass(&self) -> Option<ParameterId> {
        Some(self.rho.mass)
    }

    fn peaks(&self, point: &Point) -> Vec<Peak> {
        [self.rho.peaks(point), peak(point, self.omega_mass, self.omega_width)].concat()
    }

    fn admit(&self, site: &Site) -> Result<Vec<Limit>, LineshapeError> {
        self.rho.admit(site)
    }
}

/// The keys of `rho_omega` in a model file.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RhoOmegaSpec {
    mass: ParameterSpec,
    width: ParameterSpec,
    omega_mass: ParameterSpec,
    omega_width: ParameterSpec,
    mixing: CouplingSpec,
    #[serde(default)]
    form: Mixing,
    #[serde(default = "mixing_delta")]
    delta: ParameterSpec,
    pion_mass: Option<f64>,
    #[serde(default)]
    width_mass: WidthMass,
}

fn mixing_delta() -> ParameterSpec {
    0.00215.into()
}

impl LineshapeKeys for RhoOmegaSpec {
    type Shape = RhoOmega;

    fn build(&mut self, builder: &mut LineshapeBuilder<'_>) -> Result<RhoOmega, Fault> {
        require_masses(&builder.place("pion_mass"), self.pion_mass.as_slice())?;
        let [mass, width] = builder.pole(&mut self.mass, &mut self.width)?;
        Ok(RhoOmega {
            rho: GounarisSakurai::new(mass, width, self.pion_mass, self.width_mass),
            omega_mass: builder.real("omega_mass", &mut self.omega_mass, Domain::Energy)?,
            omega_width: builder.real("omega_width", &mut self.omega_width, Domain::Energy)?,
            mixing: builder.registry.coupling(&builder.slot.key("mixing"), &mut self.mixing)?,
            form: self.form,
            delta: builder.real("delta", &mut self.delta, Domain::Any)?,
        })
    }
}
