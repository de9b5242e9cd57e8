//! The amplitudes as sums of products of a fixed factor and a floating function of one mass.

use argand_core::{Column, ComplexJet, Point, PreparedBlock, Separable, SeparableProduct, Subset};

use crate::definition::HelicityDefinition;
use crate::expansion::{Expansion, Product, position_in};
use crate::factors::FactorValues;
use crate::source::Helicity;
use crate::spin_states::SpinStates;

/// The readers accept a parent that is a twentieth too heavy.
const HEAVIER_PARENT: f64 = 0.051;

/// What a source needs to implement [`Separable`].
#[derive(Debug)]
pub(crate) struct Separation {
    /// The prompt particles whose squared mass each variable is.
    systems: Vec<Subset>,
    ranges: Vec<[f64; 2]>,
    products: Vec<SeparableProduct>,
}

impl Separation {
    /// Separates the amplitudes, or gives `None` if nothing floats or if what floats in some product depends on more
    /// than one mass.
    pub(crate) fn new(
        definition: &HelicityDefinition,
        expansion: &Expansion,
        states: &SpinStates,
    ) -> Option<Self> {
        let masses = |product: &Product| {
            Vec::from_iter(
                product
                    .floating
                    .iter()
                    .flat_map(|factor| expansion.floating_factors[*factor].masses(definition)),
            )
        };
        let mut systems = Vec::new();
        let mut variables = Vec::new();
        for of_term in expansion.products.chunk_by(|product, next| product.term == next.term) {
            let floats = of_term.iter().any(|product| !product.floating.is_empty());
            for product in of_term {
                let read = masses(product);
                read.iter().all(|system| *system == read[0]).then_some(())?;
                // A constant is a function of whichever mass the rest of its term has.
                let system = read.first().copied().or(of_term.iter().flat_map(masses).next());
                variables.push(if floats { Some(position_in(&mut systems, system?)) } else { None });
            }
        }
        let range = |system: &Subset| {
            let [low, high] = definition.prompt.mass_range(*system);
            // A narrow particle may be reconstructed lighter than it is.
            let margin = if definition.decay.narrow.is_empty() { 0.0 } else { crate::section::STRAY_NARROW };
            [(low - margin).max(0.0), high + margin + HEAVIER_PARENT * definition.prompt.parent_mass]
                .map(|mass| mass * mass)
        };
        let of_copy = |copy: usize| {
            expansion.products.iter().zip(&variables).map(move |(product, variable)| SeparableProduct {
                amplitude: copy * expansion.terms.len() + product.term,
                variable: *variable,
            })
        };
        let products = (0..states.copies.len()).flat_map(of_copy).collect();
        (!systems.is_empty()).then(|| Self { ranges: systems.iter().map(range).collect(), systems, products })
    }
}

impl Separable for Helicity {
    fn ranges(&self) -> &[[f64; 2]] {
        self.separation.as_ref().map_or(&[], |separation| &separation.ranges)
    }

    fn products(&self) -> &[SeparableProduct] {
        self.separation.as_ref().map_or(&[], |separation| &separation.products)
    }

    fn factors(&self, prepared: &PreparedBlock) -> (Vec<Column>, Vec<ComplexJet>) {
        let kept = || self.kept_masses.iter().zip(&prepared.0[1]);
        let systems = self.separation.iter().flat_map(|separation| &separation.systems);
        let squares =
            systems.filter_map(|system| Some(kept().find(|(known, _)| *known == system)?.1.value().clone()));
        (squares.collect(), Self::fixed_products(prepared).collect())
    }

    fn shapes(&self, variable: usize, s: &Column, point: &Point) -> Vec<ComplexJet> {
        let all = self.products().iter().enumerate();
        let products = all.filter(|(_, product)| product.variable == Some(variable));
        let squared_mass = |_| s.clone();
        let values = FactorValues::new(&self.definition, [&self.fixed, point], &squared_mass);
        self.floating_shapes(products.map(|(position, _)| position % self.expansion.products.len()), values)
    }
}
