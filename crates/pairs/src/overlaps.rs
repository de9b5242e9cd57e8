//! Integrals over phase space of products of amplitudes, with their first derivatives.
//!
//! To first order, Σ cₙAₙ is a sum of fixed rows, the Aₙ and their slopes in the shape variables, under weights
//! that carry all the dependence on the parameters. So one matrix of overlaps gives every derivative.

use argand_core::{
    AmplitudeSource, Basis, Column, ComplexJet, Component, Decay, EventBlock, Jet, Label, Point,
    PreparedBlock, SamplingChannel, Term, Variable,
};
use argand_fractions::{Integrals, Precision, SamplingError, ordinary_event};
use argand_likelihood::Gram;
use num_complex::Complex64;

use crate::layout::sorted;

/// What a caller adds to the integration of a block.
pub(crate) struct Additions {
    /// Fixed functions, whose overlaps with the amplitudes are wanted.
    pub(crate) probes: Vec<ComplexJet>,
    /// These are densities. The points follow their sum, and go on until each one's share is as precise as a fit
    /// fraction.
    pub(crate) watched: Vec<Jet>,
}

/// This function takes a block and its amplitudes, without derivatives. It must give equally many additions for
/// every block.
pub(crate) type Add<'a> = dyn Fn(&EventBlock, &[ComplexJet]) -> Additions + Send + Sync + 'a;

/// An amplitude, or its slope in a variable.
#[derive(Clone, Copy, Debug)]
struct OverlapRow {
    amplitude: usize,
    variable: Option<usize>,
}

/// Returns a jet's value without its derivatives.
pub(crate) fn value_of(jet: &ComplexJet) -> ComplexJet {
    ComplexJet::new(jet.re.value().clone(), jet.im.value().clone())
}

pub(crate) fn conjugate(jet: &ComplexJet) -> ComplexJet {
    ComplexJet::new(jet.re.clone(), -&jet.im)
}

/// Returns a number with its first derivatives alone.
pub(crate) fn first_order(jet: &ComplexJet) -> ComplexJet {
    let [re, im] = [&jet.re, &jet.im].map(|part| {
        let mut linear = Jet::from(part.number());
        part.slopes()
            .for_each(|(index, slope)| linear.add_scaled(slope.get(0), &Jet::linear_variable(index, 0.0)));
        linear
    });
    ComplexJet { re, im }
}

/// The rows and the probes as one term without couplings, and the root of each watched density as a component.
struct Integrand<'a> {
    source: &'a dyn AmplitudeSource,
    point: &'a Point,
    add: &'a Add<'a>,
    rows: &'a [OverlapRow],
    basis: Basis,
}

impl std::fmt::Debug for Integrand<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Integrand").field(&self.source).finish()
    }
}

impl AmplitudeSource for Integrand<'_> {
    fn decay(&self) -> &Decay {
        self.source.decay()
    }

    fn basis(&self) -> &Basis {
        &self.basis
    }

    fn couplings(&self, _: &Point) -> Vec<ComplexJet> {
        (0..self.basis.size()).map(|n| ComplexJet::new(f64::from(self.basis.term_of(n) > 0), 0.0)).collect()
    }

    fn prepare(&self, events: &EventBlock) -> PreparedBlock {
        let amplitudes = self.source.amplitudes(&self.source.prepare(events), self.point);
        let values: Vec<ComplexJet> = amplitudes.iter().map(value_of).collect();
        let row = |row: &OverlapRow, state: &[ComplexJet]| {
            let Some(variable) = row.variable else {
                return value_of(&state[row.amplitude]);
            };
            let slope = state[row.amplitude].terms().find(|(term, _)| *term == Term::First(variable as u32));
            let [re, im] = slope.map_or([Column::ZERO; 2], |(_, parts)| parts.map(Column::clone));
            ComplexJet::new(re, im)
        };
        let Additions { probes, watched } = (self.add)(events, &values);
        // The additions stand in the first state, and are zero in any other.
        let mut additions = probes.into_iter().chain(watched.iter().map(|density| density.sqrt().into()));
        let mut functions = Vec::new();
        for state in self.source.basis().by_state(&amplitudes) {
            functions.extend(self.rows.iter().map(|wanted| row(wanted, state)));
            functions
                .extend((self.rows.len()..self.basis.size()).map(|_| additions.next().unwrap_or_default()));
        }
        PreparedBlock(functions.into_iter().map(|function| vec![function.re, function.im]).collect())
    }

    fn amplitudes(&self, prepared: &PreparedBlock, _: &Point) -> Vec<ComplexJet> {
        prepared.0.iter().map(|parts| ComplexJet::new(parts[0].clone(), parts[1].clone())).collect()
    }

    fn channels(&self, point: &Point) -> Vec<SamplingChannel> {
        self.source.channels(point)
    }

    fn variables(&self) -> Vec<Variable> {
        Vec::new()
    }
}

/// A sum of amplitudes to first order, as rows and their weights.
pub(crate) struct AmplitudeSum(Vec<(usize, ComplexJet)>);

/// Integrals in the measure Π (q/√s) Π ds, over the vertices and the intermediate masses of a decay.
pub(crate) struct OverlapIntegrals {
    rows: Vec<OverlapRow>,
    gram: Gram,
    events: f64,
}

impl OverlapIntegrals {
    pub(crate) fn new(
        source: &dyn AmplitudeSource,
        point: &Point,
        precision: Precision,
        add: &Add<'_>,
    ) -> Result<Self, SamplingError> {
        let event =
            EventBlock::from_events(&[ordinary_event(source.decay())], source.decay().finals.len(), 0);
        let amplitudes = source.amplitudes(&source.prepare(&event), point);
        let mut rows = Vec::new();
        for amplitude in 0..source.basis().size() {
            let terms = source.basis().by_state(&amplitudes).flat_map(|state| state[amplitude].terms());
            let variables = sorted(terms.filter_map(|(term, _)| match term {
                Term::First(variable) => Some(variable as usize),
                Term::Second(..) => None,
            }));
            let slopes = variables.into_iter().map(Some);
            rows.extend([None].into_iter().chain(slopes).map(|variable| OverlapRow { amplitude, variable }));
        }
        let Additions { probes, watched } = add(&event, &amplitudes.iter().map(value_of).collect::<Vec<_>>());
        let watched = rows.len() + probes.len()..rows.len() + probes.len() + watched.len();
        let label = Label { name: String::new(), latex: None, caption: None };
        let basis = Basis {
            states: source.basis().states,
            terms: std::iter::once(0..watched.start).chain(watched.clone().map(|n| n..n + 1)).collect(),
            floats: vec![false; watched.end],
            shape_variables: Vec::new(),
            components: watched.map(|n| Component { label: label.clone(), amplitudes: vec![n] }).collect(),
            groups: Vec::new(),
        };
        let integrals =
            Integrals::internal(&Integrand { source, point, add, rows: &rows, basis }, point, precision)?;
        Ok(Self { rows, gram: integrals.gram(), events: integrals.events as f64 })
    }

    fn get(&self, conjugated: usize, other: usize) -> Complex64 {
        self.gram.get(conjugated, other) / self.events
    }

    /// Returns Σ cₙAₙ over the amplitudes that `has` accepts.
    pub(crate) fn sum(&self, couplings: &[ComplexJet], has: impl Fn(usize) -> bool) -> AmplitudeSum {
        let weight = |row: &OverlapRow| {
            let coupling = first_order(&couplings[row.amplitude]);
            &coupling * &row.variable.map_or(Jet::from(1.0), |variable| Jet::linear_variable(variable, 0.0))
        };
        let rows = self.rows.iter().enumerate().filter(|(_, row)| has(row.amplitude));
        AmplitudeSum(rows.map(|(position, row)| (position, weight(row))).collect())
    }

    /// Returns ∫ sum · row*.
    fn against_row(&self, sum: &AmplitudeSum, row: usize) -> ComplexJet {
        let mut total = ComplexJet::default();
        sum.0.iter().for_each(|(term, weight)| total.add_product(1.0, weight, &self.get(row, *term).into()));
        total
    }

    /// Returns ∫ a b*.
    pub(crate) fn product(&self, a: &AmplitudeSum, b: &AmplitudeSum) -> ComplexJet {
        let mut total = ComplexJet::default();
        b.0.iter()
            .for_each(|(row, weight)| total.add_product(1.0, &self.against_row(a, *row), &conjugate(weight)));
        total
    }

    /// Returns ∫ a b* over a region. Each sum comes with the probe that is its value there, and zero elsewhere.
    pub(crate) fn product_inside(
        &self,
        [(a, a_probe), (b, b_probe)]: [(&AmplitudeSum, usize); 2],
    ) -> ComplexJet {
        let [a_row, b_row] = [a_probe, b_probe].map(|probe| self.rows.len() + probe);
        // One part has the derivatives through a and the other those through b, and both have the value.
        self.against_row(a, b_row) + &conjugate(&self.against_row(b, a_row)) - &self.get(b_row, a_row).into()
    }

    /// Returns ∫ Σₕ |Σ cₙAₙ|² over the amplitudes that `has` accepts.
    pub(crate) fn intensity(
        &self,
        basis: &Basis,
        couplings: &[ComplexJet],
        has: impl Fn(usize) -> bool,
    ) -> Jet {
        let sums = basis.terms.iter().map(|term| self.sum(couplings, |n| term.contains(&n) && has(n)));
        sums.fold(Jet::default(), |total, sum| total + self.product(&sum, &sum).re)
    }

    /// Integrates precisely enough for the whole intensity and for each component's.
    pub(crate) fn of_components(source: &dyn AmplitudeSource, point: &Point) -> Result<Self, SamplingError> {
        let basis = source.basis();
        let couplings = source.couplings(point).iter().map(value_of).collect::<Vec<_>>();
        Self::new(source, point, Precision::Full, &|_, amplitudes| {
            let parts = basis
                .components
                .iter()
                .map(|component| basis.partial_intensity(component, &couplings, amplitudes));
            let watched = parts.chain([basis.intensity(&couplings, amplitudes)]).collect();
            Additions { probes: Vec::new(), watched }
        })
    }
}
