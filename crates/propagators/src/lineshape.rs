//! What every lineshape provides.

use std::fmt::Debug;

use argand_core::{ComplexJet, Jet, ParameterId, Peak, Point};

use crate::vertex::Vertex;
use crate::written_out::WrittenOut;

/// Where in a decay a lineshape stands.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    /// The orbital momentum of its decay.
    pub l: usize,
    /// The number of final-state particles that it ends in.
    pub particles: usize,
    /// The lowest and highest mass that it can have.
    pub range: [f64; 2],
}

/// The values of a parameter for which a lineshape exists at its site.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    pub parameter: ParameterId,
    pub range: [f64; 2],
}

/// Why a lineshape cannot be built, or cannot stand at a site.
#[derive(Clone, Debug, thiserror::Error)]
pub enum LineshapeError {
    #[error(
        "this lineshape describes a decay to two particles with L = {needed}, but here there are {particles} with L = {l}; use `breit_wigner`"
    )]
    WrongWave { needed: usize, particles: usize, l: usize },
    #[error("the knots span {} to {} GeV, but the mass runs from {:.6} to {:.6}; move the end knots outwards", knots[0], knots[1], range[0], range[1])]
    KnotsTooNarrow { knots: [f64; 2], range: [f64; 2] },
    #[error(
        "no channel of the K-matrix has the masses of this decay's daughters; say which it is with `channel`"
    )]
    UnknownChannel,
    #[error("this decay has L = {l}, but its channel of the K-matrix has no `l`; give each channel its own")]
    ChannelWithoutWave { l: usize },
    #[error("`{key}` needs between {least} and {most} numbers in rising order")]
    BadGrid { key: &'static str, least: usize, most: usize },
    #[error("`{key}` needs one entry for each of the {expected} in `{other}`, but has {found}")]
    LengthMismatch { key: &'static str, other: &'static str, expected: usize, found: usize },
}

impl Site {
    pub(crate) fn require_two_body_wave(&self, needed: usize) -> Result<(), LineshapeError> {
        if self.particles == 2 && self.l == needed {
            return Ok(());
        }
        Err(LineshapeError::WrongWave { needed, particles: self.particles, l: self.l })
    }

    pub(crate) fn above_threshold(&self, parameter: ParameterId) -> Limit {
        Limit::above(parameter, self.range[0])
    }
}

impl Limit {
    /// Keeps a mass 1 MeV clear of a threshold, where a normalisation would vanish.
    pub(crate) fn above(parameter: ParameterId, threshold: f64) -> Self {
        Self { parameter, range: [threshold + 1e-3, f64::INFINITY] }
    }
}

pub(crate) fn require_grid(
    key: &'static str,
    grid: &[f64],
    least: usize,
    most: usize,
) -> Result<(), LineshapeError> {
    let good = (least..=most).contains(&grid.len()) && grid.is_sorted_by(|lower, higher| lower < higher);
    if good { Ok(()) } else { Err(LineshapeError::BadGrid { key, least, most }) }
}

/// A complex function of a resonance's mass, Σₖ coefficientₖ · partₖ(s).
///
/// Most lineshapes have one part. Those that are linear in some parameters have one for each, which
/// then costs a fit no more than another coupling.
pub trait Lineshape: Debug + Send + Sync {
    /// The parameters that the parts depend on.
    fn parameters(&self) -> Vec<ParameterId>;

    /// The parts, given the output of [`Self::event_terms`].
    fn parts(&self, vertex: &Vertex, event_terms: &[Jet], point: &Point) -> Vec<ComplexJet>;

    /// The factor of each part.
    fn coefficients(&self, _point: &Point) -> Vec<ComplexJet> {
        vec![ComplexJet::one()]
    }

    /// Costly functions of the event, which a fit keeps while the mass or the width floats.
    fn event_terms(&self, _vertex: &Vertex, _point: &Point) -> Vec<Jet> {
        Vec::new()
    }

    /// The parameters that [`Self::event_terms`] depend on, apart from the barrier radius.
    fn event_term_parameters(&self) -> Vec<ParameterId> {
        Vec::new()
    }

    /// Two lineshapes whose [`Self::event_terms`] are equal return the same key, so that those are computed once.
    fn event_term_key(&self) -> Option<String> {
        None
    }

    /// The mass at which barriers are normalised, if there is one.
    fn nominal_mass(&self) -> Option<ParameterId> {
        None
    }

    /// Whether the width is normalised by the break-up momentum at the nominal mass.
    fn has_running_width(&self) -> bool {
        false
    }

    /// Where phase space should be sampled densely.
    fn peaks(&self, _point: &Point) -> Vec<Peak> {
        Vec::new()
    }

    /// Numbers that are all multiplied by a factor when the parts are, if the parameters allow that.
    fn scale_markers(&self, _point: &Point) -> Vec<ComplexJet> {
        vec![ComplexJet::one()]
    }

    /// The masses at which a model-independent wave is measured.
    fn knots(&self) -> &[f64] {
        &[]
    }

    /// Checks that the lineshape makes sense at `site`, and returns the limits that it sets there.
    fn admit(&self, _site: &Site) -> Result<Vec<Limit>, LineshapeError> {
        Ok(Vec::new())
    }

    /// Writes the function as a formula, if it has a short one. The vertex's s is not used.
    fn written_out(&self, _vertex: &Vertex, _point: &Point) -> Option<WrittenOut> {
        None
    }

    /// The whole function.
    fn value(&self, vertex: &Vertex, point: &Point) -> ComplexJet {
        let parts = self.parts(vertex, &self.event_terms(vertex, point), point);
        ComplexJet::dot(&self.coefficients(point), &parts)
    }
}

/// 1/(m₀² − s − i·`absorptive`).
pub(crate) fn propagator(mass: &Jet, s: &Jet, absorptive: &Jet) -> ComplexJet {
    let dispersive = mass.square() - s;
    let scale =
        Jet::sum_of_products([&dispersive, absorptive].into_iter().map(|part| (1.0, part, part))).recip();
    ComplexJet::new(dispersive * &scale, absorptive * &scale)
}

pub(crate) fn peak(point: &Point, mass: ParameterId, width: ParameterId) -> Vec<Peak> {
    vec![Peak { mass: point[mass].number(), width: point[width].number() }]
}
