//! Minima of a function that has a cusp wherever a floating threshold passes an event.
//!
//! A descent converges in the nearest cusp, however far that is from the lowest, and the Hessian there gives an error that is
//! many times too small. Cusps are much deeper than [kinks](crate::kinks), so the profile is followed in longer steps.

use argand_core::StreamError;
use ndarray::Array1;

use crate::kinks::{Profile, RUFFLE, RoughVariables};
use crate::minimum::Minimum;
use crate::solver::{Function, minimise};

/// A function that has made less than this rise, two conditional errors from a minimum, has a cusp there. A parabola makes 2.
const LEAST_RISE: f64 = 1.0;
/// The profile's curvature is taken where it has risen by this much on average, which is three to four standard deviations.
const RISES: [f64; 2] = [4.0, 10.0];
const MAX_WIDTHS: usize = 80;
/// The lowest point is then sought in so many steps to either side.
const FINE_STEPS: i32 = 16;

/// Whether a `variable` lies in a cusp. `error` is the conditional one that the Hessian gives it.
fn is_cusp(
    function: &Function<'_>,
    end: &Minimum,
    (variable, error): (usize, f64),
    [low, high]: [f64; 2],
) -> Result<bool, StreamError> {
    let mut rise = 0.0;
    for place in [-2.0, 2.0].map(|errors| end.x[variable] + errors * error) {
        if !(low..=high).contains(&place) {
            return Ok(false);
        }
        let mut x = end.x.clone();
        x[variable] = place;
        rise += (function(&x)?.value - end.value) / 2.0;
    }
    Ok(rise < LEAST_RISE)
}

/// Walks down a profile from `x` in steps that begin at this `width`, and returns its lowest point with its curvature.
fn lowest_of(
    profile: &Profile<'_>,
    x: &[f64],
    mut width: f64,
    [low, high]: [f64; 2],
) -> Result<Option<(Vec<f64>, f64)>, StreamError> {
    let straight = Array1::zeros(x.len());
    let mut centre = profile.at(x, &straight, 0.0)?;
    for _ in 0..MAX_WIDTHS {
        let place = centre.x[profile.variable];
        let room = (place - low).min(high - place);
        width = width.min(room);
        let below = profile.at(&centre.x, &straight, -width)?;
        let above = profile.at(&centre.x, &straight, width)?;
        let rise = (below.value + above.value) / 2.0 - centre.value;
        let lower = if below.value < above.value { below } else { above };
        if lower.value < centre.value - RUFFLE {
            centre = lower;
            width *= 1.5;
        } else if !rise.is_finite() || rise > RISES[1] {
            width *= 0.7;
        } else if rise < RISES[0] && width < room {
            width *= 1.5;
        } else {
            let mut lowest = centre.clone();
            for step in 1 - FINE_STEPS..FINE_STEPS {
                let point =
                    profile.at(&centre.x, &straight, width * f64::from(step) / f64::from(FINE_STEPS))?;
                if point.value < lowest.value {
                    lowest = point;
                }
            }
            return Ok((rise > RUFFLE).then_some((lowest.x, 2.0 * rise / (width * width))));
        }
    }
    Ok(None)
}

/// Takes the `end` of a descent to the lowest point of the profile, in those of the `candidates` in which it lies in a
/// cusp. Returns `None` if it lies in none. If no lowest point is found, the result has not converged.
pub fn out_of_cusps(
    function: &Function<'_>,
    end: &Minimum,
    bounds: &[[f64; 2]],
    candidates: &[usize],
) -> Result<Option<Minimum>, StreamError> {
    let hessian = function(&end.x)?.hessian;
    let mut rough = RoughVariables::none(bounds);
    let mut cusps = Vec::new();
    for &variable in candidates {
        let error = hessian[[variable, variable]].abs().sqrt().recip();
        if error.is_normal() && is_cusp(function, end, (variable, error), bounds[variable])? {
            rough.bounds[variable] = [end.x[variable]; 2];
            cusps.push((variable, error));
        }
    }
    if cusps.is_empty() {
        return Ok(None);
    }
    let mut x = end.x.clone();
    for (variable, error) in cusps {
        let profile =
            Profile { function, exact_value: &|_, value| Ok(value), bounds: &rough.bounds, variable };
        let Some((lowest, curvature)) = lowest_of(&profile, &x, 2.0 * error, bounds[variable])? else {
            return Ok(Some(Minimum { converged: false, inverse_hessian: None, ..end.clone() }));
        };
        x = lowest;
        rough.hold_at(variable, x[variable], curvature);
    }
    let mut held = minimise(function, &x, &rough.bounds)?;
    held.steps += end.steps;
    let evaluation = function(&held.x)?;
    Ok(Some(rough.released(held, evaluation)))
}
