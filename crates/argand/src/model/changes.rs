//! Other models made from one: with components added or removed, and parameters fixed.

use std::path::PathBuf;
use std::sync::Arc;

use argand_core::ParameterId;
use serde_json::{Value, json};

use super::edit::Edit;
use super::layers::{SOURCES, expand_chains, merge};
use super::{Model, Physics};
use crate::error::Result;
use crate::json::{self, JsonFile};

impl Model {
    fn rewritten(&self, change: impl FnOnce(&mut Value)) -> Result<Self> {
        let mut document = self.to_value();
        change(&mut document);
        Self::new(
            JsonFile::parse(&format!("{}, as changed", self.name()), &json::pretty(&document))?,
            PathBuf::new(),
        )
    }

    /// With changes laid over it, as a model that `extends` it would.
    pub(crate) fn patched(&self, changes: &Value) -> Result<Self> {
        let mut changes = changes.clone();
        expand_chains(&mut changes);
        self.rewritten(|document| merge(document, &changes))
    }

    /// Without the named components. One that cannot be taken out of its source has its coupling fixed at zero.
    pub(crate) fn without(&self, names: &[&str]) -> Result<Self> {
        if self.source().basis().components.iter().all(|own| names.contains(&own.label.name.as_str())) {
            return Err(self.error("no component would be left; keep at least one"));
        }
        let is_named = |component: &Value| names.iter().any(|name| component["name"] == *name);
        if matches!(self.physics(), Physics::Semileptonic(_))
            && self.to_value()["semileptonic"].get("poles").is_some()
        {
            let owned = |name: &str| {
                names.iter().any(|own| name.strip_prefix(own).is_some_and(|rest| rest.starts_with('.')))
            };
            let parameters = self.coordinates().parameters();
            let sizes: Vec<&str> = parameters
                .names()
                .into_iter()
                .filter(|name| {
                    owned(name) && [".magnitude", ".re", ".im"].iter().any(|key| name.ends_with(key))
                })
                .collect();
            if sizes.is_empty() {
                return Err(
                    self.error("this pole has no coupling, so it cannot be removed; remove the other")
                );
            }
            return self
                .with_values(sizes.into_iter().map(|name| (name, 0.0)))?
                .with_fixed(|id| owned(&parameters[id].name));
        }
        self.rewritten(|document| {
            for (key, section) in document
                .as_object_mut()
                .into_iter()
                .flatten()
                .filter(|(key, _)| SOURCES.contains(&key.as_str()))
            {
                match section.get_mut("components").and_then(Value::as_array_mut) {
                    Some(components) if key == "finite_width" => components.retain(|own| !is_named(own)),
                    components => components
                        .into_iter()
                        .flatten()
                        .filter(|own| is_named(own))
                        .for_each(|own| own["enabled"] = json!(false)),
                }
            }
        })
    }

    /// With some of its free parameters fixed at their values.
    pub(crate) fn with_fixed(&self, is_chosen: impl Fn(ParameterId) -> bool) -> Result<Self> {
        let edits: Vec<Edit> =
            self.coordinates().free().iter().copied().filter(|id| is_chosen(*id)).map(Edit::Fix).collect();
        let built = self.built.edited(&edits).map_err(|fault| self.error(fault.message))?;
        Ok(Self { built: Arc::new(built), with_redundancy: None, ..self.clone() })
    }

    /// The chains that the built-in table and the selection rules permit, and that it lacks.
    pub(crate) fn allowed_chains(&self) -> Vec<String> {
        self.physics().isobar().map_or_else(Vec::new, super::allowed::beside)
    }
}
