//! The program as its users run it. One test binary keeps linking quick.

#![allow(clippy::unwrap_used)]

mod bad_models;
mod bad_samples;
mod errors;
mod events;
mod fitting;
mod folders;
mod generation;
mod model_files;
mod published;
mod reports;
mod shapes;
mod workspace;
