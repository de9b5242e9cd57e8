//! The parts that every section of a model file shares. Programs should depend on `argand`, not on this crate.
//!
//! A family of decays implements [`SourceSpec`] for its section. That hands each [`ParameterSpec`] to a [`Registry`], and
//! returns a [`SourceModel`], which is all that the rest of the program knows of the family. A mistake in a file is
//! a [`Fault`] at a [`JsonPath`].

mod blinding;
mod decay;
mod edit;
mod groups;
mod leptons;
mod merge;
mod object;
mod parameter;
mod path;
mod registry;
mod slot;
mod source;
mod typed;

pub use blinding::{blind_scale_for, hide_values, is_too_small_to_blind, reveal_values};
pub use decay::{DecaySpec, Spins, build_decay};
pub use edit::Edit;
pub use groups::{GroupSpec, resolve_groups};
pub use leptons::{LEPTONS, Lepton, WrongLepton, check_lepton};
pub use merge::{component_name, merge};
pub use object::{constraint_out_of_reach, lone_parameter};
pub use parameter::{Blind, ConstraintSpec, CouplingSpec, Offset, ParameterObject, ParameterSpec};
pub use path::{Fault, JsonPath, PathStep};
pub use registry::{Registered, Registry, ShapeParameter};
pub use slot::{Domain, Slot};
pub use source::{
    AsymmetryParameter, CandidateFilter, CpTerm, EventCheck, Exchange, LineshapePoint, MassQuadrature,
    Rectangle, Redundancy, SourceModel, SourceSpec, VectorPair, Width,
};
pub use typed::{typed, typed_at};
