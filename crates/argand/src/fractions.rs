//! Fit and interference fractions, with errors from pseudoexperiments.

use argand_fractions::{
    Distribution, Integrals, Neighbourhood, Precision, SamplingError, Uncertainty, component_pairs,
};
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::model::Model;
use crate::options::Options;
use crate::result::number_or_nan;

/// The fit fraction of a component or a group, from 0 to 1 unless interference is destructive.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fraction {
    /// The component's or group's name.
    pub name: String,
    /// In a fit of several models, the first data set of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// Whether it is a group.
    pub group: bool,
    /// At the model's values.
    #[serde(deserialize_with = "number_or_nan")]
    pub value: f64,
    /// The standard deviation over pseudoexperiments, the finite MC included; `None` without a usable covariance.
    pub error: Option<f64>,
    /// The part of it that the finite MC sample causes.
    pub error_mc: Option<f64>,
    /// From their median down to their 16% quantile, but no more than the value.
    pub error_low: Option<f64>,
    /// From their median up to their 84% quantile.
    pub error_high: Option<f64>,
    /// The error of the phase-space integral, which the others do not include.
    pub integration_error: Option<f64>,
    /// The pseudoexperiments' spread, described in three ways.
    pub distribution: Option<Distribution>,
}

/// The interference between two components. These and the components' fractions sum to 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Interference {
    /// The two components.
    pub names: [String; 2],
    /// As in [`Fraction`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// At the model's values.
    #[serde(deserialize_with = "number_or_nan")]
    pub value: f64,
    /// The standard deviation over pseudoexperiments.
    pub error: Option<f64>,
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
    /// Of the components, and then of the groups.
    pub fractions: Vec<Fraction>,
    /// For each pair of components.
    pub interference: Vec<Interference>,
    /// What they were taken over.
    pub integration: Integration,
    /// What is doubtful about them.
    pub warnings: Vec<String>,
}

impl Fractions {
    /// Adds those of one more model, under other `names`.
    pub(crate) fn append(&mut self, more: Self, names: &[String], model: Option<&String>) {
        let pairs = component_pairs(more.fractions.iter().filter(|own| !own.group).count())
            .map(|pair| pair.map(|index| names[index].clone()));
        self.interference.extend(more.interference.into_iter().zip(pairs).map(|(own, names)| Interference {
            names,
            model: model.cloned(),
            ..own
        }));
        self.fractions.extend(more.fractions.into_iter().zip(names).map(|(own, name)| Fraction {
            name: name.clone(),
            model: model.cloned(),
            ..own
        }));
        self.integration.gen_mc |= more.integration.gen_mc;
        self.integration.events += more.integration.events;
        self.warnings.extend(more.warnings);
    }
}

/// The fractions at a model's values. For those with errors, see [`Fit::fractions`](crate::Fit::fractions).
pub fn fractions(model: &Model, options: &Options) -> Result<Fractions> {
    with_errors(model, None, options)
}

fn integrals(model: &Model, options: &Options, warnings: &mut Vec<String>) -> Result<Integrals> {
    let (source, point) = (model.frozen_source(), model.point());
    options.progress.begin("integrating", 0);
    let internal =
        Integrals::internal(source, &point, Precision::Full).map_err(|error| model.error(error))?;
    let Some(sample) = &options.gen_mc else {
        return Ok(internal);
    };
    sample.require_decay_of(model)?;
    let integrals =
        Integrals::over_sample(source, &sample.watched("reading generator-level MC", options), &point)
            .map_err(Error::from_stream)?;
    if !integrals.is_usable() {
        return Err(sample.error(format!("its weights sum to nothing, or {}", SamplingError::NotFinite)));
    }
    warnings.extend(sample.warnings());
    warnings.extend(integrals.departure_from(&internal).map(|ratio| {
        sample.error(format!(
            "this `--gen-mc` sample is not flat in phase space: an amplitude's mean square over it is off by a factor of {ratio:.2}, so the fractions \
             are biased. Give generator-level phase space without any selection, or leave `--gen-mc` out"
        )).to_string()
    }));
    Ok(integrals)
}

/// `covariances` are those of the model's variables: the whole, and its part from the finite MC.
pub(crate) fn with_errors(
    model: &Model,
    covariances: Option<&[Array2<f64>; 2]>,
    options: &Options,
) -> Result<Fractions> {
    let (source, point, basis) = (model.frozen_source(), model.point(), model.source().basis());
    options.check(basis.components.len())?;
    let mut warnings = Vec::new();
    let integrals = integrals(model, options, &mut warnings)?;
    let (values, integration_errors) = (integrals.values(source, &point), integrals.errors(source, &point));

    let (mut draws, mut errors_mc) = (Vec::new(), None);
    if let Some(covariances) = covariances.filter(|_| options.draws > 0) {
        let [whole, from_mc] =
            covariances.each_ref().map(|covariance| Uncertainty::new(model.coordinates(), covariance));
        let near = Neighbourhood::new(model.source(), &point, &values).map_err(|error| model.error(error))?;
        (draws, errors_mc) = (
            near.draws(&whole, options.seed, options.draws, &*options.progress),
            near.linear_errors(&from_mc),
        );
        if let lost @ 1.. = options.draws - draws.len() as u64 {
            warnings.push(format!("the model does not exist at {lost} of the {} pseudoexperiments, so the fractions' errors may be too small; bound the parameters with large errors", options.draws));
        }
    }

    let fraction = |(index, component): (usize, &argand_core::Component)| {
        let value = values.fractions[index];
        let distribution = Distribution::of(draws.iter().map(|draw| draw.fractions[index]).collect());
        Fraction {
            name: component.label.name.clone(),
            model: None,
            group: index >= basis.components.len(),
            value,
            error: distribution.map(|spread| spread.sigma),
            error_mc: errors_mc.as_ref().map(|errors| errors[index]),
            error_low: distribution.map(|spread| (spread.quantile_50 - spread.quantile_16).min(value)),
            error_high: distribution.map(|spread| spread.quantile_84 - spread.quantile_50),
            integration_error: Some(integration_errors.fractions[index]).filter(|error| error.is_finite()),
            distribution,
        }
    };
    let interference = |(index, pair): (usize, [usize; 2])| Interference {
        names: pair.map(|component| basis.components[component].label.name.clone()),
        model: None,
        value: values.interference[index],
        error: (draws.len() > 1).then(|| {
            draws.iter().map(|draw| draw.interference[index]).collect::<ndarray::Array1<f64>>().std(1.0)
        }),
    };
    let fractions: Vec<Fraction> = basis.reported().enumerate().map(fraction).collect();
    let is_limited = |fraction: &&Fraction| {
        fraction
            .error
            .zip(fraction.integration_error)
            .is_some_and(|(error, integration)| error > 1e-9 && integration > error)
    };
    warnings.extend(fractions.iter().find(is_limited).filter(|_| options.gen_mc.is_some()).map(|fraction| {
        format!("the `--gen-mc` sample is so small that the integration error of `{}` exceeds its statistical error; give more events, or leave `--gen-mc` out", fraction.name)
    }));
    Ok(Fractions {
        fractions,
        interference: component_pairs(basis.components.len()).enumerate().map(interference).collect(),
        integration: Integration { gen_mc: options.gen_mc.is_some(), events: integrals.events },
        warnings,
    })
}
