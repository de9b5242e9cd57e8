//! Settings that several jobs share.

use std::fmt;
use std::sync::Arc;

use argand_core::{Communicator, Progress, Silent};

use crate::error::{Result, require_within};
use crate::model::{Model, NamedModel};
use crate::run::memory::InMemory;
use crate::run::shards::Division;
use crate::sample::Sample;

/// This says how a job is run. Start from [`Options::default`] and set the fields that matter; a job ignores the rest.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// This seeds generated events, random starts and pseudoexperiments. The default is 1.
    pub seed: u64,
    /// A fit starts from so many points: the model's values, and then random couplings. The default is
    /// [`Options::AUTOMATIC_STARTS`].
    pub starts: u64,
    /// So many pseudoexperiments give the fractions' errors. The default is 1000, and with 0 there are no errors.
    pub draws: u64,
    /// Fractions are taken over these flat generator-level events. By default the engine integrates.
    pub gen_mc: Option<Sample>,
    /// This is told how a long job is getting on.
    pub progress: Arc<dyn Progress>,
    /// These are the inputs in memory that a job's own paths may name: systematic variations, yields, a binning, a
    /// table of spectra or a lattice manifest.
    pub memory: InMemory,
    /// These are the processes that share the events.
    pub(crate) team: Option<Arc<dyn Communicator>>,
    pub(crate) division: Division,
    /// Whether a fit also finds some minima that lie far above the lowest, which only its result shows.
    pub(crate) lists_far_minima: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            seed: 1,
            starts: Self::AUTOMATIC_STARTS,
            draws: 1000,
            gen_mc: None,
            progress: Arc::new(Silent),
            memory: InMemory::default(),
            team: None,
            division: Division::Whole,
            lists_far_minima: true,
        }
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { seed, starts, draws, gen_mc, .. } = self;
        f.debug_struct("Options")
            .field("seed", seed)
            .field("starts", starts)
            .field("draws", draws)
            .field("gen_mc", gen_mc)
            .finish_non_exhaustive()
    }
}

impl Options {
    /// As a number of `starts`, this means as many as it takes to reach the lowest minimum several times. Toys and
    /// systematic variations, which start from the fit's own minimum, then take that one start.
    pub const AUTOMATIC_STARTS: u64 = 1 << 63;

    /// Returns the number of starts, unless it is automatic.
    pub(crate) fn fixed_starts(&self) -> Option<u64> {
        Some(self.starts).filter(|starts| *starts != Self::AUTOMATIC_STARTS)
    }

    /// Returns its generator-level sample if that is of the model's decay, and otherwise the one that the model has.
    pub(crate) fn gen_mc_of(&self, model: &Model, of_model: &Option<Sample>) -> Option<Sample> {
        self.gen_mc.clone().filter(|sample| sample.require_decay_of(model).is_ok()).or(of_model.clone())
    }

    /// Refuses a generator-level sample that is of none of the channels' decays.
    pub(crate) fn check_gen_mc(&self, channels: &[NamedModel]) -> Result<()> {
        let checks = self
            .gen_mc
            .iter()
            .flat_map(|sample| channels.iter().map(|channel| sample.require_decay_of(&channel.model)));
        checks.reduce(Result::or).unwrap_or(Ok(()))
    }

    /// Every draw takes a product for each pair of components, so a large model allows fewer.
    pub(crate) fn check(&self, components: usize) -> Result<()> {
        require_within("--starts", self.fixed_starts().unwrap_or(1), [1, 10_000])?;
        require_within(
            "--draws",
            self.draws,
            [0, (1_000_000_000 / (components * components) as u64).min(1_000_000)],
        )
    }
}
