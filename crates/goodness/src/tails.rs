//! From χ² to probabilities and standard deviations.

use std::f64::consts::{PI, SQRT_2};

use statrs::function::erf::{erfc, erfc_inv};
use statrs::function::gamma::{checked_gamma_ur, ln_gamma};

/// Returns the probability of a larger χ². It is NaN without a degree of freedom.
pub fn chi2_tail(chi2: f64, ndf: f64) -> f64 {
    if chi2 <= 0.0 && ndf > 0.0 { 1.0 } else { checked_gamma_ur(ndf / 2.0, chi2 / 2.0).unwrap_or(f64::NAN) }
}

pub(crate) fn normal_tail(z: f64) -> f64 {
    erfc(z / SQRT_2) / 2.0
}

/// Returns the two-sided standard deviations of a Gaussian that are as unlikely as this χ².
pub fn sigmas(chi2: f64, ndf: f64) -> f64 {
    sigmas_among(chi2, ndf, 1.0)
}

/// Returns the [`sigmas`] of a χ² that is the largest of so many independent `trials`.
pub fn sigmas_among(chi2: f64, ndf: f64, trials: f64) -> f64 {
    let probability = chi2_tail(chi2, ndf);
    if probability > 1e-200 {
        let in_any_trial = -(trials * (-probability).ln_1p()).exp_m1();
        return SQRT_2 * erfc_inv(in_any_trial).abs();
    }
    // Further out the leading terms of both tails are matched, in logarithms.
    let a = ndf / 2.0;
    let x = chi2 / 2.0;
    let logarithm = trials.ln() + (a - 1.0) * x.ln() - x - ln_gamma(a) - (1.0 - (a - 1.0) / x).ln();
    (0..5).fold(chi2.sqrt(), |z, _| {
        (-2.0 * (logarithm + (z * (PI / 2.0).sqrt() * (1.0 + 1.0 / (z * z))).ln())).sqrt()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_degree_of_freedom_gives_the_root_and_two_an_exponential() {
        for z in [0.0, 0.3, 5.0, 29.0, 31.0, 400.0f64] {
            assert!((sigmas(z * z, 1.0) - z).abs() < 1e-6, "{z}");
        }
        assert!((chi2_tail(9.0, 2.0) - (-4.5f64).exp()).abs() < 1e-14);
        assert!((sigmas(28.743_702, 2.0) - 5.0).abs() < 1e-5);
    }

    #[test]
    fn trials_multiply_a_small_probability() {
        // With two degrees of freedom, 100 trials take 2 ln 100 off the χ².
        for chi2 in [60.0, 2000.0] {
            assert!((sigmas_among(chi2, 2.0, 100.0) - sigmas(chi2 - 2.0 * 100f64.ln(), 2.0)).abs() < 1e-6);
        }
        assert_eq!(sigmas_among(0.0, 2.0, 100.0), 0.0);
    }
}
