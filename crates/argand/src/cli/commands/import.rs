//! `argand import`: write a model of TF-PWA, AmpGen or amplitude-serialization as a model file.

use std::path::PathBuf;

use argand_foreign::ImportOptions;
use clap::Args;

use crate::cli::flags::assignment;
use crate::cli::{Context, Failure};
use crate::foreign::ImportedModel;
use crate::present::Presentable;

#[derive(Args)]
pub(in crate::cli) struct ImportArgs {
    /// TF-PWA's config.yml, AmpGen's options, or an amplitude-serialization file
    file: PathBuf,
    /// The model file to write
    #[arg(long, value_name = "MODEL.json")]
    out: PathBuf,
    /// Also write the samples that the file names, as this analysis file
    #[arg(long, value_name = "FILE")]
    analysis: Option<PathBuf>,
    /// The JSON file of the parameters' values
    #[arg(long, value_name = "FILE", help_heading = "TF-PWA")]
    parameters: Option<PathBuf>,
    /// The couplings are real and imaginary parts, because a script made them so
    #[arg(long, help_heading = "TF-PWA")]
    cartesian: bool,
    /// A mass that the file lacks; $top names the parent; may be repeated
    #[arg(long, value_name = "NAME=GEV", value_parser = assignment, help_heading = "TF-PWA")]
    mass: Vec<(String, f64)>,
    /// The formula of a `model` that a script defines, in s, m, q, q0, l, d, mass and width; may be repeated
    #[arg(long, value_name = "NAME=FORMULA", value_parser = named_formula, help_heading = "TF-PWA")]
    lineshape: Vec<(String, String)>,
    /// The parent and the final state, such as 'D0 K0S0 pi+ pi-', if the options lack them
    #[arg(long, value_name = "PARTICLES", help_heading = "AmpGen")]
    event_type: Option<String>,
    /// The one of several distributions to import
    #[arg(long, value_name = "NAME", help_heading = "amplitude-serialization")]
    distribution: Option<String>,
}

fn named_formula(text: &str) -> Result<(String, String), &'static str> {
    let (name, formula) =
        text.split_once('=').ok_or("write NAME=FORMULA, such as 'BW2=1/(mass^2 - s - i*m*width)'")?;
    Ok((name.trim().into(), formula.into()))
}

pub(in crate::cli) fn run(args: &ImportArgs, context: &Context) -> Result<(), Failure> {
    let mut options = ImportOptions::default();
    options.parameters.clone_from(&args.parameters);
    options.is_cartesian = args.cartesian;
    options.masses.clone_from(&args.mass);
    options.lineshapes.clone_from(&args.lineshape);
    options.event_type.clone_from(&args.event_type);
    options.distribution.clone_from(&args.distribution);
    let imported = ImportedModel::read(&args.file, &options)?;
    let summary = imported.write(&args.out, args.analysis.as_deref(), context.common.existing())?;
    context.terminal.note(&summary.notes);
    context.terminal.warn(&summary.warnings);
    Ok(context.terminal.answer(&summary, summary.document())?)
}
