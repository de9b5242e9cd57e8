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
