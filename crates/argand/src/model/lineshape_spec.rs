//! The keys of each lineshape. `docs/lineshapes.md` gives the formulas.

use argand_propagators::{
    BelowPseudothreshold, BuggSigma, Ends, FourPions, Interpolation, Mixing, WidthMass,
};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::parameter_spec::{CouplingSpec, ParameterSpec};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum LineshapeSpec {
    Flat,
    BreitWigner(PoleSpec),
    ConstantWidth(PoleSpec),
    TabulatedWidth(TabulatedSpec),
    ThreeBodyWidth(ThreeBodySpec),
    GounarisSakurai(GounarisSakuraiSpec),
    RhoOmega(RhoOmegaSpec),
    Flatte(FlatteSpec),
    A0Dispersive(DispersiveSpec),
    BuggSigma(BuggSpec),
    ComplexPole(ComplexPoleSpec),
    Lass(LassSpec),
    PipiKMatrix(Box<PipiSpec>),
    FocusKMatrix(Box<FocusSpec>),
    Spline(SplineSpec),
    Custom(CustomSpec),
}

/// A lineshape that a Rust or Python program has registered.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct CustomSpec {
    /// The name that it was registered under.
    pub(super) function: String,
    #[serde(flatten)]
    pub(super) parameters: IndexMap<String, ParameterSpec>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct PoleSpec {
    pub(super) mass: ParameterSpec,
    pub(super) width: ParameterSpec,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct TabulatedSpec {
    pub(super) mass: ParameterSpec,
    pub(super) width: ParameterSpec,
    pub(super) s: Vec<f64>,
    pub(super) shape: Vec<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ThreeBodySpec {
    pub(super) mass: ParameterSpec,
    pub(super) width: ParameterSpec,
    pub(super) masses: [f64; 3],
    pub(super) chains: Vec<VectorChainSpec>,
    #[serde(default)]
    pub(super) cutoff: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct VectorChainSpec {
    pub(super) pair: [usize; 2],
    pub(super) mass: f64,
    pub(super) width: f64,
    #[serde(default = "resonance_radius")]
    pub(super) radius: f64,
    pub(super) re: f64,
    #[serde(default)]
    pub(super) im: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct GounarisSakuraiSpec {
    pub(super) mass: ParameterSpec,
    pub(super) width: ParameterSpec,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) pion_mass: Option<f64>,
    #[serde(default)]
    pub(super) width_mass: WidthMass,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RhoOmegaSpec {
    pub(super) mass: ParameterSpec,
    pub(super) width: ParameterSpec,
    pub(super) omega_mass: ParameterSpec,
    pub(super) omega_width: ParameterSpec,
    pub(super) mixing: CouplingSpec,
    #[serde(default)]
    pub(super) form: Mixing,
    #[serde(default = "mixing_delta")]
    pub(super) delta: ParameterSpec,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) pion_mass: Option<f64>,
    #[serde(default)]
    pub(super) width_mass: WidthMass,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ChannelSpec {
    pub(super) g: ParameterSpec,
    pub(super) masses: [f64; 2],
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct FlatteSpec {
    pub(super) mass: ParameterSpec,
    pub(super) channels: Vec<ChannelSpec>,
    #[serde(default)]
    pub(super) modulus: bool,
    #[serde(default)]
    pub(super) below_pseudothreshold: BelowPseudothreshold,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct DispersiveSpec {
    pub(super) mass: ParameterSpec,
    pub(super) channels: Vec<ChannelSpec>,
    #[serde(default = "kappa")]
    pub(super) kappa: ParameterSpec,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct BuggSpec {
    pub(super) mass: ParameterSpec,
    pub(super) b1: ParameterSpec,
    pub(super) b2: ParameterSpec,
    pub(super) a: ParameterSpec,
    pub(super) g2: ParameterSpec,
    #[serde(default = "bugg_pion_mass")]
    pub(super) daughter_mass: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ComplexPoleSpec {
    pub(super) a: ParameterSpec,
    pub(super) b: ParameterSpec,
}

/// The two switches have no default: published models differ in them, and the shapes differ completely.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct LassSpec {
    pub(super) mass: ParameterSpec,
    pub(super) width: ParameterSpec,
    pub(super) a: ParameterSpec,
    pub(super) r: ParameterSpec,
    #[serde(rename = "F")]
    pub(super) background: ParameterSpec,
    #[serde(rename = "phi_F")]
    pub(super) background_phase: ParameterSpec,
    #[serde(rename = "R")]
    pub(super) resonance: ParameterSpec,
    #[serde(rename = "phi_R")]
    pub(super) resonance_phase: ParameterSpec,
    #[serde(rename = "phi_R_inside_sine")]
    pub(super) phase_inside_sine: bool,
    pub(super) times_m_over_q: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct PipiSpec {
    pub(super) beta: [CouplingSpec; 5],
    pub(super) f_prod: [CouplingSpec; 5],
    #[serde(default = "s0_prod")]
    pub(super) s0_prod: ParameterSpec,
    #[serde(default)]
    pub(super) rho_4pi: FourPions,
    #[serde(default = "eta_mass")]
    pub(super) eta_mass: f64,
    #[serde(default = "eta_prime_mass")]
    pub(super) eta_prime_mass: f64,
    #[serde(default = "first_channel")]
    pub(super) channel: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(super) struct FocusSpec {
    pub(super) beta: CouplingSpec,
    pub(super) c1: Vec<ParameterSpec>,
    pub(super) gamma1: ParameterSpec,
    pub(super) c2: Vec<ParameterSpec>,
    pub(super) gamma2: ParameterSpec,
    pub(super) c3: Vec<ParameterSpec>,
    pub(super) gamma3: ParameterSpec,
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

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SplineSpec {
    pub(super) knots: Vec<f64>,
    /// Left out, every knot starts at 1.
    #[serde(default)]
    pub(super) values: Vec<CouplingSpec>,
    #[serde(default)]
    pub(super) coordinates: Interpolation,
    #[serde(default)]
    pub(super) ends: Ends,
}

pub(super) fn resonance_radius() -> f64 {
    3.0
}

fn mixing_delta() -> ParameterSpec {
    0.00215.into()
}

fn kappa() -> ParameterSpec {
    4.0.into()
}

fn bugg_pion_mass() -> f64 {
    BuggSigma::PION_MASS
}

fn s0_prod() -> ParameterSpec {
    (-0.07).into()
}

fn eta_mass() -> f64 {
    0.54775
}

fn eta_prime_mass() -> f64 {
    0.95778
}

fn first_channel() -> usize {
    1
}
