//! Other models made from one: with components added or removed, and parameters fixed.

use std::path::PathBuf;
use std::sync::Arc;

use argand_core::{CouplingForm, CouplingId, ParameterId, ParameterKind, Subset};
use argand_spec::{Edit, merge};
use serde_json::{Value, json};

use super::sources::expand_shorthands;
use super::{Model, document_of};
use crate::error::Result;
use crate::run::json::JsonFile;

/// A reference with a smaller fraction may not be significant.
const WEAK_REFERENCE: f64 = 0.1;

impl Model {
    fn changed_to(&self, document: Value) -> Result<Self> {
        Self::new(JsonFile::of_value(format!("{}, as changed", self.name()), document), PathBuf::new())
    }

    /// Lays changes over the model, as one that `extends` it would.
    pub(crate) fn patched(&self, changes: &Value) -> Result<Self> {
        let mut changes = changes.clone();
        expand_shorthands(&mut changes);
        let mut document = self.to_value();
        merge(&mut document, &changes);
        self.changed_to(document)
    }

    /// Adds components, or changes those of the same names. They are written as in the model's section.
    pub(crate) fn with_components(&self, components: Value) -> Result<Self> {
        self.with_section(json!({ "components": components }))
    }

    /// Lays changes over the section of its source.
    pub(crate) fn with_section(&self, changes: Value) -> Result<Self> {
        self.patched(&json!({self.built.kind.key: changes}))
    }

    /// Puts constant waves in the place of the resonances that end in `subset`.
    pub(crate) fn with_constant_waves(&self, subset: Subset) -> Result<Self> {
        let mut spec = self.built.spec.clone();
        spec.section().into_iter().for_each(|section| section.make_constant(subset, self.source().decay()));
        self.changed_to(document_of(&spec))
    }

    pub(crate) fn component_names(&self) -> Vec<String> {
        self.source().basis().components.iter().map(|component| component.label.name.clone()).collect()
    }

    /// Lists the parts of the couplings that divide one component among its waves.
    pub(crate) fn wave_parameters(&self, component: usize) -> Vec<ParameterId> {
        let couplings = self.source_model().wave_couplings(component).into_iter();
        couplings.flat_map(|id| self.coordinates().parameters()[id].parts).collect()
    }

    /// Fixes every parameter that changes an amplitude, so that each is computed once.
    pub(crate) fn with_shapes_fixed(&self) -> Result<Self> {
        let shapes = &self.source().basis().shape_variables;
        self.with_fixed(|id| {
            self.coordinates().variable(id).is_some_and(|variable| shapes.contains(&variable))
        })
    }

    /// Removes the named components. One that cannot be taken out of its source has its coupling fixed at zero.
    pub(crate) fn without(&self, names: &[&str]) -> Result<Self> {
        if self
            .source()
            .basis()
            .components
            .iter()
            .all(|component| names.contains(&component.label.name.as_str()))
        {
            return Err(self.error("no component would be left; keep at least one"));
        }
        let mut spec = self.built.spec.clone();
        if spec.section().is_some_and(|section| section.remove(names)) {
            return self.changed_to(document_of(&spec));
        }
        let parameters = self.coordinates().parameters();
        let is_owned =
            |id: ParameterId| parameters[id].owner.as_deref().is_some_and(|owner| names.contains(&owner));
        let is_size = |kind: ParameterKind| kind.is_coupling() && kind != ParameterKind::Phase;
        let sizes = parameters.iter().filter(|(id, parameter)| is_owned(*id) && is_size(parameter.kind));
        let zeros = Vec::from_iter(sizes.map(|(_, parameter)| (&parameter.name, 0.0)));
        if zeros.is_empty() {
            return Err(self.error("this component has no coupling, so it cannot be removed; remove another"));
        }
        self.with_values(zeros)?.with_fixed(is_owned)
    }

    /// Returns a copy with some of its free parameters fixed at their values.
    pub(crate) fn with_fixed(&self, is_chosen: impl Fn(ParameterId) -> bool) -> Result<Self> {
        let edits: Vec<Edit> =
            self.coordinates().free().iter().copied().filter(|id| is_chosen(*id)).map(Edit::Fix).collect();
        let built = self.built.edited(&edits).map_err(|fault| self.error(fault.message))?;
        Ok(Self { built: Arc::new(built), with_redundancy: None, ..self.clone() })
    }

    /// Returns the same intensity with its largest component as the reference, if its own has less than
    /// [`WEAK_REFERENCE`]. That is done only for a plain model, in which each component has one coupling and all the
    /// others are free.
    pub(crate) fn with_strong_reference(&self, fractions: &[f64]) -> Result<Self> {
        let coordinates = self.coordinates();
        let parameters = coordinates.parameters();
        let is_plain = |part: &ParameterId| {
            let parameter = &parameters[*part];
            let is_unbounded = parameter.min.is_infinite() && parameter.max.is_infinite();
            is_unbounded
                && !parameter.verbatim
                && parameter.constraint.is_none()
                && !parameter.blinding.is_on()
        };
        let are_plain = |couplings: &Vec<CouplingId>| {
            coordinates.tied().is_empty()
                && couplings.iter().flat_map(|id| &parameters[*id].parts).all(is_plain)
        };
        let couplings = self.source_model().component_couplings().filter(are_plain).unwrap_or_default();
        let free_parts = |index: &usize| {
            parameters[couplings[*index]].parts.iter().filter(|part| parameters[**part].is_free()).count()
        };
        let held = Vec::from_iter((0..couplings.len()).filter(|index| free_parts(index) < 2));
        let strongest =
            (0..couplings.len()).max_by(|left, right| fractions[*left].total_cmp(&fractions[*right]));
        let [reference] = held[..] else { return Ok(self.clone()) };
        let Some(strongest) = strongest else { return Ok(self.clone()) };
        if free_parts(&reference) > 0 || reference == strongest || fractions[reference] >= WEAK_REFERENCE {
            return Ok(self.clone());
        }
        let point = self.point();
        let component = |(index, id): (usize, &CouplingId)| {
            let value = point[*id].number() / point[couplings[strongest]].number();
            let (keys, parts) = match parameters[*id].form {
                CouplingForm::Polar => (["magnitude", "phase"], [value.norm(), value.arg()]),
                CouplingForm::Cartesian => (["re", "im"], [value.re, value.im]),
            };
            let part = |value: f64| json!({"value": value, "free": index != strongest});
            let name = &self.source().basis().components[index].label.name;
            json!({"name": name, "fixed": index == strongest, keys[0]: part(parts[0]), keys[1]: part(parts[1])})
        };
        self.with_components(couplings.iter().enumerate().map(component).collect())
    }
}
