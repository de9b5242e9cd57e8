//! A model multiplied out into terms, each with one wave at every vertex and one coupling.

use argand_chains::{WaveName, combinations};
use argand_core::{ComplexJet, Point};
use indexmap::IndexMap;
use num_complex::Complex64;

use crate::definition::{Coefficient, HelicityDefinition, Tree};
use crate::factors::{Factor, LineshapeSite, VertexSite};
use crate::images::images;
use crate::tensors::AngularTree;

/// The choices that give a term a coupling of its own.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Signature {
    /// The name of each named vertex, with the position of its wave.
    waves: Vec<(String, usize)>,
    /// Each resonance with the part of its lineshape whose coefficient floats.
    parts: Vec<(usize, usize)>,
}

/// The chains of a component that have the same product of couplings.
#[derive(Debug)]
pub(crate) struct Term {
    pub(crate) component: usize,
    /// The wave that it has at each named vertex where there are several.
    pub(crate) waves: Vec<(String, WaveName)>,
    coefficients: Vec<Coefficient>,
    parts: Vec<(usize, usize)>,
}

/// One image of a chain, apart from its floating factors.
#[derive(Debug)]
pub(crate) struct Summand {
    pub(crate) weight: f64,
    pub(crate) tree: AngularTree,
    /// The positions of its fixed factors.
    pub(crate) factors: Vec<usize>,
}

/// The part of a term in which the same factors float. A term in which none does is one product.
#[derive(Debug)]
pub(crate) struct Product {
    pub(crate) term: usize,
    /// The positions of the floating factors.
    pub(crate) floating: Vec<usize>,
    pub(crate) summands: Vec<Summand>,
}

/// The waves of one prompt particle's decays that have the same floating coefficients.
#[derive(Clone, Debug, Default)]
pub(crate) struct EndingTerm {
    pub(crate) floating: Vec<Coefficient>,
    /// Each has the product of its fixed coefficients.
    pub(crate) summands: Vec<(Complex64, AngularTree)>,
}

#[derive(Debug, Default)]
pub(crate) struct Expansion {
    pub(crate) terms: Vec<Term>,
    pub(crate) products: Vec<Product>,
    pub(crate) fixed_factors: Vec<Factor>,
    pub(crate) floating_factors: Vec<Factor>,
}

/// Finds an item in a list, to which it is added if it is new.
pub(crate) fn position_in<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().position(|known| *known == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}

impl Term {
    pub(crate) fn coupling(&self, definition: &HelicityDefinition, point: &Point) -> ComplexJet {
        let registered = &definition.registered;
        let own = registered.components[self.component].factors.iter().map(|id| point[*id].clone());
        let of_waves = self.coefficients.iter().map(|coefficient| coefficient.value(point));
        let of_parts = self.parts.iter().map(|(resonance, part)| {
            registered.resonances[*resonance].lineshape.coefficients(point).swap_remove(*part)
        });
        own.chain(of_waves).chain(of_parts).fold(ComplexJet::one(), |product, factor| &product * &factor)
    }
}

/// Lists for each vertex of a chain the parts of its lineshape that can be chosen.
fn part_lists(chain: &Tree, definition: &HelicityDefinition, point: &Point) -> Vec<Vec<Option<usize>>> {
    let parts = |resonance: Option<usize>| {
        resonance.map_or(vec![None], |index| definition.registered.resonances[index].selectable_parts(point))
    };
    chain.vertices().iter().map(|(vertex, _)| parts(vertex.resonance)).collect()
}

/// Counts the terms of a chain, without listing them.
pub(crate) fn term_count(chain: &Tree, definition: &HelicityDefinition, point: &Point) -> f64 {
    let waves = chain.vertices().into_iter().map(|(vertex, _)| vertex.waves.len());
    waves.chain(part_lists(chain, definition, point).iter().map(Vec::len)).map(|count| count as f64).product()
}

/// Describes the term that a chain has for one choice of waves and of lineshape parts, and lists its factors.
fn term_of(
    definition: &HelicityDefinition,
    component: usize,
    chain: &Tree,
    waves: &[usize],
    parts: &[Option<usize>],
) -> (Signature, Term, Vec<Factor>) {
    let mut signature = Signature::default();
    let mut term = Term { component, waves: Vec::new(), coefficients: Vec::new(), parts: Vec::new() };
    let mut factors = Vec::new();
    let mut lineshapes = Vec::new();
    for (((vertex, daughters), &position), &part) in chain.vertices().into_iter().zip(waves).zip(parts) {
        let wave = &vertex.waves[position];
        let site = VertexSite::new(vertex, daughters);
        factors.extend(site.barrier_factors(wave.barrier_l, vertex.barrier_of(wave)));
        if let Some(name) = &vertex.name {
            signature.waves.push((name.clone(), position));
            term.coefficients.push(wave.coefficient.clone());
            term.waves.extend(wave.name.filter(|_| vertex.waves.len() > 1).map(|wave| (name.clone(), wave)));
        }
        if let Some(resonance) = vertex.resonance {
            let decay = LineshapeSite { site, resonance, l: definition.width_l(vertex) };
            lineshapes.push(Factor::Lineshape { decay, part });
            term.parts.extend(part.map(|part| (resonance, part)));
        }
    }
    term.parts.sort_unstable();
    signature.parts.clone_from(&term.parts);
    signature.waves.sort_unstable();
    // Real factors come before complex ones, which halves their cost.
    (signature, term, [factors, lineshapes].concat())
}

impl Expansion {
    /// Expands a model. `point` holds the fixed values, and its derivatives show which parameters float.
    pub(crate) fn new(definition: &HelicityDefinition, point: &Point) -> Self {
        let mut expansion = Self::default();
        let mut terms = IndexMap::new();
        let mut products = IndexMap::<_, Vec<Summand>>::new();
        for (component, chains) in definition.components.iter().enumerate() {
            for (weight, chain) in images(chains, &definition.prompt) {
                let selections = combinations(part_lists(&chain, definition, point));
                for waves in chain.wave_choices() {
                    for parts in &selections {
                        let (signature, term, factors) =
                            term_of(definition, component, &chain, &waves, parts);
                        let entry = terms.entry((component, signature));
                        let position = entry.index();
                        entry.or_insert(term);
                        let [floating, factors] = expansion.place(factors, definition, point);
                        let tree = AngularTree::new(&chain, &mut waves.iter().copied());
                        products.entry((position, floating)).or_default().push(Summand {
                            weight,
                            tree,
                            factors,
                        });
                    }
                }
            }
        }
        products.sort_keys();
        let products =
            products.into_iter().map(|((term, floating), summands)| Product { term, floating, summands });
        Self { terms: terms.into_values().collect(), products: products.collect(), ..expansion }
    }

    /// Returns the positions of some factors among the floating ones, and among the fixed ones.
    fn place(
        &mut self,
        factors: Vec<Factor>,
        definition: &HelicityDefinition,
        point: &Point,
    ) -> [Vec<usize>; 2] {
        let mut floating = Vec::new();
        let mut fixed = Vec::new();
        for factor in factors {
            if factor.parameters(definition).iter().any(|id| point[*id].varies()) {
                floating.push(position_in(&mut self.floating_factors, factor));
            } else {
                fixed.push(position_in(&mut self.fixed_factors, factor));
            }
        }
        [floating, fixed]
    }
}

/// Expands what becomes of one prompt particle. With nothing floating in it, that is one term.
pub(crate) fn ending_terms(ending: &Tree, point: &Point) -> Vec<EndingTerm> {
    let vertices = ending.vertices();
    let mut terms = IndexMap::<_, EndingTerm>::new();
    for waves in ending.wave_choices() {
        let coefficients =
            vertices.iter().zip(&waves).map(|((vertex, _), wave)| &vertex.waves[*wave].coefficient);
        let (floating, fixed): (Vec<_>, Vec<_>) =
            coefficients.enumerate().partition(|(_, coefficient)| coefficient.value(point).varies());
        let term = terms
            .entry(Vec::from_iter(floating.iter().map(|(vertex, _)| (*vertex, waves[*vertex]))))
            .or_default();
        term.floating = floating.into_iter().map(|(_, coefficient)| coefficient.clone()).collect();
        let weight = fixed.iter().map(|(_, coefficient)| coefficient.value(point).number()).product();
        term.summands.push((weight, AngularTree::new(ending, &mut waves.iter().copied())));
    }
    terms.into_values().collect()
}
