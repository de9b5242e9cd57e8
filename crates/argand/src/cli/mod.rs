//! The `argand` command: a thin front on the library. The binary and the Python package both start it, and it is
//! the one module that prints. It is not part of the promised interface.

mod analysis_flags;
mod args;
mod commands;
mod endings;
mod flags;
#[cfg(feature = "mpi")]
mod mpi;
mod ranks;
mod reading;
mod terminal;

use std::ffi::OsString;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, PoisonError};

use clap::Parser;

use self::args::{Cli, Command, Common};
use self::ranks::Ranks;
use self::terminal::Terminal;
use crate::run::shards::Division;
use crate::{Fit, Options};

/// What every command needs.
struct Context {
    common: Common,
    terminal: Arc<Terminal>,
    /// The other processes, if `mpirun` started several.
    ranks: Option<Arc<Ranks>>,
}

impl Context {
    fn options(&self) -> Options {
        let usual = Options::default();
        Options { seed: self.common.seed.unwrap_or(usual.seed), progress: self.terminal.clone(), ..usual }
    }

    /// With a fit's own seed, unless another is given, and its number of draws if it made any.
    fn options_for(&self, fit: &Fit) -> Options {
        let mut options = self.options();
        let provenance = &fit.result().provenance;
        options.seed = self.common.seed.unwrap_or(provenance.seed);
        options.draws = if provenance.draws > 0 { provenance.draws } else { options.draws };
        options
    }
}

/// Why a command did not succeed.
#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Library(#[from] crate::Error),
    #[error("{0}")]
    Usage(&'static str),
    #[error("the fit cannot be trusted; the warnings above say why")]
    Untrusted,
    #[error("standard output cannot be written: {0}")]
    Output(#[from] std::io::Error),
    #[error("threads cannot be started: {0}; ask for fewer with `--threads`")]
    Threads(#[from] rayon::ThreadPoolBuildError),
    #[error("argand has a bug, and {0}; please report it with the command that you ran")]
    Bug(String),
    #[error("{0}")]
    Elsewhere(ranks::Stopped),
}

impl Failure {
    fn status(&self) -> u8 {
        match self {
            Self::Library(error) if error.is_bad_input() => 2,
            Self::Usage(_) => 2,
            Self::Untrusted => 3,
            Self::Elsewhere(stopped) => stopped.status,
            _ => 1,
        }
    }
}

fn run(command: &Command, context: &Context) -> Result<(), Failure> {
    let pool =
        rayon::ThreadPoolBuilder::new().num_threads(context.common.threads.map_or(0, usize::from)).build()?;
    pool.install(|| match command {
        Command::Demo(args) => commands::demo::run(args, context),
        Command::Models(args) => commands::models::run(args, context),
        Command::Check(args) => commands::check::run(args, context),
        Command::Import(args) => commands::import::run(args, context),
        Command::Export(args) => commands::export::run(args, context),
        Command::Inspect(args) => commands::inspect::run(args, context),
        Command::Convert(args) => commands::convert::run(args, context),
        Command::Schema(args) => commands::schema::run(args, context),
        Command::Completions(args) => commands::completions::run(args, context),
        Command::Generate(args) => commands::generate::run(args, context),
        Command::Evaluate(args) => commands::evaluate::run(args, context),
        Command::Fit(args) => commands::fit::run(args, context),
        Command::Background(args) => commands::background::run(args, context),
        Command::Fractions(args) => commands::fractions::run(args, context),
        Command::Project(args) => commands::project::run(args, context),
        Command::Lineshape(args) => commands::lineshape::run(args, context),
        Command::Significance(args) => commands::significance::run(args, context),
        Command::Search(args) => commands::search::run(args, context),
        Command::NewStates(args) => commands::new_states::run(args, context),
        Command::Slices(args) => commands::slices::run(args, context),
        Command::Analyse(args) => commands::analyse::run(args, context),
        Command::Scan(args) => commands::scan::run(args, context),
        Command::Toys(args) => commands::toys::run(args, context),
        Command::Systematics(args) => commands::systematics::run(args, context),
        Command::Derive(args) => commands::derive::run(args, context),
        Command::Tables(args) => commands::tables::run(args, context),
        Command::Rate(args) => commands::rate::run(args, context),
        Command::FitSpectra(args) => commands::fit_spectra::run(args, context),
        Command::TwoBody(args) => commands::two_body::run(args, context),
        Command::Lattice(args) => commands::lattice::run(args, context),
    })
}

/// Ends on Ctrl-C or a batch system's request, with the shell's usual status and no half-written file.
#[cfg(unix)]
fn watch_signals() {
    use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
    let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGXFSZ]) else { return };
    // A write past the limit on a file's size also fails, and is reported as that.
    std::thread::spawn(move || {
        signals
            .forever()
            .find(|signal| *signal != SIGXFSZ)
            .map(|signal| crate::run::output::exit_cleanly(128 + signal))
    });
}

/// Runs the command with the process's `arguments`, its own name first, and returns its exit status.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    #[cfg(unix)]
    watch_signals();
    let Cli { command, common } = Cli::parse_from(arguments);
    let is_divided =
        matches!(&command, Command::Fit(args) if !matches!(args.sharding.division(), Division::Shard(_)));
    let joined = (is_divided && ranks::launched()).then(ranks::join).transpose();
    let ranks = joined.as_ref().ok().and_then(|joined| Some(joined.as_ref()?.0.clone()));
    let is_first = ranks.as_ref().is_none_or(|ranks| ranks.is_first());
    let context =
        Context { terminal: Arc::new(Terminal::new(common.json, common.quiet || !is_first)), common, ranks };
    // The Parquet reader panics on some damaged files, and the library turns that into an error. So a panic
    // is shown only if nothing catches it.
    static PANIC: Mutex<String> = Mutex::new(String::new());
    let last_panic = || PANIC.lock().unwrap_or_else(PoisonError::into_inner);
    std::panic::set_hook(Box::new(move |panic| *last_panic() = panic.to_string()));
    let outcome = match &joined {
        Ok(_) => catch_unwind(AssertUnwindSafe(|| run(&command, &context))),
        Err(refusal) => Ok(Err(Failure::Usage(refusal))),
    };
    let Err(failure) = outcome.unwrap_or_else(|_| Err(Failure::Bug(last_panic().clone()))) else { return 0 };
    let failure = match &context.ranks {
        Some(ranks) => ranks.fail(failure),
        None => failure,
    };
    if is_first {
        context.terminal.tell("error", &failure);
    }
    failure.status()
}
