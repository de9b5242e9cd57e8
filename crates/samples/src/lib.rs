//! Event files: reading, selecting, auditing and writing. Programs should depend on `argand`, not on this crate.
//!
//! Each format gives a table of Arrow columns, and so does a [`MemoryTable`]. A layout says which of their
//! numbers are momenta, and a decoder turns those into blocks of events. The standard layout has the columns
//! `LABEL_px`, `LABEL_py`, `LABEL_pz` and `LABEL_E` in GeV, in any frame, and optionally `weight` and `charge`.
//! Rows count from 0.

mod annotate;
mod audit;
mod captions;
mod catalogue;
mod clauses;
mod columns;
mod condition;
mod content;
mod dalitz;
mod decode;
mod error;
mod faults;
mod formula;
mod held;
mod implied;
mod inspect;
mod layout;
mod location;
mod mapping;
mod masses;
mod member;
mod memory;
mod momentum;
mod naming;
mod numbers;
mod output;
mod quantity;
mod reader;
mod reading;
mod repeats;
mod stems;
mod table;

pub use annotate::Annotation;
pub use audit::{Audit, CutStep};
pub use clauses::Clause;
pub use condition::Condition;
pub use decode::STRAY_PARENT;
pub use error::{ReadingError, SampleError, SampleProblem, WriteError};
pub use inspect::{ColumnSummary, Inspection, inspect};
pub use layout::{Extras, Unphysical};
pub use masses::MassCheck;
pub use memory::{MemoryTable, NumberArray};
pub use numbers::all_numbers;
pub use output::{EventContents, EventDestination, Format, Output, WriteSummary, write_events};
pub use quantity::Quantity;
pub use reader::SampleFile;
pub use reading::{BadEvents, ComponentOrder, Reading, Units};
