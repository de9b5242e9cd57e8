//! `argand project`: make a fit's projections again, with other variables or bins.

use std::path::PathBuf;

use clap::Args;

use crate::cli::flags::{count, range};
use crate::cli::{Context, Failure};
use crate::{Existing, FigureFormat, Fit, Folder, Selection};

#[derive(Args)]
pub(in crate::cli) struct ProjectArgs {
    /// A fit's folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// m(a,b), s(a,b), cos_helicity(a,b), and for four bodies m(a,b,c), s(a,b,c),
    /// cos_helicity(a,b,c), plane_angle(a,b,c,d) or chi(a,b,c,d); or a column, or an
    /// expression in columns, those variables, p(a) and p_lab(a); may be repeated [default: the standard set]
    #[arg(long, value_name = "VARIABLE", verbatim_doc_comment)]
    var: Vec<String>,
    /// The number of bins [default: about 20 to 100, of a round width]
    #[arg(long, value_name = "N", value_parser = count)]
    bins: Option<u64>,
    /// The range of the named variables [default: their kinematic limits]
    #[arg(long, value_name = "LOW,HIGH", value_parser = range, allow_hyphen_values = true)]
    range: Option<[f64; 2]>,
    /// Show only the events that meet a condition on m(a,b), s(a,b), p(a) or cos_helicity(a,b)
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    cut: Option<String>,
    /// Write every figure in this format too; may be repeated [default: SVG alone]
    #[arg(long, value_parser = ["svg", "pdf", "png"], value_delimiter = ',')]
    format: Vec<String>,
    /// The fit's data, if the file has moved; the folder remembers it
    #[arg(long, value_name = "FILE")]
    data: Option<PathBuf>,
    /// The fit's MC, if the file has moved; the folder remembers it
    #[arg(long, value_name = "FILE")]
    mc: Option<PathBuf>,
}

pub(in crate::cli) fn run(args: &ProjectArgs, context: &Context) -> Result<(), Failure> {
    let fit = Fit::open(&args.folder)?.with_moved_samples(args.data.as_deref(), args.mc.as_deref())?;
    let selection =
        Selection { variables: args.var.clone(), bins: args.bins, range: args.range, cut: args.cut.clone() };
    let histograms = fit.project(&selection, &context.options())?;
    let formats = [("pdf", FigureFormat::Pdf), ("png", FigureFormat::Png)]
        .into_iter()
        .filter(|(name, _)| args.format.iter().any(|wanted| wanted == name));
    let formats = Vec::from_iter(formats.map(|(_, format)| format));
    let folder = Folder::new(&args.folder, Existing::Replace)?.with_figures(&formats);
    folder.update(&fit, &histograms)?;
    if args.data.is_some() || args.mc.is_some() {
        folder.remember_samples(&fit)?;
    }
    let names: indexmap::IndexSet<&str> = histograms
        .sheets
        .iter()
        .flat_map(|sheet| &sheet.projections)
        .map(|projection| projection.variable.as_str())
        .collect();
    let text = format!(
        "Projected {} into {}.\n",
        Vec::from_iter(names).join(", "),
        args.folder.join("plots").display()
    );
    Ok(context.terminal.answer(&histograms, text)?)
}
