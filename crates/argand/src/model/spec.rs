//! The keys of a model file. `docs/model-files.md` says what they mean.

use argand_isobar::SpinFactor;
use argand_propagators::{BarrierForm, SubThreshold};
use argand_radiative::RadiativeSpec;
use argand_semileptonic::SemileptonicSpec;
use argand_two_body::FiniteWidthSpec;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::lineshape_spec::LineshapeSpec;
use super::parameter_spec::{CouplingSpec, ParameterSpec};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ModelSpec {
    pub(super) format: u64,
    #[serde(rename = "$schema", default, skip_serializing_if = "Option::is_none")]
    pub(super) schema: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) title: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) reference: Option<String>,
    /// The model that this one changes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    extends: Option<String>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub(super) parameters: IndexMap<String, ParameterSpec>,
    pub(super) decay: DecaySpec,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) isobar: Option<IsobarSpec>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) semileptonic: Option<SemileptonicSpec<ParameterSpec>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) finite_width: Option<FiniteWidthSpec<ParameterSpec>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) radiative: Option<RadiativeSpec<ParameterSpec>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct DecaySpec {
    pub(super) parent: ParentSpec,
    #[serde(rename = "final")]
    pub(super) finals: Vec<FinalSpec>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ParentSpec {
    pub(super) particle: String,
    pub(super) mass: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct FinalSpec {
    pub(super) label: String,
    pub(super) particle: String,
    pub(super) mass: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct IsobarSpec {
    #[serde(default)]
    pub(super) conventions: ConventionsSpec,
    #[serde(default)]
    pub(super) resonances: IndexMap<String, ResonanceSpec>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub(super) couplings: IndexMap<String, CouplingSpec>,
    pub(super) components: Vec<ComponentSpec>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub(super) groups: IndexMap<String, GroupSpec>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(super) struct ConventionsSpec {
    pub(super) spin_factor: SpinFactor,
    pub(super) resonance_barrier: BarrierSpec,
    pub(super) parent_barrier: BarrierSpec,
    pub(super) negative_q0_squared: SubThreshold,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(super) struct BarrierSpec {
    pub(super) form: BarrierForm,
    pub(super) radius: Option<ParameterSpec>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ResonanceSpec {
    pub(super) jp: String,
    pub(super) lineshape: LineshapeSpec,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) radius: Option<ParameterSpec>,
    /// Where the values come from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) source: Option<String>,
}

// serde cannot both flatten a struct and refuse unknown keys, so the coupling's keys are repeated here.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(super) struct ComponentSpec {
    pub(super) name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) latex: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) chain: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) chains: Vec<ChainSpec>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) spin_factor: Option<SpinFactor>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) weight: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) magnitude: Option<ParameterSpec>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) phase: Option<ParameterSpec>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) re: Option<ParameterSpec>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) im: Option<ParameterSpec>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) fixed: Option<bool>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) times: Vec<String>,
    /// ε: the coupling is c (1 + ε) for charge +1, and c (1 − ε) for −1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) cp: Option<CouplingSpec>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) enabled: Option<bool>,
}

impl ComponentSpec {
    pub(super) fn name(&self) -> &str {
        self.name
            .as_deref()
            .or(self.chain.as_deref())
            .or(self.chains.first().map(|first| first.chain.as_str()))
            .unwrap_or_default()
    }

    pub(super) fn is_enabled(&self) -> bool {
        self.enabled != Some(false)
    }

    pub(super) fn coupling(&self) -> CouplingSpec {
        CouplingSpec {
            magnitude: self.magnitude.clone(),
            phase: self.phase.clone(),
            re: self.re.clone(),
            im: self.im.clone(),
            fixed: self.fixed,
        }
    }

    pub(super) fn set_coupling(&mut self, coupling: CouplingSpec) {
        CouplingSpec {
            magnitude: self.magnitude,
            phase: self.phase,
            re: self.re,
            im: self.im,
            fixed: self.fixed,
        } = coupling;
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ChainSpec {
    pub(super) chain: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) weight: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) spin_factor: Option<SpinFactor>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "write a list of component names, or {\"components\": [names], \"latex\": text}"
)]
pub(super) enum GroupSpec {
    Members(Vec<String>),
    Typeset { components: Vec<String>, latex: Option<String> },
}
