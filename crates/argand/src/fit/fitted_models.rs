//! The models at a fit's values, with their covariance. Fractions and derived quantities follow from these alone, so a
//! running fit and one that was read from a folder compute them in the same way.

use super::assembly::EventFindings;
use super::{Covariances, Fit};
use crate::analysis::Analysis;
use crate::error::Result;
use crate::fit::fractions::Fractions;
use crate::fit::model_fractions::{IntegrationRule, ModelFractions};
use crate::fit::result::FittedParameter;
use crate::model::{ModelParameters, NamedModel, fraction_names};
use crate::sample::Sample;
use crate::sample::options::Options;

pub(super) struct FittedModels<'a> {
    pub(super) channels: &'a [NamedModel],
    /// Each channel may have a generator-level sample to take its fractions over.
    gen_mc: &'a [Option<Sample>],
    pub(super) merged: &'a ModelParameters,
    /// The fit's free parameters, in the order of the covariances.
    pub(super) parameters: &'a [FittedParameter],
    /// This is `None` if the fit ended so badly that errors cannot be propagated.
    pub(super) covariances: Option<Covariances>,
}

impl Fit {
    pub(super) fn fitted_models(&self) -> FittedModels<'_> {
        FittedModels {
            channels: &self.channels,
            gen_mc: &self.gen_mc,
            merged: &self.merged,
            parameters: &self.result.parameters,
            covariances: self.result.status.has_covariance().then(|| Covariances::of_result(&self.result)),
        }
    }
}

impl<'a> FittedModels<'a> {
    /// Takes the models of a fit that has no result yet.
    pub(super) fn of_findings(findings: &'a EventFindings, merged: &'a ModelParameters) -> Self {
        let measurement = &findings.measurement;
        let has_covariance = findings.judgement.status.has_covariance();
        Self {
            channels: &measurement.shown.fitted.channels,
            gen_mc: &measurement.shown.fitted.gen_mc,
            merged,
            parameters: &measurement.shown.parameters,
            covariances: has_covariance.then(|| measurement.estimate.covariances.clone()),
        }
    }

    /// Returns the name that a channel's fractions are filed under, if there are several channels.
    pub(super) fn name_among_several(&self, channel: usize) -> Option<&'a String> {
        (self.channels.len() > 1).then_some(&self.channels[channel].name)
    }

    /// Computes the fractions with their errors, and their values alone at the parameters of each of the `others`.
    pub(super) fn fractions_here_and_at<'b>(
        &self,
        others: &[Option<Analysis>],
        rule_of_channel: impl Fn(usize) -> IntegrationRule<'b>,
        options: &Options,
    ) -> Result<(Fractions, Vec<Vec<f64>>)> {
        options.check_gen_mc(self.channels)?;
        let mut here = Fractions::default();
        let mut at_others = vec![Vec::new(); others.len()];
        for (index, channel) in self.channels.iter().enumerate() {
            let rule = rule_of_channel(index);
            // Fractions that are compared with others keep to the engine's own points.
            let gen_mc = options.gen_mc_of(&channel.model, &self.gen_mc[index]);
            let gen_mc = gen_mc.filter(|_| matches!(rule, IntegrationRule::ForErrors));
            let options = Options { gen_mc, ..options.clone() };
            let covariances = self.covariances_of_channel(index);
            let overlaps = ModelFractions::new(&channel.model, covariances.as_ref(), rule, &options)?;
            for (values, other) in at_others.iter_mut().zip(others) {
                let Some(other) = other else { continue };
                values.extend(overlaps.fractions_of(&other.channels[index].model).unwrap_or_default());
            }
            let fractions = overlaps.with_errors(&options);
            let names = Vec::from_iter(fraction_names(self.channels, index));
            here.append(fractions, &names, self.name_among_several(index));
        }
        Ok((here, at_others))
    }
}
