//! A fit's pseudoexperiments, over which derived quantities get their errors.

use std::sync::Arc;

use argand_core::random::{Purpose, stream};
use argand_core::{AmplitudeSource, Coordinates, Jet, ParameterId};
use argand_fractions::{Distribution, Draw, FractionValues, Gauge, Neighbourhood, Uncertainty};
use ndarray::{Array1, Array2};
use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;

use super::expressions::continued;
use crate::analysis::parse_derived;
use crate::error::{Error, Result};
use crate::fit::fraction_errors::ErrorParts;
use crate::fit::fractions::{Fraction, Interference};
use crate::fit::result::Derived;
use crate::fit::{Covariances, wrapped};
use crate::model::{ChannelSources, ModelParameters, NamedModel};
use crate::sample::options::Options;

#[derive(Clone, Copy)]
pub(crate) struct Measured {
    pub(crate) value: f64,
    pub(crate) error: f64,
}

/// A quantity at each point of the [`Draws`].
pub(crate) type DrawSeries = Array1<f64>;

/// A quantity's name and its true values.
pub(crate) struct NamedSeries {
    pub(crate) name: String,
    pub(crate) series: DrawSeries,
    /// A quantity that depends on blinded parameters is shown with this value, which their blinded values give.
    pub(crate) blinded: Option<f64>,
}

impl From<(String, DrawSeries)> for NamedSeries {
    fn from((name, series): (String, DrawSeries)) -> Self {
        Self { name, series, blinded: None }
    }
}

/// Why a point was taken.
#[derive(Clone, Copy, PartialEq, Eq)]
enum DrawPurpose {
    /// It is the fitted one, which comes first.
    Centre,
    Pseudoexperiment,
    /// It is a small step along one of the independent directions of the error from the finite MC.
    McStep,
    /// It is a small step along one direction of the error from the samples of learned backgrounds.
    BackgroundStep,
    /// It is a small step in the fraction at this position, in proportion to its integration error.
    IntegrationStep(usize),
}

/// The pseudoexperiments of a fit's models.
pub(crate) struct Draws<'a> {
    pub(crate) channels: &'a [NamedModel],
    pub(crate) merged: &'a ModelParameters,
    pub(crate) coordinates: Coordinates,
    /// The fitted values come first, and then the pseudoexperiments and the steps.
    pub(crate) points: Vec<Draw>,
    kinds: Vec<DrawPurpose>,
    /// Each point has the true parameters here, and then the fractions.
    pub(crate) inputs: Vec<Vec<f64>>,
    pub(crate) fraction_names: Vec<String>,
    /// This is the whole covariance of the minimiser's variables, if the fit has one.
    pub(crate) covariance: Option<Array2<f64>>,
    seed: u64,
}

pub(crate) fn neighbourhoods<'a>(
    channels: &[NamedModel],
    sources: &'a [Arc<dyn AmplitudeSource>],
    uncertainty: &Uncertainty<'_>,
    fractions: &[Fraction],
    interference: &[Interference],
) -> Result<Vec<Neighbourhood<'a>>> {
    let near = |(channel, source): (&NamedModel, &'a Arc<dyn AmplitudeSource>)| {
        let is_of_channel = |model: &Option<String>| model.as_ref().is_none_or(|name| *name == channel.name);
        let central = FractionValues {
            fractions: fractions
                .iter()
                .filter(|fraction| is_of_channel(&fraction.model))
                .map(|fraction| fraction.value)
                .collect(),
            interference: interference
                .iter()
                .filter(|term| is_of_channel(&term.model))
                .map(|term| term.value)
                .collect(),
        };
        let near = Neighbourhood::new(&**source, &uncertainty.centre().point, &central);
        Ok(near.map_err(|error| channel.model.error(error))?.interpolated_over(uncertainty))
    };
    channels.iter().zip(sources).map(near).collect()
}

/// Finds each channel's freedom to change its reference coupling, given the fitted `fractions`.
fn gauges(
    channels: &[NamedModel],
    sources: &[Arc<dyn AmplitudeSource>],
    coordinates: &Coordinates,
    fractions: &[Fraction],
) -> Vec<Gauge> {
    let point = coordinates.slopes(&coordinates.start());
    let gauge = |(channel, source): (&NamedModel, &Arc<dyn AmplitudeSource>)| {
        let of_channel = fractions
            .iter()
            .filter(|fraction| fraction.model.as_ref().is_none_or(|name| *name == channel.name));
        Gauge::new(&**source, &point, &Vec::from_iter(of_channel.map(|fraction| fraction.value)))
    };
    channels.iter().zip(sources).map(gauge).collect()
}

/// Makes the pseudoexperiments of a fit with these covariances, and the steps that divide their spread among its causes.
fn varied_points(
    coordinates: &Coordinates,
    covariances: &Covariances,
    gauges: &[Gauge],
    fractions: usize,
    options: &Options,
) -> Vec<(DrawPurpose, Draw)> {
    let uncertainty = Uncertainty::new(coordinates, &covariances.total()).free_of_reference(gauges);
    let mut points = Vec::from_iter(
        (0..options.draws)
            .map(|index| (DrawPurpose::Pseudoexperiment, uncertainty.draw(options.seed, index))),
    );
    let parts = [
        (DrawPurpose::McStep, Some(&covariances.mc)),
        (DrawPurpose::BackgroundStep, covariances.background.as_ref()),
    ];
    for (kind, covariance) in parts {
        let steps =
            covariance.into_iter().flat_map(|covariance| Uncertainty::new(coordinates, covariance).steps());
        points.extend(steps.map(|step| (kind, step)));
    }
    points.extend(
        (0..fractions).map(|position| (DrawPurpose::IntegrationStep(position), uncertainty.centre())),
    );
    points
}

impl<'a> Draws<'a> {
    /// Draws the pseudoexperiments. `covariances` gives those of the variables, if there are any.
    pub(crate) fn new(
        channels: &'a [NamedModel],
        merged: &'a ModelParameters,
        (fractions, interference): (&[Fraction], &[Interference]),
        covariances: impl FnOnce(&Coordinates) -> Option<Covariances>,
        options: &Options,
    ) -> Result<Self> {
        let coordinates =
            Coordinates::new(merged.parameters.clone()).map_err(|error| channels[0].model.error(error))?;
        let start = coordinates.start();
        let covariances = covariances(&coordinates);
        let centre = Uncertainty::new(&coordinates, &Array2::zeros([start.len(); 2])).centre();
        let sources = ChannelSources::integrands(channels, &merged.views, &coordinates.jets(&start));
        let fitted = centre.point.clone();
        let mut points = vec![(DrawPurpose::Centre, centre)];
        let mut near = Vec::new();
        if let Some(known) = covariances.as_ref().filter(|_| options.draws > 0) {
            let uncertainty = Uncertainty::new(&coordinates, &known.total());
            near = neighbourhoods(channels, &sources, &uncertainty, fractions, interference)?;
            let gauges = gauges(channels, &sources, &coordinates, fractions);
            points.extend(varied_points(&coordinates, known, &gauges, fractions.len(), options));
        }
        let with_inputs = |(kind, draw): (DrawPurpose, Draw)| {
            options.progress.advance(0);
            let parameters = merged.parameters.iter().map(|(id, parameter)| {
                let [value, central] = [&draw.point, &fitted].map(|point| point[id].number());
                if parameter.periodic { central + wrapped(value - central) } else { value }
            });
            let mut there = Vec::from_iter(fractions.iter().map(|fraction| fraction.value));
            if !matches!(kind, DrawPurpose::Centre | DrawPurpose::IntegrationStep(_)) {
                let moved: Vec<FractionValues> =
                    near.iter().map(|near| near.at(&draw.point)).collect::<Option<_>>()?;
                there = moved.into_iter().flat_map(|values| values.fractions).collect();
            }
            if let DrawPurpose::IntegrationStep(position) = kind {
                there[position] += Uncertainty::STEP * fractions[position].integration_error.unwrap_or(0.0);
            }
            let inputs: Vec<f64> = parameters.chain(there).collect();
            Some((kind, (draw, inputs)))
        };
        let (kinds, (points, inputs)) = points.into_par_iter().panic_fuse().filter_map(with_inputs).unzip();
        Ok(Self {
            channels,
            merged,
            coordinates,
            points,
            kinds,
            inputs,
            fraction_names: fractions.iter().map(|fraction| fraction.name.clone()).collect(),
            covariance: covariances.map(|known| known.total()),
            seed: options.seed,
        })
    }

    /// The number of pseudoexperiments.
    pub(crate) fn count(&self) -> usize {
        self.kinds.iter().filter(|kind| **kind == DrawPurpose::Pseudoexperiment).count()
    }

    /// A quantity's value and errors.
    pub(crate) fn summarised(&self, NamedSeries { name, series, blinded }: NamedSeries) -> Derived {
        let value = series.first().copied().unwrap_or(f64::NAN);
        let of_kind = |is_wanted: fn(DrawPurpose) -> bool| {
            series.iter().zip(&self.kinds).filter(move |(_, kind)| is_wanted(**kind)).map(|(value, _)| *value)
        };
        let linear_error = |is_wanted| {
            of_kind(is_wanted).map(|moved| (moved - value) / Uncertainty::STEP).fold(0.0, f64::hypot)
        };
        let spread = Distribution::of(
            of_kind(|kind| kind == DrawPurpose::Pseudoexperiment).filter(|draw| draw.is_finite()).collect(),
        );
        let errors = spread.map(|spread| {
            let has_background = self.kinds.contains(&DrawPurpose::BackgroundStep);
            let background = has_background
                .then(|| linear_error(|kind| kind == DrawPurpose::BackgroundStep) / spread.sigma);
            ErrorParts::new(
                spread.sigma,
                background,
                linear_error(|kind| matches!(kind, DrawPurpose::IntegrationStep(_))),
            )
        });
        Derived {
            name,
            value: blinded.unwrap_or(value),
            blinded: blinded.is_some(),
            error_total: errors.as_ref().map(|errors| errors.total),
            error: errors.as_ref().map(|errors| errors.data_and_mc),
            error_mc: spread
                .map(|_| linear_error(|kind| kind == DrawPurpose::McStep))
                .filter(|error| error.is_finite()),
            error_background: errors.and_then(|errors| errors.background),
            error_low: spread.map(|spread| spread.quantile_50 - spread.quantile_16),
            error_high: spread.map(|spread| spread.quantile_84 - spread.quantile_50),
            described_by: spread.map(|spread| spread.described_by),
        }
    }

    pub(crate) fn expression(&self, name: &str, text: &str) -> Result<NamedSeries> {
        let expression = parse_derived(text, &self.merged.parameters.names(), &self.fraction_names)
            .map_err(|error| Error::option(format!("--expression {name}"), error))?;
        let parameters = &self.merged.parameters;
        let count = parameters.iter().count();
        let is_blinded =
            |input: usize| input < count && parameters.blinding_behind(ParameterId(input)).is_on();
        let as_shown = || {
            let shown = self
                .coordinates
                .shown(&self.points[0].point)
                .into_iter()
                .chain(self.inputs[0][count..].to_vec());
            expression.evaluate(&Vec::from_iter(shown.map(Jet::from))).number()
        };
        Ok(NamedSeries {
            name: name.into(),
            series: self
                .inputs
                .iter()
                .map(|inputs| continued(&expression, &self.inputs[0], inputs))
                .collect(),
            blinded: expression.inputs().into_iter().any(is_blinded).then(as_shown),
        })
    }

    /// Returns an expression's slope in each of the inputs that it reads.
    pub(crate) fn expression_slopes(&self, text: &str) -> Vec<(usize, f64)> {
        let Ok(expression) = parse_derived(text, &self.merged.parameters.names(), &self.fraction_names)
        else {
            return Vec::new();
        };
        let centre = &self.inputs[0];
        let slope = |input: usize| {
            let step = 1e-6 * centre[input].abs().max(1e-3);
            let [below, above] = [-step, step].map(|step| {
                let mut moved = centre.clone();
                moved[input] += step;
                continued(&expression, centre, &moved)
            });
            (input, (above - below) / (2.0 * step))
        };
        std::collections::BTreeSet::from_iter(expression.inputs()).into_iter().map(slope).collect()
    }

    /// Returns what the names of a channel's quantities start with.
    pub(crate) fn prefix(&self, channel: usize) -> String {
        if self.channels.len() > 1 { format!("{}.", self.channels[channel].name) } else { String::new() }
    }

    /// Gives a quantity's value at each point, to first order in the variables.
    pub(crate) fn linear(&self, jet: &Jet) -> DrawSeries {
        let at = |draw: &Draw| {
            jet.slopes()
                .fold(jet.number(), |sum, (variable, slope)| sum + slope.get(0) * draw.shift[variable])
        };
        self.points.iter().map(at).collect()
    }

    /// A measurement that is independent of the fit, and of others with another `index`.
    pub(crate) fn independent(&self, Measured { value, error }: Measured, index: u64) -> DrawSeries {
        let mut generator = stream(self.seed, Purpose::Inputs, index);
        let draw = |kind: &DrawPurpose| match kind {
            DrawPurpose::Pseudoexperiment => value + error * generator.sample::<f64, _>(StandardNormal),
            _ => value,
        };
        self.kinds.iter().map(draw).collect()
    }
}
