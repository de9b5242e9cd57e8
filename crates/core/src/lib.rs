//! The vocabulary that argand's crates share. Programs should depend on `argand`, not on this crate.
//!
//! Events travel in [`EventBlock`]s. Formulas are written on [`Jet`]s, which hold one number or one
//! [`Column`] of a block together with exact first and second derivatives in the fitted parameters.
//! An [`AmplitudeSource`] turns a block into amplitudes, and an [`Objective`] is what a fit minimises.

mod arctangent;
mod blinding;
mod channel;
mod column;
mod communicator;
mod complex;
mod constraints;
mod coordinates;
mod decay;
mod events;
mod expression;
mod frame;
mod fused;
mod gather;
mod jet;
pub mod kinematics;
mod logarithm;
mod objective;
mod observable;
mod parallel;
mod parameters;
mod particles;
mod point;
mod progress;
pub mod random;
pub mod simd;
mod source;
mod species;
mod spelling;
mod spin;
pub mod tape;

pub use arctangent::atan2;
pub use blinding::Blinding;
pub use channel::{Peak, SamplingChannel};
pub use column::{BLOCK, Column, Lanes};
pub use communicator::{Communicator, Join, combined, run_length, share};
pub use complex::ComplexJet;
pub use constraints::{Constraints, CorrelatedConstraint};
pub use coordinates::{Coordinates, Reported};
pub use decay::{Decay, FinalParticle, NarrowParticle, Subset, Twins, exchanges};
pub use events::{
    BATCH, Batch, BlockTransform, EventBlock, EventStream, FirstBatches, FourVector, StreamError,
    TransformedStream, Visitor,
};
pub use expression::{ComplexExpression, Expression, ExpressionError, OperandError, Symbol, UnfitOperand};
pub use frame::{Orientation, ParentFrame};
pub use gather::{GatheredColumns, GatheredEvents, lanes_by_chance};
pub use jet::{Jet, Term};
pub use logarithm::sum_of_logarithms;
pub use objective::{Evaluation, Objective, ObjectiveSum, Order};
pub use observable::{Observable, ObservableError, Variable};
pub use parallel::{PartialSum, SumTree, fold_batches, fold_share, sum_batches, tree_reduce};
pub use parameters::{
    Constraint, Coupling, CouplingForm, CouplingId, Parameter, ParameterId, ParameterKind, ParameterSet,
    Role, TieLoop,
};
pub use particles::{
    Conjugate, Particle, Spinning, particle, particles, pseudoscalar, spinning, strong_parity,
};
pub use point::{ParameterView, Point, ViewedSource};
pub use progress::{Progress, Silent};
pub use source::{AmplitudeSource, Basis, Component, Label, PreparedBlock, Separable, SeparableProduct};
pub use species::Species;
pub use spelling::{hint, nearest};
pub use spin::{BadSpinParity, HalfInteger, SpinParity};
