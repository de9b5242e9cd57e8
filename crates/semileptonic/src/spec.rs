//! The keys under `semileptonic` in a model file. `docs/semileptonic.md` says what they mean.
//!
//! `P` is however the caller writes a real parameter.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The `semileptonic` section of a model file.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SemileptonicSpec<P> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) ckm: Option<P>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) lifetime_ps: Option<P>,
    pub(crate) form_factors: FormFactorsSpec<P>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) poles: Option<PolesSpec<P>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) radius: Option<P>,
    #[serde(default = "Vec::<WaveSpec<P>>::new", skip_serializing_if = "Vec::is_empty")]
    pub(crate) components: Vec<WaveSpec<P>>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub(crate) groups: IndexMap<String, GroupSpec>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct FormFactorsSpec<P> {
    #[serde(rename = "A1")]
    pub(crate) a1: Option<P>,
    pub(crate) r2: P,
    #[serde(rename = "rV")]
    pub(crate) r_v: P,
    #[serde(rename = "mA")]
    pub(crate) axial: P,
    #[serde(rename = "mV")]
    pub(crate) vector: P,
    #[serde(rename = "mP")]
    pub(crate) pseudoscalar: P,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct PolesSpec<P> {
    pub(crate) k_star: KStarSpec<P>,
    pub(crate) d_star: DStarSpec<P>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct KStarSpec<P> {
    pub(crate) name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) latex: Option<String>,
    pub(crate) mass: P,
    pub(crate) width: P,
    pub(crate) branching_fraction: P,
    #[serde(rename = "A0", skip_serializing_if = "Option::is_none")]
    pub(crate) a0: Option<P>,
}

// serde cannot both flatten a struct and refuse unknown keys, so the coupling's keys are repeated here.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct DStarSpec<P> {
    pub(crate) name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) latex: Option<String>,
    pub(crate) mass: P,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) magnitude: Option<P>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) phase: Option<P>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) re: Option<P>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) im: Option<P>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) fixed: Option<bool>,
    #[serde(rename = "A0")]
    pub(crate) a0: P,
    #[serde(rename = "A1")]
    pub(crate) a1: P,
    #[serde(rename = "A2")]
    pub(crate) a2: P,
    #[serde(rename = "V")]
    pub(crate) v: P,
    #[serde(rename = "mA")]
    pub(crate) axial: P,
    #[serde(rename = "mV")]
    pub(crate) vector: P,
    #[serde(rename = "mP")]
    pub(crate) pseudoscalar: P,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) enum WaveLetter {
    S,
    P,
    D,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct WaveSpec<P> {
    pub(crate) name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) latex: Option<String>,
    pub(crate) wave: WaveLetter,
    pub(crate) lineshape: ShapeSpec<P>,
    #[serde(rename = "T1", skip_serializing_if = "Option::is_none")]
    pub(crate) t1: Option<P>,
    #[serde(rename = "T2", skip_serializing_if = "Option::is_none")]
    pub(crate) t2: Option<P>,
    #[serde(rename = "TV", skip_serializing_if = "Option::is_none")]
    pub(crate) t_v: Option<P>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) magnitude: Option<P>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) phase: Option<P>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) re: Option<P>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) im: Option<P>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) fixed: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) enabled: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum ShapeSpec<P> {
    BreitWigner {
        mass: P,
        width: P,
        #[serde(skip_serializing_if = "Option::is_none")]
        branching_fraction: Option<P>,
    },
    GounarisSakurai {
        mass: P,
        width: P,
        #[serde(skip_serializing_if = "Option::is_none")]
        branching_fraction: Option<P>,
    },
    OmegaMixing {
        mass: P,
        width: P,
        #[serde(skip_serializing_if = "Option::is_none")]
        branching_fraction: Option<P>,
        rho_mass: P,
        rho_width: P,
    },
    KpiSWave {
        mass: P,
        width: P,
        a: P,
        b: P,
        slope: P,
    },
    PipiSWave {
        mass: P,
        b1: P,
        b2: P,
        a: P,
        g_4pi: P,
        kaon_ratio: P,
        eta_ratio: P,
        alpha: P,
    },
}

impl<P> ShapeSpec<P> {
    pub(crate) fn key(&self) -> &'static str {
        match self {
            Self::BreitWigner { .. } => "breit_wigner",
            Self::GounarisSakurai { .. } => "gounaris_sakurai",
            Self::OmegaMixing { .. } => "omega_mixing",
            Self::KpiSWave { .. } => "kpi_s_wave",
            Self::PipiSWave { .. } => "pipi_s_wave",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "write a list of component names, or {\"components\": [names], \"latex\": text}"
)]
#[schemars(rename = "WaveGroupSpec")]
pub(crate) enum GroupSpec {
    Members(Vec<String>),
    Typeset { components: Vec<String>, latex: Option<String> },
}
