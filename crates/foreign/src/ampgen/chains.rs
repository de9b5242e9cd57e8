//! One of AmpGen's chains as argand writes it: its waves, its labels, and the constant between the two conventions.

use argand_chains::{ChainText, SpinFactor, VertexText, WAVES};
use argand_core::SpinParity;
use argand_propagators::{BarrierForm, barrier_polynomial};

use super::Translation;
use super::decays::Node;
use super::table::{self, TableState};
use crate::draft::Resonance;
use crate::particles::parity_of;

/// The modifiers of a particle that are neither a wave nor a lineshape.
const REFUSED_MODIFIERS: [&str; 5] = ["NoSym", "Inco", "BgSpin0", "P1", "P2"];

/// What the vertices of a chain have given so far.
pub(super) struct ChainFactors {
    pub(super) weight: f64,
    pub(super) spin_factor: Option<SpinFactor>,
    /// The shared couplings that hold the factors which float.
    pub(super) times: Vec<String>,
    /// The final particles that no leaf has taken yet, each with its label.
    pub(super) unused: Vec<(&'static str, String)>,
}

/// A daughter as its mother's vertex sees it.
struct Daughter {
    text: ChainText,
    state: &'static TableState,
    /// The parity that its own decay gives it, if that conserves parity.
    parity: i8,
}

/// The spins and the orbital momentum of a vertex.
#[derive(Clone, Copy)]
struct VertexSpins {
    mother: usize,
    /// The higher comes first.
    daughters: [usize; 2],
    l: usize,
}

/// Returns the lowest orbital momentum that a decay allows.
fn lowest_l(mother: &TableState, [first, second]: [&TableState; 2], is_weak: bool) -> usize {
    let totals = first.spin.abs_diff(second.spin)..=first.spin + second.spin;
    let lowest = totals.map(|total| total.abs_diff(mother.spin)).min().unwrap_or(0);
    let breaks_parity = mother.parity * first.parity * second.parity * parity_of(lowest as i32) < 0;
    lowest + usize::from(breaks_parity && !is_weak && first.spin + second.spin > 0)
}

impl ChainFactors {
    /// Takes in how AmpGen's covariant tensor of a vertex differs from argand's, or says that this is not known.
    fn add_covariant(&mut self, VertexSpins { mother, daughters: [first, second], l }: VertexSpins) -> bool {
        match (mother, first, second, l) {
            (1, 1, 0, 1) | (2, 1, 0, 2) | (1, 2, 0, 2) => self.weight = -self.weight,
            (1, 2, 0, 1) => self.spin_factor = Some(SpinFactor::CovariantWithTrace),
            (0, 1, 0, 1) | (0, 2, 0, 2) | (0, 1, 1, 0..=2) | (0, 2, 1, 1 | 2) | (0, 2, 2, 0) => {}
            (1, 1, 0, 0 | 2) | (2, 1, 0, 1) | (2, 2, 0, 0) => {}
            _ => return first == 0 && mother == l && l <= 2,
        }
        true
    }

    fn add_barrier(&mut self, form: BarrierForm, l: usize) {
        if form == BarrierForm::Plain {
            self.weight *= barrier_polynomial(l, 0.0).sqrt();
        }
    }
}

impl<'a> Translation<'a> {
    /// Divides what a node has in brackets into its wave and its lineshape.
    fn brackets(node: &Node<'a>) -> Result<(Option<usize>, Option<&'a str>), String> {
        let mut wave = None;
        let mut lineshape = None;
        for modifier in &node.modifiers {
            match WAVES[..4].iter().position(|letter| letter == modifier) {
                Some(l) => wave = Some(l),
                None if REFUSED_MODIFIERS.contains(modifier)
                    || modifier.contains('=')
                    || lineshape.is_some() =>
                {
                    return Err(format!(
                        "the modifier `{modifier}` of `{}` is not one that argand knows",
                        node.name
                    ));
                }
                None if *modifier == "BL" => {
                    return Err(format!(
                        "`BL` of `{}` is no lineshape by itself; write `BW.BL` or `FormFactor.BL`",
                        node.name
                    ));
                }
                None => lineshape = Some(*modifier),
            }
        }
        Ok((wave, lineshape))
    }

    /// Notes the form of the parent's barrier, which must be the same in all chains.
    fn parent_vertex(&mut self, state: &TableState, written: Option<&'a str>) -> Result<BarrierForm, String> {
        let name = self.lineshape_name(state, written);
        if written.is_some() && (name.kind != "FormFactor" || !name.modifiers.is_empty()) {
            return Err(format!(
                "the parent has the lineshape `{}`, and can have only its barrier",
                name.text()
            ));
        }
        if *self.parent_barrier.get_or_insert(name.barrier()) != name.barrier() {
            return Err(
                "the parent has `BL` in some chains and not in others, and argand gives it one barrier"
                    .into(),
            );
        }
        Ok(name.barrier())
    }

    fn daughter(
        &mut self,
        node: &Node<'a>,
        factors: &mut ChainFactors,
        is_parent: bool,
    ) -> Result<Daughter, String> {
        let state = table::find(node.name)?;
        let (wave, lineshape) = Self::brackets(node)?;
        let [first, second] = match &node.daughters[..] {
            [] => {
                let position =
                    factors.unused.iter().position(|(name, _)| *name == node.name).unwrap_or_default();
                let text = ChainText::label(factors.unused.remove(position).1);
                return Ok(Daughter { text, state, parity: -1 });
            }
            [only] if lineshape.is_none() && !is_parent => return self.daughter(only, factors, false),
            [first, second] => [first, second].map(|daughter| self.daughter(daughter, factors, false)),
            others => {
                return Err(format!(
                    "`{node}` has {} daughters, and only two can be carried over",
                    others.len()
                ));
            }
        };
        let [first, second] = match (first, second) {
            (Ok(first), Ok(second)) => [first, second],
            (Err(reason), other) | (other, Err(reason)) => {
                self.remarks.kept(other);
                return Err(reason);
            }
        };
        let l = wave.unwrap_or_else(|| lowest_l(state, [first.state, second.state], is_parent));
        let spins = VertexSpins { mother: state.spin, daughters: [first.state.spin, second.state.spin], l };
        if self.is_canonical() {
            factors.weight *= if is_parent { f64::from(parity_of(l as i32)) } else { 1.0 };
        }
        if !(if self.is_canonical() { l < 4 } else { factors.add_covariant(spins) }) {
            return Err(format!(
                "the vertex {} → {} {} with L = {l}, as in `{node}`, is not one that argand can compare with its own",
                state.spin, first.state.spin, second.state.spin
            ));
        }

        let parity = first.parity * second.parity * parity_of(l as i32);
        let name = if is_parent {
            factors.add_barrier(self.parent_vertex(state, lineshape)?, l);
            state.argand_name().into()
        } else {
            let name = self.lineshape_name(state, lineshape);
            let shape = self.shape(state, &name)?;
            factors.weight *= shape.constant;
            factors.times.extend(shape.floating_factor);
            factors.add_barrier(shape.barrier, l);
            let resonance = Resonance {
                jp: SpinParity { twice_spin: 2 * state.spin, parity }.to_string(),
                lineshape: shape.lineshape,
                barrier: Some(shape.barrier).filter(|form| *form != BarrierForm::Plain),
                radius: self.radius(state)?,
                width_l: None,
            };
            self.draft.section.resonance(state.name, &name.text(), resonance)
        };
        Ok(Daughter {
            text: ChainText {
                name,
                vertex: VertexText::orbital(l),
                daughters: vec![first.text, second.text],
            },
            state,
            parity,
        })
    }

    /// Writes a sorted chain of the parent that ends in the final state.
    pub(super) fn chain_text(
        &mut self,
        node: &Node<'a>,
        factors: &mut ChainFactors,
    ) -> Result<ChainText, String> {
        Ok(self.daughter(node, factors, true)?.text)
    }
}
