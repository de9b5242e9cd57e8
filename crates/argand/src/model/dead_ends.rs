//! Fixing other parameters along a model's flat directions, where a fit has run into the limits of the first choice.

use std::sync::Arc;

use argand_core::ParameterId;
use argand_spec::Edit;

use super::Model;
use crate::error::Result;

impl Model {
    /// Returns the model with a better choice of fixed parameters at its present values, and a remark on each change,
    /// if there is one. Those that it can share stay free if it `has_partners`.
    pub(crate) fn past_dead_ends(&self, has_partners: bool) -> Result<Option<(Self, Vec<String>)>> {
        let Some(whole) = &self.with_redundancy else { return Ok(None) };
        let parameters = self.coordinates().parameters();
        let mut fixed = whole.registered.coordinates.free().to_vec();
        fixed.retain(|id| !parameters[*id].is_free());
        let may_fix = |id: ParameterId| {
            !(parameters[id].blinding.is_on() || has_partners && self.offers(&parameters[id].name))
        };
        let exchanges = whole.source_model.exchanges(&whole.registered, &fixed, &may_fix);
        if exchanges.is_empty() {
            return Ok(None);
        }
        let mut remarks = Vec::new();
        for exchange in exchanges {
            fixed.retain(|id| *id != exchange.freed);
            fixed.push(exchange.fixed);
            remarks.push(format!(
                "fixing `{}` along its flat direction kept the fit from its minimum, so `{}` is fixed in its place",
                parameters[exchange.freed].name, parameters[exchange.fixed].name
            ));
        }
        let edits = Vec::from_iter(fixed.into_iter().map(Edit::Fix));
        let built = whole.edited(&edits).map_err(|fault| self.error(fault.message))?;
        Ok(Some((
            Self { built: Arc::new(built), about_redundancy: Default::default(), ..self.clone() },
            remarks,
        )))
    }
}
