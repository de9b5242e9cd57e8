//! The keys of the `isobar` and `helicity` sections. `docs/model-files.md` and `docs/spin.md` say what they mean.

use std::fmt;

use argand_propagators::{BarrierForm, LineshapeSpec, SubThreshold};
use argand_spec::{CouplingSpec, GroupSpec, JsonPath, ParameterSpec};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::de::IntoDeserializer;
use serde::{Deserialize, Deserializer, Serialize};
use serde_untagged::UntaggedEnumVisitor;
use serde_with::skip_serializing_none;

/// The key under which a model file has its chains.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SectionKind {
    Isobar,
    Helicity,
}

impl SectionKind {
    pub fn key(self) -> &'static str {
        if self == Self::Isobar { "isobar" } else { "helicity" }
    }

    /// Returns the place of something inside the section.
    pub fn place(self, keys: &[&str]) -> JsonPath {
        JsonPath::of(&[&[self.key()], keys].concat())
    }

    /// Returns the place of the component at this position in the file.
    pub fn component_place(self, position: usize) -> JsonPath {
        self.place(&["components"]).index(position)
    }
}

/// The formalism of a chain's angular distribution.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SpinFactor {
    /// Covariant tensors, by the general L-S rule.
    Covariant,
    /// The same, but a tensor keeps its trace in the P wave of a vector's decay, as in AmpGen.
    CovariantWithTrace,
    /// Zemach's Z_L, with the event's mass in the projector.
    ZemachRunning,
    /// Zemach's Z_L, with the nominal mass in the projector.
    ZemachPole,
    /// Helicity amplitudes, which for three spinless particles give (kq)ᴸ P_L(cos θ).
    Helicity,
    /// P_L(cos θ) alone, for three spinless particles.
    Legendre,
    /// p₃·u, for the cascade 0⁻ → 1⁻ 0⁻.
    #[serde(rename = "short_P_VP")]
    ShortPVp,
    /// 4[p₁, p₂, p₃, p₄], for the cascade 1⁻ → 1⁻ 0⁻.
    #[serde(rename = "short_V_VP")]
    ShortVVp,
}

impl fmt::Display for SpinFactor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A sum of chains of decays.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ChainSection {
    #[serde(default)]
    pub conventions: ConventionsSpec,
    pub polarisation: Option<PolarisationSpec>,
    pub frame: Option<FrameSpec>,
    #[serde(default)]
    pub resonances: IndexMap<String, ResonanceSpec>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub vertices: IndexMap<String, VertexSpec>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub couplings: IndexMap<String, CouplingSpec>,
    #[schemars(with = "Vec<ListedComponent>")]
    pub components: Vec<ComponentSpec>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub groups: IndexMap<String, GroupSpec>,
}

impl ChainSection {
    /// Lists the position of each enabled component.
    pub fn enabled(&self) -> Vec<usize> {
        (0..self.components.len()).filter(|index| self.components[*index].is_enabled()).collect()
    }

    /// Disables the components that have these names.
    pub fn remove(&mut self, names: &[&str]) {
        let removed = self.components.iter_mut().filter(|component| names.contains(&component.name()));
        removed.for_each(|component| component.enabled = Some(false));
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ConventionsSpec {
    pub spin_factor: Option<SpinFactor>,
    pub resonance_barrier: BarrierSpec,
    pub parent_barrier: BarrierSpec,
    pub negative_q0_squared: SubThreshold,
    pub q0_daughters: Option<ReferenceDaughters>,
}

/// The masses that a resonance's daughters have in its q₀.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReferenceDaughters {
    Event,
    Nominal,
}

/// The parent's spin density.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum PolarisationSpec {
    Named(NamedPolarisation),
    Written(DensitySpec),
}

/// An untagged enum would lose the key that is at fault.
impl<'de> Deserialize<'de> for PolarisationSpec {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        UntaggedEnumVisitor::new()
            .expecting(r#""none", "beam", or an object such as {"vector": [0, 0.3, 0]}"#)
            .string(|name| NamedPolarisation::deserialize(name.into_deserializer()).map(Self::Named))
            .map(|object| object.deserialize().map(Self::Written))
            .deserialize(deserializer)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NamedPolarisation {
    None,
    /// That of a vector which e⁺e⁻ beams along z have made.
    Beam,
}

/// A spin density, as a `vector`, as a `diagonal`, or as `re` and `im`.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DensitySpec {
    pub vector: Option<[ParameterSpec; 3]>,
    pub diagonal: Option<Vec<ParameterSpec>>,
    pub re: Option<Vec<Vec<f64>>>,
    pub im: Option<Vec<Vec<f64>>>,
}

/// The frame that the parent's spin refers to.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct FrameSpec {
    pub axes: Axes,
    /// The collision's E, px, py and pz in the samples' frame.
    pub cms: Option<[f64; 4]>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Axes {
    /// The axes are those of the samples.
    #[default]
    Fixed,
    /// z is the parent's line of flight.
    Flight,
}

/// A vertex that chains can name, and whose couplings they then share.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct VertexSpec {
    pub waves: Option<IndexMap<String, WaveSpec>>,
    /// The PDG's decay parameter α of a baryon of spin ½.
    pub alpha: Option<ParameterSpec>,
    /// The PDG's φ, in radians.
    pub phi: Option<ParameterSpec>,
    /// Whether this is a vector's decay to two leptons.
    pub leptons: Option<bool>,
    pub weak: Option<bool>,
    pub barrier_l: Option<usize>,
    pub barrier: Option<VertexBarrierSpec>,
}

/// What one vertex changes in the model's barrier.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct VertexBarrierSpec {
    pub form: Option<BarrierForm>,
    pub radius: Option<ParameterSpec>,
}

/// The coupling of one wave.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct WaveSpec {
    pub magnitude: Option<ParameterSpec>,
    pub phase: Option<ParameterSpec>,
    pub re: Option<ParameterSpec>,
    pub im: Option<ParameterSpec>,
    pub fixed: Option<bool>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub times: Vec<String>,
    /// The form of its barrier, if that is not the vertex's.
    pub barrier: Option<BarrierForm>,
}

/// An entry that has the keys of a coupling among its own, and may multiply it by those that it names.
pub trait CouplingKeys {
    fn coupling(&self) -> CouplingSpec;

    fn set_coupling(&mut self, coupling: CouplingSpec);

    fn times(&self) -> &[String];
}

macro_rules! coupling_keys {
    ($($entry:ty),*) => {$(
        impl CouplingKeys for $entry {
            fn coupling(&self) -> CouplingSpec {
                let Self { magnitude, phase, re, im, fixed, .. } = self.clone();
                CouplingSpec { magnitude, phase, re, im, fixed }
            }

            fn set_coupling(&mut self, coupling: CouplingSpec) {
                CouplingSpec { magnitude: self.magnitude, phase: self.phase, re: self.re, im: self.im, fixed: self.fixed } =
                    coupling;
            }

            fn times(&self) -> &[String] {
                &self.times
            }
        }
    )*};
}

coupling_keys!(ComponentSpec, WaveSpec);

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct BarrierSpec {
    pub form: BarrierForm,
    pub radius: Option<ParameterSpec>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ResonanceSpec {
    pub jp: String,
    /// The C parity of its neutral state, 1 or -1.
    pub c: Option<i8>,
    pub weak: Option<bool>,
    pub lineshape: LineshapeSpec,
    pub radius: Option<ParameterSpec>,
    /// The form of its barrier, if that is not the model's.
    pub barrier: Option<BarrierForm>,
    /// The orbital momentum in a running width.
    pub width_l: Option<usize>,
    /// Where the values come from.
    pub source: Option<String>,
}

// serde cannot both flatten a struct and refuse unknown keys, so the coupling's keys are repeated here.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ComponentSpec {
    #[serialize_always]
    pub name: Option<String>,
    pub latex: Option<String>,
    pub chain: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub chains: Vec<ChainSpec>,
    pub spin_factor: Option<SpinFactor>,
    pub weight: Option<f64>,
    /// Whether the charge-conjugate chains are added.
    pub conjugate: Option<bool>,
    pub magnitude: Option<ParameterSpec>,
    pub phase: Option<ParameterSpec>,
    pub re: Option<ParameterSpec>,
    pub im: Option<ParameterSpec>,
    pub fixed: Option<bool>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub times: Vec<String>,
    /// ε: the coupling is c (1 + ε) for charge +1, and c (1 − ε) for −1.
    pub cp: Option<CouplingSpec>,
    pub enabled: Option<bool>,
}

impl ComponentSpec {
    pub fn name(&self) -> &str {
        self.name
            .as_deref()
            .or(self.chain.as_deref())
            .or(self.chains.first().map(|first| first.chain.as_str()))
            .unwrap_or_default()
    }

    pub fn is_enabled(&self) -> bool {
        self.enabled != Some(false)
    }

    /// Lists the texts of its chains.
    pub fn texts(&self) -> impl Iterator<Item = &String> {
        self.chain.iter().chain(self.chains.iter().map(|chain| &chain.chain))
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ChainSpec {
    pub chain: String,
    pub weight: Option<f64>,
    pub spin_factor: Option<SpinFactor>,
}

/// A component, or only its chain.
#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it is only in the schema, since a chain is written out before it is read")]
enum ListedComponent {
    Whole(Box<ComponentSpec>),
    Chain(String),
}
