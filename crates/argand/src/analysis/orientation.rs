//! Whether the samples of a polarised parent have the orientations that its model needs.

use argand_core::{Decay, TransformedStream};
use argand_goodness::{Confined, HoleSearch, confined_direction};

use super::{Analysis, DataSet};
use crate::error::{Error, Result};
use crate::sample::Sample;
use crate::sample::options::Options;

/// No acceptance leaves this share of the data in directions that the MC lacks.
const LARGEST_HOLE: f64 = 0.02;

impl Sample {
    /// Refuses a sample of a polarised parent whose events have not been turned every way.
    pub(crate) fn require_isotropy(&self, decay: &Decay, options: &Options) -> Result<()> {
        let label = |particle| decay.particle(particle).label;
        let events = self.watched("checking directions", options);
        let direction = match confined_direction(&events, decay).map_err(Error::from_stream)? {
            None => return Ok(()),
            Some(Confined::Particle(particle)) => format!("`{}`", label(particle)),
            Some(Confined::Normal([first, second])) => {
                format!("the normal to `{}` and `{}`", label(first), label(second))
            }
        };
        Err(self.error(format!(
            "these events are not isotropic: in the parent's frame {direction} always lies in one plane, but the model is polarised and \
             depends on every direction; give events that were turned at random, or fit with \"polarisation\": \"none\""
        )))
    }
}

impl DataSet {
    fn require_orientations(&self, decay: &Decay, options: &Options) -> Result<()> {
        self.samples().into_iter().try_for_each(|(_, sample)| sample.require_isotropy(decay, options))?;
        let mc = TransformedStream::unchanged(self.mc.watched("checking directions", options));
        let data = self.data.watched("checking directions", options);
        let holes = HoleSearch::of_directions(decay).compare(&data, &mc, None).map_err(Error::from_stream)?;
        let Some(hole) = holes.in_mc.filter(|hole| hole.share > LARGEST_HOLE) else { return Ok(()) };
        let [low, high] = hole.intervals[0].range;
        Err(self.mc.error(format!(
            "the MC is not isotropic: it has no events where {} is from {low:.3} to {high:.3}, but {:.0}% of the data lie there, and the model is \
             polarised; generate the MC in every direction, and give any selection to `--cut`, which applies it to both",
            hole.intervals[0].observable.name(decay),
            100.0 * hole.share
        )))
    }
}

impl Analysis {
    /// Refuses the samples of polarised models that lack some directions.
    pub(crate) fn require_orientations(&self, options: &Options) -> Result<()> {
        let decays = self.datasets.iter().map(|set| (set, self.model_of(set).source().decay()));
        decays
            .filter(|(_, decay)| decay.is_oriented())
            .try_for_each(|(set, decay)| set.require_orientations(decay, options))
    }
}
