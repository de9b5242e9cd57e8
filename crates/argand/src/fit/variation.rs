//! The fit of a systematic variation, which leaves out all that its shifts do not need.
//!
//! A shift is often far smaller than the error of an integral over phase space. So a varied model and the nominal one
//! are integrated over the same points, whose error then cancels.

use argand_core::{AmplitudeSource, Point};
use argand_fractions::{MeanIntensities, RegionIndicator, SamplingError, SharedPoints};

use super::Fit;
use super::model_fractions::IntegrationRule;
use crate::error::Result;
use crate::model::NamedModel;
use crate::sample::options::Options;

/// What a variation's fit must do besides finding its minimum.
#[derive(Clone, Copy)]
pub(crate) struct VariationScope<'a> {
    /// Whether its samples may differ from the nominal ones, and so have to be checked.
    pub(crate) checks_samples: bool,
    pub(crate) has_errors: bool,
    /// These are the nominal fit's points, for each of its models.
    pub(crate) points: &'a [SharedPoints],
}

/// Says how a variation and the nominal fit are both integrated.
#[derive(Clone, Copy)]
pub(crate) enum Comparison<'a> {
    /// Each model takes its set of the nominal fit's points.
    Shared(&'a [SharedPoints]),
    /// A model has a peak that those do not follow, so each takes its own points and many of them.
    Separate,
}

impl<'a> Comparison<'a> {
    /// Chooses for the `varied` models, given the nominal ones' `points`.
    pub(crate) fn of(varied: &[NamedModel], points: &'a [SharedPoints]) -> Self {
        let are_followed = |(channel, points): (&NamedModel, &SharedPoints)| {
            points.follow(channel.model.frozen_integrand(false), &channel.model.point())
        };
        if varied.len() == points.len() && varied.iter().zip(points).all(are_followed) {
            Self::Shared(points)
        } else {
            Self::Separate
        }
    }

    pub(super) fn rule(self, channel: usize) -> IntegrationRule<'a> {
        match self {
            Self::Shared(points) => IntegrationRule::Shared(&points[channel]),
            Self::Separate => IntegrationRule::Full,
        }
    }

    /// Takes the means of a source that belongs to this `channel`'s model, as [`MeanIntensities::new`] does.
    pub(crate) fn means(
        self,
        channel: usize,
        source: &dyn AmplitudeSource,
        points: [&Point; 2],
        region: &RegionIndicator<'_>,
    ) -> Result<MeanIntensities, SamplingError> {
        match self {
            Self::Shared(shared) => MeanIntensities::over_shared(&shared[channel], source, points, region),
            Self::Separate => MeanIntensities::coarse(source, points, region),
        }
    }
}

/// What a variation's fit found.
pub(crate) struct VariedFit {
    pub(crate) fit: Fit,
    /// For each data set, the sum of weight times fitted intensity over its MC.
    pub(crate) mc_intensities: Vec<f64>,
}

impl Fit {
    /// Makes the points on which its variations are compared with it.
    pub(crate) fn shared_points(&self) -> Result<Vec<SharedPoints>> {
        let of_channel = |NamedModel { model, .. }: &NamedModel| {
            SharedPoints::new(model.frozen_integrand(false), &model.point())
                .map_err(|error| model.error(error))
        };
        self.channels.iter().map(of_channel).collect()
    }

    /// Returns it with the values of its fractions integrated as a variation's are.
    pub(crate) fn integrated_for(&self, comparison: Comparison<'_>, options: &Options) -> Result<Self> {
        let options = Options { draws: 0, ..options.clone() };
        let (found, _) =
            self.fitted_models().fractions_here_and_at(&[], |channel| comparison.rule(channel), &options)?;
        let mut fit = self.clone();
        fit.result
            .fractions
            .iter_mut()
            .zip(found.fractions)
            .for_each(|(fraction, found)| fraction.value = found.value);
        Ok(fit)
    }
}
