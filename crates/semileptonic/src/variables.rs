//! The five variables of an event, and the region in which they lie.

use argand_core::{Column, Decay, EventBlock, Observable, Subset};

/// m + q may exceed the parent's mass by this much, in GeV. Momenta in single precision need this room.
const ROUNDING: f64 = 1e-5;

pub(crate) fn hadrons() -> Subset {
    Subset::of([0, 1])
}

pub(crate) fn leptons() -> Subset {
    Subset::of([2, 3])
}

/// m, q², cos θ_M, cos θ_ℓ and χ. Amplitudes and plots both come from these, so they cannot disagree.
pub(crate) fn observables() -> [Observable; 5] {
    let single = |position: usize| Subset::of([position]);
    let mother = hadrons().union(leptons());
    [
        Observable::Mass(hadrons()),
        Observable::MassSquared(leptons()),
        Observable::CosHelicity { a: single(0), b: single(1), mother },
        Observable::CosHelicity { a: single(2), b: single(3), mother },
        Observable::Chi([0, 1, 2, 3].map(single)),
    ]
}

/// What fixes a decay to M₁ M₂ ℓ⁺ ν, over a block.
#[derive(Clone, Debug)]
pub(crate) struct FiveVariables {
    /// The mass of the hadron pair.
    pub(crate) mass: Column,
    /// The squared mass of the lepton pair.
    pub(crate) q2: Column,
    /// θ_M is the angle of M₁ in the hadron pair's rest frame, from the pair's line of flight.
    pub(crate) cos_hadron: Column,
    /// θ_ℓ is the angle of ℓ in the lepton pair's rest frame, from that pair's line of flight.
    pub(crate) cos_lepton: Column,
    /// The azimuth of M₁ minus that of ℓ, about the hadron pair's line of flight.
    pub(crate) chi: Column,
}

impl FiveVariables {
    /// Computes the variables from the four momenta M₁, M₂, ℓ, ν in any frame. Conjugate decays must have had their
    /// three-momenta reversed, as the sample reader does; that turns χ into −χ and changes nothing else.
    pub(crate) fn of(events: &EventBlock) -> Self {
        let [mass, q2, cos_hadron, cos_lepton, chi] = observables().map(|variable| variable.evaluate(events));
        Self { mass, q2, cos_hadron, cos_lepton, chi }
    }
}

/// An event that the decay cannot give.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub(crate) enum UnphysicalEvent {
    #[error(
        "the event lies outside the physical region: the hadron pair's {mass:.5} GeV and the lepton pair's {q:.5} GeV exceed the parent's {parent:.5} GeV, so it was not constrained to that mass"
    )]
    TooHeavy { row: u64, mass: f64, q: f64, parent: f64 },
    #[error("the event lies outside the physical region: its neutrino has no momentum")]
    NoNeutrino { row: u64 },
    #[error("the event lies outside the physical region: its momenta are not finite")]
    NotFinite { row: u64 },
}

impl UnphysicalEvent {
    /// The event's row in its sample, counted as [`EventBlock::first_row`] is.
    pub(crate) fn row(&self) -> u64 {
        let (Self::TooHeavy { row, .. } | Self::NoNeutrino { row } | Self::NotFinite { row }) = *self;
        row
    }
}

/// Every event of a block of four-body events that has a weight and lies outside the physical region.
///
/// Particles on their mass shells respect the lower limits of m and q², so only m + q ≤ M can fail.
pub(crate) fn unphysical_events(decay: &Decay, events: &EventBlock) -> Vec<UnphysicalEvent> {
    let squares = [hadrons(), leptons()].map(|pair| Observable::MassSquared(pair).evaluate(events));
    let parent = decay.parent_mass;
    let neutrino_energy = &events.momenta[3][0];
    let fault = |(lane, row): (usize, u64)| {
        let [mass, q] = squares.each_ref().map(|square| square.get(lane).abs().sqrt());
        if !(mass + q).is_finite() {
            Some(UnphysicalEvent::NotFinite { row })
        } else if neutrino_energy.get(lane) <= 0.0 {
            Some(UnphysicalEvent::NoNeutrino { row })
        } else {
            (mass + q > parent + ROUNDING).then_some(UnphysicalEvent::TooHeavy { row, mass, q, parent })
        }
    };
    (0..events.rows)
        .zip(events.first_row..)
        .filter(|(lane, _)| events.weight.get(*lane) != 0.0)
        .filter_map(fault)
        .collect()
}
