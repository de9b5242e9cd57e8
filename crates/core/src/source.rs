//! The one abstraction behind every model.

use std::fmt::Debug;
use std::ops::Range;

use crate::channel::SamplingChannel;
use crate::column::Column;
use crate::complex::ComplexJet;
use crate::decay::Decay;
use crate::events::EventBlock;
use crate::jet::Jet;
use crate::observable::Variable;
use crate::point::Point;

/// A user's name for something, with the LaTeX form that they may have given it.
#[derive(Clone, Debug, PartialEq)]
pub struct Label {
    pub name: String,
    pub latex: Option<String>,
    /// What plots show in place of a name that is not meant for them, unless there is a LaTeX form.
    pub caption: Option<String>,
}

/// A component is a set of basis amplitudes that are reported together, such as those of one resonance.
#[derive(Clone, Debug)]
pub struct Component {
    pub label: Label,
    /// The positions of the amplitudes in the basis.
    pub amplitudes: Vec<usize>,
}

/// A basis says how a source's amplitudes are grouped into incoherent terms and components, and which of them
/// float.
#[derive(Clone, Debug)]
pub struct Basis {
    /// Each amplitude has a value in each of so many states, such as the helicities of the final particles. States do
    /// not interfere, and share the amplitude's coupling.
    pub states: usize,
    /// The amplitudes of each incoherent term; the ranges follow each other from 0.
    pub terms: Vec<Range<usize>>,
    /// For each amplitude, whether it depends on a fitted variable.
    pub floats: Vec<bool>,
    /// The fitted variables that any amplitude depends on, in rising order.
    pub shape_variables: Vec<usize>,
    /// The components, which between them hold each amplitude exactly once.
    pub components: Vec<Component>,
    /// Further sums of amplitudes whose fit fraction is wanted: of several components, or of one wave of a component.
    pub groups: Vec<Component>,
}

impl Basis {
    /// Returns the number of amplitudes.
    pub fn size(&self) -> usize {
        self.floats.len()
    }

    /// Returns the incoherent term that holds an amplitude.
    pub fn term_of(&self, amplitude: usize) -> usize {
        self.terms.partition_point(|term| term.end <= amplitude)
    }

    /// Whether the intensity is the square of one sum.
    pub fn is_coherent(&self) -> bool {
        self.states == 1 && self.terms.len() == 1
    }

    /// Divides what [`AmplitudeSource::amplitudes`] returns into the amplitudes of each state.
    pub fn by_state<'a, T>(&self, amplitudes: &'a [T]) -> impl Iterator<Item = &'a [T]> + use<'a, T> {
        let size = self.size();
        (0..self.states).map(move |state| &amplitudes[state * size..][..size])
    }

    /// Returns the intensity Σₕ |Σₙ cₙ Aₙ|², where h runs over the states and the incoherent terms.
    pub fn intensity(&self, couplings: &[ComplexJet], amplitudes: &[ComplexJet]) -> Jet {
        let mut intensity = Jet::default();
        for state in self.by_state(amplitudes) {
            for term in &self.terms {
                intensity =
                    intensity + ComplexJet::dot(&couplings[term.clone()], &state[term.clone()]).norm_sqr();
            }
        }
        intensity
    }

    /// Returns the intensity that `component` would have alone.
    pub fn partial_intensity(
        &self,
        component: &Component,
        couplings: &[ComplexJet],
        amplitudes: &[ComplexJet],
    ) -> Jet {
        let mut intensity = Jet::default();
        for state in self.by_state(amplitudes) {
            for term in &self.terms {
                let members = || component.amplitudes.iter().filter(|amplitude| term.contains(amplitude));
                let sum = ComplexJet::dot(members().map(|n| &couplings[*n]), members().map(|n| &state[*n]));
                intensity = intensity + sum.norm_sqr();
            }
        }
        intensity
    }

    /// Lists the components and then the groups.
    pub fn reported(&self) -> impl Iterator<Item = &Component> + Clone {
        self.components.iter().chain(&self.groups)
    }

    /// Finds the component of which a group is one wave.
    pub fn owner_of_wave(&self, group: &Component) -> Option<&Component> {
        self.components.iter().find(|component| {
            group.amplitudes.len() < component.amplitudes.len()
                && group.amplitudes.iter().all(|amplitude| component.amplitudes.contains(amplitude))
        })
    }
}

/// What a source has worked out for one block, and no fitted variable changes. Only that source reads it.
#[derive(Clone, Debug)]
pub struct PreparedBlock(pub Vec<Vec<Jet>>);

impl PreparedBlock {
    /// Returns the number of per-event columns that are held.
    pub fn columns(&self) -> usize {
        self.0.iter().flatten().filter(|jet| matches!(jet.value(), Column::Varying(_))).count()
    }
}

/// One term S(p) f(s) of an amplitude.
#[derive(Clone, Copy, Debug)]
pub struct SeparableProduct {
    pub amplitude: usize,
    /// The squared mass that s stands for. It is `None` for an amplitude that does not float, where f = 1.
    pub variable: Option<usize>,
}

/// Amplitudes that are sums of products S(p) f(s), where S is fixed and f depends on the event through one
/// squared mass. Their overlaps can be found from moments of a sample, at a cost that does not depend on its size.
pub trait Separable {
    /// Returns the limits of each squared mass.
    fn ranges(&self) -> &[[f64; 2]];

    /// Lists the terms of all amplitudes.
    fn products(&self) -> &[SeparableProduct];

    /// Returns a prepared block's squared masses, and each product's S in one state after another.
    fn factors(&self, prepared: &PreparedBlock) -> (Vec<Column>, Vec<ComplexJet>);

    /// Returns the f of each product in one variable, at the values `s` and at the [`AmplitudeSource::own_point`].
    fn shapes(&self, variable: usize, s: &Column, point: &Point) -> Vec<ComplexJet>;
}

/// A model of the intensity I(p) = Σₕ |Σₙ cₙ Aₙ(p)|², where h runs over the states and incoherent terms, and n over
/// the amplitudes of that term. Couplings c and amplitudes A may both depend on parameters; their jets carry the derivatives.
///
/// A source is built for one set of fixed values, and points must differ from it in free parameters only.
pub trait AmplitudeSource: Debug + Send + Sync {
    /// Returns the decay that the model describes.
    fn decay(&self) -> &Decay;

    /// Returns how the amplitudes are grouped.
    fn basis(&self) -> &Basis;

    /// Returns the coupling of each basis amplitude.
    fn couplings(&self, point: &Point) -> Vec<ComplexJet>;

    /// Does the work on a block that a fit need not repeat.
    fn prepare(&self, events: &EventBlock) -> PreparedBlock;

    /// Returns the basis amplitudes of a prepared block, in one state after another. Those that do not float are only
    /// handed out again.
    fn amplitudes(&self, prepared: &PreparedBlock, point: &Point) -> Vec<ComplexJet>;

    /// Lists ways to sample phase space that between them follow the model's peaks.
    fn channels(&self, point: &Point) -> Vec<SamplingChannel>;

    /// Lists the variables that are plotted by default.
    fn variables(&self) -> Vec<Variable>;

    /// Returns the same amplitudes taken apart into products, if some float and all can be taken apart.
    fn separable(&self) -> Option<&dyn Separable> {
        None
    }

    /// Returns the point that [`Self::separable`] takes.
    fn own_point(&self, point: &Point) -> Point {
        point.clone()
    }

    /// Returns the intensity of a block, given the [`Self::couplings`] at `point`.
    fn intensity(&self, events: &EventBlock, couplings: &[ComplexJet], point: &Point) -> Jet {
        self.basis().intensity(couplings, &self.amplitudes(&self.prepare(events), point))
    }
}
