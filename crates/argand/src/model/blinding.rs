//! A model's blinded parameters.

use argand_core::{Blinding, ParameterId};
use argand_spec::Edit;

use super::Model;
use crate::error::Result;

impl Model {
    fn blinded(&self) -> impl Iterator<Item = ParameterId> {
        self.coordinates()
            .parameters()
            .iter()
            .filter(|(_, parameter)| parameter.blinding.is_on())
            .map(|(id, _)| id)
    }

    /// Whether any parameter is shown only behind an offset.
    pub(crate) fn is_blinded(&self) -> bool {
        self.blinded().next().is_some()
    }

    /// Returns a copy with a scale for each blinded parameter that has none yet.
    pub(crate) fn with_blind_scales(&self, scale: impl Fn(ParameterId) -> f64) -> Result<Self> {
        self.edited(&Vec::from_iter(self.blinded().map(|id| Edit::BlindScale(id, scale(id)))))
    }

    pub(crate) fn blind_scales(&self) -> Vec<(ParameterId, f64)> {
        self.built.registered.blind_scales.clone()
    }

    /// Returns the blinding of any parameter that a lineshape or a form factor might show: any but a component's
    /// coupling.
    pub(super) fn blinding_of_shapes(&self) -> Blinding {
        let parameters = self.coordinates().parameters();
        let is_coupling = |id: &ParameterId| {
            let mut components = self.source().basis().components.iter();
            components.any(|component| parameters[*id].is_part_of(&component.label.name))
        };
        self.blinded().find(|id| !is_coupling(id)).map(|id| parameters[id].blinding).unwrap_or_default()
    }

    pub(crate) fn hides_shapes(&self) -> bool {
        self.blinding_of_shapes().is_on()
    }
}
