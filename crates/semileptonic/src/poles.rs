//! The pole model: a K* in the hadron pair, and a D* that is left when the parent sheds M₂.
//!
//! The pole masses, not the running ones, stand in the vertices and in the polarisation sums −g + kk/mass².
//! Each form factor therefore gives two terms, of which the second has a weight with 1/mass² in it.

use argand_core::{ComplexJet, CouplingId, Jet, Label, ParameterId, Point};
use argand_propagators::{BreitWigner, Limit};

use crate::definition::{CLEARANCE, FormFactors, PoleMasses, energy_above};
use crate::expansion::{CurrentTerm, Structure, only};
use crate::helicity::regular_a0;
use crate::invariants::{DecayMasses, Invariants};
use crate::shape::StrongFactor;
use crate::wave_shape::resonance_limits;

/// g/(m² − m₀² + i m₀Γ(m)) with a P-wave width and no barrier, where g² = 6π B m₀²Γ₀/p₀³.
#[derive(Clone, Debug)]
pub(crate) struct KStarPole {
    pub(crate) label: Label,
    pub(crate) mass: ParameterId,
    pub(crate) width: ParameterId,
    /// B, the share of its decays that end in M₁M₂.
    pub(crate) branching_fraction: ParameterId,
    /// A₀(0). Without it, A₀(0) follows from A₁(0) and A₂(0) so that the current is regular at q² = 0.
    pub(crate) a0: Option<ParameterId>,
}

/// g/((P₁ + L)² − m₀²), with the form factors of D* → M₁ at q² = 0.
#[derive(Clone, Debug)]
pub(crate) struct DStarPole {
    pub(crate) label: Label,
    pub(crate) mass: ParameterId,
    /// g, of the D*Dπ vertex.
    pub(crate) coupling: CouplingId,
    pub(crate) a0: ParameterId,
    pub(crate) a1: ParameterId,
    pub(crate) a2: ParameterId,
    pub(crate) v: ParameterId,
    pub(crate) poles: PoleMasses,
}

/// The sum of the two poles, which are its two components.
#[derive(Clone, Debug)]
pub(crate) struct PoleModel {
    pub(crate) k_star: KStarPole,
    pub(crate) d_star: DStarPole,
}

/// F₁…F₄ of the current fP + gQ, less its part along L.
fn transverse(event: &Invariants, f: f64, g: f64) -> [Jet; 4] {
    let of_q = &event.beta * &event.pl * &event.cos + &event.x * event.pq / event.m.square();
    [&event.x * f + of_q * g, &event.beta * &event.m * &event.q * g, Jet::default(), Jet::default()]
}

fn scaled(functions: [Jet; 4], factor: Jet) -> [Jet; 4] {
    functions.map(|function| function * &factor)
}

/// F₁…F₄ of the current ε(·, L, P, Q).
fn anomalous(event: &Invariants) -> [Jet; 4] {
    only(3, &event.beta * &event.m * &event.q * &event.x)
}

impl PoleModel {
    pub(crate) fn limits(&self, masses: &DecayMasses) -> Vec<Limit> {
        let Self { k_star, d_star } = self;
        let mut limits = resonance_limits(masses, k_star.mass, k_star.width, Some(k_star.branching_fraction));
        // The D* has no width, so it must stay off its mass shell.
        limits.push(energy_above(d_star.mass, masses.parent - masses.hadrons[1] + CLEARANCE));
        limits.extend(d_star.poles.limits(masses));
        limits
    }

    pub(crate) fn couplings(&self, masses: &DecayMasses, point: &Point) -> Vec<ComplexJet> {
        let KStarPole { mass, width, branching_fraction, .. } = self.k_star;
        let partial_width = &point[branching_fraction] * &point[width];
        let strength =
            (partial_width * (6.0 * std::f64::consts::PI) / masses.breakup(&point[mass]).powi(3)).sqrt();
        // A Breit-Wigner's denominator has the opposite sign to this model's.
        vec![(-strength * &point[mass]).into(), point[self.d_star.coupling].clone()]
    }

    pub(crate) fn terms(
        &self,
        form_factors: &FormFactors,
        masses: &DecayMasses,
        point: &Point,
    ) -> Vec<CurrentTerm> {
        let mut terms = self.k_star_terms(form_factors, masses, point);
        terms.extend(self.d_star_terms(masses, point));
        terms
    }

    fn k_star_terms(
        &self,
        form_factors: &FormFactors,
        masses: &DecayMasses,
        point: &Point,
    ) -> Vec<CurrentTerm> {
        let KStarPole { mass, width, a0, .. } = &self.k_star;
        let poles = form_factors.poles;
        let shape = StrongFactor::KStar(BreitWigner::new(*mass, *width));
        let term = |weight: Jet, pole, structure: Structure| CurrentTerm {
            component: 0,
            weight,
            shape,
            parts: vec![(pole, structure)],
        };

        let mass = &point[*mass];
        let scale = &point[form_factors.a1];
        let sum = mass + masses.parent;
        let off_shell = mass.square().recip();
        let a0 = a0.map_or_else(|| regular_a0(form_factors, masses, mass, point), |id| point[id].clone())
            * mass
            * 2.0;
        let a1 = scale * &sum;
        let a2 = scale * &point[form_factors.r2] * 2.0 / &sum;
        let v = scale * &point[form_factors.r_v] * -2.0 / &sum;
        vec![
            term(a1.clone(), poles.axial, |event| transverse(event, 0.0, 1.0)),
            term(a1 * &off_shell, poles.axial, |event| only(1, &event.x * -event.pq)),
            term(a2.clone(), poles.axial, |event| only(1, -&event.x * &event.ql)),
            term(a2 * &off_shell, poles.axial, |event| only(1, &event.x * &event.pl * event.pq)),
            term(v, poles.vector, anomalous),
            term(a0.clone(), poles.pseudoscalar, |event| only(4, event.ql.clone())),
            term(a0 * &off_shell, poles.pseudoscalar, |event| only(4, &event.pl * -event.pq)),
        ]
    }

    fn d_star_terms(&self, masses: &DecayMasses, point: &Point) -> Vec<CurrentTerm> {
        let DStarPole { mass, a0, a1, a2, v, poles, .. } = self.d_star;
        let shape = StrongFactor::DStar(mass);
        let term = |weight: Jet, pole, structure: Structure| CurrentTerm {
            component: 1,
            weight,
            shape,
            parts: vec![(pole, structure)],
        };

        let mass = &point[mass];
        let [first, second] = masses.hadrons;
        let sum = mass + first;
        let z = (1.0 - (masses.parent.powi(2) - second * second) / mass.square()) * 0.5;
        let a0 = &point[a0] * mass * 2.0;
        let a1 = &point[a1] * &sum;
        let a2 = &point[a2] / &sum;
        // The D*'s polarisation is (P − Q) + Z(P + Q + 2L). These are its two products with L.
        fn plain(event: &Invariants) -> Jet {
            &event.pl - &event.ql
        }
        fn with_z(event: &Invariants) -> Jet {
            &event.pl + &event.ql + &event.q2 * 2.0
        }
        vec![
            term(a1.clone(), poles.axial, |event| transverse(event, 1.0, -1.0)),
            term(a1 * &z, poles.axial, |event| transverse(event, 1.0, 1.0)),
            term(a2.clone(), poles.axial, |event| scaled(transverse(event, 1.0, 1.0), plain(event))),
            term(a2 * &z, poles.axial, |event| scaled(transverse(event, 1.0, 1.0), with_z(event))),
            term(&point[v] * 2.0 / sum, poles.vector, anomalous),
            term(a0.clone(), poles.pseudoscalar, |event| only(4, plain(event))),
            term(a0 * &z, poles.pseudoscalar, |event| only(4, with_z(event))),
        ]
    }
}
