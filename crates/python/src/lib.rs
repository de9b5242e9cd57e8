//! `argand._native`: the library's jobs, with paths, JSON and the bytes of arrays as arguments and results.
//!
//! The Python package beside it is the interface, and `argand/_native.pyi` holds the types of what is here.

mod analysis;
mod exchange;
mod fit;
mod foreign;
mod job;
mod lineshape;
mod memory;
mod model;
mod other_jobs;

use pyo3::prelude::*;

/// The command uses this allocator too, since Parquet is read much faster with it.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Runs the `argand` command, and returns its exit status.
#[pyfunction]
fn command(py: Python<'_>, arguments: Vec<std::ffi::OsString>) -> u8 {
    py.detach(|| argand::cli::main(arguments))
}

#[pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::{
        analysis::{PyAnalysis, PyLikelihood, inspect},
        command,
        fit::{PyFit, PyStudy, check_folder, tables},
        foreign::{export_evtgen, export_hepdata, export_serialization, import_model},
        job::Job,
        lineshape::register_lineshape,
        memory::PyMemory,
        model::{PyModel, embedded_names},
        other_jobs::{
            PyChi2Report, PyLearnedBackground, PyTwoBodyTable, fit_spectra, lattice, synthesise_correlators,
        },
    };

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        // A panic becomes an error of the library's or an exception of a job's, so none is printed. The hook
        // belongs to this module's own copy of the standard library.
        std::panic::set_hook(Box::new(|_| {}));
        module.add("VERSION", env!("CARGO_PKG_VERSION"))
    }
}
