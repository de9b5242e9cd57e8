//! The stages of a fit, in their order: prepare, minimise, estimate errors, judge, fractions, assemble.

use std::time::Instant;

use indexmap::IndexMap;

use super::Fit;
use super::assembly::{Consequences, EventFindings, assemble};
use super::descent::EndOfStart;
use super::fitted_models::FittedModels;
use super::minima::Minima;
use super::model_fractions::IntegrationRule;
use super::variation::{Comparison, VariationScope, VariedFit};
use crate::analysis::Analysis;
use crate::error::{Error, Result};
use crate::model::ModelParameters;
use crate::sample::options::Options;

/// Says what a fit is for, and so which of its stages it needs.
#[derive(Clone, Copy)]
pub(super) enum FitScope<'a> {
    Whole,
    /// It leaves out the fractions inside a small region of phase space.
    WithoutRegions,
    Variation(VariationScope<'a>),
}

impl FitScope<'_> {
    pub(super) fn checks_samples(self) -> bool {
        !matches!(self, Self::Variation(VariationScope { checks_samples: false, .. }))
    }

    pub(super) fn has_errors(self) -> bool {
        !matches!(self, Self::Variation(VariationScope { has_errors: false, .. }))
    }

    /// Whether it says how well the model and any learned background describe their samples.
    pub(super) fn has_goodness(self) -> bool {
        !matches!(self, Self::Variation(_))
    }
}

/// Records how long each stage of a fit takes.
struct Stopwatch {
    stage_began: Instant,
    seconds: IndexMap<String, f64>,
}

impl Stopwatch {
    /// Starts the clock. The time that the samples took to open counts as the first stage.
    fn start(analysis: &Analysis) -> Self {
        let samples = analysis.datasets.iter().flat_map(|set| set.samples());
        let opening = samples.map(|(_, sample)| sample.opening_time.as_secs_f64()).sum();
        Self { stage_began: Instant::now(), seconds: IndexMap::from([("read".into(), opening)]) }
    }

    fn finish(&mut self, stage: &str) {
        self.seconds.insert(stage.into(), self.stage_began.elapsed().as_secs_f64());
        self.stage_began = Instant::now();
    }
}

impl Analysis {
    /// Finds the likelihood's minimum, its errors, and the fit fractions.
    ///
    /// A fit that ends badly is no error. Look at its [`status`](crate::FitResult::status) and
    /// [`warnings`](crate::FitResult::warnings).
    pub fn fit(&self, options: &Options) -> Result<Fit> {
        self.run_stages(FitScope::Whole, options)?.fit.past_dead_ends(FitScope::Whole, options)
    }

    /// Fits without the fractions inside a small region, which a study's many fits do not need.
    pub(crate) fn fit_without_regions(&self, options: &Options) -> Result<Fit> {
        let scope = FitScope::WithoutRegions;
        self.run_stages(scope, options)?.fit.past_dead_ends(scope, options)
    }

    /// Fits a systematic variation.
    pub(crate) fn fit_as_variation(&self, scope: VariationScope<'_>, options: &Options) -> Result<VariedFit> {
        // The correction for a resolution comes with the errors.
        let has_errors = scope.has_errors || self.datasets.iter().any(|set| set.generator().is_some());
        self.run_stages(FitScope::Variation(VariationScope { has_errors, ..scope }), options)
    }

    pub(super) fn run_stages(&self, scope: FitScope<'_>, options: &Options) -> Result<VariedFit> {
        self.check_before_fit(scope, options)?;
        let ends_of_shards = self.merged_ends(options)?;
        let mut watch = Stopwatch::start(self);

        let mut background_warnings = self.prepare_backgrounds(options)?;
        if scope.has_goodness() {
            background_warnings.extend(self.closure_warnings(options)?);
        }
        watch.finish("background");

        let mut findings = self.stages_over_events(ends_of_shards, scope, &mut watch, options)?;
        let mc_intensities = std::mem::take(&mut findings.mc_intensities);

        let merged = ModelParameters::new(&findings.measurement.shown.fitted.channels)?;
        let models = FittedModels::of_findings(&findings, &merged);
        let others = findings.minima.analyses_at_others(&findings.measurement.shown.fitted);
        let comparison = match scope {
            FitScope::Variation(variation) => Some(Comparison::of(models.channels, variation.points)),
            _ => None,
        };
        let rule =
            |channel| comparison.map_or(IntegrationRule::ForErrors, |comparison| comparison.rule(channel));
        let (mut fractions, fractions_at_others) = models.fractions_here_and_at(&others, rule, options)?;
        let minima = findings.minima.with_fractions(&fractions, fractions_at_others);
        watch.finish("fractions");

        let provenance = self.provenance(&findings, options);
        let expressions = provenance.spec().derived.unwrap_or_default();
        let derived = models.derived(&expressions, &fractions, options)?;
        let regions = match scope {
            FitScope::Whole => models.measure_regions(self, &mut fractions.fractions)?,
            _ => Vec::new(),
        };

        let consequences = Consequences { merged, fractions, minima, derived, regions };
        Ok(VariedFit {
            fit: assemble(findings, consequences, background_warnings, provenance, watch.seconds),
            mc_intensities,
        })
    }

    /// Runs the stages that need the cached events, whose memory is free again when this returns.
    fn stages_over_events(
        &self,
        ends_of_shards: Option<Vec<EndOfStart>>,
        scope: FitScope<'_>,
        watch: &mut Stopwatch,
        options: &Options,
    ) -> Result<EventFindings> {
        let prepared = self.prepare_fit(scope, options)?;
        watch.finish("prepare");

        let (prepared, minimised) = self.minimise(prepared, ends_of_shards, scope, options)?;
        watch.finish("minimise");

        let measurement = self.estimate_errors(&prepared, &minimised, scope, options)?;
        watch.finish("errors");

        let judgement = self.judge(&prepared, &minimised.best, &measurement, scope, options)?;
        watch.finish("goodness");

        let minima = Minima::new(&prepared.joint, &minimised);
        let fitted = prepared.joint.coordinates.values(&measurement.estimate.x);
        let compared = prepared.likelihoods().iter().filter(|_| matches!(scope, FitScope::Variation(_)));
        let mc_intensities =
            compared.map(|term| term.normalisation().intensity_sum(&fitted)).collect::<Result<_, _>>();
        let mc_intensities = mc_intensities.map_err(Error::from_stream)?;
        Ok(EventFindings {
            best: minimised.best,
            starts: minimised.starts,
            minima,
            measurement,
            judgement,
            mc_intensities,
        })
    }
}
