//! Unbinned amplitude analysis: couplings, fit fractions with errors, and projections.
//!
//! Load a [`Model`], open or generate a [`Sample`] of data and one of simulated events, and [`fit`].
//! The [`Fit`] holds the [`FitResult`] and the fitted model, and writes the same folder as the command line.
//! For backgrounds, signal MC or several data sets, load an [`Analysis`].
//! Events and models that your program holds go into an [`InMemory`], and need no files.
//! A lineshape of your own is a [`CustomLineshape`], and another minimiser takes the [`Likelihood`].
//!
//! ```
//! use argand::{Model, Options, Sample};
//!
//! let model = Model::load("besiii_Ds_KKpi")?;
//! let options = Options::default();
//! let data = Sample::generate(&model, 2_000, &options)?;
//! let mc = Sample::generate_flat(&model, 100_000, &options)?;
//!
//! let fit = argand::fit(&model, &data, &mc, &options)?;
//! assert!(fit.result().status.is_trusted());
//! for fraction in &fit.result().fractions {
//!     println!("{}: {:.3} ± {:.3}", fraction.name, fraction.value, fraction.error.unwrap_or(f64::NAN));
//! }
//! # Ok::<(), argand::Error>(())
//! ```
//!
//! Four more jobs stand beside the fit to events. [`LearnedBackground::learn`] learns a background's shape for many
//! fits. [`fit_spectra`], [`TwoBodyTable::fit`] and [`lattice`] fit binned spectra, two-body branching fractions and
//! lattice correlators. Each of those three gives a [`Chi2Report`], which [`Folder::write_report`] stores.
//!
//! Work runs on rayon's current thread pool, and gives the same bits on any number of threads.
//! Nothing here prints, and bad input is an [`Error`].

#![warn(missing_docs)]
// Shards, moved samples and Ctrl-C serve only the command line. The default build finds whatever is really dead.
#![cfg_attr(not(feature = "cli"), allow(dead_code))]

// Each folder imports only those above it here, and `tests/end_to_end/layers.rs` holds them to that.
mod error;

mod run;

mod model;

mod sample;

mod analysis;

mod fit;

mod study;

mod chi2;

mod slices;

mod present;

mod foreign;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;

pub use analysis::{Analysis, AnalysisSummary, DataSetSummary};
pub use argand_background::Training;
pub use argand_core::Progress;
pub use argand_foreign::ImportOptions;
pub use argand_fractions::{Distribution, Shape};
pub use argand_propagators::{CustomLineshape, Masses, register_lineshape};
pub use argand_report::{Dalitz, Document, Moment, Projection, Series, WavePoint};
pub use argand_samples::{Audit, ColumnSummary, CutStep, Inspection, MassCheck, NumberArray};
pub use arrow_array::RecordBatch;
pub use chi2::lattice::{Synthesised, SyntheticCorrelators, lattice};
pub use chi2::rates::{ComponentRate, Rate, Rates};
pub use chi2::report::Chi2Report;
pub use chi2::spectra::fit_spectra;
pub use chi2::two_body::{TwoBodyOptions, TwoBodyTable};
pub use error::{Error, Result};

pub use fit::fractions::{Fraction, Fractions, Integration, Interference, RegionFraction, fractions};
pub use fit::projections::{Histograms, PullMap, Selection, Sheet};
pub use fit::result::{
    BackgroundResult, CpTest, DataSetResult, Derived, FitResult, FittedParameter, GeneratorPull,
    GoodnessOfFit, LocalMinimum, NeighbourTest, Provenance, Region, SignalMcResult, Status,
};
pub use fit::{BackgroundClosure, Fit, LearnedBackground, Likelihood, Lineshape, fit};
pub use foreign::{
    Exported, ImportSummary, ImportedModel, export_evtgen, export_hepdata, export_serialization,
};
pub use model::{ComponentSummary, Model, ModelSummary, ParameterSummary, allowed_chains};
pub use num_complex::Complex64;
pub use present::Presentable;
pub use present::folder::Analysed;
pub use present::folder::{FigureFormat, Folder};
pub use present::paper::{PaperFigure, TableFormat, chosen_tables, tables};
pub use run::keys::Inputs;
pub use run::memory::InMemory;
pub use run::output::Existing;
pub use run::spelling::with_keywords;
pub use sample::options::Options;
pub use sample::{Evaluated, InputColumns, evaluate, evaluate_in_memory, reweight, reweight_in_memory};
pub use sample::{Sample, SampleRecord, inspect};
pub use slices::Slices;
pub use study::{Derivation, NewStates, Scan, Search, Significance, Study, Systematics, Toys};
