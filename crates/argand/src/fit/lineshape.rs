//! A resonance's lineshape as a curve in the complex plane.

use argand_core::hint;
use argand_report::{WavePoint, argand_diagram};
use argand_spec::LineshapePoint;
use ndarray::Array2;
use rayon::prelude::*;
use serde::Serialize;

use crate::error::Result;
use crate::fit::Fit;
use crate::model::Model;

/// A lineshape over the masses that its decay allows, without coupling, barrier or spin factor.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Lineshape {
    /// The resonance's name.
    pub resonance: String,
    /// The points are in order of rising mass.
    pub points: Vec<WavePoint>,
}

impl Lineshape {
    /// The Argand diagram, with the magnitude and the phase against the mass.
    pub fn to_svg(&self) -> String {
        argand_diagram(&self.resonance, &self.points)
    }
}

impl Model {
    /// The lineshape of one of the model's resonances, as it stands in the first chain that has it.
    pub fn lineshape(&self, resonance: &str) -> Result<Lineshape> {
        trace(self, resonance, None)
    }
}

impl Fit {
    /// Traces a lineshape as [`Model::lineshape`] does, in the first model that has the resonance, with the whole
    /// statistical errors.
    pub fn lineshape(&self, resonance: &str) -> Result<Lineshape> {
        let later = |error| {
            (1..self.channels.len())
                .find_map(|channel| self.lineshape_in(channel, resonance).ok())
                .ok_or(error)
        };
        self.lineshape_in(0, resonance).or_else(later)
    }

    fn lineshape_in(&self, channel: usize, resonance: &str) -> Result<Lineshape> {
        trace(&self.channels[channel].model, resonance, self.total_covariance(channel).as_ref())
    }

    /// Traces the lineshapes of a channel's resonances in their order, but no more than the `most`.
    pub(crate) fn lineshapes_in(&self, channel: usize, most: usize) -> Vec<Lineshape> {
        let model = &self.channels[channel].model;
        let covariance = self.total_covariance(channel);
        let resonances = model.source_model().resonances();
        resonances
            .par_iter()
            .take(most)
            .filter_map(|name| trace(model, name, covariance.as_ref()).ok())
            .collect()
    }
}

fn trace(model: &Model, name: &str, covariance: Option<&Array2<f64>>) -> Result<Lineshape> {
    let names = model.source_model().resonances();
    if names.is_empty() {
        return Err(model.error(
            "only an isobar or a helicity model has lineshapes to draw; a fit's report has the plots of the other sources",
        ));
    }
    if model.hides_shapes() {
        return Err(model
            .error("a lineshape would give away its blinded parameters; draw it once `blind` is removed"));
    }
    let unknown = || model.error(format!("no chain has a resonance `{name}`; {}", hint(name, &names)));
    let resonance = names.iter().position(|known| *known == name).ok_or_else(unknown)?;
    let with_errors = |LineshapePoint { mass, value, gradients, is_knot }: LineshapePoint| {
        let covariance_of = |first: usize, second: usize| {
            let Some(covariance) = covariance else { return 0.0 };
            // A lineshape depends on few of a fit's variables.
            let slopes = gradients[first].iter().enumerate().filter(|(_, slope)| **slope != 0.0);
            slopes.map(|(variable, slope)| slope * covariance.row(variable).dot(&gradients[second])).sum()
        };
        WavePoint::new(
            mass,
            value,
            [0, 1].map(|row| [0, 1].map(|column| covariance_of(row, column))),
            is_knot,
        )
    };
    let points = model.source_model().lineshape(resonance, &model.jets());
    Ok(Lineshape { resonance: name.into(), points: points.into_iter().map(with_errors).collect() })
}
