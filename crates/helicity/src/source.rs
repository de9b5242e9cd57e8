//! A helicity model as an amplitude source.

use std::sync::{Arc, OnceLock};

use argand_chains::channels_through;
use argand_core::kinematics::dot;
use argand_core::tape::Tape;
use argand_core::{
    AmplitudeSource, Basis, Column, ComplexJet, Component, Decay, EventBlock, Jet, Label, Point,
    PreparedBlock, SamplingChannel, Separable, Subset, Variable,
};

use crate::definition::{HelicityDefinition, Tree};
use crate::expansion::{Expansion, position_in};
use crate::factors::{Factor, FactorValues, LineshapeSite};
use crate::images::images;
use crate::program;
use crate::separation::Separation;
use crate::spin_states::SpinStates;
use crate::variables::variables;

/// A compiled helicity model. Its basis holds all the terms once for each of the [`SpinStates::copies`].
///
/// A prepared block holds both parts of each product, by state and then by copy; then the squared masses that floating
/// factors read; and then the event terms of each of the `kept_sites`.
#[derive(Debug)]
pub(crate) struct Helicity {
    pub(crate) definition: Arc<HelicityDefinition>,
    pub(crate) fixed: Point,
    pub(crate) expansion: Expansion,
    pub(crate) states: SpinStates,
    basis: Basis,
    /// The systems whose masses floating factors read.
    pub(crate) kept_masses: Vec<Subset>,
    /// The floating lineshapes whose costly functions of the event do not float.
    kept_sites: Vec<LineshapeSite>,
    pub(crate) separation: Option<Separation>,
    /// This is recorded when events first need it, which many edits of a model never do.
    program: OnceLock<Tape>,
}

/// Names one wave of a component.
fn wave_label(component: &Label, wave: &str) -> Label {
    Label {
        name: format!("{} [{wave}]", component.name),
        latex: None,
        caption: component.caption.as_ref().map(|caption| format!("{caption} [{wave}]")),
    }
}

fn basis(
    definition: &HelicityDefinition,
    expansion: &Expansion,
    states: &SpinStates,
    point: &Point,
) -> Basis {
    let terms = &expansion.terms;
    let size = terms.len() * states.copies.len();
    let sum_of = |label: Label, has_term: &dyn Fn(usize) -> bool| Component {
        label,
        amplitudes: (0..size).filter(|amplitude| has_term(amplitude % terms.len())).collect(),
    };
    let registered = &definition.registered;
    let mut components = Vec::new();
    let mut groups = Vec::from_iter(
        registered
            .groups
            .iter()
            .map(|(label, members)| sum_of(label.clone(), &|term| members.contains(&terms[term].component))),
    );
    for (index, component) in registered.components.iter().enumerate() {
        components.push(sum_of(component.label.clone(), &|term| terms[term].component == index));
        let mut waves = Vec::new();
        terms
            .iter()
            .filter(|term| term.component == index)
            .flat_map(|term| &term.waves)
            .for_each(|wave| _ = position_in(&mut waves, wave));
        waves.sort_by_key(|(vertex, _)| vertex);
        let has_one_vertex = waves.iter().all(|(vertex, _)| *vertex == waves[0].0);
        for choice @ (vertex, wave) in waves {
            let name = if has_one_vertex { wave.to_string() } else { format!("{vertex} {wave}") };
            let has_wave = |term: usize| terms[term].component == index && terms[term].waves.contains(choice);
            groups.push(sum_of(wave_label(&component.label, &name), &has_wave));
        }
    }
    let mut floats = vec![false; terms.len()];
    expansion.products.iter().for_each(|product| floats[product.term] |= !product.floating.is_empty());
    let parameters = expansion.floating_factors.iter().flat_map(|factor| factor.parameters(definition));
    let mut shape_variables =
        Vec::from_iter(parameters.flat_map(|id| point[id].slopes().map(|(variable, _)| variable)));
    shape_variables.sort_unstable();
    shape_variables.dedup();
    let mut start = 0;
    let incoherent = states
        .copies
        .chunk_by(|copy, next| copy.entry.map(|[vector, _]| vector) == next.entry.map(|[vector, _]| vector));
    let ranges = incoherent.map(|copies| {
        let range = start..start + copies.len() * terms.len();
        start = range.end;
        range
    });
    Basis {
        states: states.count,
        terms: ranges.collect(),
        floats: floats.repeat(states.copies.len()),
        shape_variables,
        components,
        groups,
    }
}

impl Helicity {
    /// Compiles a model. `point` holds the fixed values, and its derivatives show which parameters float.
    pub(crate) fn new(definition: Arc<HelicityDefinition>, point: Point) -> Self {
        let expansion = Expansion::new(&definition, &point);
        let states = SpinStates::new(&definition, &point);
        let mut kept_masses = Vec::new();
        let mut kept_sites = Vec::new();
        for factor in &expansion.floating_factors {
            factor
                .masses(&definition)
                .into_iter()
                .for_each(|system| _ = position_in(&mut kept_masses, system));
            let Factor::Lineshape { decay, .. } = factor else { continue };
            let resonance = &definition.registered.resonances[decay.resonance];
            let mut parameters =
                resonance.lineshape.event_term_parameters().into_iter().chain([resonance.barrier.radius]);
            if parameters.all(|id| !point[id].varies()) {
                position_in(&mut kept_sites, *decay);
            }
        }
        Self {
            basis: basis(&definition, &expansion, &states, &point),
            separation: Separation::new(&definition, &expansion, &states),
            definition,
            fixed: point,
            expansion,
            states,
            kept_masses,
            kept_sites,
            program: OnceLock::new(),
        }
    }

    /// Computes the squared mass of each system of prompt particles that some of the `factors` read.
    fn squared_masses<'a>(
        &self,
        factors: impl Iterator<Item = &'a Factor>,
        events: &EventBlock,
    ) -> Vec<(Subset, Column)> {
        let prompt = self.decay().prompt();
        let mut systems = Vec::new();
        factors
            .flat_map(|factor| factor.masses(&self.definition))
            .for_each(|system| _ = position_in(&mut systems, system));
        let with_square = |system: Subset| {
            let momentum = events.momentum(system.members().map(|member| prompt[member]).collect());
            (system, dot(&momentum, &momentum))
        };
        systems.into_iter().map(with_square).collect()
    }

    /// Returns for each term the mean square that it would have over a block if none of its images cancelled, up to
    /// the size of its angular tensors.
    pub(crate) fn term_scales(&self, events: &EventBlock) -> Vec<f64> {
        let Expansion { terms, products, fixed_factors, floating_factors } = &self.expansion;
        let squares = self.squared_masses(fixed_factors.iter().chain(floating_factors), events);
        let squared_mass = |system| looked_up(&squares, system);
        let mut values = FactorValues::new(&self.definition, [&self.fixed; 2], &squared_mass);
        let [fixed, floating] = [fixed_factors, floating_factors].map(|factors| {
            Vec::from_iter(factors.iter().map(|factor| values.value(factor).norm_sqr().value().clone()))
        });
        let mut scales = vec![0.0; terms.len()];
        for product in products {
            for summand in &product.summands {
                let factors = summand.factors.iter().map(|factor| &fixed[*factor]);
                let factors = factors.chain(product.floating.iter().map(|factor| &floating[*factor]));
                scales[product.term] +=
                    factors.fold(Column::ONE, |square, factor| square.product(1.0, factor)).sum();
            }
        }
        scales
    }

    /// Returns the products of a prepared block, by state and then by copy.
    pub(crate) fn fixed_products(prepared: &PreparedBlock) -> impl Iterator<Item = ComplexJet> {
        prepared.0[0].as_chunks().0.iter().map(|[re, im]| ComplexJet::new(re.clone(), im.clone()))
    }

    /// Multiplies the floating factors of each of some `products`.
    pub(crate) fn floating_shapes(
        &self,
        products: impl Iterator<Item = usize>,
        mut values: FactorValues<'_>,
    ) -> Vec<ComplexJet> {
        let mut known = vec![None; self.expansion.floating_factors.len()];
        let shape = |product: usize| {
            self.expansion.products[product].floating.iter().fold(ComplexJet::one(), |shape, factor| {
                &shape
                    * &*known[*factor]
                        .get_or_insert_with(|| values.value(&self.expansion.floating_factors[*factor]))
            })
        };
        products.map(shape).collect()
    }

    fn channels_of(&self, tree: &Tree, point: &Point) -> Vec<SamplingChannel> {
        let (resonance, daughters) = match tree {
            Tree::Particle(position) => {
                return vec![SamplingChannel::of_particle(self.decay().prompt()[*position], self.decay())];
            }
            Tree::Decay(vertex, daughters) => {
                (vertex.resonance.map(|index| &self.definition.registered.resonances[index]), daughters)
            }
        };
        let others = daughters[1..].iter().map(|daughter| self.channels_of(daughter, point));
        let rest = others.reduce(|second, third| channels_through(None, [second, third], point));
        channels_through(resonance, [self.channels_of(&daughters[0], point), rest.unwrap_or_default()], point)
    }
}

fn looked_up(squares: &[(Subset, Column)], system: Subset) -> Column {
    squares.iter().find(|(known, _)| *known == system).map(|(_, square)| square.clone()).unwrap_or_default()
}

impl AmplitudeSource for Helicity {
    fn decay(&self) -> &Decay {
        &self.definition.decay
    }

    fn basis(&self) -> &Basis {
        &self.basis
    }

    fn couplings(&self, point: &Point) -> Vec<ComplexJet> {
        let of_terms =
            Vec::from_iter(self.expansion.terms.iter().map(|term| term.coupling(&self.definition, point)));
        let of_copies = self.states.factors(&self.definition, point);
        of_copies.iter().flat_map(|factor| of_terms.iter().map(move |coupling| coupling * factor)).collect()
    }

    fn prepare(&self, events: &EventBlock) -> PreparedBlock {
        let Expansion { products, fixed_factors, floating_factors, .. } = &self.expansion;
        let squares = self.squared_masses(fixed_factors.iter().chain(floating_factors), events);
        let squared_mass = |system| looked_up(&squares, system);
        let mut values = FactorValues::new(&self.definition, [&self.fixed; 2], &squared_mass);
        let factors = Vec::from_iter(fixed_factors.iter().map(|factor| values.value(factor)));
        let momenta = self.decay().frame.at_rest(&events.momenta, &events.momentum(self.decay().all()));
        let inputs = momenta
            .iter()
            .flatten()
            .chain(factors.iter().flat_map(|factor| [factor.re.value(), factor.im.value()]));
        let program =
            self.program.get_or_init(|| program::record(&self.definition, &self.expansion, &self.states));
        let mut outputs = program.run(&Vec::from_iter(inputs));

        let copies = self.states.copies.len();
        let states = self.states.count;
        let mut ordered = Vec::with_capacity(outputs.len());
        for (state, copy) in (0..states).flat_map(|state| (0..copies).map(move |copy| (state, copy))) {
            for product in 0..products.len() {
                let parts = &mut outputs[2 * ((product * copies + copy) * states + state)..][..2];
                ordered.extend(parts.iter_mut().map(|part| Jet::from(std::mem::take(part))));
            }
        }
        let masses = self.kept_masses.iter().map(|system| squared_mass(*system).into()).collect();
        let event_terms = self.kept_sites.iter().map(|site| values.event_terms(site));
        PreparedBlock([ordered, masses].into_iter().chain(event_terms).collect())
    }

    fn amplitudes(&self, prepared: &PreparedBlock, point: &Point) -> Vec<ComplexJet> {
        let Expansion { products, floating_factors, .. } = &self.expansion;
        let fixed = Vec::from_iter(Self::fixed_products(prepared));
        if floating_factors.is_empty() {
            return fixed;
        }
        let squares = Vec::from_iter(
            self.kept_masses.iter().copied().zip(prepared.0[1].iter().map(|square| square.value().clone())),
        );
        let squared_mass = |system| looked_up(&squares, system);
        let event_terms =
            self.kept_sites.iter().copied().zip(prepared.0[2..].iter().map(Vec::as_slice)).collect();
        let values = FactorValues::new(&self.definition, [&self.fixed, point], &squared_mass)
            .with_event_terms(event_terms);
        let shapes = self.floating_shapes(0..products.len(), values);
        let mut amplitudes = Vec::with_capacity(self.basis.states * self.basis.size());
        for of_copy in fixed.chunks(products.len()) {
            let mut first = 0;
            for of_term in products.chunk_by(|product, next| product.term == next.term) {
                let range = first..first + of_term.len();
                first = range.end;
                amplitudes.push(ComplexJet::dot(&shapes[range.clone()], &of_copy[range]));
            }
        }
        amplitudes
    }

    fn channels(&self, point: &Point) -> Vec<SamplingChannel> {
        let mut channels = Vec::new();
        for (_, chain) in
            self.definition.components.iter().flat_map(|component| images(component, &self.definition.prompt))
        {
            self.channels_of(&chain, point)
                .into_iter()
                .for_each(|channel| _ = position_in(&mut channels, channel));
        }
        channels
    }

    fn variables(&self) -> Vec<Variable> {
        variables(&self.definition)
    }

    fn separable(&self) -> Option<&dyn Separable> {
        self.separation.is_some().then_some(self)
    }
}
