//! The independent variables of a decay.

use argand_core::{Column, Decay, EventBlock, Observable, Orientation, Subset, Twins};

/// A decay with more independent variables than this is compared in the first so many.
pub(crate) const MOST_VARIABLES: usize = 8;

/// These are an event's variables, and then zeros.
pub(crate) type PhaseSpacePoint = [f32; MOST_VARIABLES];

/// The independent variables of a decay, with identical particles sorted by energy: two for three prompt particles
/// and five for four, and further ones for the orientation of a polarised parent and for narrow decays.
#[derive(Clone, Debug)]
pub struct DecayVariables {
    decay: Decay,
    twins: Vec<Twins>,
    pub observables: Vec<Observable>,
}

/// Lists the variables that fix the prompt particles' momenta, apart from their orientation.
fn prompt_variables(decay: &Decay) -> Vec<Observable> {
    let helicity = |a, b| Observable::CosHelicity { a, b, mother: decay.all() };
    match decay.prompt()[..] {
        [a, b, c] => [b, c].map(|other| Observable::MassSquared(a.union(other))).into(),
        [a, b, c, d] => vec![
            Observable::Mass(a.union(b)),
            Observable::Mass(c.union(d)),
            helicity(a, b),
            helicity(c, d),
            Observable::PlaneAngle([a, b, c, d]),
        ],
        ref prompt => {
            // The particles are joined one at a time, and each step has a mass and two angles.
            let first = |count: usize| Subset::from_iter(prompt[..count].iter().copied());
            let steps = 1..prompt.len() - 1;
            let masses = steps.clone().map(|step| Observable::Mass(first(step + 1)));
            let cosines = steps.clone().map(|step| Observable::CosHelicity {
                a: first(step),
                b: prompt[step],
                mother: first(step + 2),
            });
            let planes = steps.filter(|step| step + 2 < prompt.len()).map(|step| {
                let rest = decay.all().without(first(step + 2));
                Observable::PlaneAngle([first(step), prompt[step], prompt[step + 1], rest])
            });
            masses.chain(cosines).chain(planes).collect()
        }
    }
}

impl DecayVariables {
    pub fn new(decay: &Decay) -> Self {
        let prompt = decay.prompt();
        let mut observables = prompt_variables(decay);
        if decay.is_oriented() {
            observables.push(Observable::CosTheta(prompt[0], decay.frame));
            observables
                .extend(prompt.get(2).map(|third| Observable::PhiHelicity([prompt[1], *third], decay.frame)));
        }
        observables.extend(Observable::narrow_angles(decay));
        if decay.orientation == Orientation::Any {
            observables.push(Observable::Phi(prompt[0], decay.frame));
        }
        observables.truncate(MOST_VARIABLES);
        Self { decay: decay.clone(), twins: decay.twins(), observables }
    }

    pub(crate) fn ranges(&self) -> Vec<[f64; 2]> {
        self.observables.iter().map(|observable| observable.range(&self.decay)).collect()
    }

    /// Returns the values of each variable for a block of events.
    pub fn columns(&self, events: &EventBlock) -> Vec<Column> {
        let sorted = events.sorted(&self.twins);
        self.observables.iter().map(|observable| observable.evaluate(&sorted)).collect()
    }

    /// Returns the variables of a block's events that have weight, each with that weight.
    pub(crate) fn places(&self, events: &EventBlock, weight: &Column) -> Vec<(PhaseSpacePoint, f64)> {
        let mut places = vec![(PhaseSpacePoint::default(), 0.0); events.rows];
        for (axis, column) in self.columns(events).iter().enumerate() {
            places
                .iter_mut()
                .zip(column.lanes().iter())
                .for_each(|((place, _), value)| place[axis] = *value as f32);
        }
        places.iter_mut().zip(weight.lanes().iter()).for_each(|((_, slot), weight)| *slot = *weight);
        places.retain(|(_, weight)| *weight != 0.0);
        places
    }
}
