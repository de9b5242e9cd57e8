//! The errors of a model's fixed values: those that it states, and otherwise the built-in table's for a known state.

use argand_chains::{SAME_CHANNEL, published_error};
use argand_core::{ParameterId, Role};
use argand_spec::ShapeParameter;

use super::Model;

/// These are fixed values that one measurement determines, each with its error. They move together.
pub(crate) type Measurement = Vec<(ParameterId, f64)>;

impl Model {
    /// Lists the measurements behind the parameters of one state. The charge states of a channel have one between them.
    fn measurements_of(&self, state: &[ShapeParameter]) -> Vec<Measurement> {
        let parameters = self.coordinates().parameters();
        let published = |shape: &ShapeParameter| published_error(shape, parameters[shape.id].value);
        let with_error = |shape: &&ShapeParameter| {
            let parameter = &parameters[shape.id];
            let error = parameter.uncertainty.or(published(shape))?;
            matches!(parameter.role, Role::Fixed).then_some((shape.id, error))
        };
        let (mut channels, mut others): (Vec<_>, Vec<_>) =
            state.iter().partition(|shape| shape.threshold.is_some());
        others.retain(|shape| published(shape).is_some());
        let threshold = |shape: &ShapeParameter| shape.threshold.unwrap_or_default();
        channels.sort_by(|left, right| threshold(left).total_cmp(&threshold(right)));
        let groups = others
            .chunks(1)
            .chain(channels.chunk_by(|lower, higher| threshold(higher) - threshold(lower) < SAME_CHANNEL));
        groups.map(|group| group.iter().filter_map(with_error).collect()).collect()
    }

    /// Lists the fixed values of its resonances that have an error.
    pub(crate) fn measurements(&self) -> Vec<Measurement> {
        let states = self.built.registered.shapes.chunk_by(|shape, next| shape.state == next.state);
        states
            .flat_map(|state| self.measurements_of(state))
            .filter(|measurement| !measurement.is_empty())
            .collect()
    }
}
