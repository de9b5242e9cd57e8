//! The amplitude source that a data set's events follow: its model's, with its charge and its tag.

use std::sync::Arc;

use argand_core::{
    AmplitudeSource, Coordinates, Decay, ParameterId, ParameterSet, ParameterView, Point, ViewedSource,
};
use argand_pairs::{
    Charge, Charged, CpViolation, DoubleTagged, MesonAmplitudes, Mirrored, PairError, Tagged,
};

use super::model_list::ModelList;
use super::named_models::{ModelParameters, NamedModel};
use super::tags::{DataSetTag, MesonSide, are_alike};
use crate::error::{Error, Result};
use crate::model::Model;
use crate::run::keys::{Inputs, KeyEntry, Scope};

/// This says how the events of one data set came about.
#[derive(Clone, Debug)]
pub(crate) struct EventOrigin {
    pub(crate) side: MesonSide,
    pub(crate) tag: Option<DataSetTag>,
}

impl EventOrigin {
    pub(crate) fn read(
        channel: usize,
        names: [&str; 2],
        scope: &Scope,
        channels: &mut ModelList,
    ) -> Result<Self> {
        let side = MesonSide::read(channel, names[0], scope, channels)?;
        Ok(Self {
            side,
            tag: scope.get("tag").map(|entry| DataSetTag::read(&entry, names, channels)).transpose()?,
        })
    }

    pub(crate) fn untagged(channel: usize) -> Self {
        Self { side: MesonSide { channel, conjugate: None }, tag: None }
    }

    pub(crate) fn partner(&self) -> Option<MesonSide> {
        if let Some(DataSetTag::Modelled(side)) = self.tag { Some(side) } else { None }
    }

    /// Says whether the two charges have different densities.
    pub(crate) fn differs_by_charge(&self, channels: &[NamedModel]) -> bool {
        let mut involved =
            [self.side.channel].into_iter().chain(self.side.conjugate.filter(|_| self.tag.is_some()));
        involved.any(|channel| !channels[channel].model.cp_terms().is_empty())
            && self.tag.as_ref().is_none_or(DataSetTag::is_flavour)
    }

    /// Adds its tag's parameters to a fit's, unless an earlier tag has brought them. Those of the models come before
    /// `first`.
    pub(crate) fn register(
        &self,
        parameters: &mut ParameterSet,
        first: usize,
    ) -> Result<Vec<ParameterId>, String> {
        let register = |parameter: argand_core::Parameter| match parameters.find(&parameter.name) {
            None => Ok(parameters.add(parameter)),
            Some(id) if id.0 >= first && are_alike(&parameters[id], &parameter) => Ok(id),
            Some(_) => Err(format!(
                "two parameters that differ would be called `{}`; write them alike, or give the tag another `name`",
                parameter.name
            )),
        };
        self.tag.iter().flat_map(DataSetTag::parameters).map(register).collect()
    }
}

pub(crate) struct DataSetSource {
    pub(crate) source: Arc<dyn AmplitudeSource>,
    /// This is the source again with its own type, if both mesons are modelled.
    pub(crate) pair: Option<Arc<DoubleTagged>>,
}

/// These are several models' sources, which all take the points of one set of parameters.
pub(crate) struct ChannelSources {
    channels: Vec<NamedModel>,
    views: Vec<Arc<ParameterView>>,
    /// This has each channel's source, without CP violation.
    pub(crate) plain: Vec<Arc<dyn AmplitudeSource>>,
    /// This says how each data set's events came about, and lists its tag's parameters.
    pub(crate) origins: Vec<(EventOrigin, Vec<ParameterId>)>,
}

impl ChannelSources {
    /// Compiles each channel's source. `point` holds the fixed values, and its derivatives show what floats.
    pub(crate) fn new(channels: &[NamedModel], views: &[Arc<ParameterView>], point: &Point) -> Self {
        let viewed = |(channel, view): (&NamedModel, &Arc<ParameterView>)| -> Arc<dyn AmplitudeSource> {
            Arc::new(ViewedSource {
                source: channel.model.source_model().compile(point.through(view)),
                view: view.clone(),
            })
        };
        let plain = channels.iter().zip(views).map(viewed).collect();
        Self { channels: channels.into(), views: views.into(), plain, origins: Vec::new() }
    }

    /// Compiles for each channel the cheapest amplitudes that give its fractions.
    pub(crate) fn integrands(
        channels: &[NamedModel],
        views: &[Arc<ParameterView>],
        point: &Point,
    ) -> Vec<Arc<dyn AmplitudeSource>> {
        let viewed = |(channel, view): (&NamedModel, &Arc<ParameterView>)| -> Arc<dyn AmplitudeSource> {
            let model = channel.model.source_model();
            let source = model
                .compile_integrand(point.through(view))
                .unwrap_or_else(|| model.compile(point.through(view)));
            Arc::new(ViewedSource { source, view: view.clone() })
        };
        channels.iter().zip(views).map(viewed).collect()
    }

    pub(crate) fn violations(&self, channel: usize) -> Vec<CpViolation> {
        let place = |id: ParameterId| self.views[channel].reals[id.0];
        let terms = self.channels[channel].model.cp_terms().iter();
        terms
            .map(|term| CpViolation { component: term.component, re: place(term.re), im: place(term.im) })
            .collect()
    }

    fn charged(&self, channel: usize, charge: Charge) -> Arc<dyn AmplitudeSource> {
        let source = self.plain[channel].clone();
        let violations = self.violations(channel);
        if violations.is_empty() { source } else { Arc::new(Charged { source, violations, charge }) }
    }

    /// Returns the amplitudes of the meson of this charge, and of its antimeson.
    pub(crate) fn meson(&self, side: MesonSide, charge: Charge) -> Result<MesonAmplitudes, PairError> {
        let source = self.charged(side.channel, charge);
        let opposite = if charge == Charge::Plus { Charge::Minus } else { Charge::Plus };
        match side.conjugate {
            Some(conjugate) => MesonAmplitudes::with_conjugate(source, self.charged(conjugate, opposite)),
            None if self.violations(side.channel).is_empty() => MesonAmplitudes::mirrored(source),
            None => MesonAmplitudes::with_conjugate(
                source,
                Arc::new(Mirrored::new(self.charged(side.channel, opposite))?),
            ),
        }
    }

    pub(crate) fn differs_by_charge(&self, set: usize) -> bool {
        self.origins[set].0.differs_by_charge(&self.channels)
    }

    /// Builds the source that a data set's events of one charge follow. `point` is the one that the sources were made
    /// with.
    pub(crate) fn seen(&self, set: usize, charge: Charge, point: &Point) -> Result<DataSetSource> {
        let (EventOrigin { side, tag }, ids) = &self.origins[set];
        let refusal = |side: &MesonSide, error: PairError| {
            self.channels[side.channel].model.error(format!("it cannot have a `tag`: {error}"))
        };
        let meson = |side: &MesonSide| self.meson(*side, charge).map_err(|error| refusal(side, error));
        let tag = match (tag, &ids[..]) {
            (Some(DataSetTag::Modelled(other)), _) => {
                let pair = Arc::new(DoubleTagged::new(meson(side)?, meson(other)?, point));
                return Ok(DataSetSource { source: pair.clone(), pair: Some(pair) });
            }
            (_, &[r, coherence, phase]) => argand_pairs::PairTag::Flavour { r, coherence, phase },
            (_, &[even_fraction]) => argand_pairs::PairTag::Cp { even_fraction },
            _ => return Ok(DataSetSource { source: self.charged(side.channel, charge), pair: None }),
        };
        Ok(DataSetSource {
            source: Arc::new(Tagged::new(meson(side)?, tag, point).map_err(|error| refusal(side, error))?),
            pair: None,
        })
    }
}

/// These are the tag and the second model that a lone model was given.
#[derive(Clone, Debug, Default)]
pub(crate) struct Paired {
    pub(crate) inputs: Inputs,
    /// These are the channels after the model's own.
    others: Vec<NamedModel>,
    origin: Option<EventOrigin>,
}

impl Paired {
    pub(crate) fn read(model: &Model, inputs: Inputs) -> Result<Self> {
        let mut channels = ModelList::starting_with(model);
        let origin =
            EventOrigin::read(0, ["1", "tag"], &Scope(vec![KeyEntry::flags(&inputs)]), &mut channels)?;
        Ok(Self { inputs, others: channels.list.split_off(1), origin: Some(origin) })
    }

    pub(crate) fn origin(&self) -> EventOrigin {
        self.origin.clone().unwrap_or(EventOrigin::untagged(0))
    }

    pub(crate) fn channels(&self, model: &Model) -> Vec<NamedModel> {
        [ModelList::starting_with(model).list, self.others.clone()].concat()
    }

    pub(crate) fn partner_decay<'a>(&'a self, model: &'a Model) -> Option<&'a Decay> {
        let channel = self.origin.as_ref()?.partner()?.channel;
        Some(channel.checked_sub(1).map_or(model, |other| &self.others[other].model).source().decay())
    }

    /// Compiles the sources with every parameter fixed at its value, and returns the point that they take too.
    pub(crate) fn sources(&self, model: &Model) -> Result<(ChannelSources, Point)> {
        let channels = self.channels(model);
        let origin = self.origin();
        let ModelParameters { mut parameters, views, .. } = ModelParameters::new(&channels)?;
        let first = parameters.iter().count();
        let ids = origin.register(&mut parameters, first).map_err(|clash| Error::option("--tag", clash))?;
        let coordinates = Coordinates::new(parameters).map_err(|error| model.error(error))?;
        let point = coordinates.values(&coordinates.start());
        Ok((
            ChannelSources { origins: vec![(origin, ids)], ..ChannelSources::new(&channels, &views, &point) },
            point,
        ))
    }
}
