//! The commands and their flags.

use std::path::PathBuf;

use crate::shards::{Division, Shard};
use crate::{Existing, Inputs, Model, Result};
use clap::{Args, Parser, Subcommand};

use super::reading::{McArgs, Reading, listed};
use super::{Failure, sources, studies};

const OVERVIEW: &str = "\
{about}

{usage-heading} {usage}

Start:
  demo          Generate, fit and report an embedded model; needs no input
  models        List the embedded models, or print one to start from
  check         Validate a model or an analysis, and show chains, waves, parameters and samples
  inspect       Show what a sample file holds
  convert       Rewrite a sample in the standard layout
  schema        Print the JSON Schema of model or analysis files, for editors
  generate      Make unweighted events from a model, or flat phase space
  evaluate      Write a model's intensity and amplitudes for each event

Fit:
  fit           Fit a model: couplings, fit fractions, projections and a report
  background    Learn, check and save a background's shape
  fractions     Fit and interference fractions of a model or a fit
  project       Make a fit's projections again, with other variables or bins
  lineshape     Draw a resonance's Argand diagram, magnitude and phase

Study a fit:
  significance  Remove each component in turn, and fit again
  search        Add the chains that are significant, and remove those that are not
  scan          The profile likelihood in one or two parameters
  toys          Generate and fit experiments like the fitted one: pulls, bias and coverage
  systematics   Vary each assumption, and tabulate the shifts
  derive        Expressions, polarisations, strong phases, asymmetries and branching fractions
  tables        The paper's tables, as LaTeX, Markdown or CSV

Other sources:
  rate          Widths and branching fractions of a model or a fit
  fit-spectra   Fit a semileptonic model to published spectra and rates
  two-body      Fit topological amplitudes to a table of branching fractions
  lattice       From lattice correlators to the form factor and widths of Ds* -> Ds gamma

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
pub(super) struct Cli {
    #[command(subcommand)]
    pub(super) command: Command,
    #[command(flatten)]
    pub(super) common: Common,
}

#[derive(Args)]
#[command(next_display_order = 100)]
pub(super) struct Common {
    /// Print one JSON object on standard output, and nothing else
    #[arg(long, global = true)]
    pub(super) json: bool,
    /// Show no progress and no tables; warnings and errors still appear
    #[arg(long, short, global = true)]
    pub(super) quiet: bool,
    /// Threads to use; the results do not depend on it [default: all cores]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub(super) threads: Option<u16>,
    /// Seed of the random numbers [default: 1; for `generate`, a new one]
    #[arg(long, global = true, value_name = "N")]
    pub(super) seed: Option<u64>,
    /// Replace an earlier output, once the new one is complete
    #[arg(long, global = true)]
    force: bool,
}

impl Common {
    pub(super) fn existing(&self) -> Existing {
        if self.force { Existing::Replace } else { Existing::Keep }
    }
}

#[derive(Args, Clone, Copy, Default)]
#[command(next_help_heading = "On a batch system")]
pub(super) struct Sharding {
    /// Make only part I of N of the fits, and store it in the fit's folder; I may count from 1 or from 0
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Put the shards of this same command together, for the result of one run
    #[arg(long, conflicts_with = "shard")]
    merge: bool,
}

impl Sharding {
    pub(super) fn division(self) -> Division {
        self.shard.map_or(if self.merge { Division::Merge } else { Division::Whole }, Division::Shard)
    }
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Generate, fit and report an embedded model; needs no input
    #[command(after_help = "Examples:\n  argand demo\n  argand demo --out tour --seed 7")]
    Demo(Demo),
    /// List the embedded models, or print one to start from
    #[command(after_help = "Examples:\n  argand models\n  argand models besiii_Ds_KKpi > model.json")]
    Models(Models),
    /// Validate a model or an analysis, and show chains, waves, parameters and samples
    #[command(
        after_help = "Examples:\n  argand check model.json --data data.parquet --mc mc.parquet\n  argand check besiii_D0_K3pi --allowed"
    )]
    Check(Check),
    /// Show what a sample file holds
    #[command(
        after_help = "Examples:\n  argand inspect data.root:sig\n  argand inspect 'mc/*.parquet' --json"
    )]
    Inspect(Inspect),
    /// Rewrite a sample in the standard layout
    #[command(
        after_help = "Examples:\n  argand convert model.json --data 'data_*.root:sig' --map Kp=p4[7] --cut 'chi2 < 50' --out data.parquet"
    )]
    Convert(Convert),
    /// Print the JSON Schema of model or analysis files, for editors
    #[command(
        after_help = "Name the schema's file as a model's \"$schema\".\n\nExamples:\n  argand schema > model.schema.json\n  argand schema analysis > analysis.schema.json"
    )]
    Schema(Schema),
    /// Make unweighted events from a model, or flat phase space
    #[command(
        after_help = "Examples:\n  argand generate besiii_Ds_KKpi --events 5000 --seed 1 --out data.parquet\n  argand generate besiii_Ds_KKpi --events 500000 --flat --out mc.parquet"
    )]
    Generate(Generate),
    /// Write a model's intensity and amplitudes for each event
    #[command(
        after_help = "Examples:\n  argand evaluate fit/model.json --data mc.parquet --keep --out amplitudes.parquet\n  argand evaluate fit --data mc.parquet --weights --keep --out weighted.parquet"
    )]
    Evaluate(Evaluate),
    /// Fit a model: couplings, fit fractions, projections and a report
    #[command(
        after_help = "Examples:\n  argand fit model.json --data data.parquet --mc mc.parquet --out fit\n  argand fit model.json --data data.parquet --mc mc.parquet --out fit --force \\\n      --starts 20 --set 'phi(1020).width=0.0045'\n  argand fit model.json --data data.parquet --mc signal.parquet --mc-model first/model.json \\\n      --background sideband.parquet --purity 0.9+-0.01 --out fit\n  argand fit analysis.json --out fit"
    )]
    Fit(Box<Fit>),
    /// Learn, check and save a background's shape
    #[command(
        after_help = "The closure plots go into a folder beside the shape, named after it.\n\nExamples:\n  argand background model.json --sample sideband.parquet --mc mc.parquet --out shape.json\n  argand fit model.json --data data.parquet --mc mc.parquet --background shape.json --purity 0.9 --out fit"
    )]
    Background(Background),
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
    /// Remove each component in turn, and fit again
    #[command(
        after_help = "Examples:\n  argand significance fit\n  argand significance fit --component 'f0(1710) pi+' --toys 1000"
    )]
    Significance(studies::Significance),
    /// Add the chains that are significant, and remove those that are not
    #[command(
        after_help = "Examples:\n  argand search fit\n  argand fit fit/studies/search_model.json --data data.parquet --mc mc.parquet --out best"
    )]
    Search(studies::Search),
    /// The profile likelihood in one or two parameters
    #[command(
        after_help = "Examples:\n  argand scan fit --parameter 'phi(1020).width'\n  argand scan fit --parameter 'K*(892).mass' --parameter 'K*(892).width'"
    )]
    Scan(studies::Scan),
    /// Generate and fit experiments like the fitted one: pulls, bias and coverage
    #[command(after_help = "Examples:\n  argand toys fit --toys 1000")]
    Toys(studies::Toys),
    /// Vary each assumption, and tabulate the shifts
    #[command(
        after_help = "Examples:\n  argand systematics fit\n  argand systematics fit --variations variations.json"
    )]
    Systematics(studies::Systematics),
    /// Expressions, polarisations, efficiencies and branching fractions, with errors
    #[command(
        after_help = "Examples:\n  argand derive fit --expression \"ratio=fraction('phi(1020) pi+') / fraction('K*(892)bar0 K+')\"\n  argand derive fit --generated 5e6 --yields yields.json"
    )]
    Derive(studies::Derive),
    /// The paper's tables, as LaTeX, Markdown or CSV
    #[command(
        after_help = "Examples:\n  argand tables fit --format latex > tables.tex\n  argand tables nominal alternative"
    )]
    Tables(studies::Tables),
    /// Widths and branching fractions of a model or a fit
    #[command(
        after_help = "Examples:\n  argand rate de4_Dp_Kpienu\n  argand rate fit --cut 'm(K,pi) > 0.8 and m(K,pi) < 1.0'"
    )]
    Rate(sources::Rate),
    /// Fit a semileptonic model to published spectra and rates
    #[command(
        after_help = "Examples:\n  argand fit-spectra de4_Dp_Kpienu examples/Dp_Kpienu_pseudo_data.json --out spectra\n  argand rate spectra"
    )]
    FitSpectra(sources::FitSpectra),
    /// Fit topological amplitudes to a table of branching fractions
    #[command(
        after_help = "Examples:\n  argand two-body two_body_pv --scheme zero_width --out pv\n  argand models two_body_pv > table.json\n  argand two-body table.json --carry fit --component 'K- rho+' --mode 'D0 -> K- rho+' --three-body 0.144+-0.005"
    )]
    TwoBody(sources::TwoBody),
    /// From lattice correlators to the form factor and widths of Ds* -> Ds gamma
    #[command(
        after_help = "Examples:\n  argand lattice --out published\n  argand lattice --synthesise --out correlators\n  argand lattice correlators/ensembles.json --out result"
    )]
    Lattice(sources::Lattice),
}

#[derive(Args)]
pub(super) struct ModelArgs {
    /// A model file, an embedded model's name, or a fit's folder; for `fit` and `check` also an analysis file
    #[arg(value_name = "MODEL")]
    pub(super) path: PathBuf,
    /// Give a parameter another value; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    pub(super) set: Vec<(String, f64)>,
}

impl ModelArgs {
    pub(super) fn load(&self) -> Result<Model> {
        Model::load(&self.path)?.with_values(self.set.iter().cloned())
    }

    /// Whether it names a fit's folder, which it does not if that is also an embedded model's name.
    pub(super) fn is_fit(&self) -> Result<bool, Failure> {
        let is_fit = self.path.is_dir() && Model::embedded_names().all(|name| self.path.as_os_str() != name);
        if is_fit && !self.set.is_empty() {
            return Err(Failure::Usage(
                "--set: a fit's errors belong to its own values; name its model.json instead of the folder",
            ));
        }
        Ok(is_fit)
    }

    pub(super) fn inputs(&self) -> Inputs {
        Inputs::default().with("set", self.set.iter().cloned().collect::<serde_json::Value>())
    }
}

#[derive(Args)]
#[command(next_help_heading = "Correlated pairs")]
pub(super) struct Pairing {
    /// How the other meson was seen: '{"r": 0.0586, "coherence": 1, "phase": 3.33}', '{"cp_even_fraction": 1}' or '{"model": "other.json"}'
    #[arg(long, value_name = "JSON")]
    tag: Option<String>,
    /// The antimeson's decay to the same final state, unless that is self-conjugate
    #[arg(long, value_name = "MODEL")]
    conjugate_model: Option<String>,
}

impl Pairing {
    pub(super) fn applied_to(&self, model: Model) -> Result<Model> {
        let model = self.conjugate_model.iter().try_fold(model, |model, path| model.with_conjugate(path))?;
        self.tag.iter().try_fold(model, |model, tag| model.with_tag(tag))
    }

    pub(super) fn added_to(&self, inputs: Inputs) -> Inputs {
        inputs.with("tag", self.tag.clone()).with("conjugate_model", self.conjugate_model.clone())
    }
}

pub(super) fn number(text: &str) -> Result<f64, String> {
    text.trim()
        .parse()
        .ok()
        .filter(|value: &f64| value.is_finite())
        .ok_or_else(|| format!("`{text}` is not a finite number; write it like 0.0045"))
}

fn assignment(text: &str) -> Result<(String, f64), String> {
    let (name, value) = text.rsplit_once('=').ok_or("write NAME=VALUE, as in 'phi(1020).width=0.0045'")?;
    Ok((name.trim().into(), number(value)?))
}

pub(super) fn range(text: &str) -> Result<[f64; 2], String> {
    let (low, high) = text.split_once(',').ok_or("write LOW,HIGH, as in 1.0,1.04")?;
    Ok([number(low)?, number(high)?])
}

/// Physicists write a million as 1e6.
pub(super) fn count(text: &str) -> Result<u64, String> {
    let whole = text.replace('_', "").parse::<f64>().ok().filter(|value| {
        *value >= 0.0 && value.fract() == 0.0 && (!text.contains('.') || text.contains(['e', 'E']))
    });
    whole.map(|value| value as u64).ok_or_else(|| "write a whole number, such as 100000 or 1e5".into())
}

#[derive(Args)]
pub(super) struct FractionArgs {
    /// Flat generator-level events to take fractions over [default: the engine integrates]
    #[arg(long, value_name = "SAMPLE", num_args = 1..)]
    pub(super) gen_mc: Vec<String>,
    /// Pseudoexperiments for the fractions' errors [default: 1000]
    #[arg(long, value_name = "N", value_parser = count)]
    pub(super) draws: Option<u64>,
}

#[derive(Args)]
pub(super) struct Demo {
    /// The folder to write
    #[arg(long, value_name = "DIR", default_value = "argand-demo")]
    pub(super) out: PathBuf,
}

#[derive(Args)]
pub(super) struct Models {
    /// The model to print
    pub(super) name: Option<String>,
}

#[derive(Args)]
pub(super) struct Check {
    #[command(flatten)]
    pub(super) model: ModelArgs,
    /// A data sample to read and audit
    #[arg(long, value_name = "SAMPLE", num_args = 1..)]
    pub(super) data: Vec<String>,
    /// An MC sample to read and audit
    #[arg(long, value_name = "SAMPLE", num_args = 1..)]
    pub(super) mc: Vec<String>,
    /// List the chains that the resonance table and the selection rules permit
    #[arg(long)]
    pub(super) allowed: bool,
    #[command(flatten)]
    pub(super) reading: Reading,
}

#[derive(Args)]
pub(super) struct Generate {
    #[command(flatten)]
    pub(super) model: ModelArgs,
    /// How many events to make
    #[arg(long, value_name = "N", value_parser = count)]
    pub(super) events: u64,
    /// The file to write: .parquet, .csv, .dat, .npy, .npz, .arrow or .root
    #[arg(long, value_name = "FILE")]
    pub(super) out: PathBuf,
    /// Ignore the amplitudes, and fill phase space evenly
    #[arg(long)]
    pub(super) flat: bool,
    #[command(flatten)]
    pub(super) pairing: Pairing,
}

#[derive(Args)]
pub(super) struct Evaluate {
    #[command(flatten)]
    pub(super) model: ModelArgs,
    /// The events
    #[arg(long, value_name = "SAMPLE", num_args = 1.., required = true)]
    pub(super) data: Vec<String>,
    /// The file to write: .parquet, .csv, .dat, .npy, .npz, .arrow or .root
    #[arg(long, value_name = "FILE")]
    pub(super) out: PathBuf,
    /// Carry the input's columns along
    #[arg(long)]
    pub(super) keep: bool,
    /// Write instead the `model_weight` that makes this MC follow the model
    #[arg(long)]
    pub(super) weights: bool,
    /// For --weights on signal MC, the model that generated it
    #[arg(long, value_name = "MODEL", requires = "weights")]
    pub(super) mc_model: Option<PathBuf>,
    #[command(flatten)]
    pub(super) reading: Reading,
    #[command(flatten)]
    pub(super) pairing: Pairing,
}

#[derive(Args)]
pub(super) struct Fit {
    #[command(flatten)]
    pub(super) model: ModelArgs,
    /// The selected events
    #[arg(long, value_name = "SAMPLE", num_args = 1..)]
    data: Vec<String>,
    #[command(flatten)]
    mc: McArgs,
    /// The folder to write
    #[arg(long, value_name = "DIR")]
    out: Option<String>,
    /// A sideband or inclusive-MC sample, a shape that `background` saved, or a model
    #[arg(long, value_name = "SAMPLE", num_args = 1..)]
    background: Vec<String>,
    /// Instead, a column of the data and the MC that holds the background's density over the MC's
    #[arg(long, value_name = "COLUMN")]
    background_column: Option<String>,
    /// What is done with a background sample [default: learn]
    #[arg(long, value_name = "METHOD", value_parser = ["learn", "subtract"])]
    background_method: Option<String>,
    /// The share of signal in the data: 0.9, 0.9+-0.01 for a constraint, `free`, or a column with one for each event
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    purity: Option<String>,
    /// Convolve the intensity with a Gaussian in one mass, in GeV, as in 'm(Km,Kp)=0.0015'
    #[arg(long, value_name = "VAR=SIGMA")]
    resolution: Option<String>,
    /// Starting points: the model's values, and then random couplings [default: 1]
    #[arg(long, value_name = "N", value_parser = count)]
    starts: Option<u64>,
    #[command(flatten)]
    fractions: FractionArgs,
    /// Write only result.json and model.json
    #[arg(long)]
    no_report: bool,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    pub(super) pairing: Pairing,
    #[command(flatten)]
    pub(super) sharding: Sharding,
}

impl Fit {
    pub(super) fn inputs(&self) -> Inputs {
        self.reading
            .added_to(self.mc.added_to(self.pairing.added_to(self.model.inputs())))
            .with("data", listed(&self.data))
            .with("out", self.out.clone())
            .with("background", listed(&self.background))
            .with("background_column", self.background_column.clone())
            .with("background_method", self.background_method.clone())
            .with("purity", self.purity.clone())
            .with("resolution", self.resolution.clone())
            .with("starts", self.starts)
            .with("gen_mc", listed(&self.fractions.gen_mc))
            .with("draws", self.fractions.draws)
            .with("no_report", self.no_report.then_some(true))
    }
}

#[derive(Args)]
pub(super) struct Background {
    /// A model of the decay: a file, an embedded model's name, or a fit's folder
    #[arg(value_name = "MODEL")]
    pub(super) model: PathBuf,
    /// The background events: a sideband, or inclusive MC
    #[arg(long, value_name = "SAMPLE", num_args = 1.., required = true)]
    pub(super) sample: Vec<String>,
    #[command(flatten)]
    pub(super) mc: McArgs,
    /// The JSON file to write
    #[arg(long, value_name = "FILE")]
    pub(super) out: PathBuf,
    #[command(flatten)]
    pub(super) reading: Reading,
}

#[derive(Args)]
pub(super) struct Fractions {
    #[command(flatten)]
    pub(super) model: ModelArgs,
    #[command(flatten)]
    pub(super) fractions: FractionArgs,
    #[command(flatten)]
    pub(super) reading: Reading,
}

#[derive(Args)]
pub(super) struct Convert {
    #[command(flatten)]
    pub(super) model: ModelArgs,
    /// The events
    #[arg(long, value_name = "SAMPLE", num_args = 1.., required = true)]
    pub(super) data: Vec<String>,
    /// The file to write: .parquet, .csv, .dat, .npy, .npz, .arrow or .root
    #[arg(long, value_name = "FILE")]
    pub(super) out: PathBuf,
    #[command(flatten)]
    pub(super) reading: Reading,
}

#[derive(Args)]
pub(super) struct Inspect {
    /// PATH[:TREE], where PATH may be a pattern
    #[arg(value_name = "SAMPLE", required = true)]
    pub(super) paths: Vec<PathBuf>,
}

#[derive(Args)]
pub(super) struct Schema {
    /// The kind of file
    #[arg(value_parser = ["model", "analysis"], default_value = "model")]
    pub(super) kind: String,
}

#[derive(Args)]
pub(super) struct Project {
    /// A fit's folder
    #[arg(value_name = "DIR")]
    pub(super) folder: PathBuf,
    /// m(a,b), s(a,b), cos_helicity(a,b), and for four bodies m(a,b,c), s(a,b,c),
    /// cos_helicity(a,b,c), plane_angle(a,b,c,d) or chi(a,b,c,d); may be repeated [default: the standard set]
    #[arg(long, value_name = "VARIABLE", verbatim_doc_comment)]
    pub(super) var: Vec<String>,
    /// The number of bins [default: 20 to 100, by the number of events]
    #[arg(long, value_name = "N", value_parser = count)]
    pub(super) bins: Option<u64>,
    /// The range of the named variables [default: their kinematic limits]
    #[arg(long, value_name = "LOW,HIGH", value_parser = range, allow_hyphen_values = true)]
    pub(super) range: Option<[f64; 2]>,
    /// Show only the events that meet a condition on m(a,b), s(a,b), p(a) or cos_helicity(a,b)
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    pub(super) cut: Option<String>,
    /// Write every figure in this format too; may be repeated [default: SVG alone]
    #[arg(long, value_parser = ["svg", "pdf", "png"], value_delimiter = ',')]
    pub(super) format: Vec<String>,
    /// The fit's data, if the file has moved
    #[arg(long, value_name = "FILE")]
    pub(super) data: Option<PathBuf>,
    /// The fit's MC, if the file has moved
    #[arg(long, value_name = "FILE")]
    pub(super) mc: Option<PathBuf>,
}

#[derive(Args)]
pub(super) struct Lineshape {
    #[command(flatten)]
    pub(super) model: ModelArgs,
    /// The resonance's name
    pub(super) resonance: String,
    /// The SVG file to write
    #[arg(long, value_name = "FILE", required_unless_present = "json")]
    pub(super) out: Option<PathBuf>,
}
