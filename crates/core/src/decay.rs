//! A parent and its final state.

use crate::frame::{Orientation, ParentFrame};
use crate::species::Species;

/// A set of final-state particles, by their positions in the decay.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Subset(u8);

impl Subset {
    /// Makes the set of the particles at these positions.
    pub fn of(members: impl IntoIterator<Item = usize>) -> Self {
        Self(members.into_iter().fold(0, |bits, member| bits | 1 << member))
    }

    pub fn members(self) -> impl Iterator<Item = usize> + Clone {
        (0..8).filter(move |member| self.0 >> member & 1 == 1)
    }

    pub fn size(self) -> usize {
        self.0.count_ones() as usize
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// Whether every member of `other` is one of this set.
    pub fn contains(self, other: Self) -> bool {
        other.0 & !self.0 == 0
    }

    /// Lists all the non-empty subsets, smaller ones first.
    pub fn subsets(self) -> Vec<Self> {
        let mut subsets: Vec<Self> = (1..=self.0).filter(|bits| bits & !self.0 == 0).map(Self).collect();
        subsets.sort_by_key(|subset| (subset.size(), subset.members().collect::<Vec<_>>()));
        subsets
    }

    /// Replaces each member i by `permutation[i]`.
    pub fn permuted(self, permutation: &[usize]) -> Self {
        Self::of(self.members().map(|member| permutation[member]))
    }
}

/// The union of some sets.
impl FromIterator<Subset> for Subset {
    fn from_iter<I: IntoIterator<Item = Subset>>(parts: I) -> Self {
        parts.into_iter().fold(Self(0), Self::union)
    }
}

/// One particle of the final state.
#[derive(Clone, Debug, PartialEq)]
pub struct FinalParticle {
    /// The name by which chains and sample columns call the particle.
    pub label: String,
    /// The particle's species. Particles of one species are identical.
    pub particle: String,
    /// The particle's mass in GeV.
    pub mass: f64,
}

/// A particle such as the Λ, whose mass is fixed and whose daughters are in the final state.
#[derive(Clone, Debug, PartialEq)]
pub struct NarrowParticle {
    pub label: String,
    pub particle: String,
    /// The particle's mass in GeV.
    pub mass: f64,
    /// The final-state particles of each daughter, which is one of them or another narrow particle.
    pub daughters: Vec<Subset>,
    /// What a chain would have in brackets at this decay.
    pub vertex: Option<String>,
}

impl NarrowParticle {
    /// Returns the final-state particles that it ends in.
    pub fn subset(&self) -> Subset {
        self.daughters.iter().copied().collect()
    }
}

/// Two identical particles, final or narrow, whose exchange leaves the decay what it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Twins {
    pub pair: [Subset; 2],
    /// The order of the final-state particles once the two are exchanged.
    pub exchanged: Vec<usize>,
}

/// A parent and the particles that it decays to. A narrow particle is known by the subset that it ends in.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Decay {
    /// The parent's name.
    pub parent: String,
    /// The parent's mass in GeV.
    pub parent_mass: f64,
    /// The particles of the final state, in the order in which events hold their momenta.
    pub finals: Vec<FinalParticle>,
    /// The narrow particles. Each follows any that it decays to.
    pub narrow: Vec<NarrowParticle>,
    /// The quantum numbers that the model gives. Any other particle has those of the table.
    pub species: Vec<Species>,
    pub frame: ParentFrame,
    pub orientation: Orientation,
}

/// Lists the orders of some items in which each place holds one of the same kind, the identity first.
pub fn exchanges<T: PartialEq>(kinds: &[T]) -> Vec<Vec<usize>> {
    kinds.iter().fold(vec![Vec::new()], |partial, kind| {
        let extend = |start: &Vec<usize>| {
            let fitting = (0..kinds.len()).filter(|next| kinds[*next] == *kind && !start.contains(next));
            Vec::from_iter(fitting.map(|next| [start.as_slice(), &[next]].concat()))
        };
        partial.iter().flat_map(extend).collect()
    })
}

impl Decay {
    /// Makes an isotropic decay without narrow particles.
    pub fn new(parent: impl Into<String>, parent_mass: f64, finals: Vec<FinalParticle>) -> Self {
        Self { parent: parent.into(), parent_mass, finals, ..Self::default() }
    }

    /// Whether a sample that was read for this decay would be read in the same way for the `other`.
    pub fn reads_like(&self, other: &Self) -> bool {
        self.parent == other.parent
            && self.parent_mass == other.parent_mass
            && self.finals == other.finals
            && self.frame.cms == other.frame.cms
    }

    /// Whether the intensity can depend on how the whole event is turned.
    pub fn is_oriented(&self) -> bool {
        self.orientation != Orientation::Isotropic
    }

    /// Returns the set of all final-state particles.
    pub fn all(&self) -> Subset {
        Subset::of(0..self.finals.len())
    }

    /// Lists the labels of the final-state particles.
    pub fn labels(&self) -> Vec<&str> {
        self.finals.iter().map(|particle| particle.label.as_str()).collect()
    }

    /// Lists the labels of the final-state particles, and then of the narrow ones.
    pub fn all_labels(&self) -> Vec<&str> {
        self.labels().into_iter().chain(self.narrow.iter().map(|narrow| narrow.label.as_str())).collect()
    }

    /// Finds the position of the final-state particle with this label.
    pub fn position(&self, label: &str) -> Option<usize> {
        self.finals.iter().position(|particle| particle.label == label)
    }

    /// Finds the final or narrow particle with this label.
    pub fn labelled(&self, label: &str) -> Option<Subset> {
        let narrow = self.narrow.iter().find(|narrow| narrow.label == label);
        self.position(label).map(|position| Subset::of([position])).or(narrow.map(NarrowParticle::subset))
    }

    /// Finds the narrow particle that ends in exactly this `subset`.
    pub fn narrow_at(&self, subset: Subset) -> Option<&NarrowParticle> {
        self.narrow.iter().find(|narrow| narrow.subset() == subset)
    }

    /// Describes a final or a narrow particle.
    pub fn particle(&self, subset: Subset) -> FinalParticle {
        match self.narrow_at(subset).cloned() {
            Some(NarrowParticle { label, particle, mass, .. }) => FinalParticle { label, particle, mass },
            None => self.finals[subset.members().next().unwrap_or_default()].clone(),
        }
    }

    /// Returns the quantum numbers of the particles that have this name.
    pub fn species_of(&self, name: &str) -> Species {
        let given = self.species.iter().find(|species| species.name == name);
        given.cloned().unwrap_or_else(|| Species::named(name))
    }

    /// Returns the decay to the prompt particles alone, without any orientation.
    #[must_use]
    pub fn to_prompt(&self) -> Self {
        let finals = self.prompt().into_iter().map(|particle| self.particle(particle)).collect();
        Self { species: self.species.clone(), ..Self::new(&self.parent, self.parent_mass, finals) }
    }

    /// Divides a subset into as few final and narrow particles as make it up, in the order of their first members.
    pub fn parts(&self, subset: Subset) -> Vec<Subset> {
        let mut parts = Vec::<Subset>::new();
        for member in subset.members().map(|member| Subset::of([member])) {
            let mut outermost_first = self.narrow.iter().rev().map(NarrowParticle::subset);
            let part = outermost_first.find(|narrow| narrow.contains(member) && subset.contains(*narrow));
            parts.extend(Some(part.unwrap_or(member)).filter(|part| !parts.contains(part)));
        }
        parts
    }

    /// Lists the prompt particles, which are the final and narrow ones that are no narrow one's daughter.
    pub fn prompt(&self) -> Vec<Subset> {
        self.parts(self.all())
    }

    /// Lists the systems of two or more prompt particles but not all of them, smaller ones first.
    pub fn subsystems(&self) -> Vec<Subset> {
        let prompt = self.prompt();
        let choices = Subset::of(0..prompt.len()).subsets().into_iter();
        choices
            .filter(|chosen| (2..prompt.len()).contains(&chosen.size()))
            .map(|chosen| chosen.members().map(|member| prompt[member]).collect())
            .collect()
    }

    /// Finds the innermost narrow particle of which `subset` is only a part.
    pub fn narrow_around(&self, subset: Subset) -> Option<&NarrowParticle> {
        self.narrow.iter().find(|narrow| narrow.subset().contains(subset) && narrow.subset() != subset)
    }

    /// Returns the lowest invariant mass of `subset`.
    pub fn threshold(&self, subset: Subset) -> f64 {
        let mass = |part: Subset| match self.narrow_at(part) {
            Some(narrow) => narrow.mass,
            None => part.members().map(|member| self.finals[member].mass).sum(),
        };
        self.parts(subset).into_iter().map(mass).sum()
    }

    /// Returns the lowest and highest invariant mass of `subset`.
    pub fn mass_range(&self, subset: Subset) -> [f64; 2] {
        let narrow = self.narrow_around(subset);
        let whole = narrow.map_or(self.all(), NarrowParticle::subset);
        let available = narrow.map_or(self.parent_mass, |narrow| narrow.mass);
        [self.threshold(subset), available - self.threshold(whole.without(subset))]
    }

    /// Lists every exchange of identical particles, the identity first. A narrow particle is exchanged only whole.
    pub fn permutations(&self) -> Vec<Vec<usize>> {
        let mut orders = exchanges(&Vec::from_iter(self.finals.iter().map(|entry| &entry.particle)));
        orders.retain(|order| {
            self.narrow.iter().all(|narrow| {
                self.narrow_at(narrow.subset().permuted(order))
                    .is_some_and(|image| image.particle == narrow.particle)
            })
        });
        orders
    }

    /// Lists the pairs of identical particles. Putting each in order, one after another, sorts them all.
    pub fn twins(&self) -> Vec<Twins> {
        let permutations = self.permutations();
        let daughters = self.narrow.iter().rev().map(|narrow| narrow.daughters.clone());
        let mut twins = Vec::new();
        for siblings in std::iter::once(self.prompt()).chain(daughters) {
            for (position, &first) in siblings.iter().enumerate() {
                for &second in &siblings[position + 1..] {
                    let others = self.all().without(first.union(second));
                    let exchanged = permutations.iter().find(|order| {
                        first.permuted(order) == second && others.members().all(|other| order[other] == other)
                    });
                    twins.extend(
                        exchanged.map(|order| Twins { pair: [first, second], exchanged: order.clone() }),
                    );
                }
            }
        }
        twins
    }
}
