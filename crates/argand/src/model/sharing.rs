//! What a model can have in common with others that are fitted with it.

use std::sync::Arc;

use argand_core::{CouplingId, ParameterId};

use super::Model;
use super::complete::without_redundancy;
use crate::error::Result;

impl Model {
    /// Says whether an amplitude depends on the parameter. Only an entry of `parameters` can go unused.
    pub(crate) fn uses(&self, id: ParameterId) -> bool {
        !self.built.registered.unused.contains(&id)
    }

    /// Says whether the model uses a parameter of that name which other models can share: an entry of `parameters`,
    /// or a part of a coupling that has a name of its own.
    pub(crate) fn offers(&self, name: &str) -> bool {
        let registered = &self.built.registered;
        let parameters = registered.parameters();
        let is_offered = |id: ParameterId| {
            let is_in_coupling =
                registered.shared_couplings.iter().any(|coupling| parameters[*coupling].parts.contains(&id));
            self.uses(id) && (!registered.is_in_place(id) || is_in_coupling)
        };
        parameters.find(name).is_some_and(is_offered)
    }

    /// Finds the coupling of that name which other models can share, if it is used.
    pub(crate) fn offered_coupling(&self, name: &str) -> Option<CouplingId> {
        let registered = &self.built.registered;
        registered.shared_couplings.iter().copied().find(|id| registered.parameters()[*id].name == name)
    }

    /// Returns a copy in which the parameters that only scale the rate are free again.
    pub(crate) fn with_scale(&self) -> Result<Self> {
        self.determined_elsewhere(&|_| true)
    }

    /// Returns the model as it would have been loaded, had it been known that something else determines some
    /// parameters.
    pub(crate) fn determined_elsewhere(&self, is_determined: &dyn Fn(&str) -> bool) -> Result<Self> {
        let Some(whole) = &self.with_redundancy else { return Ok(self.clone()) };
        let (built, redundancies) =
            without_redundancy(whole, is_determined).map_err(|fault| self.layers.error(fault))?;
        Ok(Self { built: built.map_or_else(|| whole.clone(), Arc::new), redundancies, ..self.clone() })
    }
}
