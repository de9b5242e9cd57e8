//! Decay chains with their names looked up, and their waves chosen.

use argand_chains::{
    ChainText, ForbiddenWave, LabelError, Resonance, SpinFactor, TwoBodyVertex, VertexText, WaveName,
};
use argand_core::{Decay, Species, SpinParity, Subset};
use argand_propagators::Site;

/// The highest spin and orbital momentum that this crate's tensors have.
pub(crate) const MAX_L: usize = 3;

/// Why a chain was refused.
#[derive(Clone, Debug, thiserror::Error)]
pub enum ChainError {
    #[error(transparent)]
    Labels(#[from] LabelError),
    #[error("`{0}` is not a resonance of this model")]
    UnknownResonance(String),
    #[error(transparent)]
    ForbiddenWave(#[from] ForbiddenWave),
    #[error(
        "the decay of `{0}` is not to two daughters in an S, P, D or F wave; write a `helicity` section, which takes any"
    )]
    NotPlain(String),
    #[error("the spin factor `{factor}` is defined for {needs}; {remedy}")]
    SpinFactor { factor: SpinFactor, needs: &'static str, remedy: &'static str },
}

/// A tree of decays whose daughters are ordered.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Chain {
    Particle(usize),
    Split(Box<Split>),
}

/// One vertex, with all that follows it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Split {
    /// The position of the resonance that decays here, which is `None` for the parent.
    pub resonance: Option<usize>,
    pub spin: usize,
    /// The orbital momentum.
    pub l: usize,
    /// The daughters' total spin.
    pub s: usize,
    pub daughters: [Chain; 2],
}

struct ChainResolver<'a> {
    decay: &'a Decay,
    resonances: &'a [Resonance],
}

impl ChainResolver<'_> {
    fn daughter(&self, text: &ChainText) -> Result<(Chain, Species), ChainError> {
        if text.daughters.is_empty() {
            let position = self.decay.position(&text.name).unwrap_or_default();
            let species = Species::named(&self.decay.finals[position].particle);
            return Ok((
                Chain::Particle(position),
                Species { spin_parity: SpinParity::PSEUDOSCALAR, ..species },
            ));
        }
        let index = self.resonances.iter().position(|resonance| resonance.name() == text.name);
        let index = index.ok_or_else(|| ChainError::UnknownResonance(text.name.clone()))?;
        Ok((Chain::Split(Box::new(self.split(text, Some(index))?)), self.resonances[index].species.clone()))
    }

    fn split(&self, text: &ChainText, resonance: Option<usize>) -> Result<Split, ChainError> {
        let not_plain = || ChainError::NotPlain(text.name.clone());
        let [first, second] = &text.daughters[..] else { return Err(not_plain()) };
        let (first, first_species) = self.daughter(first)?;
        let (second, second_species) = self.daughter(second)?;
        let mother = resonance.map_or_else(
            || Species::named(&self.decay.parent),
            |index| self.resonances[index].species.clone(),
        );
        let rules = TwoBodyVertex {
            mother: &mother,
            daughters: [&first_species, &second_species],
            is_weak: mother.decays_weakly,
            are_identical: first.subset().size() == 1
                && second.subset().size() == 1
                && first_species.name == second_species.name,
        };
        let written = if let VertexText::Wave(wave) = text.vertex { Some(wave) } else { None };
        match rules.wave(written)?.name {
            WaveName::Orbital { l: l @ ..=MAX_L, spin: Some(total) } => Ok(Split {
                resonance,
                spin: mother.spin_parity.twice_spin / 2,
                l,
                s: total.0 as usize / 2,
                daughters: [first, second],
            }),
            _ => Err(not_plain()),
        }
    }
}

impl Chain {
    pub fn subset(&self) -> Subset {
        match self {
            Self::Particle(index) => Subset::of([*index]),
            Self::Split(split) => split.subset(),
        }
    }

    pub(crate) fn split(&self) -> Option<&Split> {
        if let Self::Split(split) = self { Some(split) } else { None }
    }

    fn mapped(&self, change: impl Fn(&Split) -> Split, particle: impl Fn(usize) -> usize) -> Self {
        match self {
            Self::Particle(index) => Self::Particle(particle(*index)),
            Self::Split(split) => Self::Split(Box::new(change(split))),
        }
    }
}

impl Split {
    /// Looks up the names in `text`, takes the lowest wave where none is given, and checks the selection rules.
    pub fn resolve(text: &ChainText, decay: &Decay, resonances: &[Resonance]) -> Result<Self, ChainError> {
        text.check_labels(decay)?;
        ChainResolver { decay, resonances }.split(text, None)
    }

    pub fn subset(&self) -> Subset {
        self.daughters[0].subset().union(self.daughters[1].subset())
    }

    /// This vertex and those below it.
    pub fn vertices(&self) -> Vec<&Self> {
        std::iter::once(self)
            .chain(self.daughters.iter().filter_map(Chain::split).flat_map(Self::vertices))
            .collect()
    }

    /// Each resonance below this vertex, with the vertex at which it decays.
    pub fn resonances(&self) -> Vec<(usize, &Self)> {
        self.vertices().into_iter().filter_map(|split| Some((split.resonance?, split))).collect()
    }

    pub fn site(&self, decay: &Decay) -> Site {
        Site { l: self.l, particles: self.subset().size(), range: decay.mass_range(self.subset()) }
    }

    pub(crate) fn permuted(&self, permutation: &[usize]) -> Self {
        let permute =
            |chain: &Chain| chain.mapped(|split| split.permuted(permutation), |index| permutation[index]);
        Self { daughters: self.daughters.each_ref().map(permute), ..*self }
    }

    fn sorted(&self) -> Self {
        let mut daughters = self.daughters.each_ref().map(|chain| chain.mapped(Self::sorted, |index| index));
        daughters.sort();
        Self { daughters, ..*self }
    }

    /// A form that two chains share if they differ only by the order of daughters or by an exchange of
    /// identical particles, and so are one amplitude up to a sign.
    pub(crate) fn canonical(&self, decay: &Decay) -> Self {
        decay
            .permutations()
            .iter()
            .map(|permutation| self.permuted(permutation).sorted())
            .fold(self.sorted(), Self::min)
    }

    /// The chain's text, with every wave written out.
    pub fn text(&self, decay: &Decay, resonances: &[Resonance]) -> ChainText {
        let daughter = |chain: &Chain| match chain {
            Chain::Particle(index) => ChainText::label(&decay.finals[*index].label),
            Chain::Split(split) => split.text(decay, resonances),
        };
        ChainText {
            name: self.resonance.map_or(decay.parent.as_str(), |index| resonances[index].name()).into(),
            vertex: VertexText::orbital(self.l),
            daughters: self.daughters.iter().map(daughter).collect(),
        }
    }

    /// Where one daughter is a resonance and the other a particle: those two, and the sign that putting the
    /// resonance first gives the amplitude.
    pub(crate) fn resonance_and_bachelor(&self) -> Option<(&Self, usize, f64)> {
        match &self.daughters {
            [Chain::Split(split), Chain::Particle(index)] => Some((split, *index, 1.0)),
            [Chain::Particle(index), Chain::Split(split)] => {
                Some((split, *index, (-1f64).powi(self.l as i32)))
            }
            _ => None,
        }
    }
}
