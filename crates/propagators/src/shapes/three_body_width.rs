//! An axial vector, such as the a₁(1260) or a K₁, whose width runs with its three-body phase space.

use std::f64::consts::PI;
use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError};

use argand_core::kinematics::open_breakup_squared;
use argand_core::{Column, ComplexJet, Jet, ParameterId, Peak, Point};
use argand_spec::{Fault, ParameterSpec};
use num_complex::Complex64;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::builder::{LineshapeBuilder, LineshapeKeys, MAX_CHANNELS, require_masses};
use crate::chebyshev::{Chebyshev, gauss_legendre};
use crate::lineshape::{peak, propagator};
use crate::{BarrierForm, Limit, Lineshape, LineshapeError, Site, SubThreshold, Vertex};

/// 200 nodes in each direction integrate a K*(892) band to 10⁻⁶.
static NODES: LazyLock<Vec<(f64, f64)>> = LazyLock::new(gauss_legendre::<200>);

/// The table reaches this far above threshold, in GeV.
const REACH: f64 = 8.0;

/// A decay 1⁺ → (V → i j) k in an S wave.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct VectorChain {
    /// i and j, counting from 0. Exchanging them flips the sign.
    pub pair: [usize; 2],
    pub mass: f64,
    pub width: f64,
    pub radius: f64,
    pub coupling: Complex64,
}

/// The decay model from which the width is computed.
#[derive(Clone, Debug, PartialEq)]
pub struct ThreeBodyDecay {
    pub masses: [f64; 3],
    pub chains: Vec<VectorChain>,
    /// Λ in GeV⁻¹, of the form factor exp(−Λ²p_k²/2) on each chain.
    pub cutoff: f64,
}

impl ThreeBodyDecay {
    /// I(s) = (1/s) ∫ ds₁₂ ds₂₃ Σ_spin |M|², at the mass √s.
    pub(crate) fn strength(&self, mass: f64) -> f64 {
        let [m1, m2, m3] = self.masses;
        let span = mass - m1 - m2 - m3;
        let cosine =
            Jet::from(Column::from_slice(&NODES.iter().map(|(x, _)| 2.0 * x - 1.0).collect::<Vec<_>>()));
        let sine = (1.0 - cosine.square()).sqrt();
        let slice = |&(x, weight): &(f64, f64)| {
            // This substitution removes the square roots at both ends of the range of m₁₂.
            let m12 = m1 + m2 + span * (1.0 - (PI * x).cos()) / 2.0;
            let q = open_breakup_squared(m12 * m12, m1, m2).sqrt();
            let p = open_breakup_squared(mass * mass, m12, m3).sqrt();
            let e12 = p.hypot(m12);
            let e1 = q.hypot(m1);
            // (E, px, pz) in the rest frame of the resonance, with the pair (1, 2) along z.
            let first =
                [(&cosine * (p * q) + e12 * e1) / m12, &sine * q, (&cosine * (e12 * q) + p * e1) / m12];
            let second = [e12 - &first[0], -&first[1], p - &first[2]];
            let squared = self.current_squared(&[first, second, [mass - e12, 0.0, -p].map(Jet::from)]);
            let over_angle: f64 = NODES
                .iter()
                .enumerate()
                .map(|(lane, (_, weight))| 2.0 * weight * squared.value().get(lane))
                .sum();
            over_angle * 4.0 * q * p / mass * span * PI / 2.0 * (PI * x).sin() * weight
        };
        if span > 0.0 { NODES.iter().map(slice).sum() } else { 0.0 }
    }

    fn current_squared(&self, momenta: &[[Jet; 3]; 3]) -> Jet {
        let mut current = [ComplexJet::default(), ComplexJet::default()];
        for chain in &self.chains {
            let [a, b] = chain.pair.map(|index| &momenta[index]);
            let [ma, mb] = chain.pair.map(|index| self.masses[index]);
            let total = [0, 1, 2].map(|axis| &a[axis] + &b[axis]);
            let recoil = total[1].square() + total[2].square();
            let vertex = Vertex {
                s: total[0].square() - &recoil,
                reference_masses: Default::default(),
                masses: [ma.into(), mb.into()],
                l: 1,
                radius: chain.radius.into(),
                sub_threshold: SubThreshold::Absolute,
                highest: f64::INFINITY,
            };
            let mass = Jet::from(chain.mass);
            let mut factor = BarrierForm::Pole.shape(1, &vertex.q2(), &vertex.radius)
                * BarrierForm::pole_normalisation(1, &vertex.reference_q2(&mass), &vertex.radius);
            if self.cutoff != 0.0 {
                factor = factor * (recoil * (-0.5 * self.cutoff.powi(2))).exp();
            }
            let shape = propagator(
                &mass,
                &vertex.s,
                &vertex.mass_times_width(&vertex.width_term(), &mass, &chain.width.into()),
            );
            let shape = &(&shape * &factor) * &ComplexJet::from(chain.coupling);
            let imbalance = (ma * ma - mb * mb) / &vertex.s;
            for (sum, axis) in current.iter_mut().zip(1..) {
                sum.add_product(1.0, &shape, &(&a[axis] - &b[axis] - &imbalance * &total[axis]).into());
            }
        }
        current[0].norm_sqr() + current[1].norm_sqr()
    }
}

/// I(s) as polynomials on panels in the mass, each computed when it is first needed.
#[derive(Debug)]
struct StrengthTable {
    decay: ThreeBodyDecay,
    edges: Vec<f64>,
    panels: Vec<OnceLock<Chebyshev>>,
}

impl StrengthTable {
    /// A model is rebuilt whenever a value is set, and its table takes a fraction of a second, so the latest ones are kept.
    fn shared(decay: ThreeBodyDecay) -> Arc<Self> {
        static RECENT: Mutex<Vec<Arc<StrengthTable>>> = Mutex::new(Vec::new());
        let mut recent = RECENT.lock().unwrap_or_else(PoisonError::into_inner);
        let table =
            recent.iter().position(|table| table.decay == decay).map(|position| recent.remove(position));
        let table = table.unwrap_or_else(|| Arc::new(Self::new(decay)));
        recent.insert(0, table.clone());
        recent.truncate(32);
        table
    }

    fn new(decay: ThreeBodyDecay) -> Self {
        // I(s) changes quickly where a chain opens, so panels narrow towards those masses.
        let threshold: f64 = decay.masses.iter().sum();
        let panel_width = |mass: f64| {
            let distance = |chain: &VectorChain| {
                let opening = chain.mass + decay.masses[3 - chain.pair[0] - chain.pair[1]];
                0.8 * (mass - opening).hypot(chain.width)
            };
            decay.chains.iter().map(distance).fold(0.05 + mass - threshold, f64::min).max(1e-3)
        };
        let next = |edge: &f64| (*edge < threshold + REACH).then(|| edge + panel_width(*edge));
        let edges: Vec<f64> = std::iter::successors(Some(threshold), next).collect();
        Self { panels: vec![OnceLock::new(); edges.len() - 1], edges, decay }
    }

    fn panel(&self, mass: f64) -> &Chebyshev {
        let index = self.edges[1..self.panels.len()].partition_point(|edge| *edge < mass);
        self.panels[index].get_or_init(|| {
            Chebyshev::fit([self.edges[index], self.edges[index + 1]], |mass| self.decay.strength(mass))
        })
    }

    fn at(&self, mass: f64) -> f64 {
        if mass > self.edges[0] { self.panel(mass).at(mass.min(self.edges[0] + REACH)).max(0.0) } else { 0.0 }
    }
}

/// 1/(m₀² − s − i m₀Γ₀ I(s)/I(m₀²)). The table of I does not depend on m₀ or Γ₀, so both can float.
#[derive(Clone, Debug)]
pub struct ThreeBodyWidth {
    mass: ParameterId,
    width: ParameterId,
    table: Arc<StrengthTable>,
}

impl ThreeBodyWidth {
    /// The pairs of `decay` must be two different numbers below 3.
    pub fn new(mass: ParameterId, width: ParameterId, decay: ThreeBodyDecay) -> Self {
        Self { mass, width, table: StrengthTable::shared(decay) }
    }
}

impl Lineshape for ThreeBodyWidth {
    fn parameters(&self) -> Vec<ParameterId> {
        vec![self.mass, self.width]
    }

    fn event_terms(&self, vertex: &Vertex, _: &Point) -> Vec<Jet> {
        vec![vertex.s.sqrt().value().map(|mass| self.table.at(mass)).into()]
    }

    fn parts(&self, vertex: &Vertex, terms: &[Jet], point: &Point) -> Vec<ComplexJet> {
        let mass = &point[self.mass];
        let at_mass = self.table.panel(mass.number()).at(mass.clone());
        vec![propagator(mass, &vertex.s, &(mass * &point[self.width] / at_mass * &terms[0]))]
    }

    fn nominal_mass(&self) -> Option<ParameterId> {
        Some(self.mass)
    }

    fn peaks(&self, point: &Point) -> Vec<Peak> {
        peak(point, self.mass, self.width)
    }

    fn admit(&self, _: &Site) -> Result<Vec<Limit>, LineshapeError> {
        let threshold = self.table.edges[0];
        Ok(vec![Limit { parameter: self.mass, range: [threshold + 0.02, threshold + REACH] }])
    }
}

/// The keys of `three_body_width` in a model file.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ThreeBodySpec {
    mass: ParameterSpec,
    width: ParameterSpec,
    masses: [f64; 3],
    chains: Vec<VectorChainSpec>,
    #[serde(default)]
    cutoff: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct VectorChainSpec {
    pair: [usize; 2],
    mass: f64,
    width: f64,
    #[serde(default = "resonance_radius")]
    radius: f64,
    re: f64,
    #[serde(default)]
    im: f64,
}

fn resonance_radius() -> f64 {
    crate::RESONANCE_RADIUS
}

impl LineshapeKeys for ThreeBodySpec {
    type Shape = ThreeBodyWidth;

    fn build(&mut self, builder: &mut LineshapeBuilder<'_>) -> Result<ThreeBodyWidth, Fault> {
        require_masses(&builder.place("masses"), &self.masses)?;
        let is_decay = self.chains.len() <= MAX_CHANNELS
            && self.chains.iter().any(|chain| chain.re != 0.0 || chain.im != 0.0);
        builder.place("chains").require(
            is_decay,
            format!("give from 1 to {MAX_CHANNELS} chains, with couplings that are not all zero"),
        )?;
        let chain = |(index, chain): (usize, &VectorChainSpec)| {
            let place = builder.place("chains").index(index);
            let [i, j] = chain.pair;
            place.key("pair").require(
                i != j && [i, j].iter().all(|particle| (1..=3).contains(particle)),
                "a pair is two different positions in `masses`, from 1 to 3",
            )?;
            require_masses(&place, &[chain.mass, chain.width])?;
            place.key("width").require(
                chain.width >= 0.02,
                "the integration cannot resolve a vector narrower than 0.02 GeV; use `tabulated_width`",
            )?;
            Ok(VectorChain {
                pair: [i - 1, j - 1],
                mass: chain.mass,
                width: chain.width,
                radius: chain.radius,
                coupling: Complex64::new(chain.re, chain.im),
            })
        };
        let chains = self.chains.iter().enumerate().map(chain).collect::<Result<_, Fault>>()?;
        let [mass, width] = builder.pole(&mut self.mass, &mut self.width)?;
        Ok(ThreeBodyWidth::new(
            mass,
            width,
            ThreeBodyDecay { masses: self.masses, chains, cutoff: self.cutoff },
        ))
    }
}
