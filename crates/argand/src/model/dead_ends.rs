//! Freeing what was fixed along a model's flat directions, and fixing it again elsewhere.

use std::sync::Arc;

use argand_core::ParameterId;
use argand_spec::Edit;

use super::Model;
use super::build::BuiltModel;
use super::complete::Redundancies;
use crate::error::Result;

impl Model {
    /// Whether any parameter was fixed along a flat direction.
    pub(crate) fn has_flat_directions(&self) -> bool {
        self.with_redundancy.is_some() && !self.redundancies.flat.is_empty()
    }

    /// Lists the parameters that are fixed here, but free in the `whole` model as it was written.
    fn fixed_of(&self, whole: &BuiltModel) -> Vec<ParameterId> {
        let free = whole.registered.coordinates.free().iter().copied();
        free.filter(|id| !self.coordinates().parameters()[*id].is_free()).collect()
    }

    fn with_only_fixed(&self, whole: &BuiltModel, fixed: Vec<ParameterId>) -> Result<Self> {
        let built = whole.edited(&Vec::from_iter(fixed.into_iter().map(Edit::Fix)));
        Ok(Self { built: Arc::new(built.map_err(|fault| self.error(fault.message))?), ..self.clone() })
    }

    /// Frees the parameters that were fixed along flat directions.
    pub(crate) fn released(&self) -> Result<Self> {
        let Some(whole) = &self.with_redundancy else { return Ok(self.clone()) };
        let mut fixed = self.fixed_of(whole);
        fixed.retain(|id| !self.redundancies.flat.contains(id));
        self.with_only_fixed(whole, fixed)
    }

    /// Fixes a parameter along each flat direction of a [released](Self::released) model, at its present value, and
    /// names them. They are the earlier ones where those serve. Any that it can share stay free if it `has_partners`.
    pub(crate) fn fixed_again(&self, has_partners: bool) -> Result<(Self, Vec<String>)> {
        let Some(whole) = &self.with_redundancy else { return Ok((self.clone(), Vec::new())) };
        let parameters = self.coordinates().parameters();
        let may_fix = |id: ParameterId| {
            !(parameters[id].blinding.is_on() || has_partners && self.offers(&parameters[id].name))
        };
        let mut flat = self.redundancies.flat.clone();
        for exchange in self.source_model().exchanges(&self.built.registered, &flat, &may_fix) {
            flat.retain(|id| *id != exchange.freed);
            flat.push(exchange.fixed);
        }
        let names = flat.iter().map(|id| parameters[*id].name.clone()).collect();
        let model = self.with_only_fixed(whole, [self.fixed_of(whole), flat.clone()].concat())?;
        Ok((Self { redundancies: Redundancies { flat, ..Redundancies::default() }, ..model }, names))
    }
}
