//! What a name stands for in a test of significance: a component, a group, or the components that share a coupling.

use std::collections::BTreeSet;

use argand_core::{Component, hint};

use crate::error::{Error, Result};
use crate::fit::Fit;
use crate::model::Model;

/// Components of a fit that are removed together.
pub(super) struct Tested {
    pub(super) channel: usize,
    /// Their positions in that channel's model.
    pub(super) components: Vec<usize>,
    /// As the result names it.
    pub(super) name: String,
    /// Whether it is tested without being named.
    is_default: bool,
}

/// Returns the variables on which each component's couplings depend.
fn variables_of_components(model: &Model) -> Vec<BTreeSet<usize>> {
    let coordinates = model.coordinates();
    let size = coordinates.free().len();
    // At other values than its own no factor of a product is zero.
    let x = Vec::from_iter(coordinates.start().iter().map(|value| value + 1e-6));
    let couplings = model.source().couplings(&coordinates.slopes(&x));
    let of_amplitude = |amplitude: &usize| {
        let slopes = couplings[*amplitude].gradient(size);
        (0..size).filter(move |variable| slopes[*variable].norm() > 0.0)
    };
    let components = model.source().basis().components.iter();
    components.map(|component| component.amplitudes.iter().flat_map(of_amplitude).collect()).collect()
}

/// Lists the components that a group holds whole.
fn members(model: &Model, group: &Component) -> Vec<usize> {
    let components = model.source().basis().components.iter().enumerate();
    let inside = components.filter(|(_, component)| {
        component.amplitudes.iter().all(|amplitude| group.amplitudes.contains(amplitude))
    });
    inside.map(|(index, _)| index).collect()
}

impl Fit {
    fn testable_in(&self, channel: usize) -> Vec<Tested> {
        let model = &self.channels[channel].model;
        let basis = model.source().basis();
        let variables = variables_of_components(model);
        let positions = |is_chosen: &dyn Fn(usize) -> bool| {
            Vec::from_iter((0..variables.len()).filter(|index| is_chosen(*index)))
        };
        let mut all = Vec::new();
        for (index, (reported, name)) in basis.reported().zip(self.fraction_names(channel)).enumerate() {
            let components = match variables.get(index) {
                None => members(model, reported),
                Some(own) if own.is_empty() => vec![index],
                // Without a parameter of its own, a component goes with those that it is tied to.
                Some(own) => positions(&|other| variables[other] == *own),
            };
            all.push(Tested { channel, components, name, is_default: index < variables.len() });
        }
        let coordinates = model.coordinates();
        for coupling in coordinates.parameters().couplings() {
            let parts = Vec::from_iter(coupling.parts.iter().filter_map(|part| coordinates.variable(*part)));
            let components = positions(&|index| parts.iter().any(|part| variables[index].contains(part)));
            let is_new = components.len() > 1 && all.iter().all(|tested| tested.name != coupling.name);
            all.extend(is_new.then(|| Tested {
                channel,
                components,
                name: coupling.name.clone(),
                is_default: false,
            }));
        }
        all.retain(|tested| !tested.components.is_empty());
        all
    }

    /// Names every component, and every group that leaves some of its model.
    pub(crate) fn components_and_groups(&self) -> Vec<String> {
        let is_wanted = |tested: &Tested| {
            let is_part = tested.components.len()
                < self.channels[tested.channel].model.source().basis().components.len();
            (tested.is_default || is_part)
                && self.result.fractions.iter().any(|fraction| fraction.name == tested.name)
        };
        (0..self.channels.len())
            .flat_map(|channel| self.testable_in(channel))
            .filter(is_wanted)
            .map(|tested| tested.name)
            .collect()
    }

    /// Finds what these `names` stand for, or every component if there are none.
    pub(super) fn tested(&self, names: &[String]) -> Result<Vec<Tested>> {
        let mut all = Vec::from_iter((0..self.channels.len()).flat_map(|channel| self.testable_in(channel)));
        let known = Vec::from_iter(all.iter().map(|tested| &tested.name));
        if let Some(unknown) = names.iter().find(|name| !known.contains(name)) {
            let message = format!(
                "the fit has no component, group or shared coupling `{unknown}`; {}",
                hint(unknown, &known)
            );
            return Err(Error::option("--component", message));
        }
        all.retain(|tested| if names.is_empty() { tested.is_default } else { names.contains(&tested.name) });
        Ok(all)
    }
}
