//! `argand fit`: fit a model: couplings, fit fractions, projections and a report.

use clap::Args;

use crate::cli::analysis_flags::AnalysisArgs;
use crate::cli::endings::show_fit;
use crate::cli::flags::Sharding;
use crate::cli::{Context, Failure};
use crate::present::folder::RESULT;
use crate::run::shards::Division;
use crate::{Folder, Selection};

#[derive(Args)]
pub(in crate::cli) struct FitArgs {
    /// Write no plots and no report
    #[arg(long)]
    no_report: bool,
    #[command(flatten)]
    analysis: AnalysisArgs,
    #[command(flatten)]
    pub(in crate::cli) sharding: Sharding,
}

pub(in crate::cli) fn run(args: &FitArgs, context: &Context) -> Result<(), Failure> {
    let (analysis, mut options, out) = args.analysis.load(args.no_report, context)?;
    let folder = Folder::new(&out, context.common.existing())?;
    options.division = args.sharding.division();
    folder.check_for(&analysis)?;
    if let Division::Shard(shard) = options.division {
        let written = analysis.fit_shard(shard, &options)?;
        return Ok(context.terminal.answer(&written, &written)?);
    }
    if let Some(ranks) = &context.ranks {
        ranks.require_same((
            analysis.quick_fingerprint(),
            options.seed,
            options.starts,
            analysis.wants_report(),
        ))?;
        options.team = Some(ranks.clone());
    }
    let fit = analysis.fit(&options)?;
    let histograms =
        analysis.wants_report().then(|| fit.project(&Selection::default(), &options)).transpose()?;
    let wants_figures = analysis.has_figures() && analysis.wants_report();
    let figures = wants_figures.then(|| fit.paper_figures(&options));
    if let Some(ranks) = &context.ranks
        && !ranks.finish()?
    {
        return Ok(());
    }
    folder.write(&fit, histograms.as_ref())?;
    // A fault in a figure must not cost the fit.
    figures.into_iter().try_for_each(|figures| folder.write_figures(&figures?))?;
    let first = if histograms.is_some() { folder.report() } else { out.join(RESULT) };
    show_fit(&fit, ["", &format!("See {}.\n", first.display())], context)
}
