//! Minima of a function that is rough in some variables.
//!
//! A resonance's width can depend on a daughter's mass in each event, and then has a kink where the fitted mass meets
//! that event's threshold. The function's quadratic model is wrong across it, however short the step, so a descent
//! stalls there, and the Hessian says little about the error. Such a variable is held while the others converge. Its
//! curvature is taken from the profile one standard deviation to either side, where no single event counts.

use argand_core::{Evaluation, StreamError};
use ndarray::Array1;

use crate::curvature::natural_scales;
use crate::minimum::Minimum;
use crate::solver::{Function, MAX_STEPS, Stop, descend, minimise};

/// A step of so many conditional errors is sure to cross a kink at which a descent has stalled.
const PROBE: f64 = 1e-3;
/// At a kink, the gradient's change over that step differs by at least this share from what the Hessian predicts.
const MISMATCH: f64 = 0.2;
/// The profile is taken where it has risen by this much on average. One standard deviation makes 0.5.
const RISES: [f64; 2] = [0.25, 1.5];
const MAX_WIDTHS: usize = 12;
/// The other variables come this near to their minimum at each point of a profile.
const ON_PROFILE: Stop = Stop { distance: 2e-3, steps: MAX_STEPS };
/// Kinks ruffle the function by about this much, so a smaller gain is not worth a move.
pub(crate) const RUFFLE: f64 = 0.01;
/// The most times that a variable moves to the lowest point of its profile.
const MAX_MOVES: usize = 4;

/// Finds the variable among the `candidates` in which the gradient jumps most at `x`, if it jumps in any.
fn kinked_variable(
    function: &Function<'_>,
    x: &[f64],
    candidates: &[usize],
) -> Result<Option<usize>, StreamError> {
    let scales = natural_scales(&function(x)?);
    let step =
        Array1::from_shape_fn(x.len(), |i| if candidates.contains(&i) { PROBE / scales[i] } else { 0.0 });
    let at = |sign: f64| function(&Vec::from_iter(x.iter().zip(&step).map(|(x, step)| x + sign * step)));
    let below = at(-1.0)?;
    let above = at(1.0)?;
    let found = &above.gradient - &below.gradient;
    let predicted = (&above.hessian + &below.hessian).dot(&step);
    let mismatch = |&i: &usize| (i, (found[i] - predicted[i]).abs() / (found[i].abs() + predicted[i].abs()));
    let kinked = candidates.iter().map(mismatch).filter(|(_, mismatch)| *mismatch > MISMATCH);
    Ok(kinked.max_by(|(_, first), (_, second)| first.total_cmp(second)).map(|(variable, _)| variable))
}

/// Gives a function's value at a point, where another that stands in for it has the second argument as its own.
pub(crate) type ExactValue<'a> = dyn Fn(&[f64], f64) -> Result<f64, StreamError> + 'a;

/// The lowest value of a function with one variable held, as a function of that variable.
pub(crate) struct Profile<'a> {
    pub(crate) function: &'a Function<'a>,
    pub(crate) exact_value: &'a ExactValue<'a>,
    pub(crate) bounds: &'a [[f64; 2]],
    pub(crate) variable: usize,
}

impl Profile<'_> {
    /// Moves the variable from the `centre` by `step`, and the others along the `valley` and then to their minimum.
    pub(crate) fn at(&self, centre: &[f64], valley: &Array1<f64>, step: f64) -> Result<Minimum, StreamError> {
        let mut bounds = self.bounds.to_vec();
        bounds[self.variable] = [centre[self.variable] + step; 2];
        let moved = centre.iter().zip(valley).zip(&bounds);
        let start =
            Vec::from_iter(moved.map(|((x, slope), [low, high])| (x + slope * step).clamp(*low, *high)));
        let point = descend(self.function, &start, &bounds, ON_PROFILE)?;
        Ok(Minimum { value: (self.exact_value)(&point.x, point.value)?, ..point })
    }

    /// Returns the lowest point of the profile near a `held` minimum, with the profile's curvature. The variable stays
    /// within its `range`.
    fn smoothed(
        &self,
        held: &Minimum,
        [low, high]: [f64; 2],
    ) -> Result<Option<(Vec<f64>, f64)>, StreamError> {
        let Some(inverse_hessian) = &held.inverse_hessian else { return Ok(None) };
        let row = (self.function)(&held.x)?.hessian.row(self.variable).to_owned();
        let valley = -inverse_hessian.dot(&row);
        let mut width =
            (row[self.variable] + row.dot(&valley)).abs().max(1e-3 * row[self.variable].abs()).sqrt().recip();
        let mut centre = Minimum { value: (self.exact_value)(&held.x, held.value)?, ..held.clone() };
        let mut moves = 0;
        for _ in 0..MAX_WIDTHS {
            let room = (centre.x[self.variable] - low).min(high - centre.x[self.variable]);
            width = width.min(room);
            let below = self.at(&centre.x, &valley, -width)?.value;
            let above = self.at(&centre.x, &valley, width)?.value;
            let rise = (above + below) / 2.0 - centre.value;
            if !rise.is_finite() || rise > RISES[1] || rise < RISES[0] && width < room {
                width *= if rise.is_finite() { (0.5 / rise.abs()).sqrt().clamp(0.1, 30.0) } else { 0.3 };
                continue;
            }
            let vertex = (below - above) / (4.0 * rise);
            if rise * vertex * vertex > RUFFLE && moves < MAX_MOVES {
                let lower = self.at(&centre.x, &valley, width * vertex.clamp(-1.0, 1.0))?;
                if lower.value < centre.value {
                    centre = lower;
                    moves += 1;
                    if vertex.abs() > 0.5 {
                        continue;
                    }
                }
            }
            return Ok((rise > RUFFLE).then(|| (centre.x, 2.0 * rise / (width * width))));
        }
        Ok(None)
    }
}

/// The variables in which a function has been found to be rough.
pub(crate) struct RoughVariables<'a> {
    free_bounds: &'a [[f64; 2]],
    /// These bounds hold each of them.
    pub(crate) bounds: Vec<[f64; 2]>,
    /// Each comes with the curvature of its profile.
    curvatures: Vec<(usize, f64)>,
}

impl<'a> RoughVariables<'a> {
    pub(crate) fn none(bounds: &'a [[f64; 2]]) -> Self {
        Self { free_bounds: bounds, bounds: bounds.to_vec(), curvatures: Vec::new() }
    }

    /// Lists those of the `candidates` that are not held.
    pub(crate) fn others(&self, candidates: &[usize]) -> Vec<usize> {
        candidates
            .iter()
            .copied()
            .filter(|variable| self.bounds[*variable][0] < self.bounds[*variable][1])
            .collect()
    }

    /// Holds one more `variable` where its profile is lowest, and returns that place, which lies near `x`. Any further
    /// one among the `candidates` that stops the descent there is held too.
    pub(crate) fn hold(
        &mut self,
        variable: usize,
        (function, exact_value): (&Function<'_>, &ExactValue<'_>),
        x: &[f64],
        candidates: &[usize],
    ) -> Result<Option<Vec<f64>>, StreamError> {
        self.bounds[variable] = [x[variable]; 2];
        let mut held = descend(function, x, &self.bounds, ON_PROFILE)?;
        if held.distance > ON_PROFILE.distance {
            let Some(next) = kinked_variable(function, &held.x, &self.others(candidates))? else {
                return Ok(None);
            };
            let Some(x) = self.hold(next, (function, exact_value), &held.x, candidates)? else {
                return Ok(None);
            };
            held = descend(function, &x, &self.bounds, ON_PROFILE)?;
        }
        let profile = Profile { function, exact_value, bounds: &self.bounds, variable };
        let Some((x, curvature)) = profile.smoothed(&held, self.free_bounds[variable])? else {
            return Ok(None);
        };
        self.hold_at(variable, x[variable], curvature);
        Ok(Some(x))
    }

    /// Holds a `variable` at the lowest `place` of its profile, which has this `curvature`.
    pub(crate) fn hold_at(&mut self, variable: usize, place: f64, curvature: f64) {
        self.bounds[variable] = [place; 2];
        self.curvatures.push((variable, curvature));
    }

    /// Gives the rough variables of a `held` minimum their errors. The function has this `evaluation` there.
    pub(crate) fn released(&self, held: Minimum, mut evaluation: Evaluation) -> Minimum {
        let Some(inverse_hessian) = held.inverse_hessian.as_ref().filter(|_| !self.curvatures.is_empty())
        else {
            return held;
        };
        for &(variable, curvature) in &self.curvatures {
            let row = evaluation.hessian.row(variable);
            let valley = -inverse_hessian.dot(&row);
            evaluation.hessian[[variable, variable]] = curvature - row.dot(&valley);
            // The profile has no slope.
            evaluation.gradient[variable] = -evaluation.gradient.dot(&valley);
        }
        Minimum::new(held.x, &evaluation, self.free_bounds, held.steps)
    }
}

/// Finishes a descent that has `stalled`, if a kink in one of the `candidates` stopped it.
pub fn across_kinks(
    function: &Function<'_>,
    stalled: Minimum,
    bounds: &[[f64; 2]],
    candidates: &[usize],
) -> Result<Minimum, StreamError> {
    if stalled.converged || !stalled.value.is_finite() || candidates.is_empty() {
        return Ok(stalled);
    }
    let mut rough = RoughVariables::none(bounds);
    let mut held = stalled.clone();
    while !held.converged {
        let Some(variable) = kinked_variable(function, &held.x, &rough.others(candidates))? else {
            return Ok(stalled);
        };
        let Some(x) = rough.hold(variable, (function, &|_, value| Ok(value)), &held.x, candidates)? else {
            return Ok(stalled);
        };
        let steps = held.steps;
        held = minimise(function, &x, &rough.bounds)?;
        held.steps += steps;
    }
    let evaluation = function(&held.x)?;
    Ok(Some(rough.released(held, evaluation)).filter(|minimum| minimum.converged).unwrap_or(stalled))
}
