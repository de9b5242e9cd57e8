//! Event files: reading, auditing and writing Parquet. Programs should depend on `argand`, not on this crate.
//!
//! The standard layout has the columns `LABEL_px`, `LABEL_py`, `LABEL_pz` and `LABEL_E` in GeV, in any frame,
//! and optionally `weight` and `charge`. Rows count from 0.

mod annotate;
mod audit;
mod condition;
mod decode;
mod error;
mod layout;
mod reader;
mod writer;

pub use annotate::Annotation;
pub use audit::{Audit, MassCheck};
pub use condition::Condition;
pub use decode::BadEvents;
pub use error::{Problem, SampleError, WriteError};
pub use layout::Extras;
pub use reader::SampleFile;
pub use writer::write_events;
