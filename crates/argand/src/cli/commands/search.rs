//! `argand search`: add the chains that are significant, and remove those that are not.

use std::path::PathBuf;

use clap::Args;

use crate::cli::endings::run_study;
use crate::cli::flags::Sharding;
use crate::cli::{Context, Failure};

#[derive(Args)]
pub(in crate::cli) struct SearchArgs {
    /// A fit's folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The significance that a component needs; a candidate also needs 2 once their number is allowed for
    #[arg(long, value_name = "SIGMA", default_value = "4")]
    threshold: f64,
    /// A candidate; may be repeated [default: those of `check --allowed`]
    #[arg(long)]
    chain: Vec<String>,
    /// A JSON list of chains or components, or a .txt file with a chain on each line
    #[arg(long, value_name = "FILE")]
    candidates: Option<PathBuf>,
    /// Try only chains that have one of these resonances; may be repeated
    #[arg(long, value_name = "RESONANCE", value_delimiter = ',')]
    only: Vec<String>,
    /// Try no chain that has this resonance; may be repeated
    #[arg(long, value_name = "RESONANCE", value_delimiter = ',')]
    without: Vec<String>,
    /// The highest spin of a resonance, such as 1 or 1.5
    #[arg(long, value_name = "J")]
    max_spin: Option<f64>,
    /// The highest orbital momentum of a vertex: 0 for S waves alone, 1 for P waves too
    #[arg(long, value_name = "L")]
    max_wave: Option<usize>,
    /// Do not end with the scan for states that no table has
    #[arg(long)]
    no_new_states: bool,
}

pub(in crate::cli) fn run(args: &SearchArgs, context: &Context) -> Result<(), Failure> {
    let how = crate::Search {
        threshold: args.threshold,
        chains: args.chain.clone(),
        candidates: args.candidates.clone(),
        only: args.only.clone(),
        without: args.without.clone(),
        max_spin: args.max_spin,
        max_wave: args.max_wave,
        new_states: !args.no_new_states,
    };
    run_study(&args.folder, (1, Sharding::default()), context, |fit, options| fit.search(&how, &options))
}
