//! `argand slices`: fit constant waves in each slice of a mass.

use clap::Args;

use crate::Slices;
use crate::cli::analysis_flags::AnalysisArgs;
use crate::cli::endings::run_chi2_job;
use crate::cli::flags::number;
use crate::cli::{Context, Failure};

#[derive(Args)]
pub(in crate::cli) struct SlicesArgs {
    /// The variable to slice, such as 'm(Km,Kp)'
    #[arg(long, value_name = "VARIABLE")]
    var: String,
    /// The edges of the slices, in rising order
    #[arg(long, value_name = "A,B,C", value_parser = number, value_delimiter = ',', allow_hyphen_values = true, required = true)]
    edges: Vec<f64>,
    #[command(flatten)]
    analysis: AnalysisArgs,
}

pub(in crate::cli) fn run(args: &SlicesArgs, context: &Context) -> Result<(), Failure> {
    let (analysis, options, out) = args.analysis.load(false, context)?;
    let how = Slices::new(&args.var, args.edges.clone());
    run_chi2_job(Some(&out), &analysis.input_files(), context, || analysis.slices(&how, &options))
}
