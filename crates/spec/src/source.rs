//! What a family of decays provides, so that every command works on it.

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

use argand_core::{
    AmplitudeSource, Blinding, CouplingId, Decay, EventBlock, Jet, ParameterId, Point, SpinParity, Subset,
};
use ndarray::{Array1, Array2};
use num_complex::Complex64;
use serde_json::Value;

use crate::decay::Spins;
use crate::edit::Edit;
use crate::path::Fault;
use crate::registry::{Registered, Registry};

/// A source's section of a model file.
pub trait SourceSpec {
    /// Says which particles with spin the source describes.
    fn spins() -> Spins
    where
        Self: Sized,
    {
        Spins::None
    }

    /// Writes out any shorthand in the section of one file, so that files can be laid over each other.
    fn expand_shorthands(_section: &mut Value)
    where
        Self: Sized,
    {
    }

    /// Lays what the source knows under the section as it was written, and returns warnings about that.
    fn complete(_section: &mut Value, _decay: &Decay) -> Result<Vec<String>, Fault>
    where
        Self: Sized,
    {
        Ok(Vec::new())
    }

    /// Lists the components that could be added to a model of this decay that has none yet.
    fn first_candidates(_decay: &Decay) -> Option<Vec<String>>
    where
        Self: Sized,
    {
        None
    }

    /// Hands every parameter to the `registry`, and writes the defaults into the section.
    fn build(&mut self, decay: Decay, registry: &mut Registry) -> Result<Arc<dyn SourceModel>, Fault>;

    /// Takes components out, and says whether that is possible. If it is not, their couplings are held at zero.
    fn remove(&mut self, _components: &[&str]) -> bool {
        false
    }

    /// Turns the resonances that end in some particles into constant waves, if it has any.
    fn make_constant(&mut self, _subset: Subset, _decay: &Decay) {}
}

/// What a section says, apart from the values of its parameters. Only the first two methods are required.
pub trait SourceModel: Any + Debug + Send + Sync {
    /// Makes the amplitudes for points like this one: it holds the fixed values, and its derivatives show what floats.
    fn compile(&self, point: Point) -> Arc<dyn AmplitudeSource>;

    /// Says what one component is, as its chains or in a few words.
    fn describe(&self, component: usize) -> Vec<String>;

    /// Makes amplitudes that give the same fractions over the whole of phase space at less cost, if there are any.
    /// Their decay may have fewer particles.
    fn compile_integrand(&self, _point: Point) -> Option<Arc<dyn AmplitudeSource>> {
        None
    }

    /// Refuses a model for what shows only once all of its parameters are known. An edit does not repeat this.
    fn check(&self, _parameters: &Registered) -> Result<(), Fault> {
        Ok(())
    }

    /// Returns the coupling to fix, if the model has no reference.
    fn missing_reference(&self, _parameters: &Registered) -> Option<CouplingId> {
        None
    }

    /// Lists the components whose section gave them no size, each with the magnitude that sets it.
    fn unsized_components(&self) -> Vec<(usize, ParameterId)> {
        Vec::new()
    }

    /// Lists what to fix because no events could determine it. Something else determines the parameters whose
    /// names pass `is_determined`.
    fn redundant(&self, _parameters: &Registered, _is_determined: &dyn Fn(&str) -> bool) -> Vec<Redundancy> {
        Vec::new()
    }

    /// Says which of the parameters that were `fixed` as redundant keep a fit from going beyond the present values,
    /// and which of those that it `may_fix` should take their places. All of them are free in `parameters`.
    fn exchanges(
        &self,
        _parameters: &Registered,
        _fixed: &[ParameterId],
        _may_fix: &dyn Fn(ParameterId) -> bool,
    ) -> Vec<Exchange> {
        Vec::new()
    }

    /// Warns of values that are legal but probably not meant. Shapes are quoted through `blinding`.
    fn warnings(&self, _point: &Point, _blinding: Blinding) -> Vec<String> {
        Vec::new()
    }

    /// Lists the components that differ between the two charges.
    fn cp_terms(&self) -> &[CpTerm] {
        &[]
    }

    /// Returns each component's coupling, if each has exactly one.
    fn component_couplings(&self) -> Option<Vec<CouplingId>> {
        None
    }

    /// Lists the couplings that divide a component among its waves.
    fn wave_couplings(&self, _component: usize) -> Vec<CouplingId> {
        Vec::new()
    }

    /// Lists the decay asymmetry parameters that follow from the couplings, each with its name.
    fn asymmetry_parameters(&self, _point: &Point) -> Vec<AsymmetryParameter> {
        Vec::new()
    }

    /// Names those asymmetry parameters that no events of this decay can measure.
    fn unmeasurable_asymmetries(&self, _registered: &Registered) -> Vec<String> {
        Vec::new()
    }

    /// Lists the components that could be added, as the section would write them, if the source has such a list.
    fn candidates(&self, _filter: &CandidateFilter) -> Option<Vec<String>> {
        None
    }

    /// Says whether the phase of its one coherent sum can be compared with that of the conjugate decay.
    fn has_strong_phase(&self) -> bool {
        false
    }

    /// Returns a function that finds the events which this source cannot describe.
    fn event_check(&self) -> Option<EventCheck> {
        None
    }

    /// Says whether the source can give widths, and not only shares of its rate.
    fn has_width(&self) -> bool {
        false
    }

    /// Returns the width. The mean intensity over flat phase space is given unless [`Self::quadrature`] was used.
    fn width(&self, _point: &Point, _mean_intensity: Option<&Jet>) -> Width {
        Width::default()
    }

    /// Returns a way to integrate exactly over ranges of two masses.
    fn quadrature(&self) -> Option<&dyn MassQuadrature> {
        None
    }

    /// Lists the resonances that have a [`Self::lineshape`].
    fn resonances(&self) -> Vec<&str> {
        Vec::new()
    }

    /// Traces the lineshape of one of the [`Self::resonances`] in rising mass.
    fn lineshape(&self, _resonance: usize, _point: &Point) -> Vec<LineshapePoint> {
        Vec::new()
    }

    /// Lists the pairs of vectors that the parent decays to.
    fn vector_pairs(&self, _point: &Point) -> Vec<VectorPair> {
        Vec::new()
    }

    /// Draws the source's form factors, with bands if there is a `covariance` of the fitted variables. Each plot is the
    /// stem of its file's name, and its SVG.
    fn plots(&self, _parameters: &Registered, _covariance: Option<&Array2<f64>>) -> Vec<(String, String)> {
        Vec::new()
    }
}

/// Which of the components that could be added are wanted. The default takes them all.
#[derive(Clone, Debug, Default)]
pub struct CandidateFilter {
    /// If this names any resonances, a candidate must have one of them.
    pub only: Vec<String>,
    /// A candidate has none of these resonances.
    pub without: Vec<String>,
    /// No resonance has a higher spin.
    pub highest_spin: Option<f64>,
    /// No vertex has a higher orbital momentum.
    pub highest_wave: Option<usize>,
    /// With this, the candidates are the places that a new state of this spin and parity could have in the model.
    pub new_state: Option<SpinParity>,
}

/// A parameter or a coupling that no events could determine, as the change that fixes it.
#[derive(Clone, Copy, Debug)]
pub enum Redundancy {
    /// It only scales the rate.
    Scale(Edit),
    /// Other couplings can undo any change in it.
    Undone(Edit),
    /// It is the reference among the waves of a vertex.
    FirstWave(Edit),
    /// A symmetry of the decay lets other parameters undo any change in it.
    Flat(Edit),
}

/// Two parameters along one flat direction, of which one is fixed in place of the other.
#[derive(Clone, Copy, Debug)]
pub struct Exchange {
    pub freed: ParameterId,
    pub fixed: ParameterId,
}

/// A quantity such as a weak decay's α, which follows from the couplings of one vertex.
#[derive(Clone, Debug)]
pub struct AsymmetryParameter {
    pub name: String,
    pub value: f64,
    /// Whether it is a phase in radians.
    pub is_angle: bool,
}

/// The ε of one component, whose coupling is c (1 + ε) for charge +1, and c (1 − ε) for −1.
#[derive(Clone, Copy, Debug)]
pub struct CpTerm {
    pub component: usize,
    pub re: ParameterId,
    pub im: ParameterId,
}

/// Gives the row of each event that is unphysical, and the reason.
pub type EventCheck = fn(&Decay, &EventBlock) -> Vec<(u64, String)>;

/// The whole rate of a decay, as far as it is known.
#[derive(Clone, Debug, Default)]
pub struct Width {
    pub in_gev: Option<Jet>,
    pub branching_fraction: Option<Jet>,
    /// For a decay to a virtual photon, this is the width over that for a real one.
    pub ratio_to_photon: Option<f64>,
    /// If the width is not known, this says what the model lacks.
    pub remedy: Option<&'static str>,
}

/// The ranges of two masses, in GeV.
pub type Rectangle = [[f64; 2]; 2];

/// Integrates a source over ranges of two masses, without sampling.
pub trait MassQuadrature {
    /// Returns the particles of the two masses.
    fn pairs(&self) -> [Subset; 2];

    /// Returns the share of the rate that lies in the `rectangles`, or in all of phase space: first for the whole model,
    /// and then for each component and group.
    fn shares(&self, rectangles: Option<&[Rectangle]>, point: &Point) -> Result<Vec<Jet>, Fault>;
}

/// A lineshape's value at one mass.
#[derive(Clone, Debug)]
pub struct LineshapePoint {
    pub mass: f64,
    pub value: Complex64,
    /// The slopes of the real and the imaginary part in the fitted variables.
    pub gradients: [Array1<f64>; 2],
    /// This is true at the masses where a model-independent wave is measured.
    pub is_knot: bool,
}

/// The coherent sum of all waves in which the parent decays to one pair of vectors.
#[derive(Clone, Debug)]
pub struct VectorPair {
    pub name: String,
    /// Identical particles are told apart in this, or no angle would belong to one vector.
    pub source: Arc<dyn AmplitudeSource>,
    /// The positions of the first vector's daughters, and then of the second's.
    pub daughters: [usize; 4],
}
