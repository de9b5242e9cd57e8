//! A fit's histograms.

use std::sync::Arc;

use argand_core::{
    AmplitudeSource, Component, Decay, EventBlock, EventStream, Observable, Point, TransformedStream,
    Variable,
};
use argand_report::{
    Dalitz, EventFilter, FilledHistograms, HistogramPlan, HistogramRequest, Moment, ProjectedBackground,
    ProjectedDataSet, Projection, Signal, dividing_bins,
};
use argand_samples::Condition;
use serde::{Deserialize, Serialize};

use crate::analysis::{Analysis, BackgroundDensity, DataSet, Generating};
use crate::error::{Error, Result, require_within};
use crate::fit::quantities::{is_quantity, project_quantity};
use crate::fit::result::DataSetResult;
use crate::fit::{Fit, PreparedDataSet};
use crate::model::Model;
use crate::sample::options::Options;

/// The format of `histograms.json`.
pub(crate) const FORMAT: u64 = 1;
const MAX_BINS: u64 = 2000;
const MAX_VARIABLES: u64 = 100;

/// Which projections to make. The default is the standard set.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Selection {
    /// The variables are written like `m(Km,Kp)`, `s(Km,pip)` or `cos_helicity(Km,Kp)`. One may also be a column, or an
    /// expression in columns and kinematic variables. An empty list gives every
    /// mass and angle, a close-up of each narrow peak, and for three bodies the Dalitz plot.
    pub variables: Vec<String>,
    /// By default the bins have a round width, and their number rises from about 20 to 100 with that of the events.
    pub bins: Option<u64>,
    /// The named variables are shown over this range, or by default between their kinematic limits.
    pub range: Option<[f64; 2]>,
    /// A condition on the momenta, such as `m(Km,Kp) > 1.05`, that picks the events to show.
    pub cut: Option<String>,
}

/// Data beside the fit: the contents of `histograms.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Histograms {
    /// The version of this layout.
    pub format: u64,
    /// For each model: the sum of its data sets, each of them if there are several, and the closure of each
    /// background that was learned.
    pub sheets: Vec<Sheet>,
    /// Each data set has one map of pulls.
    pub pull_maps: Vec<PullMap>,
}

impl Histograms {
    pub(crate) fn empty() -> Self {
        Self { format: FORMAT, sheets: Vec::new(), pull_maps: Vec::new() }
    }
}

/// The bins of one data set's goodness of fit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PullMap {
    /// The data set's model has this position among those of [`Fit::models`].
    pub model: usize,
    /// The data set's name.
    pub dataset: String,
    /// Two for three bodies, and five for four.
    pub variables: Vec<String>,
    /// Each bin's range in each variable.
    pub bins: Vec<Vec<[f64; 2]>>,
    /// Data minus fit in standard deviations; `None` where the MC has too few events.
    pub pulls: Vec<Option<f64>>,
}

/// The histograms of one comparison.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Sheet {
    /// The position of its model among those of [`Fit::models`].
    pub model: usize,
    /// The data set's name; `None` for all those of the model.
    pub dataset: Option<String>,
    /// A closure test names its background here. The background's sample is then the `data`, and the reweighted MC
    /// the `fit`.
    pub closure: Option<String>,
    /// The condition that its events meet.
    pub cut: Option<String>,
    /// Each projection is a histogram of one variable.
    pub projections: Vec<Projection>,
    /// A decay to three bodies has a Dalitz plot.
    pub dalitz: Option<Dalitz>,
    /// Only the sheet that sums a model's data sets has Legendre moments.
    pub moments: Vec<Moment>,
}

impl Selection {
    fn plan(&self, model: &Model, events: u64) -> Result<HistogramPlan> {
        let source = model.frozen_source();
        require_within("--bins", self.bins.unwrap_or(1), [1, MAX_BINS])?;
        require_within("the number of --var", self.variables.len() as u64, [0, MAX_VARIABLES])?;
        let bins = self.bins.map(|bins| bins as usize);
        let request = |text: &String| {
            let observable = Observable::parse(text, source.decay())
                .map_err(|error| Error::option(format!("--var {text}"), error))?;
            let variable = Variable::new(observable, source.decay());
            let [least, most] = variable.range;
            if self.range.is_some_and(|[low, high]| {
                !(high - low).is_finite() || low.max(least) + 1e-9 > high.min(most)
            }) {
                return Err(Error::option(
                    "--range",
                    format!(
                        "give a lower and then a higher value, covering some of {least:.4} to {most:.4}, the limits of {text}"
                    ),
                ));
            }
            let request = HistogramRequest {
                variable,
                range: self.range,
                bins: bins.unwrap_or(HistogramPlan::bins_for(events)),
            };
            Ok(match (bins, self.range) {
                (None, None) => request.rounded(),
                (None, Some(range)) => {
                    HistogramRequest { bins: dividing_bins(range, request.bins), ..request }
                }
                (Some(_), _) => request,
            })
        };
        match (self.variables.as_slice(), self.range) {
            ([], Some(_)) => {
                Err(Error::option("--range", "say with `--var` which variable this is the range of"))
            }
            ([], None) => {
                let mut plan = HistogramPlan::standard(source, &model.point(), events, bins);
                // A close-up's range would give away its peak's mass and width.
                plan.requests.retain(|request| request.range.is_none() || !model.hides_shapes());
                if bins.is_none() {
                    plan.requests = plan.requests.into_iter().map(HistogramRequest::rounded).collect();
                }
                Ok(plan)
            }
            (variables, _) => Ok(HistogramPlan {
                requests: variables
                    .iter()
                    .filter(|text| !is_quantity(text, source.decay()))
                    .map(request)
                    .collect::<Result<_>>()?,
                ..HistogramPlan::default()
            }),
        }
    }
}

impl Analysis {
    /// Each learned background's sample, beside the MC weighted by what was learned.
    pub(crate) fn closures(
        &self,
        set: &DataSet,
        selection: &Selection,
        options: &Options,
    ) -> Result<Vec<Sheet>> {
        let model = self.model_of(set);
        let mut sheets = Vec::new();
        for background in &set.backgrounds {
            let BackgroundDensity::Learned(sample, _) = &background.density else { continue };
            let plan = HistogramPlan { moments: Vec::new(), ..selection.plan(model, sample.events())? };
            let decay = model.source().decay();
            let alone = DataSet { backgrounds: vec![background.clone()], ..set.clone() };
            let prediction = ProjectedDataSet {
                data: &sample.watched("projecting background", options),
                mc: &alone.transformed_mc(Arc::new(set.mc.watched("projecting MC", options))),
                signal: None,
                backgrounds: vec![ProjectedBackground { name: &background.name, share: 1.0, sample: None }],
                region: None,
            };
            let (mut projections, mut dalitz) = FilledHistograms::new(&prediction, &plan, decay)
                .map_err(Error::from_stream)?
                .histograms(&plan, decay);
            projections.iter_mut().for_each(|projection| projection.backgrounds.clear());
            dalitz.iter_mut().for_each(|dalitz| dalitz.background = None);
            let dataset = (self.datasets.len() > 1).then(|| set.name.clone());
            sheets.push(Sheet {
                model: set.channel,
                dataset,
                closure: Some(background.name.clone()),
                cut: None,
                projections,
                dalitz,
                moments: Vec::new(),
            });
        }
        Ok(sheets)
    }
}

/// Lists the components of a model that get a curve, each with its amplitudes in a data set's `source`. A tag may
/// bring in another model's components, which get none.
fn drawn_components(model: &Model, source: &dyn AmplitudeSource) -> Vec<Component> {
    let drawn = |component: &Component| {
        let found = source.basis().reported().find(|other| other.label.name == component.label.name);
        Component {
            label: component.label.clone(),
            amplitudes: found.map_or_else(Vec::new, |found| found.amplitudes.clone()),
        }
    };
    model.source().basis().reported().map(drawn).collect()
}

/// One data set, with what the fit found for it.
pub(super) struct FittedDataSet<'a> {
    pub(super) set: &'a DataSet,
    pub(super) result: &'a DataSetResult,
    pub(super) staged: PreparedDataSet,
    pub(super) model: &'a Model,
    pub(super) point: &'a Point,
}

impl FittedDataSet<'_> {
    /// Fills the histograms of the `plan` with the data, and with what the fit expects.
    fn tally(
        &self,
        plan: &HistogramPlan,
        region: Option<&EventFilter<'_>>,
        options: &Options,
    ) -> Result<FilledHistograms> {
        let Self { set, staged, .. } = self;
        let samples = Vec::from_iter(
            (0..set.backgrounds.len())
                .map(|position| set.subtracts().then(|| staged.backgrounds[position].events.clone())),
        );
        self.tally_of([&set.data.watched("projecting data", options), &staged.mc], &samples, plan, region)
    }

    /// Fills them from some data and MC. A background without one of the `samples` has the next of the MC's columns.
    pub(super) fn tally_of(
        &self,
        [data, mc]: [&dyn EventStream; 2],
        samples: &[Option<TransformedStream<'static>>],
        plan: &HistogramPlan,
        region: Option<&EventFilter<'_>>,
    ) -> Result<FilledHistograms> {
        let Self { set, result, staged, model, point } = self;
        let components = drawn_components(model, &*staged.source);
        let backgrounds =
            result.backgrounds.iter().zip(samples).map(|(background, sample)| ProjectedBackground {
                name: &background.name,
                share: background.fraction,
                sample: sample.as_ref().map(|sample| sample as &dyn EventStream),
            });
        let is_modelled = matches!(set.generating, Some(Generating::Model(_)));
        let at_generated = set.folds_flat_mc() || is_modelled && set.mc.has_generated();
        let signal = Some(Signal { source: &*staged.source, point, components: &components, at_generated });
        let prediction = ProjectedDataSet { data, mc, signal, backgrounds: backgrounds.collect(), region };
        FilledHistograms::new(&prediction, plan, model.source().decay()).map_err(Error::from_stream)
    }
}

impl Fit {
    /// Projects the data and the fit, which is the MC weighted by the fitted model and its backgrounds. With
    /// several models, a named variable is projected for those that have its labels.
    pub fn project(&self, selection: &Selection, options: &Options) -> Result<Histograms> {
        let analysis = self.analysis()?;
        let mut sheets = Vec::new();
        let mut refusal = None;
        analysis.prepare_backgrounds(options)?;
        // A result of the first method knows only the start of each sample, so its likelihood has to vouch for the rest.
        if self.result.provenance.method == 0 && self.result.status.has_covariance() {
            self.baseline(options)?;
        }
        for channel in (0..analysis.channels.len())
            .filter(|channel| analysis.datasets.iter().any(|set| set.channel == *channel))
        {
            match self.sheets(&analysis, channel, selection, options) {
                Err(error @ Error::Option { .. }) => refusal = refusal.or(Some(error)),
                outcome => sheets.extend(outcome?),
            }
        }
        if let Some(refusal) = refusal.filter(|_| sheets.is_empty()) {
            return Err(refusal);
        }
        let is_standard = selection.variables.is_empty() && selection.cut.is_none();
        Ok(Histograms {
            format: FORMAT,
            sheets,
            pull_maps: if is_standard { self.pull_maps(&analysis, options)? } else { Vec::new() },
        })
    }

    fn sheets(
        &self,
        analysis: &Analysis,
        channel: usize,
        selection: &Selection,
        options: &Options,
    ) -> Result<Vec<Sheet>> {
        let model = &analysis.channels[channel].model;
        let joint = analysis.joint()?;
        let decay = model.source().decay();
        let point = joint.start();
        let sets =
            || analysis.datasets.iter().zip(&self.result.datasets).filter(|(set, _)| set.channel == channel);
        let plan = selection.plan(model, sets().map(|(_, result)| result.events).sum())?;
        let cut = selection
            .cut
            .as_ref()
            .map(|text| Condition::parse(text, decay))
            .transpose()
            .map_err(|error| Error::option("--cut", error))?;
        let region = cut.as_ref().map(|cut| |events: &EventBlock| cut.holds(events));
        let sources = analysis.seen(&joint, &point)?;
        let region = region.as_ref().map(|region| region as &EventFilter<'_>);
        let sources = sources.iter().zip(&analysis.datasets).filter(|(_, set)| set.channel == channel);
        let mut fitted = Vec::new();
        for ((set, result), (source, _)) in sets().zip(sources) {
            fitted.push(FittedDataSet {
                set,
                result,
                staged: analysis.stage(set, source, &point, None, options)?,
                model,
                point: &point,
            });
        }
        let tallies = fitted.iter().map(|set| set.tally(&plan, region, options)).collect::<Result<_>>()?;
        let names = [None].into_iter().chain(fitted.iter().map(|fitted| Some(fitted.set.name.clone())));
        let sheet = |(dataset, tally): (Option<String>, FilledHistograms)| {
            let (projections, dalitz) = tally.histograms(&plan, decay);
            let moments = if dataset.is_none() { tally.moments(&plan, decay) } else { Vec::new() };
            Sheet {
                model: channel,
                dataset,
                closure: None,
                cut: selection.cut.clone(),
                projections,
                dalitz,
                moments,
            }
        };
        let mut sheets = Vec::from_iter(names.zip(sum_and_each(tallies)).map(sheet));
        for text in selection.variables.iter().filter(|text| is_quantity(text, decay)) {
            let projections = project_quantity(text, &fitted, selection, region, options)?;
            sheets
                .iter_mut()
                .zip(projections)
                .for_each(|(sheet, projection)| sheet.projections.push(projection));
        }
        let closures: Vec<Vec<Sheet>> = sets()
            .filter(|(set, _)| cut.is_none() && set.written_name().is_some())
            .map(|(set, _)| analysis.closures(set, selection, options))
            .collect::<Result<_>>()?;
        Ok(sheets
            .into_iter()
            .chain(closures.concat().into_iter().filter(|closure| !closure.projections.is_empty()))
            .collect())
    }
}

/// Returns the sum of some data sets' histograms, and then those of each if there are several.
pub(super) fn sum_and_each(tallies: Vec<FilledHistograms>) -> Vec<FilledHistograms> {
    let sum = tallies.iter().filter(|_| tallies.len() > 1).cloned().reduce(FilledHistograms::merge);
    sum.into_iter().chain(tallies).collect()
}

/// Whether a projection shows only part of its variable's range. A folder holds one of each kind.
pub(crate) fn is_close_up(projection: &Projection, decay: &Decay) -> bool {
    let limits = Observable::parse(&projection.variable, decay).map(|observable| observable.range(decay));
    limits.is_ok_and(|[low, high]| {
        projection
            .edges
            .first()
            .zip(projection.edges.last())
            .is_some_and(|(first, last)| last.min(high) - first.max(low) < 0.999 * (high - low))
    })
}
