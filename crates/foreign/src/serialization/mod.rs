//! The amplitude-serialization format, for three bodies.

mod checksums;
mod export;
mod flat_model;
mod functions;
mod import;
mod keys;
mod three_body;

pub use export::export_serialization;
pub(crate) use import::import;
