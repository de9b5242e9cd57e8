//! What the `isobar` and `helicity` sections of a model file share: their keys, the text of a chain, the selection
//! rules, and the table of resonances. Programs should depend on `argand`, not on this crate.

mod advice;
mod allowed;
mod angular_momentum;
mod completion;
mod curves;
pub mod keys;
mod labels;
mod register;
mod resonance;
mod syntax;
mod table;
#[cfg(test)]
mod tests;
mod unused_entries;
mod waves;

pub use allowed::{Candidates, allowed_chains};
pub use angular_momentum::{binomial, clebsch_gordan, sign_of};
pub use completion::{complete, expand_shorthands};
pub use keys::{ChainSection, SectionKind, SpinFactor};
pub use labels::LabelError;
pub use register::{
    MAX_TERMS, RegisteredChains, RegisteredComponent, WrittenChain, register, shared_couplings,
};
pub use resonance::{Barrier, Resonance, ResonanceUse, ResonancesInUse, channels_through, combinations};
pub use syntax::{ChainText, OrbitalWave, SyntaxError, VertexText, WAVES, WaveName};
pub use table::{SAME_CHANNEL, published_error};
pub use waves::{ForbiddenWave, HelicityMatrix, TwoBodyVertex, WaveMatrix, direct_wave};
