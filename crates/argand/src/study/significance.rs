//! What each component adds to the likelihood.

use argand_core::hint;
use argand_goodness::sigmas;
use rayon::prelude::*;
use serde::Serialize;
use serde_json::json;

use super::journal::Journal;
use super::toy_maker::ToyMaker;
use super::{Study, cell, is_coupling, quietly};
use crate::analysis::Analysis;
use crate::error::{Error, Result, require_within};
use crate::fit::{Fit, likelihoods};
use crate::options::Options;
use crate::tables::Table;

/// What [`Fit::significance`] does. Start from the default and set the fields that matter.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Significance {
    /// By default every component.
    pub components: Vec<String>,
    /// Toys without each component, whose gains give its p-value directly; by default none.
    pub toys: u64,
}

#[derive(Serialize)]
struct Removed {
    name: String,
    /// `None` if the fit without it failed.
    delta_nll: Option<f64>,
    ndf: usize,
    sigma: Option<f64>,
    /// What 2ΔNLL was divided by, for the finite MC.
    mc_factor: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    toys: Option<ToyCount>,
    #[serde(skip)]
    warning: Option<String>,
}

#[derive(Serialize)]
struct ToyCount {
    fitted: usize,
    failed: usize,
    /// Those whose gain is at least the data's.
    as_large: usize,
}

impl Fit {
    /// Each toy's gain from the component that `reduced` lacks, where it is absent.
    fn null_gains(
        &self,
        [whole, reduced]: [&Analysis; 2],
        (journal, name): (&Journal, &str),
        count: u64,
        options: &Options,
    ) -> Result<Vec<Option<f64>>> {
        let (joints, inner) = ([whole.joint()?, reduced.joint()?], quietly(options));
        let staged = [whole.staged(&joints[0], &inner)?, reduced.staged(&joints[1], &inner)?];
        let likelihoods =
            [likelihoods(whole, &joints[0], &staged[0])?, likelihoods(reduced, &joints[1], &staged[1])?];
        let maker = ToyMaker::new(reduced, &staged[1], &likelihoods[1], &joints[1].start(), options.seed)?;
        let gain = |index: u64| {
            let [with, without] =
                [0, 1].map(|own| maker.fit(index, &joints[own], &likelihoods[own], None, &inner));
            Ok(with?.zip(without?).map(|(with, without)| without.0.value - with.0.value))
        };
        (0..count)
            .into_par_iter()
            .panic_fuse()
            .map(|index| {
                journal
                    .recall(format!("{name} toy {index}"), || gain(index))
                    .inspect(|_| options.progress.advance(1))
            })
            .collect()
    }

    fn removed(
        &self,
        analysis: &Analysis,
        (channel, own, name): &(usize, &str, String),
        toys: u64,
        journal: &Journal,
        options: &Options,
    ) -> Result<Removed> {
        let mut removed = Removed {
            name: name.clone(),
            delta_nll: None,
            ndf: 0,
            sigma: None,
            mc_factor: 1.0,
            toys: None,
            warning: None,
        };
        let reduced = analysis.channels[*channel]
            .model
            .without(&[own])
            .and_then(|model| analysis.with_model(*channel, model))
            .and_then(|reduced| Ok((reduced.joint()?, reduced)));
        let (joint, reduced) = match reduced {
            Ok(reduced) => reduced,
            Err(error) => {
                return Ok(Removed { warning: Some(format!("`{name}` was not tested: {error}")), ..removed });
            }
        };
        // A name that no longer clashes with another model's loses its data set's.
        let remains = |name: &str| {
            joint
                .free_names()
                .iter()
                .any(|left| name == *left || name.ends_with(&format!(".{left}")) && self.channels.len() > 1)
        };
        let lost: Vec<_> = self.result.parameters.iter().filter(|own| !remains(&own.name)).collect();
        let ratios: Vec<f64> =
            lost.iter().filter_map(|own| Some((own.error_mc? / own.error?).powi(2))).collect();
        (removed.ndf, removed.mc_factor) = (
            self.result.parameters.len().saturating_sub(joint.free_names().len()),
            1.0 + ratios.iter().sum::<f64>() / ratios.len().max(1) as f64,
        );

        // Without the component the model may vanish at an event, which is then a failed fit.
        let lowest = journal.recall(name, || {
            reduced
                .lowest(&quietly(options))
                .or_else(|error| if matches!(error, Error::Sample { .. }) { Ok(None) } else { Err(error) })
        })?;
        options.progress.advance(1);
        let Some((nll, values)) = lowest else {
            return Ok(Removed {
                warning: Some(format!("the fit without `{name}` found no minimum; try more `--starts`")),
                ..removed
            });
        };
        let gain = nll - self.result.nll;
        (removed.delta_nll, removed.sigma) = (
            Some(gain),
            (removed.ndf > 0).then(|| sigmas(2.0 * gain / removed.mc_factor, removed.ndf as f64)),
        );
        removed.warning = match lost.iter().find(|own| !is_coupling(&own.name)) {
            _ if gain < -1e-3 => Some(format!(
                "the fit without `{name}` is better than the fit with it, which is therefore a local minimum; fit again with more `--starts`"
            )),
            _ if removed.ndf == 0 => Some(format!(
                "`{name}` has no free parameter, so its gain has no χ² distribution; use `--toys`"
            )),
            Some(shape) => Some(format!(
                "`{}` floats, and means nothing without `{name}`, so that component's σ is not valid; use `--toys`",
                shape.name
            )),
            None => None,
        };
        if toys > 0 {
            let gains =
                self.null_gains([analysis, &reduced.with_values(values)?], (journal, name), toys, options)?;
            let fitted = gains.iter().flatten();
            removed.toys = Some(ToyCount {
                fitted: fitted.clone().count(),
                failed: gains.len() - fitted.clone().count(),
                as_large: fitted.filter(|toy| **toy >= gain / removed.mc_factor).count(),
            });
        }
        Ok(removed)
    }

    /// Removes each component in turn and fits again, from the `starts` of `options`.
    pub fn significance(&self, how: &Significance, options: &Options) -> Result<Study> {
        require_within("--toys", how.toys, [0, 1_000_000])?;
        options.check(1)?;
        let components =
            |(index, channel): (usize, &'_ crate::analysis::Channel)| -> Vec<(usize, String, String)> {
                channel
                    .model
                    .source()
                    .basis()
                    .components
                    .iter()
                    .zip(self.fraction_names(index))
                    .map(|(own, name)| (index, own.label.name.clone(), name))
                    .collect()
            };
        let all: Vec<_> = self.channels.iter().enumerate().flat_map(components).collect();
        let names: Vec<&String> = all.iter().map(|(_, _, name)| name).collect();
        if let Some(unknown) = how.components.iter().find(|name| !names.contains(name)) {
            return Err(Error::option(
                "--component",
                format!("the fit has no component `{unknown}`; {}", hint(unknown, &names)),
            ));
        }
        let chosen: Vec<_> = all
            .iter()
            .filter(|own| how.components.is_empty() || how.components.contains(&own.2))
            .map(|(channel, own, name)| (*channel, own.as_str(), name.clone()))
            .collect();
        let (analysis, journal) = (
            self.baseline(options)?,
            Journal::open(self, "significance", &json!([options.seed, options.starts]))?,
        );
        options.progress.begin("removing components", chosen.len() as u64 * (1 + how.toys));
        let removed: Vec<Removed> = chosen
            .par_iter()
            .panic_fuse()
            .map(|own| self.removed(&analysis, own, how.toys, &journal, options))
            .collect::<Result<_>>()?;

        let weighted = self
            .result
            .datasets
            .iter()
            .any(|set| set.alpha != 1.0)
            .then(|| "the likelihood is weighted, so each σ is only approximate".to_owned());
        let warnings = removed.iter().filter_map(|own| own.warning.clone()).chain(weighted).collect();
        let row = |own: &Removed| {
            let toys = own
                .toys
                .as_ref()
                .map(|toys| format!("{} of {} ({} failed)", toys.as_large, toys.fitted, toys.failed));
            let sigma = if own.delta_nll.is_some() && own.sigma.is_none() {
                "none".into()
            } else {
                cell(own.sigma, 1)
            };
            [
                own.name.clone(),
                cell(own.delta_nll, 2),
                own.ndf.to_string(),
                cell(Some(own.mc_factor), 2),
                sigma,
            ]
            .into_iter()
            .chain((how.toys > 0).then(|| toys.unwrap_or_default()))
            .collect()
        };
        let header = ["Component", "ΔNLL", "Parameters", "MC factor", "σ"]
            .into_iter()
            .chain((how.toys > 0).then_some("Toys as large"));
        let result = json!({"components": removed, "failed": removed.iter().filter(|own| own.delta_nll.is_none()).count()});
        Ok(Study::new("significance", "Significance", result, warnings)
            .table(Table::of_numbers(header, removed.iter().map(row)))
            .paragraph("σ is two-sided, from 2ΔNLL divided by the factor by which the finite MC inflates it.")
            .resuming(&journal))
    }
}
