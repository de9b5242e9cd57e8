//! Minimising a costly function by steps on a cheap one that is much like it.
//!
//! The two differ by a small and smooth remainder. Each round evaluates the costly function once, and then minimises
//! the cheap one plus the remainder's Taylor series there. Two or three rounds do what would take ten steps or more.

use argand_core::{Evaluation, Order, StreamError};
use ndarray::{Array1, Array2};

use crate::curvature::natural_scales;
use crate::kinks::{ExactValue, RoughVariables};
use crate::minimum::{CONVERGED, Minimum};
use crate::solver::{Function, MAX_STEPS, Stop, descend};

/// A costly function is evaluated to the order that is asked for.
pub type CostlyFunction<'a> = dyn Fn(&[f64], Order) -> Result<Evaluation, StreamError> + 'a;

const MAX_ROUNDS: usize = 8;
/// A round takes no more steps than this, or it could leave the region where the series holds.
const STEPS_OF_ROUND: u64 = 20;
/// The rounds begin within this distance of the cheap function's minimum, for each variable. The costly function's
/// own minimum lies about that far from it.
const DISTANCE_PER_VARIABLE: f64 = 3.0;
/// A round need come no nearer than this to the minimum of its series.
const ROUND_DISTANCE: f64 = 0.01;
/// Within this distance a Newton step on the costly function does as well as a round.
const NEWTON_DISTANCE: f64 = 0.5;
/// A smooth function's distance falls by at least this factor in a round.
const SMOOTH_PROGRESS: f64 = 0.05;
/// Where it falls less, a variable is rough if its slope is so many times that of any other, each times its error.
const DOMINANCE: f64 = 3.0;

/// The costly function less the cheap one, as a Taylor series about one point.
struct Remainder {
    centre: Array1<f64>,
    at_centre: Evaluation,
}

impl Remainder {
    fn new(centre: &[f64], costly: &Evaluation, cheap: &Evaluation, order: Order) -> Self {
        let hessian = match order {
            Order::Hessian => &costly.hessian - &cheap.hessian,
            _ => Array2::zeros(cheap.hessian.dim()),
        };
        let gradient = &costly.gradient - &cheap.gradient;
        Self {
            centre: centre.to_vec().into(),
            at_centre: Evaluation { value: costly.value - cheap.value, gradient, hessian },
        }
    }

    fn added_to(&self, mut cheap: Evaluation, x: &[f64]) -> Evaluation {
        let step = Array1::from(x.to_vec()) - &self.centre;
        let change = self.at_centre.hessian.dot(&step);
        cheap += &self.at_centre;
        cheap.value += step.dot(&(&self.at_centre.gradient + &(&change * 0.5)));
        cheap.gradient += &change;
        cheap
    }
}

/// A costly function, and a cheap one that stands in for it.
pub struct StandIn<'a> {
    pub costly: &'a CostlyFunction<'a>,
    pub cheap: &'a Function<'a>,
    pub bounds: &'a [[f64; 2]],
    /// The variables in which the functions may have kinks.
    pub kinked: &'a [usize],
}

/// A point at which the costly function has been evaluated.
struct Anchor {
    here: Minimum,
    costly: Evaluation,
    order: Order,
}

impl StandIn<'_> {
    fn anchor(
        &self,
        x: Vec<f64>,
        order: Order,
        bounds: &[[f64; 2]],
        steps: u64,
    ) -> Result<Anchor, StreamError> {
        let costly = (self.costly)(&x, order)?;
        Ok(Anchor { here: Minimum::new(x, &costly, bounds, steps), costly, order })
    }

    /// Returns the cheap function plus the remainder's series about an `anchor`.
    fn series(&self, anchor: &Anchor) -> Result<Box<Function<'_>>, StreamError> {
        let remainder =
            Remainder::new(&anchor.here.x, &anchor.costly, &(self.cheap)(&anchor.here.x)?, anchor.order);
        Ok(Box::new(move |x| Ok(remainder.added_to((self.cheap)(x)?, x))))
    }

    /// Returns where the next round should be anchored, and the steps that it took to find that.
    fn next_place(&self, anchor: &Anchor, bounds: &[[f64; 2]]) -> Result<(Vec<f64>, u64), StreamError> {
        let Anchor { here, costly, order } = anchor;
        if let Some(inverse_hessian) = here
            .inverse_hessian
            .as_ref()
            .filter(|_| *order == Order::Hessian && here.distance < NEWTON_DISTANCE)
        {
            let moved = here.x.iter().zip(inverse_hessian.dot(&costly.gradient)).zip(bounds);
            return Ok((moved.map(|((x, step), [low, high])| (x - step).clamp(*low, *high)).collect(), 1));
        }
        let end = descend(
            &self.series(anchor)?,
            &here.x,
            bounds,
            Stop { distance: ROUND_DISTANCE, steps: STEPS_OF_ROUND },
        )?;
        Ok((end.x, end.steps))
    }

    /// Goes downhill from `start`. A result that has converged is the costly function's own minimum. Any other says
    /// only where to go on from, and after how many steps.
    pub fn minimise(&self, start: &[f64]) -> Result<Minimum, StreamError> {
        let distance = DISTANCE_PER_VARIABLE * start.len() as f64;
        let near = descend(self.cheap, start, self.bounds, Stop { distance, steps: MAX_STEPS })?;
        let Some(near) = near.clone().if_sound_within(distance) else {
            return Ok(Minimum { x: start.to_vec(), converged: false, ..near });
        };
        let mut rough = RoughVariables::none(self.bounds);
        let mut best = self.anchor(near.x, Order::Gradient, self.bounds, near.steps)?;
        for _ in 0..MAX_ROUNDS {
            let (x, steps) = self.next_place(&best, &rough.bounds)?;
            let next = self.anchor(x, Order::Hessian, &rough.bounds, best.here.steps + steps)?;
            let is_slow =
                best.order == Order::Hessian && next.here.distance > SMOOTH_PROGRESS * best.here.distance;
            let culprit = steepest(&next.costly, &rough, self.kinked).filter(|_| is_slow);
            if next.here.value <= best.here.value + CONVERGED {
                best = next;
            } else if culprit.is_none() {
                break;
            }
            if let Some(variable) = culprit.filter(|_| !best.here.converged) {
                let exact_value = |x: &[f64], _| Ok((self.costly)(x, Order::Value)?.value);
                let functions: (&Function<'_>, &ExactValue<'_>) = (&self.series(&best)?, &exact_value);
                let Some(x) = rough.hold(variable, functions, &best.here.x, self.kinked)? else { break };
                let steps = best.here.steps;
                best = self.anchor(x, Order::Hessian, &rough.bounds, steps)?;
            }
            if best.order == Order::Hessian && best.here.converged {
                return Ok(rough.released(best.here, best.costly));
            }
        }
        Ok(Minimum { converged: false, ..best.here })
    }
}

/// Finds the one among the `candidates` in which a function falls far more steeply than in any other free variable.
fn steepest(evaluation: &Evaluation, rough: &RoughVariables<'_>, candidates: &[usize]) -> Option<usize> {
    let scales = natural_scales(evaluation);
    let slope = |variable: &usize| (evaluation.gradient[*variable] / scales[*variable]).abs();
    let mut free = rough.others(&Vec::from_iter(0..scales.len()));
    free.sort_by(|one, other| slope(other).total_cmp(&slope(one)));
    let is_dominant =
        |first: &usize| free.get(1).is_none_or(|second| slope(first) > DOMINANCE * slope(second));
    free.first().copied().filter(|first| candidates.contains(first) && is_dominant(first))
}
