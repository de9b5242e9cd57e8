//! The generalised LASS form of the Kπ S wave (Nucl. Phys. B 296, 493).

use argand_core::{ComplexJet, Jet, ParameterId, Peak, Point};
use argand_spec::{Domain, Fault, ParameterSpec};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::builder::{LineshapeBuilder, LineshapeKeys};
use crate::lineshape::peak;
use crate::written_out::{WrittenOut, text_of};
use crate::{Limit, Lineshape, LineshapeError, Site, Vertex};

/// F sin δ_F e^{iδ_F} + R sin(δ_R [+ φ_R]) e^{i(δ_R + φ_R)} e^{2iδ_F}, optionally times √s/q, where
/// tan δ_R = m₀Γ(s)/(m₀² − s) and cot(δ_F − φ_F) = 1/(aq) + rq/2.
#[derive(Clone, Copy, Debug)]
pub struct Lass {
    pub mass: ParameterId,
    pub width: ParameterId,
    /// The scattering length a is in GeV⁻¹.
    pub scattering_length: ParameterId,
    /// The effective range r is in GeV⁻¹.
    pub effective_range: ParameterId,
    /// The background has the size F and the phase φ_F.
    pub background: [ParameterId; 2],
    /// The resonance has the size R and the phase φ_R.
    pub resonance: [ParameterId; 2],
    /// φ_R stands inside the sine in BESIII's form, but not in BaBar's and Belle's. This changes the shape
    /// completely.
    pub phase_inside_sine: bool,
    pub times_m_over_q: bool,
}

/// e^{2iδ} for tan δ = y/x.
fn s_matrix(x: Jet, y: Jet) -> ComplexJet {
    let x2 = x.square();
    let y2 = y.square();
    let scale = (&x2 + &y2).recip();
    ComplexJet::new((x2 - y2) * &scale, x * y * scale * 2.0)
}

/// sin δ e^{iδ}, from e^{2iδ}.
fn t_matrix(s_matrix: &ComplexJet) -> ComplexJet {
    ComplexJet::new(&s_matrix.im * 0.5, (1.0 - &s_matrix.re) * 0.5)
}

impl Lineshape for Lass {
    fn parameters(&self) -> Vec<ParameterId> {
        [
            [self.mass, self.width],
            [self.scattering_length, self.effective_range],
            self.background,
            self.resonance,
        ]
        .concat()
    }

    fn event_terms(&self, vertex: &Vertex, _: &Point) -> Vec<Jet> {
        vec![vertex.width_term(), vertex.q2().sqrt()]
    }

    fn parts(&self, vertex: &Vertex, terms: &[Jet], point: &Point) -> Vec<ComplexJet> {
        let q_over_m = &terms[0];
        let q = &terms[1];
        let mass = &point[self.mass];
        let a = &point[self.scattering_length];
        let [f, phi_f] = self.background.map(|id| &point[id]);
        let [r, phi_r] = self.resonance.map(|id| &point[id]);

        let scattering = s_matrix(a * &point[self.effective_range] * 0.5 * q.square() + 1.0, a * q);
        let background = &ComplexJet::turn(&(phi_f * 2.0)) * &scattering;
        let pole =
            s_matrix(mass.square() - &vertex.s, vertex.mass_times_width(q_over_m, mass, &point[self.width]));
        let resonance = if self.phase_inside_sine {
            t_matrix(&(&ComplexJet::turn(&(phi_r * 2.0)) * &pole))
        } else {
            &ComplexJet::turn(phi_r) * &t_matrix(&pole)
        };
        let sum = &t_matrix(&background) * f + &(&(&resonance * &background) * r);
        // The quotient does not exist at threshold, so q is kept above 10 eV.
        vec![if self.times_m_over_q { &sum * &q_over_m.at_least(1e-8).recip() } else { sum }]
    }

    fn nominal_mass(&self) -> Option<ParameterId> {
        Some(self.mass)
    }

    fn has_running_width(&self) -> bool {
        true
    }

    fn written_out(&self, vertex: &Vertex, point: &Point) -> Option<WrittenOut> {
        let q2 = vertex.q2_text();
        let mass = &point[self.mass];
        let [a, r] = [self.scattering_length, self.effective_range].map(|id| text_of(&point[id]));
        let [background, phi_f] = self.background.map(|id| text_of(&point[id]));
        let [resonance, phi_r] = self.resonance.map(|id| text_of(&point[id]));
        let scattering = format!("exp(2*i*{phi_f})*(1 + 2*i/(1/({a}*sqrt({q2})) + {r}*sqrt({q2})/2 - i))");
        let pole = format!(
            "1/(({}^2 - s)/({}) - i)",
            text_of(mass),
            vertex.mass_times_width_text(mass, &point[self.width])
        );
        let pole = match self.phase_inside_sine {
            true => format!("(exp(2*i*{phi_r})*({pole} - i/2) + i/2)"),
            false => format!("exp(i*{phi_r})*{pole}"),
        };
        let sum = format!("({scattering}*({resonance}*{pole} - i*{background}/2) + i*{background}/2)");
        Some(if self.times_m_over_q { format!("{sum}*sqrt(s/{q2})") } else { sum }.into())
    }

    fn peaks(&self, point: &Point) -> Vec<Peak> {
        peak(point, self.mass, self.width)
    }

    fn admit(&self, site: &Site) -> Result<Vec<Limit>, LineshapeError> {
        site.require_two_body_wave(0).map(|()| Vec::new())
    }
}

/// The keys of `lass` in a model file.
/// The two switches have no default: published models differ in them, and the shapes differ completely.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LassSpec {
    mass: ParameterSpec,
    width: ParameterSpec,
    a: ParameterSpec,
    r: ParameterSpec,
    #[serde(rename = "F")]
    background: ParameterSpec,
    #[serde(rename = "phi_F")]
    background_phase: ParameterSpec,
    #[serde(rename = "R")]
    resonance: ParameterSpec,
    #[serde(rename = "phi_R")]
    resonance_phase: ParameterSpec,
    #[serde(rename = "phi_R_inside_sine")]
    phase_inside_sine: bool,
    times_m_over_q: bool,
}

impl LineshapeKeys for LassSpec {
    type Shape = Lass;

    fn build(&mut self, builder: &mut LineshapeBuilder<'_>) -> Result<Lass, Fault> {
        let [mass, width] = builder.pole(&mut self.mass, &mut self.width)?;
        Ok(Lass {
            mass,
            width,
            scattering_length: builder.real("a", &mut self.a, Domain::Any)?,
            effective_range: builder.real("r", &mut self.r, Domain::Any)?,
            background: [
                builder.real("F", &mut self.background, Domain::Any)?,
                builder.real("phi_F", &mut self.background_phase, Domain::Angle)?,
            ],
            resonance: [
                builder.real("R", &mut self.resonance, Domain::Any)?,
                builder.real("phi_R", &mut self.resonance_phase, Domain::Angle)?,
            ],
            phase_inside_sine: self.phase_inside_sine,
            times_m_over_q: self.times_m_over_q,
        })
    }
}
