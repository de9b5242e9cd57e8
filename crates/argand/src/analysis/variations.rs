//! Other analyses made from one.

use std::sync::Arc;

use argand_core::{Parameter, ParameterId, ParameterSet, Role, hint};
use serde_json::{Value, json};

use super::shares::Share;
use super::spec::{AnalysisSpec, SampleSpec};
use super::{Analysis, BackgroundDensity, load};
use crate::error::Result;
use crate::model::{Model, ModelParameters, free_shared_parameters};
use crate::run::keys::KeyEntry;

/// These keys of a variation are not those of a data set, and are not laid over one.
const VARIATION_ONLY: [&str; 5] = ["name", "model", "add", "drop", "mc_weight"];

/// Takes the paths of samples and shapes out of a part of an analysis file.
pub(crate) fn forget_places(part: &mut Value) {
    match part {
        Value::Object(keys) => {
            keys.retain(|key, _| !["path", "shape"].contains(&key.as_str()));
            keys.values_mut().for_each(forget_places);
        }
        Value::Array(items) => items.iter_mut().for_each(forget_places),
        _ => {}
    }
}

impl Analysis {
    /// Returns a copy with another model for one channel.
    pub(crate) fn with_model(&self, channel: usize, model: Model) -> Result<Self> {
        let mut changed = self.clone();
        changed.channels[channel].model = model;
        free_shared_parameters(
            &mut changed.channels,
            &self.constraints.iter().flat_map(|constraint| &constraint.parameters).collect::<Vec<_>>(),
        )?;
        Ok(changed)
    }

    pub(crate) fn without_report(mut self) -> Self {
        self.settings.no_report = true;
        self
    }

    /// Returns a copy with flat MC taken to have no generated momenta.
    pub(crate) fn without_folding(mut self) -> Result<Self> {
        for set in self.datasets.iter_mut().filter(|set| set.folds_flat_mc()) {
            set.mc = set.mc.without_generated()?;
        }
        Ok(self)
    }

    /// Returns a copy with each learned shape to be learned again.
    pub(crate) fn with_shapes_forgotten(mut self) -> Self {
        for background in self.datasets.iter_mut().flat_map(|set| &mut set.backgrounds) {
            if let BackgroundDensity::Learned(_, learned) = &mut background.density {
                *learned = Arc::default();
            }
        }
        self
    }

    /// Returns a copy in which the named parameters are fixed at their values. They are named as for
    /// [`Analysis::with_values`].
    fn with_held(mut self, names: &[&String]) -> Result<Self> {
        let joint = self.joint()?;
        let parameters = joint.coordinates.parameters();
        let is_named = |id: ParameterId| names.contains(&&parameters[id].name);
        for (channel, view) in self.channels.iter_mut().zip(&joint.views) {
            let model_parameters = channel.model.coordinates().parameters();
            let is_held =
                |id: ParameterId| is_named(view.reals[id.0]) || names.contains(&&model_parameters[id].name);
            if channel.model.coordinates().free().iter().any(|id| is_held(*id)) {
                channel.model = channel.model.with_fixed(is_held)?;
            }
        }
        let hold = |parameter: &mut Parameter| {
            parameter.role = Role::Fixed;
            parameter.constraint = None;
        };
        for (set, mixture) in self.datasets.iter_mut().zip(&joint.mixtures) {
            let shares = set
                .backgrounds
                .iter_mut()
                .map(|background| &mut background.fraction)
                .chain([&mut set.purity]);
            let ids = mixture.iter().flat_map(|mixture| mixture.backgrounds.iter().chain([&mixture.signal]));
            for (share, _) in shares.zip(ids).filter(|(_, id)| is_named(**id)) {
                if let Share::Given { parameter } = share {
                    hold(parameter);
                }
            }
            for name in names {
                set.origin.tag.as_mut().and_then(|tag| tag.parameter_mut(name)).into_iter().for_each(hold);
            }
        }
        Ok(self)
    }

    /// Changes if a value, a setting or the start of a sample does. It is the same for one analysis on machines that
    /// keep its files in different places.
    pub(crate) fn quick_fingerprint(&self) -> u32 {
        let mut settings = json!(self.to_spec());
        forget_places(&mut settings["datasets"]);
        let models = Vec::from_iter(self.channels.iter().map(|channel| channel.model.to_value()));
        let samples =
            Vec::from_iter(self.records().into_iter().map(|record| (record.events, record.checksum)));
        let backgrounds = self.datasets.iter().flat_map(|set| &set.backgrounds);
        let shapes = backgrounds.filter_map(|background| match &background.density {
            BackgroundDensity::Saved(path, ..) => crate::run::output::checksum(path).ok(),
            _ => None,
        });
        crc32fast::hash(json!([settings, models, samples, Vec::from_iter(shapes)]).to_string().as_bytes())
    }

    /// Returns a checksum like the quick one, which also covers all that is read of the samples.
    pub(crate) fn fingerprint(&self) -> Result<u32> {
        let samples = self.datasets.iter().flat_map(|set| set.samples());
        let contents: Vec<Option<String>> =
            samples.map(|(_, sample)| sample.content()).collect::<Result<_>>()?;
        Ok(crc32fast::hash(json!([self.quick_fingerprint(), contents]).to_string().as_bytes()))
    }

    /// Returns a channel's model with a variation's `model` changes, `add` and `drop`.
    fn varied_model(&self, model: &Model, variation: &KeyEntry) -> Result<Model> {
        let mut model = match variation.get("model") {
            Some(changes) if changes.value.is_object() => {
                model.patched(&changes.value).map_err(|error| changes.trail(error))?
            }
            Some(other) => crate::model::model_list::load(&other)?,
            None => model.clone(),
        };
        if let Some(chains) = variation.get("add") {
            model = model.with_components(chains.value.clone()).map_err(|error| chains.trail(error))?;
        }
        if let Some(entry) = variation.get("drop") {
            let names: Vec<String> = entry.typed()?;
            let components =
                self.channels.iter().flat_map(|channel| &channel.model.source().basis().components);
            let known: Vec<&String> = components.map(|component| &component.label.name).collect();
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

    /// Writes it as an analysis file with these models in place, and no lists of `derived` or `systematics`.
    fn standing_alone(&self, models: &[Model]) -> AnalysisSpec {
        let written = |(model, channel): (&Model, &super::NamedModel)| {
            let mut keys = model.to_value();
            // Models are told apart by their text, and two channels must not become one.
            keys["title"] = channel.name.as_str().into();
            keys
        };
        Self { settings: Default::default(), ..self.clone() }
            .to_spec_with(&Vec::from_iter(models.iter().zip(&self.channels).map(written)))
    }

    /// Returns a copy with the MC's weights multiplied by an expression.
    fn with_mc_weighted(&self, factor: &str) -> Result<Self> {
        let mut written = self
            .standing_alone(&self.channels.iter().map(|channel| channel.model.clone()).collect::<Vec<_>>());
        for (keys, set) in written.data_sets_mut().zip(self.written_sets()) {
            let weight = set.mc.file().and_then(|file| file.weight());
            let product = weight.map_or(factor.into(), |weight| format!("({weight}) * ({factor})"));
            if let Some(SampleSpec::Object { reading, .. }) = &mut keys.mc {
                reading.insert("weight".into(), product.into());
            }
        }
        load::overlaid(self, &written, KeyEntry::flags(&Default::default()))
    }

    /// Returns a copy with one more cut on the decay's kinematics, which reaches all its samples.
    pub(crate) fn with_cut(&self, cut: &str) -> Result<Self> {
        let mut written =
            self.standing_alone(&Vec::from_iter(self.channels.iter().map(|channel| channel.model.clone())));
        for (keys, set) in written.data_sets_mut().zip(self.written_sets()) {
            let earlier =
                set.data.clauses().into_iter().filter(|clause| !clause.is_veto).map(|clause| clause.text);
            if let Some(SampleSpec::Object { reading, .. }) = &mut keys.data {
                reading.insert("cut".into(), earlier.chain([cut.into()]).collect());
            }
            keys.gen_mc = None;
        }
        load::overlaid(self, &written, KeyEntry::flags(&Default::default()))
    }

    /// Returns a copy with the keys of a systematic variation laid over it, as flags would be.
    pub(crate) fn varied(&self, variation: &KeyEntry) -> Result<Self> {
        if let Some(key) = ["model", "add"].into_iter().find_map(|key| variation.get(key)) {
            key.require(
                self.channels.len() == 1,
                "this fit has several models, so it is not clear which is meant; use `set` or `drop`",
            )?;
        }
        let models: Vec<Model> = self
            .channels
            .iter()
            .map(|channel| self.varied_model(&channel.model, variation))
            .collect::<Result<_>>()?;
        let mut overlay = variation.clone();
        overlay
            .value
            .as_object_mut()
            .into_iter()
            .for_each(|keys| keys.retain(|key, _| !VARIATION_ONLY.contains(&key.as_str())));
        let mut varied = load::overlaid(self, &self.standing_alone(&models), overlay)?;
        for (set, nominal) in varied.datasets.iter_mut().zip(&self.datasets) {
            set.inherit_reading(nominal, variation)?;
        }
        if let Some(factor) = variation.get("mc_weight") {
            varied =
                varied.with_mc_weighted(&factor.typed::<String>()?).map_err(|error| factor.trail(error))?;
        }
        if let Some(values) = variation.value.get("set").and_then(Value::as_object) {
            varied = varied.with_held(&Vec::from_iter(values.keys()))?;
        }
        let varied_parameters = self.require_same_blinding(&varied, variation)?;
        // Derived quantities that name something that is gone have no shift.
        varied.settings.derived = self.settings.derived.clone().map(|mut expressions| {
            expressions
                .retain(|_, text| load::check_expression(text, &varied_parameters, &varied.channels).is_ok());
            expressions
        });
        if ["mc_model", "mc_density"].iter().all(|key| variation.value.get(key).is_none()) {
            varied.take_over_shapes(self);
        }
        Ok(varied)
    }

    /// Refuses a variation that blinds a parameter in another way, and returns the parameters of the varied models.
    fn require_same_blinding(&self, varied: &Self, variation: &KeyEntry) -> Result<ParameterSet> {
        let before = ModelParameters::new(&self.channels)?.parameters;
        let after = ModelParameters::new(&varied.channels)?.parameters;
        for (_, Parameter { name, blinding, .. }) in after.iter() {
            let is_alike = before.find(name).is_none_or(|id| before[id].blinding == *blinding);
            variation.require(is_alike, format!("`{name}` is not blinded as in the fit, so its shift would be the offset; write it as it stands in the fit's model.json"))?;
        }
        Ok(after)
    }

    /// Takes over each shape that the `nominal` analysis has learned from the same background sample and the same MC.
    fn take_over_shapes(&mut self, nominal: &Self) {
        let sets = self.datasets.iter_mut().zip(&nominal.datasets);
        for (set, nominal_set) in sets.filter(|(set, nominal_set)| set.mc.is_same(&nominal_set.mc)) {
            for (background, earlier) in set.backgrounds.iter_mut().zip(&nominal_set.backgrounds) {
                if let BackgroundDensity::Learned(sample, _) = &background.density
                    && let BackgroundDensity::Learned(earlier_sample, _) = &earlier.density
                    && sample.is_same(earlier_sample)
                {
                    background.density = earlier.density.clone();
                }
            }
        }
    }
}
