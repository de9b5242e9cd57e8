//! The last stage of a fit, which puts what the others found into one result.

use std::path::PathBuf;

use argand_minimiser::Minimum;
use indexmap::{IndexMap, IndexSet};

use super::Fit;
use super::covariances::rows;
use super::judgement::Judgement;
use super::measurement::FitMeasurement;
use super::minima::{Minima, minima_warnings};
use crate::analysis::Analysis;
use crate::fit::fractions::Fractions;
use crate::fit::result::{Derived, FORMAT, FitResult, LocalMinimum, METHOD, Probe, Provenance, Region};
use crate::model::ModelParameters;
use crate::sample::options::Options;

/// What a fit learns from its events.
pub(super) struct EventFindings {
    pub(super) best: Minimum,
    /// The number of starts that were made.
    pub(super) starts: u64,
    pub(super) minima: Minima,
    pub(super) measurement: FitMeasurement,
    pub(super) judgement: Judgement,
    /// A variation also has [these](super::VariedFit::mc_intensities).
    pub(super) mc_intensities: Vec<f64>,
}

/// What follows from the fitted models and their covariance, without the events.
pub(super) struct Consequences {
    pub(super) merged: ModelParameters,
    pub(super) fractions: Fractions,
    pub(super) minima: Vec<LocalMinimum>,
    pub(super) derived: Vec<Derived>,
    pub(super) regions: Vec<Region>,
}

impl Analysis {
    /// Records what is needed to repeat a fit of this analysis.
    pub(super) fn provenance(&self, findings: &EventFindings, options: &Options) -> Provenance {
        let fitted = &findings.measurement.shown.fitted;
        Provenance {
            version: env!("CARGO_PKG_VERSION").into(),
            method: METHOD,
            model: self.name.clone(),
            samples: fitted.records(),
            seed: options.seed,
            starts: findings.starts,
            draws: options.draws,
            analysis: serde_json::json!(fitted.to_spec()),
            systematics_folder: self.systematics_folder(),
            probes: fitted.channels.iter().map(|channel| Probe::of(&channel.model)).collect(),
        }
    }
}

pub(super) fn assemble(
    findings: EventFindings,
    consequences: Consequences,
    background_warnings: Vec<String>,
    provenance: Provenance,
    timing_s: IndexMap<String, f64>,
) -> Fit {
    let EventFindings { best, starts, measurement, judgement, .. } = findings;
    let FitMeasurement { estimate, shown, datasets, cp_test } = measurement;
    let Consequences { merged, fractions, minima, derived, regions } = consequences;

    let mut warnings = IndexSet::<String>::from_iter(judgement.warnings);
    warnings.extend(background_warnings);
    if judgement.status.has_covariance() {
        warnings.extend(minima_warnings(&minima, &fractions.fractions, starts));
    }
    warnings.extend(fractions.warnings);

    let result = FitResult {
        format: FORMAT,
        status: judgement.status,
        warnings: warnings.into_iter().collect(),
        nll: estimate.errors.surveys.iter().fold(best.value, |nll, survey| nll + survey.correction),
        edm: best.distance,
        steps: best.steps,
        parameters: shown.parameters,
        covariance: rows(&estimate.covariances.data),
        covariance_mc: rows(&estimate.covariances.mc),
        covariance_background: estimate.covariances.background.as_ref().map(rows),
        tied: shown.tied,
        fractions: fractions.fractions,
        interference: fractions.interference,
        integration: fractions.integration,
        regions,
        datasets,
        minima,
        goodness_of_fit: judgement.goodness_of_fit,
        cp_test,
        derived,
        timing_s,
        provenance,
    };
    Fit {
        channels: shown.fitted.channels.clone(),
        gen_mc: shown.fitted.gen_mc.clone(),
        merged,
        result,
        folder: PathBuf::new(),
        analysis: Some(shown.fitted),
        pull_maps: Some(judgement.pull_maps),
    }
}
