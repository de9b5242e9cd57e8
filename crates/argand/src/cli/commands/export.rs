//! `argand export`: write a model or a fit for amplitude-serialization, EvtGen or HEPData.

use std::path::PathBuf;

use clap::Args;

use crate::cli::flags::ModelArgs;
use crate::cli::{Context, Failure};
use crate::foreign::{export_evtgen, export_hepdata, export_serialization};
use crate::present::Presentable;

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
    let existing = context.common.existing();
    let exported = match args.to.as_str() {
        "serialization" => export_serialization(&args.model.load()?, &args.out, existing)?,
        "evtgen" => export_evtgen(&args.model.load()?, &args.out, existing)?,
        _ => {
            args.model.is_fit()?;
            export_hepdata(&args.model.path, &args.out, existing)?
        }
    };
    context.terminal.warn(&exported.warnings);
    Ok(context.terminal.answer(&exported, exported.document())?)
}
