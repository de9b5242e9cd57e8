//! From an analysis to the likelihood of each of its data sets.

use std::sync::Arc;

use argand_core::{AmplitudeSource, Dressed, EventStream, Point};
use argand_likelihood::{
    Binning, Composition, Convolved, EventLikelihood, LikelihoodError, Normalisation, Reading, Rule,
    SampleRole, mc_cache_bytes,
};

use super::goodness::DataBins;
use crate::analysis::{Analysis, DataSet, Joint};
use crate::error::{Error, Result};
use crate::options::Options;
use crate::sample::Sample;

/// The most masses that a resolution is summed over.
const MAX_NODES: usize = 401;

/// One data set, ready to be read.
pub(crate) struct Staged {
    /// With any resolution.
    pub(crate) source: Arc<dyn AmplitudeSource>,
    pub(crate) rule: Option<Rule>,
    pub(crate) data: Dressed<'static>,
    pub(crate) mc: Dressed<'static>,
    /// For each background, its sample if that is subtracted.
    pub(crate) subtracted: Vec<Option<Dressed<'static>>>,
    /// The most bytes of the MC's amplitudes that are kept, by all the data sets together.
    pub(crate) mc_cache: u64,
    /// Those in which the fit is compared with the data, if it is.
    pub(crate) bins: Option<DataBins>,
}

impl Analysis {
    /// `source` is what the data set's events follow, and takes `point`. The backgrounds must have been prepared.
    pub(crate) fn stage(
        &self,
        set: &DataSet,
        source: &Arc<dyn AmplitudeSource>,
        point: &Point,
        sharing_mc: Option<&Staged>,
        options: &Options,
    ) -> Result<Staged> {
        let rule = set.resolution.map(|own| Rule::new(&**source, point, own.subset, own.sigma));
        if let Some(rule) = rule.filter(|rule| rule.size() > MAX_NODES) {
            return Err(self.error(self.about(set, format!(
                "the resolution is so much wider than the narrowest peak that it needs {} masses for each event, and the limit is {MAX_NODES}; start from a larger width, or use signal MC", rule.size()
            ))));
        }
        let subtracted = |sample: &Sample| Dressed::unchanged(sample.watched("reading background", options));
        Ok(Staged {
            source: rule
                .map_or_else(|| source.clone(), |rule| Arc::new(Convolved::new(source.clone(), rule))),
            rule,
            mc_cache: mc_cache_bytes(&**source),
            bins: None,

            data: set.dressed_data(Arc::new(set.data.watched("reading data", options))),
            mc: set.dressed_mc(sharing_mc.map_or_else(
                || Arc::new(set.mc.watched("reading MC", options)) as _,
                |first| first.mc.plain.clone(),
            )),
            subtracted: set
                .backgrounds
                .iter()
                .map(|own| own.density.sample().filter(|_| set.subtracts()).map(subtracted))
                .collect(),
        })
    }

    /// Every data set, for the points of `joint`.
    pub(crate) fn staged(&self, joint: &Joint, options: &Options) -> Result<Vec<Staged>> {
        let (sources, mut staged) =
            (self.seen(joint, &joint.coordinates.jets(&joint.coordinates.start()))?, Vec::new());
        for (set, source) in self.datasets.iter().zip(&sources) {
            let sharing = self
                .datasets
                .iter()
                .zip(&staged)
                .find(|(other, _)| other.mc.is_same(&set.mc))
                .map(|(_, first)| first);
            staged.push(self.stage(set, source, &joint.start(), sharing, options)?);
        }
        Ok(staged)
    }
}

impl DataSet {
    pub(super) fn sample_in(&self, role: SampleRole) -> &Sample {
        match role {
            SampleRole::Data => &self.data,
            SampleRole::Mc => &self.mc,
            SampleRole::Subtracted(index) => self.backgrounds[index].density.sample().unwrap_or(&self.data),
        }
    }

    /// The error, under the name of the sample that caused it.
    fn blame(&self, error: LikelihoodError) -> Error {
        let sample = self.sample_in(error.sample().unwrap_or(SampleRole::Data));
        match (error, self.charge) {
            (LikelihoodError::Read(error), _) => Error::from_stream(error),
            (LikelihoodError::NoWeight { sum: 0.0, .. }, Some(charge)) => sample.error(format!(
                "none of its events has `charge` {}, and `cp` parameters need both charges; \
                 check that column and the cuts, or give the data set `only_charge`",
                charge.sign()
            )),
            (other, _) => sample.error(other),
        }
    }
}

/// Reads every sample, and caches what no step changes.
pub(crate) fn likelihoods<'a>(
    analysis: &Analysis,
    joint: &Joint,
    staged: &'a [Staged],
) -> Result<Vec<EventLikelihood<'a>>> {
    let start = joint.start();
    let build = |index: usize| {
        let (set, own) = (&analysis.datasets[index], &staged[index]);
        let composition = match &joint.mixtures[index] {
            None if set.backgrounds.is_empty() => Composition::Subtracted(Vec::new()),
            None => Composition::MixedPerEvent,
            Some(mixture) if set.subtracts() => {
                let samples = own.subtracted.iter().flatten().map(|sample| sample as &dyn EventStream);
                Composition::Subtracted(
                    samples.zip(mixture.backgrounds.iter().map(|id| start[*id].number())).collect(),
                )
            }
            Some(mixture) => {
                Composition::Mixed { signal: mixture.signal, backgrounds: mixture.backgrounds.clone() }
            }
        };
        let blame = |error| set.blame(error);
        let reading = Reading {
            backgrounds: composition.densities(),
            cache_bytes: own.mc_cache / staged.len() as u64,
            binning: own.bins.as_ref().map(|bins| bins as &dyn Binning),
        };
        let normalisation =
            Normalisation::new(&*own.source, own.mc.clone(), reading, &start).map_err(blame)?;
        EventLikelihood::new(&own.data, composition, normalisation, &start).map_err(blame)
    };
    (0..staged.len()).map(build).collect()
}
