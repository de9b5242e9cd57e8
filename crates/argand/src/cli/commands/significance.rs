//! `argand significance`: remove each component in turn, and fit again.

use std::path::PathBuf;

use clap::Args;

use crate::Options;
use crate::cli::endings::run_study;
use crate::cli::flags::{Sharding, count};
use crate::cli::{Context, Failure};

#[derive(Args)]
pub(in crate::cli) struct SignificanceArgs {
    /// A fit's folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// A component, a group or a shared coupling to remove; may be repeated [default: each component]
    #[arg(long, value_name = "NAME")]
    component: Vec<String>,
    /// Starting points of each fit [default: as many as `fit` takes]
    #[arg(long, value_name = "N", value_parser = count)]
    starts: Option<u64>,
    /// Toys without each component, which count how often chance gains as much
    #[arg(long, value_name = "N", value_parser = count, default_value = "0")]
    toys: u64,
}

pub(in crate::cli) fn run(args: &SignificanceArgs, context: &Context) -> Result<(), Failure> {
    let how = crate::Significance { components: args.component.clone(), toys: args.toys };
    run_study(
        &args.folder,
        (args.starts.unwrap_or(Options::AUTOMATIC_STARTS), Sharding::default()),
        context,
        |fit, options| fit.significance(&how, &options),
    )
}
