//! What each component adds to the likelihood.

use argand_goodness::sigmas_among;
use argand_report::Table;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::journal::Journal;
use super::reduced::CachedWhole;
use super::removal::{NullToys, Removal};
use super::tested::Tested;
use super::{Refitted, Study, cell, quietly};
use crate::analysis::{Analysis, FitParameters};
use crate::error::{Result, require_within};
use crate::fit::{Fit, likelihoods};
use crate::sample::options::Options;

pub(super) const HEADING: &str = "Significance";
const ABOUT_TRIALS: &str = "Where a mass floats, σ allows for every place in its range at which the peak could have been found. \
    That errs on the low side: bound the mass to narrow the range, or count toys with `--toys`.";

/// What [`Fit::significance`] does. Start from the default and set the fields that matter.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Significance {
    /// Components, groups or shared couplings; by default every component.
    pub components: Vec<String>,
    /// Toys without each component, whose gains give its p-value directly; by default none.
    pub toys: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct ComponentTest {
    pub(super) name: String,
    /// Whether it was removed from every model that has a component of its name.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    from_all_models: bool,
    /// The components that were removed, if they are several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    removed: Vec<String>,
    /// `None` if the fit without it failed.
    delta_nll: Option<f64>,
    ndf: usize,
    sigma: Option<f64>,
    /// What 2ΔNLL was divided by, for the finite MC, the backgrounds' samples and any weights.
    mc_factor: f64,
    /// If its mass floats, σ allows for so many places at which it could have been found.
    #[serde(skip_serializing_if = "Option::is_none")]
    trials: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) toys: Option<ToyCount>,
    #[serde(skip)]
    warning: Option<String>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct ToyCount {
    fitted: usize,
    failed: usize,
    /// Those whose χ² is at least the data's.
    as_large: usize,
}

impl ComponentTest {
    fn untested(name: &str, warning: String) -> Self {
        Self {
            name: name.into(),
            from_all_models: false,
            removed: Vec::new(),
            delta_nll: None,
            ndf: 0,
            sigma: None,
            mc_factor: 1.0,
            trials: None,
            toys: None,
            warning: Some(warning),
        }
    }

    fn row(&self, has_toys: bool) -> Vec<String> {
        let sigma = if self.delta_nll.is_some() && self.sigma.is_none() {
            "none".into()
        } else {
            cell(self.sigma, 1)
        };
        let together = if self.removed.is_empty() {
            String::new()
        } else {
            format!(" ({} components together)", self.removed.len())
        };
        let mut row = vec![
            self.name.clone() + &together + if self.from_all_models { " (in all models)" } else { "" },
            cell(self.delta_nll, 2),
            self.ndf.to_string(),
            cell(Some(self.mc_factor), 2),
            sigma,
        ];
        let toys = self
            .toys
            .as_ref()
            .map(|toys| format!("{} of {} ({} failed)", toys.as_large, toys.fitted, toys.failed));
        row.extend(has_toys.then(|| toys.unwrap_or_default()));
        row
    }
}

#[derive(Serialize)]
struct SignificanceResult<'a> {
    components: &'a [ComponentTest],
    failed: usize,
}

pub(super) fn study(removed: &[ComponentTest], warnings: Vec<String>) -> Study {
    let has_toys = removed.iter().any(|removed| removed.toys.is_some());
    let header = ["Component", "ΔNLL", "Parameters", "Factor", "σ"]
        .into_iter()
        .chain(has_toys.then_some("Toys as large"));
    let failed = removed.iter().filter(|removed| removed.delta_nll.is_none()).count();
    Study::new("significance", HEADING, SignificanceResult { components: removed, failed }, warnings)
        .table(Table::of_numbers(header, removed.iter().map(|removed| removed.row(has_toys))))
        .paragraph("σ is two-sided, from 2ΔNLL divided by the factor by which the finite MC, the background's sample and any weights inflate it.")
        .paragraph_if(removed.iter().any(|removed| removed.trials.is_some()).then(|| ABOUT_TRIALS.to_owned()))
}

/// Warns of a gain that cannot be turned into a σ.
fn doubt(name: &str, gain: f64, ndf: usize) -> Option<String> {
    if gain < -1e-3 {
        return Some(format!(
            "the fit without `{name}` is better than the fit with it, which is therefore a local minimum; fit again with more `--starts`"
        ));
    }
    (ndf == 0)
        .then(|| format!("`{name}` has no free parameter, so its gain has no χ² distribution; use `--toys`"))
}

/// Removes components from one fit.
struct Remover<'a> {
    fit: &'a Fit,
    analysis: &'a Analysis,
    joint: &'a FitParameters,
    cached: &'a CachedWhole<'a>,
    whole: &'a Refitted,
    toys: u64,
    journal: &'a Journal,
    options: &'a Options,
}

impl Remover<'_> {
    /// The variables that a `reduced` analysis does not have.
    fn lost(&self, reduced: &FitParameters) -> Vec<usize> {
        let left = reduced.free_names();
        // A name that no longer clashes with another model's loses its data set's.
        let is_same = |name: &str, left: &str| {
            name == left || self.fit.channels.len() > 1 && name.ends_with(&format!(".{left}"))
        };
        let names = self.joint.free_names();
        (0..names.len()).filter(|variable| !left.iter().any(|left| is_same(names[*variable], left))).collect()
    }

    /// How many toys without the component gain at least `chi2` from it.
    fn count_toys(&self, name: &str, removal: &Removal<'_>, truth: &Analysis, chi2: f64) -> Result<ToyCount> {
        let toys = NullToys::new(removal, truth, &quietly(self.options))?;
        let gain = |index: u64| {
            let gain = self.journal.recall(format!("{name} toy {index}"), || toys.chi2(index));
            gain.inspect(|_| self.options.progress.advance(1))
        };
        let gains: Vec<Option<f64>> =
            (0..self.toys).into_par_iter().panic_fuse().map(gain).collect::<Result<_>>()?;
        let fitted = gains.iter().flatten().count();
        let as_large = gains.iter().flatten().filter(|gain| **gain >= chi2).count();
        Ok(ToyCount { fitted, failed: gains.len() - fitted, as_large })
    }

    /// The analysis with the components of these names taken out of some channels.
    fn without(&self, names: &[&str], channels: &[usize]) -> Result<(FitParameters, Analysis)> {
        let mut reduced = self.analysis.clone();
        for &channel in channels {
            reduced = reduced.with_model(channel, self.analysis.channels[channel].model.without(names)?)?;
        }
        Ok((reduced.joint()?, reduced))
    }

    fn remove(&self, &Tested { channel, ref components, ref name, .. }: &Tested) -> Result<ComponentTest> {
        let of_model = |channel: usize| &self.analysis.channels[channel].model.source().basis().components;
        let plain_names = Vec::from_iter(
            components.iter().map(|component| of_model(channel)[*component].label.name.as_str()),
        );
        let has_it = |channel: &usize| {
            of_model(*channel).iter().any(|other| plain_names.contains(&other.label.name.as_str()))
        };
        let owners = Vec::from_iter((0..self.analysis.channels.len()).filter(has_it));
        let alone = self.without(&plain_names, &[channel]);
        // A coupling that models share is tested only by taking it out of them all.
        let loses_parameter =
            |(joint, _): &(FitParameters, Analysis)| joint.free_names().len() < self.joint.free_names().len();
        let from_all_models = owners.len() > 1 && !alone.as_ref().is_ok_and(loses_parameter);
        let (joint, reduced) = match if from_all_models { self.without(&plain_names, &owners) } else { alone }
        {
            Ok(reduced) => reduced,
            Err(error) => {
                return Ok(ComponentTest::untested(name, format!("`{name}` was not tested: {error}")));
            }
        };
        let ndf = self.joint.free_names().len().saturating_sub(joint.free_names().len());
        let found =
            self.journal.recall(name, || self.cached.lowest_of(&reduced, &joint, &quietly(self.options)))?;
        self.options.progress.advance(1);
        let Some((nll, values)) = found else {
            let warning = format!("the fit without `{name}` found no minimum; try more `--starts`");
            return Ok(ComponentTest { ndf, ..ComponentTest::untested(name, warning) });
        };
        let removal = Removal {
            whole: self.analysis,
            joint: self.joint,
            channel,
            components: components.clone(),
            fractions: self.fit.fractions_of(channel).map(|fraction| fraction.value).collect(),
            lost: self.lost(&joint),
        };
        let gain = nll - self.whole.minimum.value;
        let scale = removal.scale(&self.whole.minimum.x, &self.whole.calibration);
        let chi2 = 2.0 * gain * scale;
        let trials = removal.trials();
        let toys =
            (self.toys > 0).then(|| self.count_toys(name, &removal, &reduced.with_values(values)?, chi2));
        Ok(ComponentTest {
            name: name.clone(),
            from_all_models,
            removed: plain_names
                .iter()
                .filter(|_| plain_names.len() > 1)
                .map(|name| name.to_string())
                .collect(),
            delta_nll: Some(gain),
            ndf,
            sigma: (ndf > 0).then(|| sigmas_among(chi2, ndf as f64, trials as f64)),
            trials: (trials > 1).then_some(trials),
            mc_factor: scale.recip(),
            toys: toys.transpose()?,
            warning: doubt(name, gain, ndf),
        })
    }
}

impl Fit {
    /// Removes each component in turn and fits again, from the `starts` of `options`.
    pub fn significance(&self, how: &Significance, options: &Options) -> Result<Study> {
        require_within("--toys", how.toys, [0, 1_000_000])?;
        options.check(1)?;
        let tested = self.tested(&how.components)?;
        let analysis = self.baseline(options)?;
        let joint = analysis.joint()?;
        let staged = analysis.staged(&joint, options)?;
        let terms = likelihoods(&analysis, &joint, &staged)?;
        let whole = self.refitted(&analysis, &joint, &terms, options)?;
        let journal = Journal::open(self, "significance", &json!([options.seed, options.starts]))?;
        let remover = Remover {
            fit: self,
            analysis: &analysis,
            joint: &joint,
            cached: &CachedWhole::new(&staged, &terms)?,
            whole: &whole,
            toys: how.toys,
            journal: &journal,
            options,
        };
        options.progress.begin("removing components", tested.len() as u64 * (1 + how.toys));
        let removed: Vec<ComponentTest> =
            tested.par_iter().panic_fuse().map(|tested| remover.remove(tested)).collect::<Result<_>>()?;

        let warnings =
            removed.iter().filter_map(|removed| removed.warning.clone()).chain(self.outdated()).collect();
        Ok(study(&removed, warnings).resuming(&journal))
    }
}
