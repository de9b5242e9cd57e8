//! The coordinates in which a file may hold a momentum.

use crate::columns::Element;
use crate::dalitz::Invariant;
use crate::reading::ComponentOrder;

/// Where one number of the kinematics comes from.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Coordinate {
    Stored(Element),
    /// The text of an expression in the file's columns.
    Formula(String),
}

impl Coordinate {
    pub(crate) fn name(&self) -> String {
        match self {
            Self::Stored(element) => element.name(),
            Self::Formula(text) => text.clone(),
        }
    }
}

/// What completes (pt, η, φ) to a four-vector.
#[derive(Clone, Copy, Debug)]
pub(crate) enum TimeLike {
    Mass,
    Energy,
}

/// A particle's momentum as a file holds it.
#[derive(Clone, Debug)]
pub(crate) enum StoredMomentum<T> {
    Named { energy: Option<T>, space: [T; 3] },
    Unnamed([T; 4]),
    PtEtaPhi { fourth: Option<(TimeLike, T)>, space: [T; 3] },
}

impl<T: Clone> StoredMomentum<T> {
    /// Returns the energy or the mass, if one is stored, and the three coordinates of the momentum.
    pub(crate) fn components(&self, order: ComponentOrder) -> (Option<T>, [T; 3]) {
        match self {
            Self::Named { energy, space } => (energy.clone(), space.clone()),
            Self::Unnamed(values) => {
                let [energy, space @ ..] = order.0.map(|place| values[place].clone());
                (Some(energy), space)
            }
            Self::PtEtaPhi { fourth, space } => (fourth.clone().map(|(_, value)| value), space.clone()),
        }
    }

    pub(crate) fn try_map<U, E>(
        self,
        mut change: impl FnMut(T) -> Result<U, E>,
    ) -> Result<StoredMomentum<U>, E> {
        Ok(match self {
            Self::Named { energy, space: [x, y, z] } => StoredMomentum::Named {
                energy: energy.map(&mut change).transpose()?,
                space: [change(x)?, change(y)?, change(z)?],
            },
            Self::Unnamed([first, second, third, fourth]) => {
                StoredMomentum::Unnamed([change(first)?, change(second)?, change(third)?, change(fourth)?])
            }
            Self::PtEtaPhi { fourth, space: [pt, eta, phi] } => StoredMomentum::PtEtaPhi {
                fourth: fourth.map(|(kind, value)| Ok((kind, change(value)?))).transpose()?,
                space: [change(pt)?, change(eta)?, change(phi)?],
            },
        })
    }
}

/// What a file gives of each event's kinematics.
#[derive(Clone, Debug)]
pub(crate) enum StoredKinematics<T> {
    Momenta(Vec<StoredMomentum<T>>),
    /// For each of three particles, the invariant of the other two. One may be missing.
    Invariants([Option<Invariant<T>>; 3]),
}
