//! Numbers shown to the precision that their errors warrant.

/// The decimals that show two significant digits of `error`, or `fallback` if there is no usable error.
pub fn decimals_for(error: Option<f64>, fallback: usize) -> usize {
    error
        .filter(|error| error.is_normal())
        .map_or(fallback, |error| (1.0 - error.abs().log10().floor()).clamp(0.0, 12.0) as usize)
}

/// `value` with so many decimals, and no minus on a zero. Very large values get an exponent.
pub fn fixed(value: f64, decimals: usize) -> String {
    let text = if value.abs() < 1e9 { format!("{value:.decimals$}") } else { format!("{value:.3e}") };
    if text.chars().all(|c| matches!(c, '-' | '0' | '.')) { text.replace('-', "") } else { text }
}

/// The Particle Data Group's rule: two digits of an error up to 354, and one from there on. Negative for tens and more.
pub(crate) fn pdg_decimals(error: f64) -> Option<i32> {
    let exponent = error.is_normal().then(|| error.abs().log10().floor() as i32)?;
    Some((i32::from((error.abs() / 10f64.powi(exponent - 2)).round() < 355.0) - exponent).min(15))
}
