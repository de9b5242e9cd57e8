//! The errors of fractions, from a fit's pseudoexperiments.

use argand_core::{Basis, Component};
use argand_fractions::{Distribution, DrawnFractions, FractionValues, component_pairs, upper_limit};
use ndarray::Array1;

use super::fractions::{Fraction, Interference, with_noise_covered};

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
pub(super) struct FractionSpread {
    pub(super) draws: DrawnFractions,
    pub(super) from_mc: Option<FractionValues>,
    /// These are the errors from the samples of learned backgrounds, and from all causes together.
    pub(super) from_background: Option<[FractionValues; 2]>,
}

impl FractionSpread {
    fn series(&self, fraction: usize) -> Array1<f64> {
        self.draws.fractions.iter().map(|drawn| drawn[fraction]).collect()
    }

    /// The backgrounds' share of one quantity's error.
    fn background_share(&self, of: impl Fn(&FractionValues) -> f64) -> Option<f64> {
        self.from_background.as_ref().map(|[part, whole]| of(part) / of(whole))
    }

    /// Computes the correlations between the first `count` fractions. A fraction that does not vary has none.
    fn correlations(&self, count: usize) -> Vec<Vec<f64>> {
        let standardised = |index: usize| {
            let series = self.series(index);
            let centred = &series - series.mean().unwrap_or(0.0);
            let length = centred.dot(&centred).sqrt();
            if length > 1e-10 { centred / length } else { centred * 0.0 }
        };
        let all = Vec::from_iter((0..count).filter(|_| self.draws.fractions.len() > 1).map(standardised));
        let row = |i: usize| {
            (0..count).map(|j| if i == j { 1.0 } else { all[i].dot(&all[j]).clamp(-1.0, 1.0) }).collect()
        };
        (0..all.len()).map(row).collect()
    }

    /// Gives the fraction of each component and group its errors.
    pub(super) fn fit_fractions(
        &self,
        basis: &Basis,
        values: &FractionValues,
        integration_errors: &FractionValues,
    ) -> Vec<Fraction> {
        let correlations = self.correlations(values.fractions.len());
        let fraction = |(index, component): (usize, &Component)| {
            let of = |all: &FractionValues| all.fractions[index];
            let value = of(values);
            let draws = self.series(index).to_vec();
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
    pub(super) fn interference_terms(
        &self,
        basis: &Basis,
        values: &FractionValues,
        integration_errors: &FractionValues,
    ) -> Vec<Interference> {
        let term = |(index, pair): (usize, [usize; 2])| {
            let of = |all: &FractionValues| all.interference[index];
            let integration_error = with_noise_covered(of(values), of(integration_errors));
            let spread = self.draws.interference_spread(index);
            let errors =
                spread.map(|spread| ErrorParts::new(spread, self.background_share(of), integration_error));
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
