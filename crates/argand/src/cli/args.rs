//! The commands and their flags.

use std::path::PathBuf;

use argand::{BadEvents, Existing, Model, Result};
use clap::{Args, Parser, Subcommand};

const OVERVIEW: &str = "\
{about}

{usage-heading} {usage}

Start:
  demo        Generate, fit and report an embedded model; needs no input
  models      List the embedded models, or print one to start from
  check       Validate a model and samples, and show chains, waves and parameters
  generate    Make unweighted events from a model, or flat phase space
  evaluate    Write a model's intensity and amplitudes for each event

Fit:
  fit         Fit a model: couplings, fit fractions, projections and a report
  fractions   Fit and interference fractions of a model or a fit
  project     Make a fit's projections again, with other variables or bins
  lineshape   Draw a resonance's Argand diagram, magnitude and phase

Options:
{options}

Examples:
  argand demo
  argand models besiii_Ds_KKpi > model.json
  argand fit model.json --data data.parquet --mc mc.parquet --out fit
  argand fit --help

Exit status: 0 done; 2 bad usage or input; 3 the fit ended but cannot be trusted; 1 anything else.
";

/// Unbinned amplitude analysis: couplings, fit fractions with errors, and projections.
#[derive(Parser)]
#[command(name = "argand", version, help_template = OVERVIEW, arg_required_else_help = true)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    #[command(flatten)]
    pub(crate) common: Common,
}

#[derive(Args)]
#[command(next_display_order = 100)]
pub(crate) struct Common {
    /// Print one JSON object on standard output, and nothing else
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// Show no progress and no tables; warnings and errors still appear
    #[arg(long, short, global = true)]
    pub(crate) quiet: bool,
    /// Threads to use; the results do not depend on it [default: all cores]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub(crate) threads: Option<u16>,
    /// Seed of the random numbers [default: 1; for `generate`, a new one]
    #[arg(long, global = true, value_name = "N")]
    pub(crate) seed: Option<u64>,
    /// Replace an earlier output, once the new one is complete
    #[arg(long, global = true)]
    force: bool,
}

impl Common {
    pub(crate) fn existing(&self) -> Existing {
        if self.force { Existing::Replace } else { Existing::Keep }
    }
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Generate, fit and report an embedded model; needs no input
    #[command(after_help = "Examples:\n  argand demo\n  argand demo --out tour --seed 7")]
    Demo(Demo),
    /// List the embedded models, or print one to start from
    #[command(after_help = "Examples:\n  argand models\n  argand models besiii_Ds_KKpi > model.json")]
    Models(Models),
    /// Validate a model and samples, and show chains, waves and parameters
    #[command(
        after_help = "Examples:\n  argand check model.json --data data.parquet --mc mc.parquet\n  argand check besiii_D0_K3pi --allowed"
    )]
    Check(Check),
    /// Make unweighted events from a model, or flat phase space
    #[command(
        after_help = "Examples:\n  argand generate besiii_Ds_KKpi --events 5000 --seed 1 --out data.parquet\n  argand generate besiii_Ds_KKpi --events 500000 --flat --out mc.parquet"
    )]
    Generate(Generate),
    /// Write a model's intensity and amplitudes for each event
    #[command(
        after_help = "Examples:\n  argand evaluate fit/model.json --data mc.parquet --keep --out weighted.parquet"
    )]
    Evaluate(Evaluate),
    /// Fit a model: couplings, fit fractions, projections and a report
    #[command(
        after_help = "Examples:\n  argand fit model.json --data data.parquet --mc mc.parquet --out fit\n  argand fit model.json --data data.parquet --mc mc.parquet --out fit --force \\\n      --starts 20 --set 'phi(1020).width=0.0045'"
    )]
    Fit(Fit),
    /// Fit and interference fractions of a model or a fit
    #[command(
        after_help = "Examples:\n  argand fractions babar_D0_KSpipi\n  argand fractions fit --draws 10000 --gen-mc generated.parquet --json"
    )]
    Fractions(Fractions),
    /// Make a fit's projections again, with other variables or bins
    #[command(
        after_help = "The folder's plots/, histograms.json and report.html are updated.\n\nExamples:\n  argand project fit --bins 40\n  argand project fit --var 's(Km,Kp)' --var 'cos_helicity(Kp,Km)'\n  argand project fit --var 'm(Km,pip)' --range 0.8,1.0"
    )]
    Project(Project),
    /// Draw a resonance's Argand diagram, magnitude and phase
    #[command(
        after_help = "Examples:\n  argand lineshape babar_D0_KSpipi pipi_S --out s-wave.svg\n  argand lineshape fit 'phi(1020)' --json"
    )]
    Lineshape(Lineshape),
}

#[derive(Args)]
pub(crate) struct ModelArgs {
    /// A model file, an embedded model's name, or a fit's folder
    #[arg(value_name = "MODEL")]
    pub(crate) path: PathBuf,
    /// Give a parameter another value; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    pub(crate) set: Vec<(String, f64)>,
}

impl ModelArgs {
    pub(crate) fn load(&self) -> Result<Model> {
        Model::load(&self.path)?.with_values(self.set.iter().cloned())
    }
}

fn number(text: &str) -> Result<f64, String> {
    text.trim().parse().map_err(|_| format!("`{text}` is not a number; write it like 0.0045"))
}

fn assignment(text: &str) -> Result<(String, f64), String> {
    let (name, value) = text.rsplit_once('=').ok_or("write NAME=VALUE, as in 'phi(1020).width=0.0045'")?;
    Ok((name.trim().into(), number(value)?))
}

fn range(text: &str) -> Result<[f64; 2], String> {
    let (low, high) = text.split_once(',').ok_or("write LOW,HIGH, as in 1.0,1.04")?;
    Ok([number(low)?, number(high)?])
}

/// Physicists write a million as 1e6.
fn count(text: &str) -> Result<u64, String> {
    let whole = text.replace('_', "").parse::<f64>().ok().filter(|value| {
        *value >= 0.0 && value.fract() == 0.0 && (!text.contains('.') || text.contains(['e', 'E']))
    });
    whole.map(|value| value as u64).ok_or_else(|| "write a whole number, such as 100000 or 1e5".into())
}

#[derive(Args)]
pub(crate) struct Reading {
    /// What to do with events that hold a NaN or lie far off their mass shell
    #[arg(long, value_name = "FATE", value_parser = ["error", "drop"], default_value = "error")]
    bad_events: String,
}

impl Reading {
    pub(crate) fn bad_events(&self) -> BadEvents {
        if self.bad_events == "drop" { BadEvents::Drop } else { BadEvents::Error }
    }
}

#[derive(Args)]
pub(crate) struct FractionArgs {
    /// Flat generator-level events to take fractions over [default: the engine integrates]
    #[arg(long, value_name = "FILE")]
    pub(crate) gen_mc: Option<PathBuf>,
    /// Pseudoexperiments for the fractions' errors [default: 1000]
    #[arg(long, value_name = "N", value_parser = count)]
    pub(crate) draws: Option<u64>,
}

#[derive(Args)]
pub(crate) struct Demo {
    /// The folder to write
    #[arg(long, value_name = "DIR", default_value = "argand-demo")]
    pub(crate) out: PathBuf,
}

#[derive(Args)]
pub(crate) struct Models {
    /// The model to print
    pub(crate) name: Option<String>,
}

#[derive(Args)]
pub(crate) struct Check {
    #[command(flatten)]
    pub(crate) model: ModelArgs,
    /// A data sample to read and audit
    #[arg(long, value_name = "FILE")]
    pub(crate) data: Option<PathBuf>,
    /// An MC sample to read and audit
    #[arg(long, value_name = "FILE")]
    pub(crate) mc: Option<PathBuf>,
    /// List the chains that the resonance table and the selection rules permit
    #[arg(long)]
    pub(crate) allowed: bool,
    #[command(flatten)]
    pub(crate) reading: Reading,
}

#[derive(Args)]
pub(crate) struct Generate {
    #[command(flatten)]
    pub(crate) model: ModelArgs,
    /// How many events to make
    #[arg(long, value_name = "N", value_parser = count)]
    pub(crate) events: u64,
    /// The Parquet file to write
    #[arg(long, value_name = "FILE")]
    pub(crate) out: PathBuf,
    /// Ignore the amplitudes, and fill phase space evenly
    #[arg(long)]
    pub(crate) flat: bool,
}

#[derive(Args)]
pub(crate) struct Evaluate {
    #[command(flatten)]
    pub(crate) model: ModelArgs,
    /// The events
    #[arg(long, value_name = "FILE")]
    pub(crate) data: PathBuf,
    /// The Parquet file to write
    #[arg(long, value_name = "FILE")]
    pub(crate) out: PathBuf,
    /// Carry the input's columns along
    #[arg(long)]
    pub(crate) keep: bool,
    #[command(flatten)]
    pub(crate) reading: Reading,
}

#[derive(Args)]
pub(crate) struct Fit {
    #[command(flatten)]
    pub(crate) model: ModelArgs,
    /// The selected events
    #[arg(long, value_name = "FILE")]
    pub(crate) data: PathBuf,
    /// Phase-space MC after the same selection, which carries the efficiency
    #[arg(long, value_name = "FILE")]
    pub(crate) mc: PathBuf,
    /// The folder to write
    #[arg(long, value_name = "DIR")]
    pub(crate) out: PathBuf,
    /// Starting points: the model's values, and then random couplings
    #[arg(long, value_name = "N", value_parser = count, default_value = "1")]
    pub(crate) starts: u64,
    #[command(flatten)]
    pub(crate) fractions: FractionArgs,
    /// Write only result.json and model.json
    #[arg(long)]
    pub(crate) no_report: bool,
    #[command(flatten)]
    pub(crate) reading: Reading,
}

#[derive(Args)]
pub(crate) struct Fractions {
    #[command(flatten)]
    pub(crate) model: ModelArgs,
    #[command(flatten)]
    pub(crate) fractions: FractionArgs,
    #[command(flatten)]
    pub(crate) reading: Reading,
}

#[derive(Args)]
pub(crate) struct Project {
    /// A fit's folder
    #[arg(value_name = "DIR")]
    pub(crate) folder: PathBuf,
    /// m(a,b), s(a,b), cos_helicity(a,b), and for four bodies m(a,b,c), s(a,b,c),
    /// cos_helicity(a,b,c) or plane_angle(a,b,c,d); may be repeated [default: the standard set]
    #[arg(long, value_name = "VARIABLE", verbatim_doc_comment)]
    pub(crate) var: Vec<String>,
    /// The number of bins [default: 20 to 100, by the number of events]
    #[arg(long, value_name = "N", value_parser = count)]
    pub(crate) bins: Option<u64>,
    /// The range of the named variables [default: their kinematic limits]
    #[arg(long, value_name = "LOW,HIGH", value_parser = range, allow_hyphen_values = true)]
    pub(crate) range: Option<[f64; 2]>,
    /// The fit's data, if the file has moved
    #[arg(long, value_name = "FILE")]
    pub(crate) data: Option<PathBuf>,
    /// The fit's MC, if the file has moved
    #[arg(long, value_name = "FILE")]
    pub(crate) mc: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct Lineshape {
    #[command(flatten)]
    pub(crate) model: ModelArgs,
    /// The resonance's name
    pub(crate) resonance: String,
    /// The SVG file to write
    #[arg(long, value_name = "FILE", required_unless_present = "json")]
    pub(crate) out: Option<PathBuf>,
}
