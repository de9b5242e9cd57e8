//! How the result moves when each assumption is varied.

use std::ops::ControlFlow;
use std::path::PathBuf;

use rayon::prelude::*;
use serde_json::{Value, json};

use super::assumptions::FixedValues;
use super::budget::Budget;
use super::nominal::Nominal;
use super::{Study, quietly};
use crate::analysis::systematic_sources::{Alteration, SystematicSource, written_sources};
use crate::error::Result;
use crate::fit::Fit;
use crate::run::keys::KeyEntry;
use crate::sample::options::Options;

/// What [`Fit::systematics`] does. Start from the default and set the fields that matter.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Systematics {
    /// A JSON file whose list `systematics` replaces the one that the fit's analysis had.
    pub variations: Option<PathBuf>,
}

impl Fit {
    fn listed_sources(&self, how: &Systematics, options: &Options) -> Result<Vec<SystematicSource>> {
        let listed = match &how.variations {
            Some(path) => Some(KeyEntry::read(path, &options.memory)?.at("systematics")),
            None => self.analysis_key("systematics"),
        };
        listed.as_ref().map_or(Ok(Vec::new()), written_sources)
    }

    /// Fits again with each assumption varied.
    pub fn systematics(&self, how: &Systematics, options: &Options) -> Result<Study> {
        let written = self.listed_sources(how, options)?;
        let analysis = self.baseline(options)?;
        let FixedValues { mut sources, not_varied } = FixedValues::new(&analysis, &written)?;
        // A fault in what the user wrote shows before any time is spent.
        let mut inputs = Vec::from_iter(how.variations.clone());
        for (_, change) in written.iter().flat_map(|source| &source.variations) {
            inputs.extend(change.files(&analysis)?);
        }
        let inputs = Study::inputs(inputs);
        sources.extend(written);

        let inner = Options { starts: options.fixed_starts().unwrap_or(1), ..quietly(options) };
        // The variations of a fit that an earlier method made must not be booked for the change of method.
        let is_current = self.result.provenance.method == crate::fit::result::METHOD;
        let refit = (!is_current)
            .then(|| analysis.clone().without_report().fit_without_regions(&inner))
            .transpose()?;
        let nominal = Nominal::new(&analysis, refit.as_ref().unwrap_or(self), &inner)?;
        let fingerprint = self.yields_fingerprint();
        let of_yields = (fingerprint != 0).then(|| self.derivations_of_yields(&inner)).transpose()?;
        let changes: Vec<(&SystematicSource, &String, &Alteration)> = sources
            .iter()
            .flat_map(|source| source.variations.iter().map(move |(name, change)| (source, name, change)))
            .collect();
        let key = |(source, name, change): &(&SystematicSource, &String, &Alteration)| {
            json!([source.name, name, change.applied(&analysis).and_then(|varied| varied.fingerprint()).ok()])
        };
        let keys: Vec<Value> = changes.par_iter().map(key).collect();
        let settings = json!([options.seed, inner.starts, self.assumptions()]);
        let work = |index: usize| Ok(nominal.outcome(changes[index].2));
        let (outcomes, journal) =
            match self.divided(("systematics", "varying assumptions"), (&settings, &keys), options, work)? {
                ControlFlow::Continue(all) => all,
                ControlFlow::Break(shard) => return Ok(shard),
            };
        let budget = Budget {
            of_yields: of_yields.map(|derived| (fingerprint, derived)),
            ..nominal.budget(&sources, outcomes, not_varied)
        };
        let study = budget.completed(self, None, None).study(self.outdated());
        Ok(Study { inputs, ..study }.resuming(&journal))
    }
}
