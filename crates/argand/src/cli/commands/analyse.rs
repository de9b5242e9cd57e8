//! `argand analyse`: the fit, its studies and the paper's note, redoing only what is stale.

use clap::Args;

use crate::Folder;
use crate::cli::analysis_flags::AnalysisArgs;
use crate::cli::endings::show_fit;
use crate::cli::{Context, Failure};

#[derive(Args)]
pub(in crate::cli) struct AnalyseArgs {
    #[command(flatten)]
    analysis: AnalysisArgs,
}

pub(in crate::cli) fn run(args: &AnalyseArgs, context: &Context) -> Result<(), Failure> {
    let (analysis, options, out) = args.analysis.load(false, context)?;
    let analysed = Folder::analyse(&out, context.common.existing(), &analysis, &options)?;
    let listed = |title: &str, steps: &[String]| {
        if steps.is_empty() { String::new() } else { format!("{title}: {}.\n", steps.join(", ")) }
    };
    let note = analysed.note.iter().map(|note| format!("See {} and the files beside it.\n", note.display()));
    let closing = listed("Done now", &analysed.made)
        + &listed("Still up to date", &analysed.kept)
        + &String::from_iter(note);
    let shown = show_fit(&analysed.fit, ["", &closing], context);
    context.terminal.warn(&analysed.warnings);
    shown
}
