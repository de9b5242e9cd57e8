//! One data set of an analysis: its samples, its backgrounds and its resolution.

use argand_core::{Observable, ObservableError, Subset};
use argand_pairs::Charge;
use indexmap::IndexMap;
use serde_json::Value;

use super::backgrounds::{self, BackgroundDensity, DataSetBackground};
use super::shares::Share;
use super::spec::{BackgroundMethod, DataSetKeys, ResolutionSpec, SampleSpec};
use crate::error::Result;
use crate::model::named_models::NamedModel;
use crate::model::pairing::EventOrigin;
use crate::model::{Intensity, Model, model_list};
use crate::run::keys::{KeyEntry, Scope};
use crate::sample::Sample;
use crate::sample::opening::{self, SamplePurpose};

/// This limit is in GeV. A larger value is most likely in MeV.
const LARGEST_RESOLUTION: f64 = 0.1;

/// This is the density that signal MC was generated with.
#[derive(Clone, Debug)]
pub(crate) enum Generating {
    Model(Intensity),
    Column(String),
}

/// This is a Gaussian of width `sigma` in the mass of `subset`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MassResolution {
    pub(crate) subset: Subset,
    pub(crate) sigma: f64,
}

#[derive(Clone, Debug)]
pub(crate) struct DataSet {
    pub(crate) name: String,
    /// This is the position of its model among the analysis's channels.
    pub(crate) channel: usize,
    pub(crate) data: Sample,
    pub(crate) mc: Sample,
    /// This is the density that the MC was generated with, or `None` for flat MC.
    pub(crate) generating: Option<Generating>,
    pub(crate) purity: Share,
    pub(crate) backgrounds: Vec<DataSetBackground>,
    pub(crate) resolution: Option<MassResolution>,
    pub(crate) origin: EventOrigin,
    /// This is the charge of its events, if it has only one.
    pub(crate) charge: Option<Charge>,
    /// This is the name that it was written with, if it is one of the two charges of that data set.
    pub(crate) half_of: Option<String>,
}

impl Generating {
    pub(super) fn read(scope: &Scope, model: &Model) -> Result<Option<Self>> {
        Ok(match scope.one_of(&["mc_model", "mc_density"])? {
            None => None,
            Some(("mc_density", column)) => Some(Self::Column(column.typed()?)),
            Some((_, entry)) => Some(Self::Model(
                Intensity::new(model_list::load(&entry)?, model.source().decay())
                    .map_err(|error| entry.trail(error))?,
            )),
        })
    }
}

impl MassResolution {
    /// Reads a resolution that is written as `VAR=SIGMA` or as `{VAR: SIGMA}`.
    fn read(entry: &KeyEntry, model: &Model) -> Result<Self> {
        let pair = match &entry.value {
            Value::String(text) => text
                .rsplit_once('=')
                .and_then(|(name, sigma)| Some((name.to_owned(), sigma.trim().parse().ok()?))),
            _ => Some(entry.typed::<IndexMap<String, f64>>()?)
                .filter(|map| map.len() == 1)
                .and_then(|mut map| map.pop()),
        };
        let (name, sigma) = pair.ok_or_else(|| {
            entry.error("write one mass and its resolution in GeV, as in \"m(Km,Kp)=0.0015\"")
        })?;
        let subset = match Observable::parse(&name, model.source().decay()) {
            Ok(Observable::Mass(subset)) if model.source().decay().subsystems().contains(&subset) => subset,
Ok(Observable::Mass(_)) => return Err(entry.error("a resolution cannot be convolved inside a narrow particle, whose mass is fixed; name two or more prompt particles")),
            Err(error @ ObservableError::UnknownLabel { .. }) => return Err(entry.error(error)),
            _ => return Err(entry.error(format!("a resolution is convolved in the invariant mass of some of the particles, such as m(a,b), and `{name}` is none"))),
        };
        entry.require(
            sigma > 0.0 && sigma <= LARGEST_RESOLUTION,
            format!(
                "the resolution is {sigma}, but must be positive and in GeV, at most {LARGEST_RESOLUTION}"
            ),
        )?;
        Ok(Self { subset, sigma })
    }
}

fn read_charge(entry: &KeyEntry) -> Result<Charge> {
    match entry.typed::<f64>()? {
        1.0 => Ok(Charge::Plus),
        -1.0 => Ok(Charge::Minus),
        _ => Err(entry.error("write 1 or -1")),
    }
}

impl DataSet {
    /// Makes a data set of signal alone, with flat MC.
    pub(crate) fn plain(data: Sample, mc: Sample, origin: EventOrigin) -> Self {
        Self {
            name: "1".into(),
            channel: 0,
            data,
            mc,
            generating: None,
            purity: Share::fixed(1.0),
            backgrounds: Vec::new(),
            resolution: None,
            origin,
            charge: None,
            half_of: None,
        }
    }

    pub(super) fn read(
        name: String,
        origin: EventOrigin,
        channels: &[NamedModel],
        scope: &Scope,
    ) -> Result<Self> {
        let channel = origin.side.channel;
        let model = &channels[origin.side.channel].model;
        let data = opening::sample(
            &scope.needed("data", "the file of selected events")?,
            scope,
            SamplePurpose::Data,
            model,
        )?;
        let mc = opening::sample(
            &scope.needed("mc", "the file of simulated events after the same selection")?,
            scope,
            SamplePurpose::Simulation,
            model,
        )?;
        let generating = Generating::read(scope, model)?;
        let (purity, backgrounds) = backgrounds::read(scope, model)?;
        let resolution = scope.get("resolution").map(|entry| {
            entry.require(
                generating.is_none(),
                "signal MC already folds in the resolution, which would count twice; keep one of the two",
            )?;
            entry.require(
                origin.partner().is_none(),
                "a resolution cannot be convolved where both mesons are modelled; use signal MC",
            )?;
            MassResolution::read(&entry, model)
        });
        let as_written = Self {
            name,
            channel,
            data,
            mc,
            generating,
            purity,
            backgrounds,
            resolution: resolution.transpose()?,
            origin,
            charge: scope.get("only_charge").as_ref().map(read_charge).transpose()?,
            half_of: None,
        };
        as_written.with_one_selection()?.with_partner_momenta(channels)?.with_data_columns()
    }

    /// Has the other meson's momenta read too, if both mesons of a pair are modelled.
    fn with_partner_momenta(mut self, channels: &[NamedModel]) -> Result<Self> {
        let Some(partner) = self.origin.partner() else { return Ok(self) };
        let subtracted = self.backgrounds.iter_mut().filter_map(|background| {
            if let BackgroundDensity::Subtracted(sample) = &mut background.density {
                Some(sample)
            } else {
                None
            }
        });
        for sample in [&mut self.data, &mut self.mc].into_iter().chain(subtracted) {
            *sample = sample.with_partner(channels[partner.channel].model.source().decay())?;
        }
        Ok(self)
    }

    /// Has those columns of the data read that hold a background's density or each event's purity.
    fn with_data_columns(mut self) -> Result<Self> {
        let mut columns: Vec<String> = self.background_columns().collect();
        if let Share::PerEvent(column) = &self.purity {
            columns.push(column.clone());
        }
        self.data = self.data.with_extras(columns, false)?;
        Ok(self)
    }

    /// Divides the data set by charge if the two charges differ, so that each is normalised on its own MC events.
    pub(super) fn by_charge(self, channels: &[NamedModel]) -> Result<Vec<Self>> {
        let of_charge = |charge: Charge| {
            Ok(Self {
                data: self.data.of_charge(charge)?,
                mc: self.mc.of_charge(charge)?,
                charge: Some(charge),
                ..self.clone()
            })
        };
        let half = |(sign, charge)| {
            Ok(Self {
                name: format!("{}{sign}", self.name),
                half_of: Some(self.name.clone()),
                ..of_charge(charge)?
            })
        };
        match self.charge {
            Some(charge) => Ok(vec![of_charge(charge)?]),
            None if self.origin.differs_by_charge(channels) => {
                [("+", Charge::Plus), ("-", Charge::Minus)].into_iter().map(half).collect()
            }
            None => Ok(vec![self]),
        }
    }

    /// Returns the name that it was written with, unless it is the second half of a data set.
    pub(crate) fn written_name(&self) -> Option<&str> {
        self.half_of
            .as_deref()
            .map_or(Some(&self.name), |whole| (self.charge == Some(Charge::Plus)).then_some(whole))
    }

    pub(super) fn background_columns(&self) -> impl Iterator<Item = String> {
        self.backgrounds.iter().filter_map(|background| {
            if let BackgroundDensity::Column(name) = &background.density { Some(name.clone()) } else { None }
        })
    }

    /// Says what must be read of the MC besides its momenta.
    pub(super) fn mc_columns(&self) -> Vec<String> {
        let density =
            if let Some(Generating::Column(name)) = &self.generating { Some(name.clone()) } else { None };
        self.background_columns().chain(density).collect()
    }

    /// Says whether its MC is flat, and folds in the resolution through its generated momenta.
    pub(crate) fn folds_flat_mc(&self) -> bool {
        self.generating.is_none() && self.resolution.is_none() && self.mc.has_generated()
    }

    pub(crate) fn subtracts(&self) -> bool {
        self.backgrounds
            .iter()
            .any(|background| matches!(background.density, BackgroundDensity::Subtracted(_)))
    }

    /// Returns each sample with the key that names it.
    pub(crate) fn samples(&self) -> impl Iterator<Item = (&'static str, &Sample)> {
        let backgrounds = self
            .backgrounds
            .iter()
            .filter_map(|background| Some(("background", background.density.sample()?)));
        [("data", &self.data), ("mc", &self.mc)].into_iter().chain(backgrounds)
    }

    /// Writes it as [`DataSet::read`] takes it, with absolute paths, given how each channel's model is written.
    pub(super) fn to_keys(&self, model: &Model, models: &[Value]) -> DataSetKeys {
        let has_background = !self.backgrounds.is_empty();
        let resolution = |MassResolution { subset, sigma }| {
            ResolutionSpec::Text(format!("{}={sigma}", Observable::Mass(subset).name(model.source().decay())))
        };
        let mut keys = DataSetKeys {
            model: Some(models[self.channel].clone()),
            conjugate_model: self.origin.side.conjugate.map(|channel| models[channel].clone()),
            tag: self.origin.tag.as_ref().map(|tag| tag.to_json(models)),
            only_charge: self.charge.filter(|_| self.half_of.is_none()).map(Charge::sign),
            data: sample_spec(&self.data),
            mc: sample_spec(&self.mc),
            purity: self.purity.to_json().filter(|_| has_background),
            backgrounds: has_background
                .then(|| self.backgrounds.iter().map(DataSetBackground::to_spec).collect()),
            background_method: self.subtracts().then_some(BackgroundMethod::Subtract),
            resolution: self.resolution.map(resolution),
            ..DataSetKeys::default()
        };
        match &self.generating {
            Some(Generating::Model(intensity)) => keys.mc_model = Some(intensity.model.to_value()),
            Some(Generating::Column(column)) => keys.mc_density = Some(column.clone()),
            None => {}
        }
        keys
    }
}

/// Names a sample's files, and says how they are read.
pub(super) fn sample_spec(sample: &Sample) -> Option<SampleSpec> {
    serde_json::from_value(sample.to_json()).ok()
}
