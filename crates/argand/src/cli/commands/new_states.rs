//! `argand new-states`: scan mass, width, spin and parity for a state that no table has.

use std::path::PathBuf;

use clap::Args;

use crate::cli::endings::run_study;
use crate::cli::flags::Sharding;
use crate::cli::{Context, Failure};

#[derive(Args)]
pub(in crate::cli) struct NewStatesArgs {
    /// A fit's folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The spins and parities, as in 0+,1- [default: all up to spin 5/2]
    #[arg(long, value_delimiter = ',')]
    jp: Vec<String>,
}

pub(in crate::cli) fn run(args: &NewStatesArgs, context: &Context) -> Result<(), Failure> {
    let how = crate::NewStates { jp: args.jp.clone() };
    run_study(&args.folder, (1, Sharding::default()), context, |fit, options| fit.new_states(&how, &options))
}
