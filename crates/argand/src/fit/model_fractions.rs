//! One model's fractions: how finely they are integrated, and the pseudoexperiments that give their errors.

use argand_core::AmplitudeSource;
use argand_fractions::{
    Gauge, Integrals, IntegrationPoints, Neighbourhood, Precision, SamplingError, SharedPoints, Uncertainty,
};
use ndarray::Array2;

use super::Covariances;
use super::fraction_errors::FractionSpread;
use super::fractions::{Fraction, Fractions, Integration};
use crate::error::{Error, Result};
use crate::model::Model;
use crate::sample::options::Options;

/// A fraction's integration error may be this share of its statistical one, to which it then adds half a percent.
const SHARE_OF_ERROR: f64 = 0.1;

/// How finely the engine integrates.
#[derive(Clone, Copy)]
pub(crate) enum IntegrationRule<'a> {
    /// It goes as far as the fractions' statistical errors need, and to full precision if they have none.
    ForErrors,
    Full,
    /// It takes these points, which the models that the fractions are compared with take too.
    Shared(&'a SharedPoints),
}

/// The overlaps of a model's amplitudes, from which its fractions follow.
pub(super) struct ModelFractions<'a> {
    model: &'a Model,
    /// Whether the amplitudes are those of whole events, as a generator-level sample needs.
    is_over_whole_events: bool,
    integrals: Integrals,
    is_over_sample: bool,
    /// The covariances of the model's variables, with the fractions around their values.
    surroundings: Option<(&'a Covariances, Neighbourhood<'a>)>,
    warnings: Vec<String>,
}

impl<'a> ModelFractions<'a> {
    /// Integrates a model, whose variables may have `covariances`.
    pub(super) fn new(
        model: &'a Model,
        covariances: Option<&'a Covariances>,
        rule: IntegrationRule<'_>,
        options: &Options,
    ) -> Result<Self> {
        options.check(model.source().basis().components.len())?;
        options.progress.begin("integrating", 0);
        let point = model.point();
        let is_over_whole_events = options.gen_mc.is_some();
        let points_of = |source| IntegrationPoints::new(source, &point).map_err(|error| model.error(error));
        let source = model.frozen_integrand(is_over_whole_events);

        let follows_errors = matches!(rule, IntegrationRule::ForErrors) && !is_over_whole_events;
        let covariances = covariances.filter(|_| options.draws > 0 || follows_errors);
        let points = covariances.map(|_| points_of(model.frozen_integrand(false))).transpose()?;
        let mut tolerances = Vec::new();
        let surroundings = covariances.zip(points.as_ref()).map(|(covariances, points)| {
            let uncertainty = Uncertainty::new(model.coordinates(), &covariances.total());
            let near =
                Neighbourhood::on(model.floating_integrand(), &point, points).interpolated_over(&uncertainty);
            let errors = follows_errors.then(|| near.linear_errors(&uncertainty)).flatten();
            tolerances.extend(
                errors.iter().flat_map(|errors| &errors.fractions).map(|error| SHARE_OF_ERROR * error),
            );
            (covariances, near)
        });
        let integrals = match rule {
            IntegrationRule::Shared(shared) => Ok(Integrals::over_shared(source, &point, shared)),
            _ => {
                let points =
                    points.filter(|_| !is_over_whole_events).map_or_else(|| points_of(source), Ok)?;
                Integrals::within(source, &point, &points, &tolerances)
            }
        };
        let integrals = integrals.map_err(|error| model.error(error))?;
        Self {
            model,
            is_over_whole_events,
            integrals,
            is_over_sample: false,
            surroundings,
            warnings: Vec::new(),
        }
        .over_any_sample(options)
    }

    fn source(&self) -> &'a dyn AmplitudeSource {
        self.model.frozen_integrand(self.is_over_whole_events)
    }

    /// Takes the overlaps over the generator-level sample instead, if there is one and it is flat.
    fn over_any_sample(mut self, options: &Options) -> Result<Self> {
        let Some(sample) = &options.gen_mc else { return Ok(self) };
        sample.require_decay_of(self.model)?;
        let events = sample.watched("reading generator-level MC", options);
        let integrals = Integrals::over_sample(self.source(), &events, &self.model.point())
            .map_err(Error::from_stream)?;
        if !integrals.is_usable() {
            return Err(sample.error(format!("its weights sum to nothing, or {}", SamplingError::NotFinite)));
        }
        self.warnings.extend(sample.warnings());
        let Some(ratio) = integrals.departure_from(&self.integrals) else {
            return Ok(Self { integrals, is_over_sample: true, ..self });
        };
        let warning = format!(
            "this `--gen-mc` sample is not flat in phase space: an amplitude's mean square over it is off by a factor of {ratio:.2}. It would bias \
             the fractions, so they are taken over the engine's own points; give generator-level phase space without any selection, or leave `--gen-mc` out"
        );
        self.warnings.push(sample.error(warning).to_string());
        Ok(self)
    }

    /// The fractions of the same model at other values. The overlaps serve as they are unless shapes float, and are
    /// then taken again roughly.
    pub(super) fn fractions_of(&self, other: &Model) -> Option<Vec<f64>> {
        let values = if self.model.source().basis().floats.contains(&true) {
            let source = other.frozen_integrand(false);
            Integrals::internal(source, &other.point(), Precision::Moderate)
                .ok()?
                .values(source, &other.point())
        } else {
            self.integrals.values(other.frozen_integrand(self.is_over_whole_events), &other.point())
        };
        Some(values.fractions)
    }

    /// Gives the fractions, with errors if there are covariances and the options ask for draws.
    pub(super) fn with_errors(mut self, options: &Options) -> Fractions {
        let model = self.model;
        let basis = model.source().basis();
        let values = self.integrals.values(self.source(), &model.point());
        let integration_errors = self.integrals.errors(self.source(), &model.point());
        let spread = self.surroundings.take().filter(|_| options.draws > 0).map(|(covariances, near)| {
            spread(model, &near.with_central(&values), &values.fractions, covariances, options)
        });
        let lost = spread.as_ref().map_or(0, |spread| options.draws - spread.draws.fractions.len() as u64);
        let spread = spread.unwrap_or_default();
        let fractions = spread.fit_fractions(basis, &values, &integration_errors);
        let interference = spread.interference_terms(basis, &values, &integration_errors);

        let about_lost = (lost > 0).then(|| format!(
            "the model does not exist at {lost} of the {} pseudoexperiments, so the fractions' errors may be too small; bound the parameters with large errors",
            options.draws
        ));
        let about_sample = small_sample_warning(&fractions).filter(|_| self.is_over_sample);
        Fractions {
            fractions,
            interference,
            integration: Integration { gen_mc: self.is_over_sample, events: self.integrals.events },
            warnings: self.warnings.into_iter().chain(about_lost).chain(about_sample).collect(),
        }
    }
}

/// Makes the pseudoexperiments of a model that has these `fractions`.
fn spread(
    model: &Model,
    near: &Neighbourhood<'_>,
    fractions: &[f64],
    covariances: &Covariances,
    options: &Options,
) -> FractionSpread {
    let coordinates = model.coordinates();
    let linear_errors =
        |covariance: &Array2<f64>| near.linear_errors(&Uncertainty::new(coordinates, covariance));
    let total = covariances.total();
    let gauge = Gauge::new(model.floating_integrand(), &coordinates.slopes(&coordinates.start()), fractions);
    let uncertainty = Uncertainty::new(coordinates, &total).free_of_reference(&[gauge]);
    FractionSpread {
        draws: near.draws(&uncertainty, options.seed, options.draws, &*options.progress),
        from_mc: linear_errors(&covariances.mc),
        from_background: covariances
            .background
            .as_ref()
            .and_then(|part| Some([linear_errors(part)?, linear_errors(&total)?])),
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
