//! The Kπ S wave of FOCUS (Phys. Lett. B 653, 1). Isospin ½ has the channels Kπ and Kη′, isospin 3/2 only Kπ.

use argand_core::{ComplexJet, CouplingId, Jet, ParameterId, Peak, Point};
use argand_spec::{CouplingSpec, Domain, Fault, ParameterSpec};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::builder::{LineshapeBuilder, LineshapeKeys};
use crate::k_matrix::KMatrix;
use crate::vertex::phase_space;
use crate::{Limit, Lineshape, LineshapeError, Site, Vertex};

const KAON: f64 = 0.493677;
const PION: f64 = 0.13957039;
const ETA_PRIME: f64 = 0.95778;
const S_NORM: f64 = KAON * KAON + PION * PION;
const S_POLE: f64 = 1.7919;
const ADLER_ZERO: f64 = 0.23;
const POLE_COUPLINGS: [f64; 2] = [0.31072, -0.02323];
const C11: [f64; 3] = [0.79299, -0.15099, 0.00811];
const C12: [f64; 3] = [0.15040, -0.038266, 0.0022596];
const C22: [f64; 3] = [0.17054, -0.0219, 0.00085655];
const D: [f64; 3] = [-0.22147, 0.026637, -0.00092057];
/// The production polynomials are expanded about this s.
const S_CENTRE: f64 = 2.0;

/// The production term (c₀ + c₁ŝ + c₂ŝ² + …) e^{iγ}, with ŝ = s − 2 GeV².
#[derive(Clone, Debug)]
pub struct Production {
    pub polynomial: Vec<ParameterId>,
    pub phase: ParameterId,
}

/// The sum of the isospin ½ and 3/2 amplitudes in Kπ. It has a part for β and for each polynomial coefficient.
#[derive(Clone, Debug)]
pub struct FocusKMatrix {
    pub beta: CouplingId,
    /// Isospin ½ into Kπ, isospin ½ into Kη′, and isospin 3/2.
    pub production: [Production; 3],
}

pub(crate) fn isospin_half(s: &Jet) -> KMatrix {
    let x = s / S_NORM - 1.0;
    KMatrix {
        gaps: vec![S_POLE - s],
        couplings: vec![POLE_COUPLINGS.map(Jet::from).into()],
        smooth: [[C11, C12], [C12, C22]]
            .map(|row| row.map(|coefficients| x.polynomial(&coefficients)).into())
            .into(),
        adler: (s - ADLER_ZERO) / S_NORM,
        phase_space: vec![phase_space(s, [KAON, PION]), phase_space(s, [KAON, ETA_PRIME])],
    }
}

impl FocusKMatrix {
    /// Returns the β, `c1` and `c2` that make the lineshape the scattering amplitude of isospin ½ from Kπ into a
    /// `channel`, which is 0 for Kπ and 1 for Kη′. The production is then that column of the K-matrix.
    pub fn as_scattering(channel: usize) -> (f64, [[f64; 4]; 2]) {
        let x = S_CENTRE / S_NORM - 1.0;
        let gap = S_CENTRE - ADLER_ZERO;
        let cubic = |row: usize| {
            let [constant, linear, square] = [[C11, C12], [C12, C22]][row][channel];
            let centred = [
                constant + x * (linear + x * square),
                (linear + 2.0 * x * square) / S_NORM,
                square / S_NORM.powi(2),
            ];
            let of_pole = POLE_COUPLINGS[row] * POLE_COUPLINGS[channel];
            [
                gap * centred[0] - of_pole,
                gap * centred[1] + centred[0],
                gap * centred[2] + centred[1],
                centred[2],
            ]
            .map(|coefficient| coefficient / S_NORM)
        };
        (POLE_COUPLINGS[channel] * (S_POLE - ADLER_ZERO) / S_NORM, [cubic(0), cubic(1)])
    }
}

fn isospin_three_halves(s: &Jet) -> KMatrix {
    KMatrix {
        gaps: vec![],
        couplings: vec![],
        smooth: vec![vec![(s / S_NORM - 1.0).polynomial(&D)]],
        adler: (s - 0.27) / S_NORM,
        phase_space: vec![phase_space(s, [KAON, PION])],
    }
}

impl Lineshape for FocusKMatrix {
    fn parameters(&self) -> Vec<ParameterId> {
        Vec::new()
    }

    fn parts(&self, vertex: &Vertex, _: &[Jet], _: &Point) -> Vec<ComplexJet> {
        let half = isospin_half(&vertex.s).responses(0);
        let three_halves = isospin_three_halves(&vertex.s).responses(0);
        let shifted = &vertex.s - S_CENTRE;
        let mut parts = vec![half[2].clone()];
        for (production, response) in self.production.iter().zip([&half[0], &half[1], &three_halves[0]]) {
            parts
                .extend((0..production.polynomial.len()).map(|power| response * &shifted.powi(power as u32)));
        }
        parts
    }

    fn coefficients(&self, point: &Point) -> Vec<ComplexJet> {
        let mut coefficients = vec![point[self.beta].clone()];
        for production in &self.production {
            let turn = ComplexJet::turn(&point[production.phase]);
            coefficients.extend(production.polynomial.iter().map(|id| &turn * &point[*id]));
        }
        coefficients
    }

    fn peaks(&self, _: &Point) -> Vec<Peak> {
        vec![Peak { mass: 1.41, width: 0.24 }]
    }

    fn admit(&self, site: &Site) -> Result<Vec<Limit>, LineshapeError> {
        site.require_two_body_wave(0).map(|()| Vec::new())
    }
}

const MAX_POLYNOMIAL: usize = 6;

/// The keys of `focus_k_matrix` in a model file.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct FocusSpec {
    beta: CouplingSpec,
    c1: Vec<ParameterSpec>,
    gamma1: ParameterSpec,
    c2: Vec<ParameterSpec>,
    gamma2: ParameterSpec,
    c3: Vec<ParameterSpec>,
    gamma3: ParameterSpec,
}

impl Default for FocusSpec {
    fn default() -> Self {
        let beta = CouplingSpec { magnitude: Some(0.0.into()), fixed: Some(true), ..CouplingSpec::default() };
        Self {
            beta,
            c1: Vec::new(),
            gamma1: 0.0.into(),
            c2: Vec::new(),
            gamma2: 0.0.into(),
            c3: Vec::new(),
            gamma3: 0.0.into(),
        }
    }
}

impl LineshapeKeys for FocusSpec {
    type Shape = FocusKMatrix;

    fn build(&mut self, builder: &mut LineshapeBuilder<'_>) -> Result<FocusKMatrix, Fault> {
        let beta = builder.registry.coupling(&builder.slot.key("beta"), &mut self.beta)?;
        let mut production = |number: usize, polynomial: &mut [ParameterSpec], phase: &mut ParameterSpec| {
            let slot = builder.slot.key(&format!("c{number}"));
            slot.place.require(
                polynomial.len() <= MAX_POLYNOMIAL,
                format!("give at most {MAX_POLYNOMIAL} coefficients"),
            )?;
            let coefficients = polynomial
                .iter_mut()
                .enumerate()
                .map(|(index, spec)| builder.registry.real(&slot.index(index), spec, Domain::Any));
            Ok::<_, Fault>(Production {
                polynomial: coefficients.collect::<Result<_, Fault>>()?,
                phase: builder.real(&format!("gamma{number}"), phase, Domain::Angle)?,
            })
        };
        let production = [
            production(1, &mut self.c1, &mut self.gamma1)?,
            production(2, &mut self.c2, &mut self.gamma2)?,
            production(3, &mut self.c3, &mut self.gamma3)?,
        ];
        Ok(FocusKMatrix { beta, production })
    }
}
