//! The fit, and the commands that work on its folder.

use crate::shards::Division;
use crate::{
    Analysis, Existing, FigureFormat, Fit, Folder, Inputs, LearnedBackground, Model, Options, Sample,
    Selection,
};

use super::reading::listed;
use super::{Context, Failure, args};

/// Prints a result between two texts, and then its warnings, where they cannot be missed.
pub(super) fn show(fit: &Fit, [opening, closing]: [&str; 2], context: &Context) -> Result<(), Failure> {
    context.terminal.answer(fit.result(), format!("{opening}{}{closing}", fit.result()))?;
    context.terminal.note(fit.analysis()?.notes());
    context.terminal.warn(&fit.result().warnings);
    if fit.result().status.is_trusted() { Ok(()) } else { Err(Failure::Untrusted) }
}

/// A generator-level sample is opened for the first of the `models` that it suits.
fn fraction_options<'a>(
    args: &args::Fractions,
    models: impl Iterator<Item = &'a Model>,
    mut options: Options,
) -> Result<Options, Failure> {
    options.draws = args.fractions.draws.unwrap_or(options.draws);
    if !args.fractions.gen_mc.is_empty() {
        let samples = models
            .map(|model| Sample::open_all(&args.fractions.gen_mc, model, &args.reading.generator_level()));
        options.gen_mc =
            samples.reduce(|first, next| first.or_else(|error| next.map_err(|_| error))).transpose()?;
    }
    Ok(options)
}

pub(super) fn fit(args: &args::Fit, context: &Context) -> Result<(), Failure> {
    let analysis = Analysis::load(&args.model.path, &args.inputs().with("seed", context.common.seed))?;
    let out =
        analysis.out().ok_or(Failure::Usage("--out: this flag is missing; give it the folder to write"))?;
    let (folder, mut options) = (Folder::new(out, context.common.existing())?, analysis.options());
    (options.progress, options.division) = (context.terminal.clone(), args.sharding.division());
    if let Division::Shard(shard) = options.division {
        let written = analysis.fit_shard(shard, &options)?;
        return Ok(context.terminal.answer(&written, &written)?);
    }
    if let Some(ranks) = &context.ranks {
        ranks.require_same((
            analysis.content_fingerprint(),
            options.seed,
            options.starts,
            analysis.wants_report(),
        ))?;
        options.team = Some(ranks.clone());
    }
    let fit = analysis.fit(&options)?;
    let histograms =
        analysis.wants_report().then(|| fit.project(&Selection::default(), &options)).transpose()?;
    if let Some(ranks) = &context.ranks
        && !ranks.finish()?
    {
        return Ok(());
    }
    folder.write(&fit, histograms.as_ref())?;
    let first = out.join(if histograms.is_some() { "report.html" } else { "result.json" });
    show(&fit, ["", &format!("See {}.\n", first.display())], context)
}

pub(super) fn background(args: &args::Background, context: &Context) -> Result<(), Failure> {
    LearnedBackground::check_destination(&args.out, context.common.existing())?;
    let inputs =
        args.reading.added_to(args.mc.added_to(Inputs::default().with("background", listed(&args.sample))));
    let learned = LearnedBackground::learn(&args.model, &inputs, &context.options())?;
    learned.write(&args.out, context.common.existing())?;
    let report = LearnedBackground::closure_folder(&args.out).join("report.html");
    context
        .terminal
        .answer(&learned, format!("{learned}Wrote {}; see {}.\n", args.out.display(), report.display()))?;
    context.terminal.warn(&learned.warnings);
    Ok(())
}

/// The fit that a MODEL argument names, if it names one.
fn fit_in(args: &args::ModelArgs) -> Result<Option<Fit>, Failure> {
    Ok(args.is_fit()?.then(|| Fit::open(&args.path)).transpose()?)
}

/// Repeats the doubts about a fit whose folder is being used.
fn recall_status(fit: &Fit, context: &Context) -> Result<(), Failure> {
    if fit.result().status.is_trusted() {
        return Ok(());
    }
    context.terminal.warn(&fit.result().warnings);
    Err(Failure::Untrusted)
}

pub(super) fn fractions(args: &args::Fractions, context: &Context) -> Result<(), Failure> {
    let fit = fit_in(&args.model)?;
    let options = fit.as_ref().map_or_else(|| context.options(), |fit| context.options_for(fit));
    let fractions = match &fit {
        Some(fit) => {
            fit.fractions(&fraction_options(args, fit.models().map(|(_, model)| model), options)?)?
        }
        None => {
            let model = args.model.load()?;
            context.terminal.warn(model.warnings());
            crate::fractions(&model, &fraction_options(args, std::iter::once(&model), options)?)?
        }
    };
    context.terminal.answer(&fractions, &fractions)?;
    context.terminal.warn(&fractions.warnings);
    fit.map_or(Ok(()), |fit| recall_status(&fit, context))
}

pub(super) fn project(args: &args::Project, context: &Context) -> Result<(), Failure> {
    let fit = Fit::open(&args.folder)?.with_moved_samples(args.data.as_deref(), args.mc.as_deref())?;
    let mut selection = Selection::default();
    (selection.variables, selection.bins, selection.range) = (args.var.clone(), args.bins, args.range);
    selection.cut = args.cut.clone();
    let histograms = fit.project(&selection, &context.options())?;
    let formats = [("pdf", FigureFormat::Pdf), ("png", FigureFormat::Png)]
        .into_iter()
        .filter(|(name, _)| args.format.iter().any(|own| own == name));
    Folder::new(&args.folder, Existing::Replace)?
        .with_figures(&formats.map(|(_, format)| format).collect::<Vec<_>>())
        .update(&fit, &histograms)?;
    let names: indexmap::IndexSet<&str> = histograms
        .sheets
        .iter()
        .flat_map(|sheet| &sheet.projections)
        .map(|own| own.variable.as_str())
        .collect();
    let text = format!(
        "Projected {} into {}.\n",
        Vec::from_iter(names).join(", "),
        args.folder.join("plots").display()
    );
    Ok(context.terminal.answer(&histograms, text)?)
}

pub(super) fn lineshape(args: &args::Lineshape, context: &Context) -> Result<(), Failure> {
    let lineshape = match fit_in(&args.model)? {
        Some(fit) => fit.lineshape(&args.resonance)?,
        None => args.model.load()?.lineshape(&args.resonance)?,
    };
    if let Some(path) = &args.out {
        lineshape.write_svg(path, context.common.existing())?;
    }
    let text = args.out.as_ref().map_or(String::new(), |path| format!("Wrote {}.\n", path.display()));
    Ok(context.terminal.answer(&lineshape, text)?)
}
