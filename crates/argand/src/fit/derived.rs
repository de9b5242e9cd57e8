//! The derived quantities that a fit's result holds: those that its analysis lists, and any CP asymmetries.

use std::sync::Arc;

use argand_core::{AmplitudeSource, Coordinates};
use argand_fractions::{Neighbourhood, Uncertainty};
use indexmap::IndexMap;

use super::Fit;
use super::draws::{Draws, NamedSeries, neighbourhoods};
use super::fitted_models::FittedModels;
use crate::error::Result;
use crate::fit::fractions::{Fraction, Fractions, Interference};
use crate::fit::result::Derived;
use crate::sample::options::Options;

impl Fit {
    /// Each channel's fractions near the fitted values. The `sources` take the points of the `uncertainty`.
    pub(crate) fn neighbourhoods<'a>(
        &self,
        sources: &'a [Arc<dyn AmplitudeSource>],
        uncertainty: &Uncertainty<'_>,
    ) -> Result<Vec<Neighbourhood<'a>>> {
        neighbourhoods(
            &self.channels,
            sources,
            uncertainty,
            &self.result.fractions,
            &self.result.interference,
        )
    }

    pub(crate) fn draws(&self, options: &Options) -> Result<Draws<'_>> {
        self.fitted_models().draws(&self.result.fractions, &self.result.interference, options)
    }
}

impl<'a> FittedModels<'a> {
    fn violates_cp(&self) -> bool {
        self.channels.iter().any(|channel| !channel.model.cp_terms().is_empty())
    }

    fn draws(
        &self,
        fractions: &[Fraction],
        interference: &[Interference],
        options: &Options,
    ) -> Result<Draws<'a>> {
        // The models' parameters lead the result's.
        let covariance = |coordinates: &Coordinates| {
            self.covariances_in(coordinates, &Vec::from_iter(0..coordinates.free().len()))
        };
        Draws::new(self.channels, self.merged, (fractions, interference), covariance, options)
    }

    /// Evaluates the named `expressions` and any CP asymmetries, with their errors.
    pub(super) fn derived(
        &self,
        expressions: &IndexMap<String, String>,
        fractions: &Fractions,
        options: &Options,
    ) -> Result<Vec<Derived>> {
        if expressions.is_empty() && !self.violates_cp() {
            return Ok(Vec::new());
        }
        let draws = self.draws(&fractions.fractions, &fractions.interference, options)?;
        let mut found: Vec<NamedSeries> =
            expressions.iter().map(|(name, text)| draws.expression(name, text)).collect::<Result<_>>()?;
        found.extend(draws.cp_asymmetries()?);
        Ok(found.into_iter().map(|quantity| draws.summarised(quantity)).collect())
    }
}
