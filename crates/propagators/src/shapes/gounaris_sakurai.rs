//! The Gounaris-Sakurai form of the ρ (Phys. Rev. Lett. 21, 244).

use std::f64::consts::PI;

use argand_core::{ComplexJet, Jet, ParameterId, Peak, Point};
use argand_spec::{Fault, ParameterSpec};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::builder::{LineshapeBuilder, LineshapeKeys, require_masses};
use crate::lineshape::peak;
use crate::written_out::{WrittenOut, text_of};
use crate::{Limit, Lineshape, LineshapeError, OwnWidth, Site, Vertex};

/// The mass that multiplies Γ(s) in the denominator.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WidthMass {
    /// m₀, as BESIII and TF-PWA have it.
    #[default]
    Nominal,
    /// √s, as EvtGen has it.
    Running,
}

/// (1 + dΓ₀/m₀) / (m₀² − s + f(s) − i m₀Γ(s)), where Γ(s) is the P-wave running width with its barrier and
///
/// f(s) = (Γ₀m₀²/q₀³) [q²(h(s) − h(m₀²)) + (m₀² − s) q₀² h′(m₀²)],  h(s) = (2/π)(q/√s) ln((√s + 2q)/2μ).
#[derive(Clone, Copy, Debug)]
pub struct GounarisSakurai {
    pub mass: ParameterId,
    pub width: ParameterId,
    /// μ; by default the mean of the daughters' masses.
    pub pion_mass: Option<f64>,
    pub width_mass: WidthMass,
    own_width: OwnWidth,
    /// The daughters' masses in f(s) and d, if they are not those of the vertex.
    dispersive_masses: Option<[f64; 2]>,
}

/// The parts of the form that do not depend on s. The real part of its denominator is
/// `slope` (m₀² − s) + `strength` q² (h(s) − `h0`).
struct PoleTerms {
    slope: Jet,
    strength: Jet,
    h0: Jet,
    numerator: Jet,
}

impl GounarisSakurai {
    /// Makes one that takes its daughters from its vertex.
    pub fn new(mass: ParameterId, width: ParameterId, pion_mass: Option<f64>, width_mass: WidthMass) -> Self {
        Self { mass, width, pion_mass, width_mass, own_width: OwnWidth::default(), dispersive_masses: None }
    }

    fn dispersive_vertex(&self, vertex: &Vertex) -> Vertex {
        OwnWidth { masses: self.dispersive_masses, ..OwnWidth::default() }.over(vertex)
    }

    fn mu(&self, dispersive_vertex: &Vertex) -> f64 {
        self.pion_mass.unwrap_or(dispersive_vertex.daughter_masses().iter().sum::<f64>() / 2.0)
    }

    fn pole_terms(&self, vertex: &Vertex, point: &Point) -> PoleTerms {
        let vertex = self.dispersive_vertex(vertex);
        let mass = &point[self.mass];
        PoleTerms::new(mass, &point[self.width], &vertex.reference_q2(mass), self.mu(&vertex))
    }

    pub(crate) fn amplitude(&self, vertex: &Vertex, terms: &[Jet], point: &Point) -> ComplexJet {
        let mass = &point[self.mass];
        let width = &point[self.width];
        let PoleTerms { slope, strength, h0, numerator } = self.pole_terms(vertex, point);
        let width_term = &terms[0];
        let q2 = &terms[1];
        let q2_h = &terms[2];
        let mut dispersive = slope * (mass.square() - &vertex.s);
        dispersive.add_product(1.0, &strength, q2_h);
        dispersive.add_product(-1.0, &(strength * h0), q2);
        let vertex = self.own_width.over(vertex);
        let absorptive = match self.width_mass {
            WidthMass::Nominal => vertex.mass_times_width(width_term, mass, width),
            WidthMass::Running => {
                vertex.mass_times_width(&(width_term * vertex.s.sqrt()), mass, &(width / mass))
            }
        };
        &ComplexJet::new(dispersive, -absorptive).recip() * &numerator
    }
}

impl PoleTerms {
    fn new(mass: &Jet, width: &Jet, q02: &Jet, mu: f64) -> Self {
        let mass2 = mass.square();
        let q0 = q02.sqrt();
        let logarithm = ((mass + &q0 * 2.0) / (2.0 * mu)).ln();
        let h0 = &q0 * &logarithm / mass * (2.0 / PI);
        let h0_slope = &h0 * (0.125 / q02 - 0.5 / &mass2) + (0.5 / PI) / &mass2;
        let d = ((logarithm * 3.0 - mass / &q0) * (mu * mu) / q02 + mass / &q0 * 0.5) / PI;
        let strength = width * &mass2 / (q02 * &q0);
        Self { slope: &strength * q02 * h0_slope + 1.0, strength, h0, numerator: d * width / mass + 1.0 }
    }
}

impl Lineshape for GounarisSakurai {
    fn parameters(&self) -> Vec<ParameterId> {
        vec![self.mass, self.width]
    }

    fn event_terms(&self, vertex: &Vertex, _: &Point) -> Vec<Jet> {
        let dispersive = self.dispersive_vertex(vertex);
        let q2 = dispersive.q2();
        let m = vertex.s.sqrt();
        let q = q2.sqrt();
        let h = ((&m + &q * 2.0) / (2.0 * self.mu(&dispersive))).ln() * q / m * (2.0 / PI);
        vec![self.own_width.over(vertex).width_term(), q2.clone(), q2 * h]
    }

    fn parts(&self, vertex: &Vertex, terms: &[Jet], point: &Point) -> Vec<ComplexJet> {
        vec![self.amplitude(vertex, terms, point)]
    }

    fn nominal_mass(&self) -> Option<ParameterId> {
        Some(self.mass)
    }

    fn has_running_width(&self) -> bool {
        true
    }

    fn written_out(&self, vertex: &Vertex, point: &Point) -> Option<WrittenOut> {
        let mass = &point[self.mass];
        let terms = self.pole_terms(vertex, point);
        let [slope, strength, h0, numerator] =
            [&terms.slope, &terms.strength, &terms.h0, &terms.numerator].map(text_of);
        let dispersive = self.dispersive_vertex(vertex);
        let q2 = dispersive.q2_text();
        let h = format!(
            "{:?}*sqrt({q2}/s)*log((sqrt(s) + 2*sqrt({q2}))/{:?})",
            2.0 / PI,
            2.0 * self.mu(&dispersive)
        );
        let absorptive = self.own_width.over(vertex).mass_times_width_text(mass, &point[self.width]);
        let mass = text_of(mass);
        let running =
            if self.width_mass == WidthMass::Running { format!("*sqrt(s)/{mass}") } else { String::new() };
        Some(format!("{numerator}/({slope}*({mass}^2 - s) + {strength}*{q2}*({h} - {h0}) - i*{absorptive}{running})").into())
    }

    fn peaks(&self, point: &Point) -> Vec<Peak> {
        peak(point, self.mass, self.width)
    }

    fn admit(&self, site: &Site) -> Result<Vec<Limit>, LineshapeError> {
        let Some([first, second]) = self.dispersive_masses else {
            site.require_two_body_wave(1)?;
            return Ok(vec![site.above_threshold(self.mass)]);
        };
        // With masses of its own, f(s) is the same function whatever the decay is.
        Ok(vec![Limit::above(self.mass, first + second)])
    }
}

/// The keys of `gounaris_sakurai` in a model file.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GounarisSakuraiSpec {
    mass: ParameterSpec,
    width: ParameterSpec,
    pion_mass: Option<f64>,
    #[serde(default)]
    width_mass: WidthMass,
    #[serde(default, skip_serializing_if = "OwnWidth::is_absent")]
    running_width: OwnWidth,
    dispersive_masses: Option<[f64; 2]>,
}

impl LineshapeKeys for GounarisSakuraiSpec {
    type Shape = GounarisSakurai;

    fn build(&mut self, builder: &mut LineshapeBuilder<'_>) -> Result<GounarisSakurai, Fault> {
        require_masses(&builder.place("pion_mass"), self.pion_mass.as_slice())?;
        let [mass, width] = builder.pole(&mut self.mass, &mut self.width)?;
        require_masses(
            &builder.place("dispersive_masses"),
            self.dispersive_masses.as_slice().as_flattened(),
        )?;
        Ok(GounarisSakurai {
            own_width: self.running_width.checked(&builder.place("running_width"))?,
            dispersive_masses: self.dispersive_masses,
            ..GounarisSakurai::new(mass, width, self.pion_mass, self.width_mass)
        })
    }
}
