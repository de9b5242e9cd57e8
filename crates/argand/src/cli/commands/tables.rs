//! `argand tables`: the paper's tables, as LaTeX, Markdown or CSV.

use std::path::PathBuf;

use clap::Args;

use crate::TableFormat;
use crate::cli::{Context, Failure};

#[derive(Args)]
pub(in crate::cli) struct TablesArgs {
    /// The folders of fits; several stand side by side
    #[arg(value_name = "DIR", required = true)]
    folders: Vec<PathBuf>,
    #[arg(long, value_parser = ["latex", "markdown", "csv"], default_value = "markdown")]
    format: String,
    /// For LaTeX, a whole document
    #[arg(long)]
    standalone: bool,
    /// One of amplitudes, parameters, interference, derived, systematics and correlations; may be repeated [default: all]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    table: Vec<String>,
}

pub(in crate::cli) fn run(args: &TablesArgs, context: &Context) -> Result<(), Failure> {
    let format = match (args.format.as_str(), args.standalone) {
        ("latex", true) => TableFormat::LatexDocument,
        ("latex", false) => TableFormat::Latex,
        (_, true) => {
            return Err(Failure::Usage(
                "--standalone: only LaTeX has a document around its tables; add `--format latex`",
            ));
        }
        ("csv", _) => TableFormat::Csv,
        _ => TableFormat::Markdown,
    };
    let (text, warnings) =
        crate::chosen_tables(&args.folders, format, &Vec::from_iter(args.table.iter().map(String::as_str)))?;
    if context.common.json {
        context.terminal.answer(&serde_json::json!({"format": args.format, "text": text}), "")
    } else {
        context.terminal.print(text)
    }?;
    context.terminal.warn(warnings);
    Ok(())
}
