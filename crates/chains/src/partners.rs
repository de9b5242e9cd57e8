//! The other charge states of a chain, with the weights that isospin and G parity give them.
//!
//! A strong decay's amplitude is a product of Clebsch–Gordan coefficients, one at each vertex. Putting the labels on the
//! leaves in every way gives its charge states. A state without strangeness also has the G-conjugate decays, in which
//! kaons and antikaons have changed places: G turns K into K̄ and K̄ into −K, and K_S and K_L are K⁰ ± K̄⁰.

use argand_core::{Decay, Particle, particle};
use indexmap::IndexMap;

use crate::angular_momentum::clebsch_gordan;
use crate::resonance::combinations;
use crate::syntax::ChainText;
use crate::table::{Ending, family_of, find};

/// A chain that ends in this stands for the sum of its charge states.
pub const WITH_PARTNERS: &str = " + partners";

/// Returns the chain alone, if it is written with its partners.
pub fn without_partners(written: &str) -> Option<&str> {
    written.trim_end().strip_suffix("partners")?.trim_end().strip_suffix('+')
}

/// One term of the sum.
#[derive(Clone, Debug)]
pub(crate) struct Partner {
    pub(crate) weight: f64,
    pub(crate) chain: ChainText,
}

/// A prompt particle with one choice of its strangeness.
#[derive(Clone, Copy)]
struct Leaf<'a> {
    label: &'a str,
    particle: &'static Particle,
    twice_isospin: i8,
    strangeness: i8,
}

/// A state of definite isospin, with the amplitude for its decay into some leaves.
struct IsospinState {
    twice_isospin: i8,
    charge: i8,
    baryon_number: i8,
    strangeness: i8,
    decay: Partner,
}

impl Leaf<'_> {
    fn is_kaon(&self) -> bool {
        self.twice_isospin == 1 && self.particle.baryon_number == 0
    }

    /// Whether the two are members of one multiplet, or are a kaon and an antikaon.
    fn is_like(&self, other: &Self) -> bool {
        let numbers = |leaf: &Self| (leaf.twice_isospin, leaf.particle.baryon_number, leaf.strangeness.abs());
        numbers(self) == numbers(other)
            && (self.twice_isospin > 0 || self.particle.name == other.particle.name)
    }
}

impl IsospinState {
    /// Returns twice its isospin, and twice the third component of that.
    fn isospin(&self) -> [i32; 2] {
        [self.twice_isospin, 2 * self.charge - self.baryon_number - self.strangeness].map(i32::from)
    }
}

fn labels(text: &ChainText) -> Vec<&str> {
    if text.daughters.is_empty() {
        vec![&text.name]
    } else {
        text.daughters.iter().flat_map(labels).collect()
    }
}

/// Lists what a label can stand for, which for a K_S is a K⁰ and a K̄⁰. The list is empty if it has no isospin to speak of.
fn leaves_of<'a>(label: &'a str, decay: &Decay) -> Vec<Leaf<'a>> {
    let known = decay.labelled(label).and_then(|found| particle(&decay.particle(found).particle));
    let Some((particle, twice_isospin)) =
        known.filter(|known| !known.is_heavy).and_then(|known| Some((known, known.twice_isospin?)))
    else {
        return Vec::new();
    };
    let choices = particle.strangeness.map_or(vec![1, -1], |strangeness| vec![strangeness]);
    choices.into_iter().map(|strangeness| Leaf { label, particle, twice_isospin, strangeness }).collect()
}

/// Puts the next of the `leaves` into the chain. The result is `None` if isospin forbids that, or is not known.
fn filled<'a>(text: &ChainText, leaves: &mut impl Iterator<Item = Leaf<'a>>) -> Option<IsospinState> {
    let [first, second] = &text.daughters[..] else {
        let Leaf { label, particle, twice_isospin, strangeness } =
            leaves.next().filter(|_| text.daughters.is_empty())?;
        let weight = if particle.name == "KL" && strangeness < 0 { -1.0 } else { 1.0 };
        let decay = Partner { weight, chain: ChainText::label(label) };
        return Some(IsospinState {
            twice_isospin,
            charge: particle.charge,
            baryon_number: particle.baryon_number,
            strangeness,
            decay,
        });
    };
    let first = filled(first, leaves)?;
    let second = filled(second, leaves)?;
    let family = family_of(&text.name)?;
    let charge = first.charge + second.charge;
    let baryon_number = first.baryon_number + second.baryon_number;
    let strangeness = first.strangeness + second.strangeness;
    let state = family.state_with(charge, baryon_number, strangeness)?;
    let name = match find(&text.name) {
        Some((multiplet, ending)) if ending != Ending::default() => {
            multiplet.name.clone() + &multiplet.ending_text(state)
        }
        _ => text.name.clone(),
    };
    let coefficient = clebsch_gordan(first.isospin(), second.isospin(), family.twice_isospin.into());
    let weight = coefficient * first.decay.weight * second.decay.weight;
    let chain = ChainText {
        name,
        vertex: text.vertex.clone(),
        daughters: vec![first.decay.chain, second.decay.chain],
    };
    let decay = Partner { weight, chain };
    (weight.abs() > 1e-9).then_some(IsospinState {
        twice_isospin: family.twice_isospin,
        charge,
        baryon_number,
        strangeness,
        decay,
    })
}

/// Returns the factor of a term whose `leaves` stand in place of the `written` ones: 1 if the kaons keep their
/// strangeness, and the G parities if they all change it.
fn conjugation_factor(text: &ChainText, written: &[Leaf<'_>], leaves: &[Leaf<'_>]) -> Option<f64> {
    let pairs = || written.iter().zip(leaves);
    if pairs().all(|(old, new)| old.strangeness == new.strangeness) {
        return Some(1.0);
    }
    pairs().all(|(old, new)| old.strangeness == -new.strangeness).then_some(())?;
    let of_leaf =
        |leaf: &Leaf<'_>| if leaf.is_kaon() { Some(leaf.strangeness) } else { leaf.particle.g_parity() };
    Some(f64::from(family_of(&text.name)?.g_parity? * written.iter().map(of_leaf).product::<Option<i8>>()?))
}

/// Lists every order of the `choices` in which each stands in the place of one that is like it. Their own order is first.
fn arrangements<'a, 'b>(choices: &'b [Vec<Leaf<'a>>]) -> Vec<Vec<&'b Vec<Leaf<'a>>>> {
    let mut orders: Vec<Vec<&Vec<Leaf<'_>>>> = vec![Vec::new()];
    for place in choices {
        let longer = |order: &Vec<&'b Vec<Leaf<'a>>>| {
            let is_unused =
                |choice: &&Vec<Leaf<'_>>| order.iter().all(|used| used[0].label != choice[0].label);
            let fitting = choices.iter().filter(|choice| choice[0].is_like(&place[0])).filter(is_unused);
            Vec::from_iter(fitting.map(|choice| [&order[..], &[choice]].concat()))
        };
        orders = orders.iter().flat_map(longer).collect();
    }
    orders
}

/// Returns a text that two chains share if they differ only by the order of daughters, or by identical particles.
fn skeleton(text: &ChainText, decay: &Decay) -> String {
    if text.daughters.is_empty() {
        return decay.particle(text.subset(decay)).particle;
    }
    let mut daughters = Vec::from_iter(text.daughters.iter().map(|daughter| skeleton(daughter, decay)));
    daughters.sort_unstable();
    let name = find(&text.name).map_or(&text.name, |(multiplet, _)| &multiplet.name);
    format!("{name}{}{{{}}}", text.vertex, daughters.join(","))
}

/// Lists the charge states of a decay in which every vertex conserves isospin.
fn charge_states(text: &ChainText, decay: &Decay) -> Option<Vec<Partner>> {
    let choices = Vec::from_iter(labels(text).into_iter().map(|label| leaves_of(label, decay)));
    // Two baryons of one multiplet would need the sign of their exchange.
    let baryons = Vec::from_iter(choices.iter().flatten().filter(|leaf| leaf.particle.baryon_number != 0));
    baryons
        .iter()
        .all(|leaf| baryons.iter().filter(|other| other.is_like(leaf)).count() == 1)
        .then_some(())?;
    let written = combinations(choices.iter().cloned())
        .into_iter()
        .find(|leaves| filled(text, &mut leaves.iter().copied()).is_some())?;
    let sum_of = |order: Vec<&Vec<Leaf<'_>>>| {
        let term = |leaves: Vec<Leaf<'_>>| {
            let Partner { weight, chain } = filled(text, &mut leaves.iter().copied())?.decay;
            Some(Partner { weight: weight * conjugation_factor(text, &written, &leaves)?, chain })
        };
        let terms = combinations(order.into_iter().cloned()).into_iter().filter_map(term);
        terms
            .reduce(|sum, term| Partner { weight: sum.weight + term.weight, ..sum })
            .filter(|sum| sum.weight.abs() > 1e-9)
    };
    // The terms of one skeleton are one amplitude, to which each adds as much as the first.
    let mut by_skeleton = IndexMap::<String, (Partner, f64)>::new();
    for term in arrangements(&choices).into_iter().filter_map(sum_of) {
        by_skeleton.entry(skeleton(&term.chain, decay)).or_insert((term, 0.0)).1 += 1.0;
    }
    let mut states = Vec::from_iter(
        by_skeleton.into_values().map(|(term, count)| Partner { weight: count * term.weight, ..term }),
    );
    let first = states.first_mut().filter(|first| labels(&first.chain) == labels(text))?;
    first.chain = text.clone();
    let scale = first.weight;
    states.iter_mut().for_each(|state| state.weight /= scale);
    Some(states)
}

/// Lists a chain's charge states. The first is the chain itself, with the weight 1.
pub(crate) fn partners(text: &ChainText, decay: &Decay) -> Vec<Partner> {
    let joined = |daughters: Vec<Partner>| Partner {
        weight: daughters.iter().map(|daughter| daughter.weight).product(),
        chain: ChainText {
            daughters: daughters.into_iter().map(|daughter| daughter.chain).collect(),
            ..text.clone()
        },
    };
    let of_daughters = || {
        combinations(text.daughters.iter().map(|daughter| partners(daughter, decay)))
            .into_iter()
            .map(joined)
            .collect()
    };
    charge_states(text, decay).unwrap_or_else(of_daughters)
}
