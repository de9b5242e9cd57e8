//! The variables that a decay has without being asked.

use super::Observable;
use crate::decay::{Decay, NarrowParticle, Subset};
use crate::frame::Orientation;

/// An observable with its images under the exchange of identical particles. Each of the n is filled with
/// weight 1/n, so a plot does not depend on which identical particle got which label.
#[derive(Clone, Debug)]
pub struct Variable {
    pub observable: Observable,
    pub images: Vec<Observable>,
    pub range: [f64; 2],
}

impl Variable {
    pub fn new(observable: Observable, decay: &Decay) -> Self {
        let mut images = Vec::new();
        for image in decay.permutations().iter().map(|permutation| observable.permuted(permutation)) {
            if !images.contains(&image) {
                images.push(image);
            }
        }
        Self { observable, images, range: observable.range(decay) }
    }

    /// Makes variables of some observables, but of none that is the image of an earlier one.
    pub fn distinct(observables: impl IntoIterator<Item = Observable>, decay: &Decay) -> Vec<Self> {
        let mut variables = Vec::<Self>::new();
        for observable in observables {
            if variables.iter().all(|variable| !variable.images.contains(&observable)) {
                variables.push(Self::new(observable, decay));
            }
        }
        variables
    }

    /// Lists every distinct mass, helicity angle of a pair and angle between two pairs' planes among the prompt
    /// particles, and then the angles of narrow decays and of production.
    pub fn standard(decay: &Decay) -> Vec<Self> {
        let all = decay.all();
        let mut variables = Self::distinct(decay.subsystems().into_iter().map(Observable::Mass), decay);
        let mut observables = Vec::new();
        let mut planes = Vec::new();
        for (position, variable) in variables.iter().enumerate() {
            let Observable::Mass(pair) = variable.observable else { continue };
            let [a, b] = decay.parts(pair)[..] else { continue };
            observables.push(Observable::CosHelicity { a, b, mother: all });
            let rest = all.without(pair);
            let is_seen =
                variables[..position].iter().any(|earlier| earlier.images.contains(&Observable::Mass(rest)));
            if let (&[c, d], false) = (decay.parts(rest).as_slice(), is_seen) {
                planes.push(Observable::PlaneAngle([a, b, c, d]));
            }
        }
        observables.extend(
            [planes, Observable::narrow_angles(decay), Observable::production_angles(decay)].concat(),
        );
        variables.extend(Self::distinct(observables, decay));
        variables
    }
}

impl Observable {
    /// Returns an azimuth of the decay to `a` and `b`: against the plane of the other particles, or where there is
    /// none, against the z axis of a polarised parent.
    pub fn azimuth([a, b]: [Subset; 2], decay: &Decay) -> Option<Self> {
        let rest = decay.all().without(a.union(b));
        let mut others = decay.parts(rest);
        if let Some(narrow) = decay.narrow_at(rest).filter(|_| !decay.is_oriented()) {
            others.clone_from(&narrow.daughters);
        }
        match others[..] {
            [first, _, ..] => Some(Self::PlaneAngle([a, b, first, rest.without(first)])),
            _ => decay.is_oriented().then_some(Self::PhiHelicity([a, b], decay.frame)),
        }
    }

    /// Lists the variables of each narrow particle's decay.
    pub fn narrow_angles(decay: &Decay) -> Vec<Self> {
        let of_decay = |narrow: &NarrowParticle| match narrow.daughters[..] {
            [a, b] => {
                let mother = decay.narrow_around(narrow.subset()).map_or(decay.all(), NarrowParticle::subset);
                Vec::from_iter(
                    [Self::CosHelicity { a, b, mother }].into_iter().chain(Self::azimuth([a, b], decay)),
                )
            }
            [a, b, c] => vec![
                Self::CosNormal([a, b, c], decay.frame),
                Self::Mass(a.union(b)),
                Self::CosHelicity { a, b, mother: narrow.subset() },
            ],
            _ => Vec::new(),
        };
        decay.narrow.iter().rev().flat_map(of_decay).collect()
    }

    /// Lists the angles in which a polarised parent shows: each prompt particle's direction, and for three of them
    /// the normal of their plane.
    pub fn production_angles(decay: &Decay) -> Vec<Self> {
        let prompt = decay.prompt();
        // The second of two flies against the first.
        let directions = if prompt.len() == 2 { &prompt[..1] } else { &prompt };
        let mut angles = Vec::new();
        if decay.is_oriented() {
            angles.extend(directions.iter().map(|particle| Self::CosTheta(*particle, decay.frame)));
            angles
                .extend(<[Subset; 3]>::try_from(directions).map(|three| Self::CosNormal(three, decay.frame)));
        }
        if decay.orientation == Orientation::Any {
            angles.extend(directions.iter().map(|particle| Self::Phi(*particle, decay.frame)));
        }
        angles
    }
}
