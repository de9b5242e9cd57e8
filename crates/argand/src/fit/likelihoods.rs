//! From an analysis to the likelihood of each of its data sets.

use std::sync::Arc;

use argand_core::{AmplitudeSource, EventStream, Point, TransformedStream};
use argand_likelihood::{
    BackgroundSample, ComparisonBins, Composition, Convolved, EventLikelihood, LikelihoodError, McMemory,
    McNeeds, McReading, Normalisation, SampleRole, SmearingGrid,
};

use super::goodness::DataBins;
use crate::analysis::{Analysis, BackgroundDensity, DataSet, FitParameters, Mixture, Trees};
use crate::error::{Error, Result};
use crate::sample::Sample;
use crate::sample::options::Options;

/// The most masses that a resolution is summed over.
const MAX_NODES: usize = 401;

/// The sample of a background that is subtracted, or that corrects the fit for its learned shape.
#[derive(Clone)]
pub(crate) struct PreparedBackground {
    /// The background has this position among those of its data set.
    pub(crate) position: usize,
    /// This number is the same for every data set that uses these events.
    pub(crate) identity: usize,
    pub(crate) events: TransformedStream<'static>,
}

/// One data set, ready to be read.
pub(crate) struct PreparedDataSet {
    /// The amplitudes include the convolution with any resolution.
    pub(crate) source: Arc<dyn AmplitudeSource>,
    pub(crate) rule: Option<SmearingGrid>,
    pub(crate) data: TransformedStream<'static>,
    pub(crate) mc: TransformedStream<'static>,
    pub(crate) backgrounds: Vec<PreparedBackground>,
    /// The data with the densities of each fold of trees, if a background's sample corrects the fit.
    pub(crate) folds: Vec<TransformedStream<'static>>,
    /// What is kept of the MC. Its bytes are those of all the data sets together.
    pub(crate) mc_memory: McMemory,
    /// The fit is compared with the data in these bins, if it is compared at all.
    pub(crate) bins: Option<DataBins>,
}

impl PreparedDataSet {
    /// Keeps nothing of the MC that only the errors would need.
    pub(crate) fn forgo_errors(&mut self) {
        self.mc_memory = self.mc_memory.without_errors();
    }
}

type Likelihoods<'a> = Vec<EventLikelihood<'a>>;

self_cell::self_cell!(
    /// Prepared data sets, together with the likelihoods that borrow them.
    pub(super) struct CachedLikelihoods {
        owner: Vec<PreparedDataSet>,
        #[covariant]
        dependent: Likelihoods,
    }
);

impl Analysis {
    fn staged_backgrounds(&self, set: &DataSet, options: &Options) -> Vec<PreparedBackground> {
        let staged = |position: usize, events| {
            let mut all = self.datasets.iter().flat_map(|set| &set.backgrounds);
            let density = &set.backgrounds[position].density;
            let identity = all.position(|other| other.density.has_events_of(density)).unwrap_or(0);
            PreparedBackground { position, identity, events }
        };
        let subtracted = set.backgrounds.iter().enumerate().filter_map(|(position, background)| {
            let BackgroundDensity::Subtracted(sample) = &background.density else { return None };
            Some(staged(
                position,
                TransformedStream::unchanged(sample.watched("reading background", options)),
            ))
        });
        let learned = set
            .sidebands()
            .map(|(position, events)| staged(position, set.dressed_sideband(position, events)));
        subtracted.chain(learned).collect()
    }

    /// Whether a resolution's masses would be spaced otherwise for the peaks at `point`, and could be.
    pub(super) fn needs_respacing(&self, staged: &[PreparedDataSet], point: &Point) -> bool {
        let rules = self.datasets.iter().zip(staged).filter_map(|(set, staged)| {
            let resolution = set.resolution?;
            Some([
                staged.rule?,
                SmearingGrid::new(&*staged.source, point, resolution.subset, resolution.sigma),
            ])
        });
        let rules = Vec::from_iter(rules);
        rules.iter().any(|[used, needed]| used != needed)
            && rules.iter().all(|[_, needed]| needed.size() <= MAX_NODES)
    }

    /// Prepares one data set, whose events follow the `source` at `point`. The backgrounds must have been prepared.
    pub(crate) fn stage(
        &self,
        set: &DataSet,
        source: &Arc<dyn AmplitudeSource>,
        point: &Point,
        sharing_mc: Option<&PreparedDataSet>,
        options: &Options,
    ) -> Result<PreparedDataSet> {
        let rule = set
            .resolution
            .map(|resolution| SmearingGrid::new(&**source, point, resolution.subset, resolution.sigma));
        if let Some(rule) = rule.filter(|rule| rule.size() > MAX_NODES) {
            return Err(self.error(self.about(set, format!(
                "the resolution is so much wider than the narrowest peak that it needs {} masses for each event, and the limit is {MAX_NODES}; start from a larger width, or use signal MC", rule.size()
            ))));
        }
        let data = |trees| set.transformed_data(Arc::new(set.data.watched("reading data", options)), trees);
        let shapes = set.sidebands().filter_map(|(position, _)| set.backgrounds[position].density.shape());
        let folds = shapes.map(|shape| shape.folds().len()).max().unwrap_or(0);
        let needs = McNeeds {
            at_each_step: folds > 0 || source.basis().floats.contains(&true),
            is_shared: self.datasets.iter().filter(|other| other.mc.is_same(&set.mc)).count() > 1,
        };
        Ok(PreparedDataSet {
            source: rule
                .map_or_else(|| source.clone(), |rule| Arc::new(Convolved::new(source.clone(), rule))),
            rule,
            mc_memory: McMemory::new(needs, set.data.events(), set.mc.events()),
            bins: None,
            data: data(Trees::All),
            mc: set.transformed_mc(sharing_mc.map_or_else(
                || Arc::new(set.mc.watched("reading MC", options)) as _,
                |first| first.mc.plain.clone(),
            )),
            backgrounds: self.staged_backgrounds(set, options),
            folds: (0..folds).map(|fold| data(Trees::OfFold(fold))).collect(),
        })
    }

    /// Prepares every data set for the parameters of `joint`.
    pub(crate) fn staged(&self, joint: &FitParameters, options: &Options) -> Result<Vec<PreparedDataSet>> {
        self.staged_near(joint, &joint.start(), options)
    }

    /// Prepares every data set, with the masses that a resolution is summed over spaced for the peaks at `point`.
    pub(super) fn staged_near(
        &self,
        joint: &FitParameters,
        point: &Point,
        options: &Options,
    ) -> Result<Vec<PreparedDataSet>> {
        let sources = self.seen(joint, &joint.coordinates.jets(&joint.coordinates.start()))?;
        let mut staged = Vec::new();
        for (set, source) in self.datasets.iter().zip(&sources) {
            let sharing = self
                .datasets
                .iter()
                .zip(&staged)
                .find(|(other, _)| other.mc.is_same(&set.mc))
                .map(|(_, first)| first);
            staged.push(self.stage(set, source, point, sharing, options)?);
        }
        Ok(staged)
    }
}

impl DataSet {
    pub(super) fn sample_in(&self, role: SampleRole) -> &Sample {
        match role {
            SampleRole::Data => &self.data,
            SampleRole::Mc => &self.mc,
            SampleRole::Subtracted(index) | SampleRole::Background(index) => {
                self.backgrounds[index].density.sample().unwrap_or(&self.data)
            }
        }
    }

    /// Reports an error under the name of the sample that caused it.
    fn blame(&self, error: LikelihoodError) -> Error {
        let sample = self.sample_in(error.sample().unwrap_or(SampleRole::Data));
        if let Some(SampleRole::Background(position)) = error.sample() {
            let message = format!("among the selected events that the background was learned from, {error}");
            return match &self.backgrounds[position].density {
                BackgroundDensity::Saved(path, ..) => Error::file(path.display(), message),
                _ => sample.error(message),
            };
        }
        if let (Err(emptied), None) = (sample.require_events(), self.charge) {
            return emptied;
        }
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

/// Says how much of a data set is signal, given its `mixture` of backgrounds and the parameters at the `start`.
pub(crate) fn composition<'a>(
    set: &DataSet,
    prepared: &'a PreparedDataSet,
    mixture: Option<&Mixture>,
    start: &Point,
) -> Composition<'a> {
    match mixture {
        None if set.backgrounds.is_empty() => Composition::Subtracted(Vec::new()),
        None => Composition::MixedPerEvent,
        Some(mixture) if set.subtracts() => {
            let samples = prepared.backgrounds.iter().map(|sample| &sample.events as &dyn EventStream);
            Composition::Subtracted(
                samples.zip(mixture.backgrounds.iter().map(|id| start[*id].number())).collect(),
            )
        }
        Some(mixture) => {
            Composition::Mixed { signal: mixture.signal, backgrounds: mixture.backgrounds.clone() }
        }
    }
}

/// Reads every sample, and caches what no step changes.
pub(crate) fn likelihoods<'a>(
    analysis: &Analysis,
    joint: &FitParameters,
    staged: &'a [PreparedDataSet],
) -> Result<Vec<EventLikelihood<'a>>> {
    let start = joint.start();
    let build = |index: usize| {
        let set = &analysis.datasets[index];
        let prepared = &staged[index];
        let composition = composition(set, prepared, joint.mixtures[index].as_ref(), &start);
        let blame = |error| set.blame(error);
        let reading = McReading {
            backgrounds: composition.densities(),
            memory: McMemory {
                cache_bytes: prepared.mc_memory.cache_bytes / staged.len() as u64,
                ..prepared.mc_memory
            },
            binning: prepared.bins.as_ref().map(|bins| bins as &dyn ComparisonBins),
        };
        let normalisation =
            Normalisation::new(&*prepared.source, prepared.mc.clone(), reading, &start).map_err(blame)?;
        let likelihood =
            EventLikelihood::new(&prepared.data, composition, normalisation, &start).map_err(blame)?;
        let samples =
            prepared.backgrounds.iter().filter(|_| !set.subtracts()).map(|sample| BackgroundSample {
                background: sample.position,
                identity: sample.identity,
                events: &sample.events,
            });
        let folds = Vec::from_iter(prepared.folds.iter().map(|fold| fold as &dyn EventStream));
        likelihood.corrected(&Vec::from_iter(samples), &folds, [&start, &joint.nominal()]).map_err(blame)
    };
    (0..staged.len()).map(build).collect()
}
