//! The iteration, as an argmin solver.
//!
//! argmin's own trust-region solver has no convergence test, no bounds, and stalls on saddles and NaNs,
//! so only its executor is used.

use argand_core::{Evaluation, StreamError};
use argmin::core::{Error, Executor, IterState, KV, Problem, Solver, TerminationReason, TerminationStatus};
use ndarray::Array1;

use crate::curvature::{Curvature, FLAT, natural_scales};
use crate::minimum::{CONVERGED, Minimum};
use crate::step::{movable, propose};

pub(crate) const MAX_STEPS: u64 = 600;
/// The distances to the minimum at which [`minimise`] and [`approach`] stop.
const PRECISE: f64 = 1e-8;
const ROUGH: f64 = 1.0;
/// A descent that only has to come near is content with any curvature that is not flat.
const NEAR: f64 = 1e-3;
/// A descent has stalled if its steps must be shorter than this many standard deviations while it has not converged.
const STALLED: f64 = 1e-5;

/// Gives the value, gradient and Hessian. Where the function does not exist they are not finite.
pub type Function<'a> = dyn Fn(&[f64]) -> Result<Evaluation, StreamError> + 'a;

type SolverState = IterState<(), (), (), (), (), f64>;

struct TrustRegion<'a> {
    bounds: &'a [[f64; 2]],
    /// The distance to the minimum at which to stop, if the Hessian is well conditioned.
    tolerance: f64,
    x: Vec<f64>,
    current: Evaluation,
    /// Each scale is about one over its variable's error, so that the radius counts standard deviations.
    scales: Vec<f64>,
    radius: f64,
    steps: u64,
    failure: Option<StreamError>,
}

impl TrustRegion<'_> {
    fn curvature(&self, x: &[f64], evaluation: &Evaluation) -> Curvature {
        Curvature::new(evaluation, movable(x, evaluation, self.bounds), &natural_scales(evaluation))
    }

    /// The length of a Newton step, with negative and small curvatures raised to a moderate one.
    fn first_radius(&self) -> f64 {
        let model = self.curvature(&self.x, &self.current);
        let shifts = (0..64).map(|doublings| 0.1 * 2f64.powi(doublings));
        let factor =
            shifts.filter(|shift| model.is_above(-shift / 2.0)).find_map(|shift| model.factorised(shift));
        // The least shift shortens the step along a moderate curvature by a third.
        factor.map_or(1.0, |factor| (1.5 * factor.solved(&model.gradient).norm()).max(1.0))
    }

    fn try_step(&mut self, function: &Function<'_>) -> Result<(), StreamError> {
        let target = propose(&self.x, &self.current, self.bounds, &self.scales, self.radius);
        let step: Array1<f64> = target.iter().zip(&self.x).map(|(target, x)| target - x).collect();
        let length =
            step.iter().zip(&self.scales).map(|(step, scale)| (step * scale).powi(2)).sum::<f64>().sqrt();
        let predicted = -step.dot(&(&self.current.gradient + &(self.current.hessian.dot(&step) * 0.5)));
        let trial = function(&target)?;
        self.steps += 1;

        let gained = self.current.value - trial.value;
        let noise = 1e-13 * (1e3 + self.current.value.abs());
        let quality = if !trial.is_finite() || gained < -noise {
            -1.0
        } else if predicted > noise {
            gained / predicted
        } else {
            // The values can no longer tell two points apart, but their gradients can.
            let distances = [(&target, &trial), (&self.x, &self.current)]
                .map(|(x, evaluation)| self.curvature(x, evaluation).distance());
            if distances[0] < 0.5 * distances[1] { 0.5 } else { -1.0 }
        };
        if quality < 0.2 {
            self.radius = length.min(self.radius) * if quality > 0.0 { 0.5 } else { 0.3 };
        } else if quality > 0.6 {
            self.radius = self.radius.max(2.0 * length);
        }
        if quality > 1e-4 {
            // A scale may rise at once but falls slowly: far from the minimum the Hessian's diagonal is erratic.
            self.scales
                .iter_mut()
                .zip(natural_scales(&trial))
                .for_each(|(scale, natural)| *scale = natural.max(0.5 * *scale));
            self.x = target;
            self.current = trial;
        }
        Ok(())
    }

    fn is_finished(&self) -> bool {
        if self.failure.is_some() || !self.current.is_finite() || self.radius < 1e-10 {
            return true;
        }
        let model = self.curvature(&self.x, &self.current);
        if self.radius < STALLED && model.distance() > CONVERGED {
            return true;
        }
        if model.shifted_distance(FLAT).is_none_or(|distance| distance > self.tolerance) {
            return false;
        }
        // A curved flat valley shows its zero eigenvalue only very near its floor.
        model.distance()
            < if model.is_above(if self.tolerance > NEAR { FLAT } else { 1e-4 }) {
                self.tolerance
            } else {
                1e-17
            }
    }
}

impl<'a> Solver<&'a Function<'a>, SolverState> for TrustRegion<'_> {
    fn name(&self) -> &str {
        "trust-region Newton"
    }

    fn next_iter(
        &mut self,
        problem: &mut Problem<&'a Function<'a>>,
        state: SolverState,
    ) -> Result<(SolverState, Option<KV>), Error> {
        self.failure = problem.problem("evaluations", |function| Ok(self.try_step(function).err()))?;
        Ok((state.cost(self.current.value), None))
    }

    fn terminate(&mut self, _: &SolverState) -> TerminationStatus {
        if self.is_finished() {
            TerminationStatus::Terminated(TerminationReason::SolverConverged)
        } else {
            TerminationStatus::NotTerminated
        }
    }
}

/// Goes downhill from `start`, which must lie within the `bounds`. Whether it got anywhere is for the
/// [`Minimum`] to say; an error is the function's own.
pub fn minimise(function: &Function<'_>, start: &[f64], bounds: &[[f64; 2]]) -> Result<Minimum, StreamError> {
    descend(function, start, bounds, Stop { distance: PRECISE, steps: MAX_STEPS })
}

/// Goes to within about a standard deviation of a minimum, or gives `None` if it finds no sound one.
pub fn approach(
    function: &Function<'_>,
    start: &[f64],
    bounds: &[[f64; 2]],
) -> Result<Option<Minimum>, StreamError> {
    Ok(descend(function, start, bounds, Stop { distance: ROUGH, steps: MAX_STEPS })?.if_sound_within(ROUGH))
}

/// When a descent ends.
#[derive(Clone, Copy)]
pub(crate) struct Stop {
    /// It has come this near to a minimum, in units of the function.
    pub(crate) distance: f64,
    /// It has taken this many steps.
    pub(crate) steps: u64,
}

pub(crate) fn descend(
    function: &Function<'_>,
    start: &[f64],
    bounds: &[[f64; 2]],
    stop: Stop,
) -> Result<Minimum, StreamError> {
    let current = function(start)?;
    let scales = natural_scales(&current);
    let mut solver = TrustRegion {
        bounds,
        tolerance: stop.distance,
        x: start.to_vec(),
        current,
        scales,
        radius: 1.0,
        steps: 0,
        failure: None,
    };
    if solver.current.is_finite() {
        solver.radius = solver.first_radius();
    }
    let solver = Executor::new(function, solver).configure(|state| state.max_iters(stop.steps)).run()?.solver;
    match solver.failure {
        Some(error) => Err(error),
        None => Ok(Minimum::new(solver.x, &solver.current, bounds, solver.steps)),
    }
}
