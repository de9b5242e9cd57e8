//! A fit's pseudoexperiments, over which derived quantities get their errors.

use std::sync::Arc;

use argand_core::random::{Purpose, stream};
use argand_core::{AmplitudeSource, Coordinates, Jet, Point};
use argand_fractions::{FractionValues, Neighbourhood, Uncertainty};
use ndarray::{Array1, Array2};
use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;
use serde::Deserialize;

use super::derive::parse;
use crate::analysis::{Channel, Merged, Sources};
use crate::error::{Error, Result};
use crate::fit::wrapped;
use crate::fractions::{Fraction, Interference};
use crate::options::Options;

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Measured {
    pub(super) value: f64,
    #[serde(default)]
    pub(super) error: f64,
}

/// A quantity at the fitted values, and then in each pseudoexperiment.
pub(super) type Series = Array1<f64>;

/// The pseudoexperiments of a fit's models.
pub(super) struct Draws<'a> {
    pub(super) channels: &'a [Channel],
    pub(super) merged: &'a Merged,
    pub(super) coordinates: Coordinates,
    /// The fitted values first.
    pub(super) points: Vec<Point>,
    /// Of each point: the parameters as results show them, and then the fractions.
    pub(super) inputs: Vec<Vec<Jet>>,
    pub(super) fraction_names: Vec<String>,
    /// Of the variables.
    pub(super) covariance: Option<Array2<f64>>,
    seed: u64,
}

pub(super) fn neighbourhoods<'a>(
    channels: &[Channel],
    sources: &'a [Arc<dyn AmplitudeSource>],
    centre: &Point,
    fractions: &[Fraction],
    interference: &[Interference],
) -> Result<Vec<Neighbourhood<'a>>> {
    let near = |(channel, source): (&Channel, &'a Arc<dyn AmplitudeSource>)| {
        let is_own = |model: &Option<String>| model.as_ref().is_none_or(|name| *name == channel.name);
        let central = FractionValues {
            fractions: fractions.iter().filter(|own| is_own(&own.model)).map(|own| own.value).collect(),
            interference: interference.iter().filter(|own| is_own(&own.model)).map(|own| own.value).collect(),
        };
        Neighbourhood::new(&**source, centre, &central).map_err(|error| channel.model.error(error))
    };
    channels.iter().zip(sources).map(near).collect()
}

impl<'a> Draws<'a> {
    /// `covariance` gives that of the variables, if there is one.
    pub(super) fn new(
        channels: &'a [Channel],
        merged: &'a Merged,
        central: (&[Fraction], &[Interference]),
        covariance: impl FnOnce(&Coordinates) -> Option<Array2<f64>>,
        options: &Options,
    ) -> Result<Self> {
        let coordinates =
            Coordinates::new(merged.parameters.clone()).map_err(|error| channels[0].model.error(error))?;
        let (start, covariance) = (coordinates.start(), covariance(&coordinates));
        let (centre, sources) = (
            coordinates.values(&start),
            Sources::new(channels, &merged.views, &coordinates.jets(&start)).plain,
        );
        let near = neighbourhoods(channels, &sources, &centre, central.0, central.1)?;
        let uncertainty = covariance.as_ref().map(|covariance| Uncertainty::new(&coordinates, covariance));
        let drawn = uncertainty
            .iter()
            .flat_map(|own| (0..options.draws).map(move |index| own.draw(options.seed, index)));
        let shown = coordinates.shown(&centre);
        let with_inputs = |point: Point| {
            let parameters =
                merged.parameters.iter().zip(coordinates.shown(&point)).map(|((id, own), value)| {
                    if own.periodic { shown[id.0] + wrapped(value - shown[id.0]) } else { value }
                });
            let fractions: Vec<FractionValues> =
                near.iter().map(|near| near.at(&point)).collect::<Option<_>>()?;
            let inputs = parameters
                .chain(fractions.into_iter().flat_map(|own| own.fractions))
                .map(Jet::from)
                .collect();
            Some((point, inputs))
        };
        let (points, inputs) = std::iter::once(centre.clone())
            .chain(drawn)
            .collect::<Vec<_>>()
            .into_par_iter()
            .panic_fuse()
            .inspect(|_| options.progress.advance(0))
            .filter_map(with_inputs)
            .unzip();
        Ok(Self {
            channels,
            merged,
            coordinates,
            points,
            inputs,
            fraction_names: central.0.iter().map(|own| own.name.clone()).collect(),
            covariance,
            seed: options.seed,
        })
    }

    pub(super) fn expression(&self, name: &str, text: &str) -> Result<Series> {
        let expression = parse(text, &self.merged.parameters.names(), &self.fraction_names)
            .map_err(|error| Error::option(format!("--expression {name}"), error))?;
        Ok(self.inputs.iter().map(|inputs| expression.evaluate(inputs).number()).collect())
    }

    /// What a channel's quantities start with.
    pub(super) fn prefix(&self, channel: usize) -> String {
        if self.channels.len() > 1 { format!("{}.", self.channels[channel].name) } else { String::new() }
    }

    /// To first order in the variables.
    pub(super) fn linear(&self, jet: &Jet) -> Series {
        let at = |point: &Point| {
            jet.slopes().fold(jet.number(), |sum, (variable, slope)| {
                sum + slope.get(0) * (point.x()[variable] - self.points[0].x()[variable])
            })
        };
        self.points.iter().map(at).collect()
    }

    /// A measurement that is independent of the fit, and of others with another `index`.
    pub(super) fn independent(&self, Measured { value, error }: Measured, index: u64) -> Series {
        let mut generator = stream(self.seed, Purpose::Inputs, index);
        (0..self.points.len())
            .map(
                |draw| {
                    if draw == 0 { value } else { value + error * generator.sample::<f64, _>(StandardNormal) }
                },
            )
            .collect()
    }
}
