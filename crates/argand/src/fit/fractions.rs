//! Fit and interference fractions, with errors from pseudoexperiments.

use argand_core::{Basis, Component};
use argand_fractions::{
    Distribution, FractionValues, Gauge, Integrals, Neighbourhood, Precision, SamplingError, Uncertainty,
    component_pairs, upper_limit,
};
use ndarray::{Array1, Array2};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::error::{Error, Result};
use crate::fit::Covariances;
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
    ModelOverlaps::new(model, options)?.fractions(None, options)
}

/// The overlaps, and whether they are those of a generator-level sample.
fn integrals(model: &Model, options: &Options, warnings: &mut Vec<String>) -> Result<(Integrals, bool)> {
    let source = &*model.integrand(options.gen_mc.is_some()).frozen;
    let point = model.point();
    options.progress.begin("integrating", 0);
    let internal =
        Integrals::internal(source, &point, Precision::Full).map_err(|error| model.error(error))?;
    let Some(sample) = &options.gen_mc else {
        return Ok((internal, false));
    };
    sample.require_decay_of(model)?;
    let integrals =
        Integrals::over_sample(source, &sample.watched("reading generator-level MC", options), &point)
            .map_err(Error::from_stream)?;
    if !integrals.is_usable() {
        return Err(sample.error(format!("its weights sum to nothing, or {}", SamplingError::NotFinite)));
    }
    warnings.extend(sample.warnings());
    let Some(ratio) = integrals.departure_from(&internal) else { return Ok((integrals, true)) };
    let warning = format!(
        "this `--gen-mc` sample is not flat in phase space: an amplitude's mean square over it is off by a factor of {ratio:.2}. It would bias \
         the fractions, so they are taken over the engine's own points; give generator-level phase space without any selection, or leave `--gen-mc` out"
    );
    warnings.push(sample.error(warning).to_string());
    Ok((internal, false))
}

/// The standard deviation over pseudoexperiments, divided among its causes.
pub(crate) struct ErrorParts {
    pub(crate) total: f64,
    /// This part comes from everything but the samples of learned backgrounds.
    pub(crate) data_and_mc: f64,
    pub(crate) background: Option<f64>,
}

impl ErrorParts {
    /// `background` is that part's share of the error, if there is one.
    pub(crate) fn new(spread: f64, background: Option<f64>, integration: f64) -> Self {
        let share = background.map(|share| if share.is_finite() { share.min(1.0) } else { 0.0 });
        Self {
            total: if integration.is_finite() { spread.hypot(integration) } else { spread },
            data_and_mc: spread * (1.0 - share.unwrap_or(0.0).powi(2)).sqrt(),
            background: share.map(|share| share * spread),
        }
    }
}

/// A fit's pseudoexperiments, and the errors that parts of its covariance give to first order.
#[derive(Default)]
struct FractionSpread {
    draws: Vec<FractionValues>,
    from_mc: Option<FractionValues>,
    /// These are the errors from the samples of learned backgrounds, and from all causes together.
    from_background: Option<[FractionValues; 2]>,
}

impl FractionSpread {
    fn series(&self, of: impl Fn(&FractionValues) -> f64) -> Array1<f64> {
        self.draws.iter().map(of).collect()
    }

    /// The backgrounds' share of one quantity's error.
    fn background_share(&self, of: impl Fn(&FractionValues) -> f64) -> Option<f64> {
        self.from_background.as_ref().map(|[part, whole]| of(part) / of(whole))
    }

    /// Computes the correlations between the first `count` fractions. A fraction that does not vary has none.
    fn correlations(&self, count: usize) -> Vec<Vec<f64>> {
        let standardised = |index: usize| {
            let series = self.series(|draw| draw.fractions[index]);
            let centred = &series - series.mean().unwrap_or(0.0);
            let length = centred.dot(&centred).sqrt();
            if length > 1e-10 { centred / length } else { centred * 0.0 }
        };
        let all = Vec::from_iter((0..count).filter(|_| self.draws.len() > 1).map(standardised));
        let row = |i: usize| {
            (0..count).map(|j| if i == j { 1.0 } else { all[i].dot(&all[j]).clamp(-1.0, 1.0) }).collect()
        };
        (0..all.len()).map(row).collect()
    }

    /// Gives the fraction of each component and group its errors.
    fn fit_fractions(
        &self,
        basis: &Basis,
        values: &FractionValues,
        integration_errors: &FractionValues,
    ) -> Vec<Fraction> {
        let correlations = self.correlations(values.fractions.len());
        let fraction = |(index, component): (usize, &Component)| {
            let of = |all: &FractionValues| all.fractions[index];
            let value = of(values);
            let draws = self.series(of).to_vec();
            let distribution = Distribution::of(draws.clone());
            let errors = distribution
                .map(|found| ErrorParts::new(found.sigma, self.background_share(of), of(integration_errors)));
            Fraction {
                name: component.label.name.clone(),
                model: None,
                group: index >= basis.components.len(),
                wave_of: basis.owner_of_wave(component).map(|owner| owner.label.name.clone()),
                value,
                error_total: errors.as_ref().map(|errors| errors.total),
                error: errors.as_ref().map(|errors| errors.data_and_mc),
                error_mc: self.from_mc.as_ref().map(of),
                error_background: errors.and_then(|errors| errors.background),
                error_low: distribution.map(|found| (found.quantile_50 - found.quantile_16).min(value)),
                error_high: distribution.map(|found| found.quantile_84 - found.quantile_50),
                integration_error: Some(of(integration_errors)).filter(|error| error.is_finite()),
                distribution,
                upper_limit: upper_limit(value, &draws),
                correlations: correlations.get(index).cloned().unwrap_or_default(),
                in_region: None,
            }
        };
        basis.reported().enumerate().map(fraction).collect()
    }

    /// Gives the interference of each pair of components its errors.
    fn interference_terms(
        &self,
        basis: &Basis,
        values: &FractionValues,
        integration_errors: &FractionValues,
    ) -> Vec<Interference> {
        let term = |(index, pair): (usize, [usize; 2])| {
            let of = |all: &FractionValues| all.interference[index];
            let integration_error = with_noise_covered(of(values), of(integration_errors));
            let errors = (self.draws.len() > 1).then(|| {
                ErrorParts::new(self.series(of).std(1.0), self.background_share(of), integration_error)
            });
            Interference {
                names: pair.map(|component| basis.components[component].label.name.clone()),
                model: None,
                value: of(values),
                error_total: errors.as_ref().map(|errors| errors.total),
                error: errors.as_ref().map(|errors| errors.data_and_mc),
                error_background: errors.and_then(|errors| errors.background),
                integration_error: Some(integration_error).filter(|error| error.is_finite()),
            }
        };
        component_pairs(basis.components.len()).enumerate().map(term).collect()
    }
}

/// The overlaps of a model's amplitudes, from which its fractions follow.
pub(crate) struct ModelOverlaps<'a> {
    model: &'a Model,
    /// Whether the amplitudes are those of whole events, as a generator-level sample needs.
    is_over_whole_events: bool,
    integrals: Integrals,
    is_over_sample: bool,
    warnings: Vec<String>,
}

impl<'a> ModelOverlaps<'a> {
    pub(crate) fn new(model: &'a Model, options: &Options) -> Result<Self> {
        options.check(model.source().basis().components.len())?;
        let mut warnings = Vec::new();
        let (integrals, is_over_sample) = integrals(model, options, &mut warnings)?;
        Ok(Self {
            model,
            is_over_whole_events: options.gen_mc.is_some(),
            integrals,
            is_over_sample,
            warnings,
        })
    }

    /// The fractions of the same model at other values. The overlaps serve as they are unless shapes float, and are
    /// then taken again roughly.
    pub(crate) fn fractions_of(&self, other: &Model) -> Option<Vec<f64>> {
        let values = if self.model.source().basis().floats.contains(&true) {
            let source = &*other.integrand(false).frozen;
            Integrals::internal(source, &other.point(), Precision::Moderate)
                .ok()?
                .values(source, &other.point())
        } else {
            self.integrals.values(&*other.integrand(self.is_over_whole_events).frozen, &other.point())
        };
        Some(values.fractions)
    }

    fn spread(
        &self,
        values: &FractionValues,
        covariances: &Covariances,
        options: &Options,
    ) -> Result<FractionSpread> {
        let model = self.model;
        let coordinates = model.coordinates();
        let source = &*model.integrand(false).floating;
        let near = Neighbourhood::new(source, &model.point(), values).map_err(|error| model.error(error))?;
        let linear_errors =
            |covariance: &Array2<f64>| near.linear_errors(&Uncertainty::new(coordinates, covariance));
        let total = covariances.total();
        let gauge = Gauge::new(source, &coordinates.slopes(&coordinates.start()), &values.fractions);
        let uncertainty = Uncertainty::new(coordinates, &total).free_of_reference(&[gauge]);
        Ok(FractionSpread {
            draws: near.draws(&uncertainty, options.seed, options.draws, &*options.progress),
            from_mc: linear_errors(&covariances.mc),
            from_background: covariances
                .background
                .as_ref()
                .and_then(|part| Some([linear_errors(part)?, linear_errors(&total)?])),
        })
    }

    /// `covariances` are those of the model's variables.
    pub(crate) fn fractions(self, covariances: Option<&Covariances>, options: &Options) -> Result<Fractions> {
        let basis = self.model.source().basis();
        let source = &*self.model.integrand(self.is_over_whole_events).frozen;
        let values = self.integrals.values(source, &self.model.point());
        let integration_errors = self.integrals.errors(source, &self.model.point());
        let covariances = covariances.filter(|_| options.draws > 0);
        let spread =
            covariances.map(|known| self.spread(&values, known, options)).transpose()?.unwrap_or_default();
        let fractions = spread.fit_fractions(basis, &values, &integration_errors);
        let interference = spread.interference_terms(basis, &values, &integration_errors);
        let lost = covariances.map_or(0, |_| options.draws - spread.draws.len() as u64);
        let about_lost = (lost > 0).then(|| format!(
            "the model does not exist at {lost} of the {} pseudoexperiments, so the fractions' errors may be too small; bound the parameters with large errors",
            options.draws
        ));
        let about_sample = small_sample_warning(&fractions).filter(|_| self.is_over_sample);
        Ok(Fractions {
            fractions,
            interference,
            integration: Integration { gen_mc: self.is_over_sample, events: self.integrals.events },
            warnings: self.warnings.into_iter().chain(about_lost).chain(about_sample).collect(),
        })
    }
}

fn small_sample_warning(fractions: &[Fraction]) -> Option<String> {
    let is_limited = |fraction: &&Fraction| {
        let errors = fraction.error.zip(fraction.integration_error);
        errors.is_some_and(|(error, integration)| error > 1e-9 && integration > error)
    };
    Some(format!(
        "the `--gen-mc` sample is so small that the integration error of `{}` exceeds its statistical error; give more events, or leave `--gen-mc` out",
        fractions.iter().find(is_limited)?.name
    ))
}
