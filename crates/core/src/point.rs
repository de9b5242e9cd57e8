//! The values of all parameters at one place, and one model's view of those of several.

use std::ops::Index;
use std::sync::Arc;

use crate::channel::SamplingChannel;
use crate::complex::ComplexJet;
use crate::decay::Decay;
use crate::events::EventBlock;
use crate::jet::Jet;
use crate::observable::Variable;
use crate::parameters::{CouplingId, ParameterId};
use crate::source::{AmplitudeSource, Basis, PreparedBlock, Separable};

#[derive(Debug)]
struct PointValues {
    reals: Vec<Jet>,
    couplings: Vec<ComplexJet>,
    x: Vec<f64>,
}

/// A view says where each of a model's parameters and couplings stands in a larger set.
#[derive(Debug, Default)]
pub struct ParameterView {
    pub reals: Vec<ParameterId>,
    pub couplings: Vec<CouplingId>,
}

/// A point holds a value for every parameter of a model, with derivatives in the fitted variables if they were
/// asked for.
#[derive(Clone, Debug)]
pub struct Point {
    values: Arc<PointValues>,
    view: Option<Arc<ParameterView>>,
}

impl Point {
    pub(crate) fn new(reals: Vec<Jet>, couplings: Vec<ComplexJet>, x: Vec<f64>) -> Self {
        Self { values: Arc::new(PointValues { reals, couplings, x }), view: None }
    }

    /// Returns the number of fitted variables.
    pub fn variables(&self) -> usize {
        self.values.x.len()
    }

    /// Returns the fitted variables' values.
    pub fn x(&self) -> &[f64] {
        &self.values.x
    }

    /// Returns the same values without their derivatives, at which amplitudes cost least.
    pub fn without_derivatives(&self) -> Self {
        let PointValues { reals, couplings, x } = &*self.values;
        let reals = reals.iter().map(|real| real.number().into()).collect();
        let couplings = couplings.iter().map(|coupling| coupling.number().into()).collect();
        Self { view: self.view.clone(), ..Self::new(reals, couplings, x.clone()) }
    }

    /// Returns the same point, indexed by the positions of one model. Derivatives stay those in all the variables.
    pub fn through(&self, view: &Arc<ParameterView>) -> Self {
        Self { values: self.values.clone(), view: Some(view.clone()) }
    }
}

impl Index<ParameterId> for Point {
    type Output = Jet;

    fn index(&self, id: ParameterId) -> &Jet {
        &self.values.reals[self.view.as_ref().map_or(id, |view| view.reals[id.0]).0]
    }
}

impl Index<CouplingId> for Point {
    type Output = ComplexJet;

    fn index(&self, id: CouplingId) -> &ComplexJet {
        &self.values.couplings[self.view.as_ref().map_or(id, |view| view.couplings[id.0]).0]
    }
}

/// A model's source that takes the points of a larger set. It must have been built on such a point, seen
/// through the view.
#[derive(Debug)]
pub struct ViewedSource {
    pub source: Arc<dyn AmplitudeSource>,
    pub view: Arc<ParameterView>,
}

impl AmplitudeSource for ViewedSource {
    fn decay(&self) -> &Decay {
        self.source.decay()
    }

    fn basis(&self) -> &Basis {
        self.source.basis()
    }

    fn couplings(&self, point: &Point) -> Vec<ComplexJet> {
        self.source.couplings(&point.through(&self.view))
    }

    fn prepare(&self, events: &EventBlock) -> PreparedBlock {
        self.source.prepare(events)
    }

    fn amplitudes(&self, prepared: &PreparedBlock, point: &Point) -> Vec<ComplexJet> {
        self.source.amplitudes(prepared, &point.through(&self.view))
    }

    fn channels(&self, point: &Point) -> Vec<SamplingChannel> {
        self.source.channels(&point.through(&self.view))
    }

    fn variables(&self) -> Vec<Variable> {
        self.source.variables()
    }

    fn separable(&self) -> Option<&dyn Separable> {
        self.source.separable()
    }

    fn own_point(&self, point: &Point) -> Point {
        point.through(&self.view)
    }
}
