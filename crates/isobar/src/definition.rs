//! What an isobar model is made of.

use argand_chains::{Barrier, Resonance, ResonanceUse, ResonancesInUse, SpinFactor};
use argand_core::{CouplingId, Decay, Label};
use argand_propagators::SubThreshold;

use crate::chain::{Chain, ChainError, Split};

/// A chain as one term of a component.
#[derive(Clone, Debug)]
pub struct WeightedChain {
    pub root: Split,
    pub spin_factor: SpinFactor,
    pub weight: f64,
}

impl WeightedChain {
    /// Checks that the spin factor is defined for this chain.
    pub fn check(&self, resonances: &[Resonance]) -> Result<(), ChainError> {
        let require = |holds: bool, needs, remedy| {
            if holds {
                Ok(())
            } else {
                Err(ChainError::SpinFactor { factor: self.spin_factor, needs, remedy })
            }
        };
        let outer = self.root.resonance_and_bachelor();
        let is_cascade = |spin: usize| {
            let inner = outer.and_then(|(outer, ..)| {
                outer.resonance_and_bachelor().filter(|_| (outer.spin, outer.l) == (spin, 1))
            });
            inner.is_some_and(|(inner, ..)| inner.spin == 1)
        };
        match self.spin_factor {
            SpinFactor::Covariant => Ok(()),
            SpinFactor::CovariantWithTrace => require(
                outer.is_some_and(|(outer, ..)| (outer.spin, outer.l, outer.s) == (1, 1, 2)),
                "a four-body cascade 1⁺ → 2⁺ 0⁻ in a P wave",
                "use `covariant`",
            ),
            SpinFactor::ShortPVp => {
                require(is_cascade(0), "a four-body cascade 0⁻ → 1⁻ 0⁻", "use `covariant`")
            }
            SpinFactor::ShortVVp => {
                require(is_cascade(1), "a four-body cascade 1⁻ → 1⁻ 0⁻", "use `covariant`")
            }
            SpinFactor::ZemachRunning
            | SpinFactor::ZemachPole
            | SpinFactor::Helicity
            | SpinFactor::Legendre => {
                require(self.root.subset().size() == 3, "three-body decays only", "use `covariant`")?;
                require(
                    outer.is_some_and(|(.., sign)| sign > 0.0),
                    "chains that list the resonance before the bachelor",
                    "the other order leaves the sign open, so swap the two",
                )?;
                let has_mass = |(index, split): &(usize, &Split)| {
                    split.spin == 0 || resonances[*index].lineshape.nominal_mass().is_some()
                };
                require(
                    self.spin_factor != SpinFactor::ZemachPole || self.root.resonances().iter().all(has_mass),
                    "resonances that have a nominal mass",
                    "give this chain \"spin_factor\": \"zemach_running\"",
                )
            }
        }
    }
}

/// A weighted sum of chains under one coupling.
#[derive(Clone, Debug)]
pub struct ComponentDefinition {
    pub label: Label,
    pub chains: Vec<WeightedChain>,
    /// The coupling is their product.
    pub factors: Vec<CouplingId>,
}

/// A whole isobar model. Its chains must have passed [`WeightedChain::check`].
#[derive(Clone, Debug)]
pub struct IsobarDefinition {
    pub decay: Decay,
    pub parent_barrier: Barrier,
    pub sub_threshold: SubThreshold,
    pub resonances: Vec<Resonance>,
    pub components: Vec<ComponentDefinition>,
    /// Each group has a label, and the positions of its components.
    pub groups: Vec<(Label, Vec<usize>)>,
}

impl IsobarDefinition {
    /// Every chain of every component.
    pub fn chains(&self) -> impl Iterator<Item = &WeightedChain> {
        self.components.iter().flat_map(|component| &component.chains)
    }

    pub(crate) fn resonances_in_use(&self) -> ResonancesInUse<'_> {
        let daughter = |chain: &Chain| (chain.subset(), chain.split().and_then(|split| split.resonance));
        let used = |(resonance, split): (usize, &Split)| ResonanceUse {
            resonance,
            l: split.l,
            daughters: split.daughters.iter().map(daughter).collect(),
        };
        ResonancesInUse {
            decay: &self.decay,
            resonances: &self.resonances,
            sub_threshold: self.sub_threshold,
            uses: self.chains().flat_map(|chain| chain.root.resonances()).map(used).collect(),
        }
    }
}
