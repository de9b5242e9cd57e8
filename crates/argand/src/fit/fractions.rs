//! Fit and interference fractions, with errors from pseudoexperiments.

use argand_fractions::{Distribution, component_pairs};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::error::Result;
use crate::fit::model_fractions::{IntegrationRule, ModelFractions};
use crate::fit::result::number_or_nan;
use crate::model::Model;
use crate::sample::options::Options;

/// The fit fraction of a component or a group, from 0 to 1 unless interference is destructive.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fraction {
    /// The component's or group's name.
    pub name: String,
    /// In a fit of several models, this names the first data set that uses the fraction's model.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// Whether it is a group.
    pub group: bool,
    /// If it is one wave of a component, this names that component. Such a fraction counts as a group's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wave_of: Option<String>,
    /// The fraction has this value at the model's parameters.
    #[serde(deserialize_with = "number_or_nan")]
    pub value: f64,
    /// The whole statistical error: the standard deviation over pseudoexperiments, with the integration error.
    /// `None` without a usable covariance.
    pub error_total: Option<f64>,
    /// The part of it from the data and the finite MC.
    pub error: Option<f64>,
    /// The part from the finite MC alone.
    pub error_mc: Option<f64>,
    /// The part from the samples of learned backgrounds, if there are any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error_background: Option<f64>,
    /// The lower error runs from the pseudoexperiments' median down to their 16% quantile, but is no more than the
    /// value.
    pub error_low: Option<f64>,
    /// The upper error runs from the pseudoexperiments' median up to their 84% quantile.
    pub error_high: Option<f64>,
    /// The error of the phase-space integral, which only `error_total` includes.
    pub integration_error: Option<f64>,
    /// The pseudoexperiments' spread, described in three ways.
    pub distribution: Option<Distribution>,
    /// A fraction whose amplitude lies within three errors of zero has this upper limit, at 90% confidence.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub upper_limit: Option<f64>,
    /// These are the correlations with each fraction of the same model, in their order. There are none without
    /// pseudoexperiments.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub correlations: Vec<f64>,
    /// If the region that was fitted is a small part of phase space, this is the fraction inside it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub in_region: Option<RegionFraction>,
}

/// A fit fraction with both of its integrals taken over the fitted region alone.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RegionFraction {
    /// The fraction has this value at the fitted parameters.
    pub value: f64,
    /// The whole statistical error, to first order, with the integration error.
    pub error_total: Option<f64>,
}

/// The interference between two components. These and the components' fractions sum to 1.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Interference {
    /// The two components.
    pub names: [String; 2],
    /// In a fit of several models, this names the first data set that uses the term's model.
    pub model: Option<String>,
    /// The term has this value at the model's parameters.
    #[serde(deserialize_with = "number_or_nan")]
    pub value: f64,
    /// The whole statistical error is the standard deviation over pseudoexperiments, with the integration error.
    #[serialize_always]
    pub error_total: Option<f64>,
    /// This part of the error comes from the data and the finite MC.
    #[serialize_always]
    pub error: Option<f64>,
    /// This part of the error comes from the samples of learned backgrounds, if there are any.
    pub error_background: Option<f64>,
    /// The error of the phase-space integral, which only `error_total` includes. For a term that the integral cannot
    /// tell from zero it is at least the term's size.
    pub integration_error: Option<f64>,
}

/// The integration error to quote for a term that may vanish by symmetry. An estimate from a few replicas has long tails,
/// and a model has many such terms, so some would otherwise seem significant.
pub(crate) fn with_noise_covered(value: f64, integration_error: f64) -> f64 {
    const TAILS: f64 = 6.0;
    if value.abs() < TAILS * integration_error {
        integration_error.max(value.abs())
    } else {
        integration_error
    }
}

/// What fractions were taken over.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Integration {
    /// Whether that was a generator-level sample, and not the engine's own points.
    pub gen_mc: bool,
    /// The number of events or points.
    pub events: u64,
}

/// A model's fractions over flat phase space, without efficiency.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Fractions {
    /// The components' fractions come first, and then those of the groups.
    pub fractions: Vec<Fraction>,
    /// Each pair of components has one interference term.
    pub interference: Vec<Interference>,
    /// What they were taken over.
    pub integration: Integration,
    /// What is doubtful about them.
    pub warnings: Vec<String>,
}

impl Fractions {
    /// Adds those of one more model, under other `names`.
    pub(crate) fn append(&mut self, more: Self, names: &[String], model: Option<&String>) {
        let components = more.fractions.iter().filter(|fraction| !fraction.group).count();
        for (term, pair) in more.interference.into_iter().zip(component_pairs(components)) {
            let names = pair.map(|index| names[index].clone());
            self.interference.push(Interference { names, model: model.cloned(), ..term });
        }
        for (fraction, name) in more.fractions.into_iter().zip(names) {
            self.fractions.push(Fraction { name: name.clone(), model: model.cloned(), ..fraction });
        }
        self.integration.gen_mc |= more.integration.gen_mc;
        self.integration.events += more.integration.events;
        self.warnings.extend(more.warnings);
    }
}

/// The fractions at a model's values. For those with errors, see [`Fit::fractions`](crate::Fit::fractions).
pub fn fractions(model: &Model, options: &Options) -> Result<Fractions> {
    Ok(ModelFractions::new(model, None, IntegrationRule::Full, options)?.with_errors(options))
}
