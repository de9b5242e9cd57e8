//! What the `isobar` and `helicity` sections of a model file share: their keys, the text of a chain, the selection
//! rules, and the table of resonances. Programs should depend on `argand`, not on this crate.

mod advice;
mod allowed;
mod angular_momentum;
mod completion;
mod constant_waves;
mod curves;
pub mod keys;
mod labels;
mod partners;
mod pool;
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
pub use partners::{WITH_PARTNERS, without_partners};
pub use pool::{NEW_STATE, OwnState, StatePool};
pub use register::{
    MAX_TERMS, RegisteredChains, RegisteredComponent, WrittenChain, register, shared_couplings,
};
pub use resonance::{Barrier, Resonance, ResonanceUse, ResonancesInUse, channels_through, combinations};
pub use syntax::{ChainText, OrbitalWave, SyntaxError, VertexText, WAVES, WITH_CONJUGATE, WaveName};
pub use table::{SAME_CHANNEL, is_exotic, is_in_table, published_error};
pub use waves::{ForbiddenWave, HelicityMatrix, TwoBodyVertex, WaveMatrix, direct_wave};
