//! P V modes with the vector decaying, as a model of events in absolute normalisation.
//!
//! A component is 𝓜 = A (m₀/M) g p_D·T·(p_c − p_d) / (s − m₀² + iW), where T = −g + kk/s, k = p_c + p_d,
//! W is the running width and g² = 6π m₀²Γ₀ B(V → c d)/q₀³. Alone, it integrates to the spectral rate.

use std::f64::consts::PI;

use argand_core::kinematics::{dot, open_breakup_squared};
use argand_core::{
    AmplitudeSource, Basis, Column, ComplexJet, Component, Decay, EventBlock, Jet, Label, ParameterId, Peak,
    Point, PreparedBlock, SamplingChannel, Subset, Variable,
};

use crate::mesons::{HBAR, lifetime};
use crate::modes::AMPLITUDE_UNIT;
use crate::spectral::nodes;

/// One P V mode.
#[derive(Clone, Debug)]
pub(crate) struct VectorMode {
    /// The positions of c, d and P, for each exchange of identical particles.
    pub(crate) orders: Vec<[usize; 3]>,
    /// These are the masses of the vector's daughters c and d, and of the pseudoscalar P.
    pub(crate) masses: [f64; 3],
    pub(crate) mass: ParameterId,
    pub(crate) width: ParameterId,
    pub(crate) magnitude: ParameterId,
    pub(crate) phase: ParameterId,
    pub(crate) decay_fraction: f64,
    pub(crate) radius: f64,
}

impl VectorMode {
    /// q³ / (1 + R²q²), with q the momentum of the daughters.
    fn threshold_factor(&self, s: &Jet) -> Jet {
        let [c, d, _] = self.masses;
        let q2 = ((s - (c + d) * (c + d)) * (s - (c - d) * (c - d)) / s * 0.25).at_least(0.0);
        q2.sqrt() * &q2 / (q2 * (self.radius * self.radius) + 1.0)
    }

    /// W(s) √s / threshold_factor(s), which is g²/6π for a vector with a single decay.
    fn strength(&self, point: &Point) -> Jet {
        let pole = point[self.mass].square();
        &pole * &point[self.width] / self.threshold_factor(&pole)
    }

    fn peak(&self, point: &Point) -> Peak {
        Peak { mass: point[self.mass].number(), width: point[self.width].number() }
    }
}

/// A checked section, waiting for its parameters to be complete.
#[derive(Clone, Debug)]
pub struct FiniteWidthDefinition {
    pub(crate) decay: Decay,
    pub(crate) vectors: Vec<VectorMode>,
    pub(crate) labels: Vec<Label>,
}

/// A coherent sum of P V modes with one three-body final state. Its intensity is |𝓜|².
#[derive(Clone, Debug)]
pub struct FiniteWidth {
    decay: Decay,
    vectors: Vec<VectorMode>,
    basis: Basis,
}

impl FiniteWidthDefinition {
    /// `point` shows, by its derivatives, which parameters float.
    pub fn source(&self, point: &Point) -> FiniteWidth {
        let shapes = || self.vectors.iter().map(|vector| [&point[vector.mass], &point[vector.width]]);
        let mut shape_variables: Vec<usize> =
            shapes().flatten().flat_map(Jet::slopes).map(|(variable, _)| variable).collect();
        shape_variables.sort_unstable();
        shape_variables.dedup();
        let component =
            |(index, label): (usize, &Label)| Component { label: label.clone(), amplitudes: vec![index] };
        let basis = Basis {
            states: 1,
            terms: std::iter::once(0..self.vectors.len()).collect(),
            floats: shapes().map(|shape| shape.into_iter().any(Jet::varies)).collect(),
            shape_variables,
            components: self.labels.iter().enumerate().map(component).collect(),
            groups: Vec::new(),
        };
        FiniteWidth { decay: self.decay.clone(), vectors: self.vectors.clone(), basis }
    }
}

impl FiniteWidth {
    /// The width in GeV is this times the mean intensity over flat phase space.
    pub fn width_per_mean_intensity(&self) -> f64 {
        let parent = self.decay.parent_mass;
        let [c, d, other] = self.vectors[0].masses;
        let chord = |s: f64| {
            4.0 * parent
                * (open_breakup_squared(s, c, d) * open_breakup_squared(parent * parent, s.sqrt(), other) / s)
                    .sqrt()
        };
        let near_threshold = Peak { mass: c + d, width: c + d };
        let area: f64 =
            nodes([c + d, parent - other], &[near_threshold]).iter().map(|(s, ds)| chord(*s) * ds).sum();
        area / (256.0 * (PI * parent).powi(3) * self.decay.permutations().len() as f64)
    }

    /// Γ(D → P V) of each component in GeV, over all of the vector's decays and without interference.
    pub fn quasi_two_body_widths(&self, point: &Point) -> Vec<Jet> {
        let parent = self.decay.parent_mass;
        let width = |vector: &VectorMode| {
            let [c, d, other] = vector.masses;
            let pole = point[vector.mass].square();
            let strength = vector.strength(point);
            let mut integral = Jet::default();
            for (s, ds) in nodes([c + d, parent - other], &[vector.peak(point)]) {
                let w = &strength * (vector.threshold_factor(&s.into()).number() / s.sqrt());
                let p3 = open_breakup_squared(parent * parent, s.sqrt(), other).powf(1.5);
                integral.add_scaled(ds * p3 / (PI * s), &(&w / ((s - &pole).square() + w.square())));
            }
            integral * pole * (&point[vector.magnitude] * AMPLITUDE_UNIT).square()
                / (8.0 * PI * parent * parent)
        };
        self.vectors.iter().map(width).collect()
    }

    /// The parent's total width ħ/τ in GeV, if it is a charmed meson. It turns widths into branching fractions.
    pub fn parent_width(&self) -> Option<f64> {
        lifetime(&self.decay.parent).map(|lifetime| HBAR / lifetime)
    }
}

impl AmplitudeSource for FiniteWidth {
    fn decay(&self) -> &Decay {
        &self.decay
    }

    fn basis(&self) -> &Basis {
        &self.basis
    }

    fn couplings(&self, point: &Point) -> Vec<ComplexJet> {
        self.vectors
            .iter()
            .map(|vector| &ComplexJet::turn(&point[vector.phase]) * &point[vector.magnitude])
            .collect()
    }

    /// Computes s, the width's dependence on s, and the numerator, for each vector and each of its orders.
    fn prepare(&self, events: &EventBlock) -> PreparedBlock {
        let of_order = |vector: &VectorMode, order: &[usize; 3]| {
            let [c, d, other] = order.map(|position| &events.momenta[position]);
            let [mc, md, _] = vector.masses;
            let pair = events.momentum(Subset::of([order[0], order[1]]));
            let s = dot(&pair, &pair);
            let radius = vector.radius;
            let numerator = Column::combine([&s, &dot(other, c), &dot(other, d)], |[s, with_c, with_d]| {
                let barrier = 1.0 + radius * radius * open_breakup_squared(s, mc, md);
                (with_d - with_c + (with_c + with_d) * (mc * mc - md * md) / s) / barrier.sqrt()
            });
            let s = Jet::from(s);
            let running = vector.threshold_factor(&s) / s.sqrt();
            [s, running, numerator.into()]
        };
        let of_vector =
            |vector: &VectorMode| vector.orders.iter().flat_map(|order| of_order(vector, order)).collect();
        PreparedBlock(self.vectors.iter().map(of_vector).collect())
    }

    fn amplitudes(&self, prepared: &PreparedBlock, point: &Point) -> Vec<ComplexJet> {
        let amplitude = |(vector, columns): (&VectorMode, &Vec<Jet>)| {
            let mass = &point[vector.mass];
            let strength = vector.strength(point);
            let coupling = (&strength * (6.0 * PI * vector.decay_fraction)).sqrt();
            let size = coupling * mass * (AMPLITUDE_UNIT / self.decay.parent_mass);
            let pole = mass.square();
            columns.as_chunks().0.iter().fold(ComplexJet::default(), |sum, [s, running, numerator]| {
                sum + &(&ComplexJet::new(s - &pole, running * &strength).recip() * &(numerator * &size))
            })
        };
        self.vectors.iter().zip(&prepared.0).map(amplitude).collect()
    }

    fn channels(&self, point: &Point) -> Vec<SamplingChannel> {
        let split = |peak, daughters| SamplingChannel::Split { peak, daughters: Box::new(daughters) };
        let channel = |vector: &VectorMode, order: &[usize; 3]| {
            let [c, d, other] = order.map(SamplingChannel::Particle);
            split(None, [split(Some(vector.peak(point)), [c, d]), other])
        };
        self.vectors
            .iter()
            .flat_map(|vector| vector.orders.iter().map(|order| channel(vector, order)))
            .collect()
    }

    fn variables(&self) -> Vec<Variable> {
        Variable::standard(&self.decay)
    }
}
