//! Other analyses made from one.

use std::sync::Arc;

use argand_core::hint;
use serde_json::{Value, json};

use super::keys::Entry;
use super::{Analysis, Density, load, release};
use crate::error::Result;
use crate::model::Model;

/// The keys of a systematic variation. The last ones are as in an analysis file.
pub(crate) const VARIATION_KEYS: [&str; 18] = [
    "name",
    "model",
    "add",
    "drop",
    "mc_weight",
    "set",
    "mc",
    "mc_model",
    "mc_density",
    "purity",
    "background",
    "background_column",
    "background_method",
    "backgrounds",
    "resolution",
    "cut",
    "veto",
    "data",
];

impl Analysis {
    /// With another model for one channel.
    pub(crate) fn with_model(&self, channel: usize, model: Model) -> Result<Self> {
        let mut this = self.clone();
        this.channels[channel].model = model;
        release(
            &mut this.channels,
            &self.constraints.iter().flat_map(|own| &own.parameters).collect::<Vec<_>>(),
        )?;
        Ok(this)
    }

    pub(crate) fn without_report(mut self) -> Self {
        self.settings.no_report = true;
        self
    }

    /// With each learned shape to be learned again, from a bootstrap of its sample.
    pub(crate) fn with_backgrounds_resampled(&self, seed: u64) -> Self {
        let mut this = self.clone();
        for set in &mut this.datasets {
            set.bootstrap = Some(seed);
            for background in &mut set.backgrounds {
                if let Density::Learned(_, learned) = &mut background.density {
                    *learned = Arc::default();
                }
            }
        }
        this
    }

    /// Changes if a value, a setting or the start of a sample does.
    pub(crate) fn fingerprint(&self) -> u32 {
        let models: Vec<Value> = self.channels.iter().map(|channel| channel.model.to_value()).collect();
        let samples: Vec<_> = self.records().iter().map(|record| (record.events, record.checksum)).collect();
        crc32fast::hash(json!([self.to_json(), models, samples]).to_string().as_bytes())
    }

    /// A channel's model with a variation's `model` changes, `add` and `drop`.
    fn varied_model(&self, model: &Model, variation: &Entry) -> Result<Model> {
        let mut model = match variation.get("model") {
            Some(changes) if changes.value.is_object() => {
                model.patched(&changes.value).map_err(|error| changes.trail(error))?
            }
            Some(other) => super::models::load(&other)?,
            None => model.clone(),
        };
        if let Some(chains) = variation.get("add") {
            model = model
                .patched(&json!({"isobar": {"components": chains.value}}))
                .map_err(|error| chains.trail(error))?;
        }
        if let Some(entry) = variation.get("drop") {
            let (names, components): (Vec<String>, _) = (
                entry.typed()?,
                self.channels.iter().flat_map(|channel| &channel.model.source().basis().components),
            );
            let known: Vec<&String> = components.map(|own| &own.label.name).collect();
            names.iter().try_for_each(|name| {
                entry.require(
                    known.contains(&name),
                    format!("`{name}` is not a component; {}", hint(name, &known)),
                )
            })?;
            model = model
                .without(&names.iter().map(String::as_str).collect::<Vec<_>>())
                .map_err(|error| entry.trail(error))?;
        }
        Ok(model)
    }

    /// With the keys of a systematic variation laid over it, as flags would be.
    pub(crate) fn varied(&self, variation: &Entry) -> Result<Self> {
        if let Some(key) = ["model", "add"].into_iter().find_map(|key| variation.get(key)) {
            key.require(
                self.channels.len() == 1,
                "this fit has several models, so it is not clear which is meant; use `set` or `drop`",
            )?;
        }
        let models: Vec<Value> = self
            .channels
            .iter()
            .map(|channel| Ok(self.varied_model(&channel.model, variation)?.to_value()))
            .collect::<Result<_>>()?;
        let (mut written, mut overlay) = (self.to_json(), variation.clone());
        for (keys, set) in written["datasets"].as_array_mut().into_iter().flatten().zip(&self.datasets) {
            keys["model"] = models[set.channel].clone();
            // Models are told apart by their text, and two channels must not become one.
            keys["model"]["title"] = self.channels[set.channel].name.as_str().into();
            if let Some(weight) = variation.get("mc_weight") {
                keys["mc"]["weight"] = weight.value;
            }
        }
        overlay
            .value
            .as_object_mut()
            .into_iter()
            .for_each(|keys| keys.retain(|key, _| !VARIATION_KEYS[..5].contains(&key.as_str())));
        written.as_object_mut().into_iter().for_each(|keys| {
            keys.retain(|key, _| {
                key != "systematics" && (key != "derived" || variation.get("drop").is_none())
            })
        });
        let mut varied = load::overlaid(&self.name, &written, overlay)?;

        // What was learned holds while the samples that it was learned from do.
        let keeps_mc = ["mc_model", "mc_density"].iter().all(|key| variation.value.get(key).is_none());
        for (set, before) in varied
            .datasets
            .iter_mut()
            .zip(&self.datasets)
            .filter(|(set, before)| keeps_mc && set.mc.is_same(&before.mc))
        {
            for (own, earlier) in set.backgrounds.iter_mut().zip(&before.backgrounds) {
                if matches!((&own.density, &earlier.density), (Density::Learned(a, _), Density::Learned(b, _)) if a.is_same(b))
                {
                    own.density = earlier.density.clone();
                }
            }
        }
        Ok(varied)
    }
}
