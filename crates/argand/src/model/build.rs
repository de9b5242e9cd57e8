//! From a complete specification to parameters and an amplitude source.

use std::sync::{Arc, OnceLock};

use argand_core::AmplitudeSource;
use argand_spec::{Edit, Fault, JsonPath, Registered, Registry, SourceModel, build_decay};

use super::sources::{ModelSpec, SourceKind, not_one_section};

const MAX_PARAMETERS: usize = 2500;

/// These are amplitudes that give a model's fractions over the whole of phase space.
pub(crate) struct Integrand {
    pub(crate) floating: Arc<dyn AmplitudeSource>,
    /// Every parameter is fixed in this, which is cheaper at the model's own values.
    pub(crate) frozen: Arc<dyn AmplitudeSource>,
}

/// This is a model that is ready to be evaluated.
pub(super) struct BuiltModel {
    /// Every default is written out in this.
    pub(super) spec: ModelSpec,
    pub(super) kind: &'static SourceKind,
    pub(super) registered: Registered,
    pub(super) source_model: Arc<dyn SourceModel>,
    pub(super) source: Arc<dyn AmplitudeSource>,
    /// This is compiled when [`BuiltModel::frozen`] first needs it.
    frozen: OnceLock<Arc<dyn AmplitudeSource>>,
    /// These are compiled when [`BuiltModel::integrand`] first needs them.
    integrand: OnceLock<Integrand>,
}

impl std::fmt::Debug for BuiltModel {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.spec.fmt(f)
    }
}

impl BuiltModel {
    /// Builds a specification whose section is of this `kind`, and makes some `edits` to it on the way.
    pub(super) fn new(mut spec: ModelSpec, kind: &'static SourceKind, edits: &[Edit]) -> Result<Self, Fault> {
        JsonPath::of(&["parameters"]).require(
            spec.parameters.len() <= MAX_PARAMETERS,
            format!("a model may have at most {MAX_PARAMETERS} shared parameters; remove some"),
        )?;
        let decay = build_decay(&mut spec.decay, (kind.spins)())?;
        let mut registry = Registry::editing(edits);
        spec.parameters.iter_mut().try_for_each(|(name, parameter)| registry.add_shared(name, parameter))?;
        let source_model = spec.section().ok_or_else(not_one_section)?.build(decay, &mut registry)?;
        let registered = registry.finish()?;
        JsonPath::default().require(
            registered.coordinates.free().len() <= MAX_PARAMETERS,
            format!("a model may have at most {MAX_PARAMETERS} free parameters; fix some"),
        )?;
        if edits.is_empty() {
            source_model.check(&registered)?;
        }
        let source = source_model.compile(registered.jets());
        Ok(Self {
            spec,
            kind,
            registered,
            source_model,
            source,
            frozen: OnceLock::new(),
            integrand: OnceLock::new(),
        })
    }

    pub(super) fn edited(&self, edits: &[Edit]) -> Result<Self, Fault> {
        Self::new(self.spec.clone(), self.kind, edits)
    }

    /// Returns the model with every parameter fixed at its value. Each component is then one amplitude, where a
    /// chain with two floating K-matrices would be a hundred.
    pub(super) fn frozen(&self) -> &Arc<dyn AmplitudeSource> {
        self.frozen.get_or_init(|| self.source_model.compile(self.registered.values()))
    }

    /// Returns the amplitudes of the whole events.
    fn whole(&self) -> Integrand {
        Integrand { floating: self.source.clone(), frozen: self.frozen().clone() }
    }

    /// Returns the cheapest amplitudes that give the fractions, which need no polarisation and no narrow decay.
    pub(super) fn integrand(&self) -> &Integrand {
        self.integrand.get_or_init(|| {
            let floating = self.source_model.compile_integrand(self.registered.jets());
            let frozen = self.source_model.compile_integrand(self.registered.values());
            floating
                .zip(frozen)
                .map_or_else(|| self.whole(), |(floating, frozen)| Integrand { floating, frozen })
        })
    }
}
