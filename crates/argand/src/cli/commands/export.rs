//! `argand export`: write a model or a fit for amplitude-serialization, EvtGen or HEPData.

use std::path::PathBuf;

use clap::Args;

use crate::cli::flags::ModelArgs;
use crate::cli::{Context, Failure};
use crate::foreign::{ExportFormat, export};

#[derive(Args)]
pub(in crate::cli) struct ExportArgs {
    #[command(flatten)]
    model: ModelArgs,
    /// The format
    #[arg(long, value_parser = ["serialization", "evtgen", "hepdata"])]
    to: String,
    /// A .json file for serialization, a folder for evtgen, or a .zip file for hepdata
    #[arg(long, value_name = "PATH")]
    out: PathBuf,
}

pub(in crate::cli) fn run(args: &ExportArgs, context: &Context) -> Result<(), Failure> {
    let format = match args.to.as_str() {
        "serialization" => ExportFormat::Serialization,
        "evtgen" => ExportFormat::EvtGen,
        _ => ExportFormat::HepData,
    };
    if format == ExportFormat::HepData {
        args.model.is_fit()?;
    }
    let exported =
        export(&args.model.path, || args.model.load(), format, &args.out, context.common.existing())?;
    context.terminal.warn(&exported.warnings);
    let text = String::from_iter(exported.files.iter().map(|file| format!("Wrote {}.\n", file.display())));
    Ok(context.terminal.answer(&exported, text)?)
}
