//! Samples as people store them, read through the crate's public face.

#![allow(clippy::unwrap_used)]

mod damage;
mod forms;
mod physics;
mod public;
mod sample;
mod selection;
mod text;
mod writing;
