//! The program as its users run it. One test binary keeps linking quick.

#![allow(clippy::unwrap_used)]

mod analyses;
mod backgrounds;
mod bad_models;
mod bad_samples;
mod blinding;
mod budget;
mod calibration;
mod coverage;
mod errors;
mod events;
mod finding;
mod fitting;
mod folders;
mod foreign;
mod formats;
mod formulas;
mod generation;
mod journal;
mod layers;
mod library;
mod minima;
mod model_files;
mod moments;
mod ownership;
mod pairs;
mod paper;
mod physics;
mod published;
mod reports;
mod resolution;
mod selections;
mod semileptonic;
mod shapes;
mod shards;
mod shortcuts;
mod sidebands;
mod sources;
mod spin;
mod stale;
mod stored;
mod studies;
mod toys;
mod workspace;
