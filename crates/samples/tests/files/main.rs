//! Samples as people store them, read through the crate's public face.

#![allow(clippy::unwrap_used)]

mod coordinates;
mod damage;
mod data_sets;
mod formats;
mod forms;
mod headers;
mod memory;
mod objects;
mod physics;
mod public;
mod sample;
mod selection;
mod text;
mod weights;
mod whole_numbers;
mod writing;
