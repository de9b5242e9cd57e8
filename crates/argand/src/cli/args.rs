//! The list of commands, their help, and the flags that all have.

use clap::{Args, Parser, Subcommand};

use super::commands;
use crate::Existing;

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
  completions   Print a script that completes commands and flags in your shell
  generate      Make unweighted events from a model, or flat phase space
  evaluate      Write a model's intensity and amplitudes for each event

Fit:
  fit           Fit a model: couplings, fit fractions, projections and a report
  analyse       The fit, its studies and the paper's note, redoing only what is stale
  slices        Fit constant waves in each slice of a mass
  background    Learn, check and save a background's shape
  fractions     Fit and interference fractions of a model or a fit
  project       Make a fit's projections again, with other variables or bins
  lineshape     Draw a resonance's Argand diagram, magnitude and phase

Study a fit:
  significance  Remove each component in turn, and fit again
  search        Add the chains that are significant, and remove those that are not
  new-states    Scan mass, width, spin and parity for a state that no table has
  scan          The profile likelihood in one or two parameters
  toys          Generate and fit experiments like the fitted one: pulls, bias and coverage
  systematics   Vary each assumption, and tabulate the shifts
  derive        Expressions, polarisations, strong phases, asymmetries and branching fractions
  tables        The paper's tables, as LaTeX, Markdown or CSV

Other programs:
  import        Write a model of TF-PWA, AmpGen or amplitude-serialization as a model file
  export        Write a model or a fit for amplitude-serialization, EvtGen or HEPData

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

#[derive(Subcommand)]
pub(super) enum Command {
    /// Generate, fit and report an embedded model; needs no input
    #[command(after_help = "Examples:\n  argand demo\n  argand demo --out tour --seed 7")]
    Demo(commands::demo::DemoArgs),
    /// List the embedded models, or print one to start from
    #[command(after_help = "Examples:\n  argand models\n  argand models besiii_Ds_KKpi > model.json")]
    Models(commands::models::ModelsArgs),
    /// Validate a model or an analysis, and show chains, waves, parameters and samples
    #[command(
        after_help = "Examples:\n  argand check model.json --data data.parquet --mc mc.parquet\n  argand check besiii_D0_K3pi --allowed"
    )]
    Check(commands::check::CheckArgs),
    /// Show what a sample file holds
    #[command(
        after_help = "Examples:\n  argand inspect data.root:sig\n  argand inspect 'mc/*.parquet' --json"
    )]
    Inspect(commands::inspect::InspectArgs),
    /// Rewrite a sample in the standard layout
    #[command(
        after_help = "Examples:\n  argand convert model.json --data 'data_*.root:sig' --map Kp=p4[7] --cut 'chi2 < 50' --out data.parquet"
    )]
    Convert(commands::convert::ConvertArgs),
    /// Print the JSON Schema of model or analysis files, for editors
    #[command(
        after_help = "Name the schema's file as a model's \"$schema\".\n\nExamples:\n  argand schema > model.schema.json\n  argand schema analysis > analysis.schema.json"
    )]
    Schema(commands::schema::SchemaArgs),
    /// Print a script that completes commands and flags in your shell
    #[command(
        after_help = "Examples:\n  source <(argand completions bash)\n  argand completions fish > ~/.config/fish/completions/argand.fish"
    )]
    Completions(commands::completions::CompletionsArgs),
    /// Make unweighted events from a model, or flat phase space
    #[command(
        after_help = "Examples:\n  argand generate besiii_Ds_KKpi --events 5000 --seed 1 --out data.parquet\n  argand generate besiii_Ds_KKpi --events 500000 --flat --out mc.parquet"
    )]
    Generate(commands::generate::GenerateArgs),
    /// Write a model's intensity and amplitudes for each event
    #[command(
        after_help = "Examples:\n  argand evaluate fit/model.json --data mc.parquet --keep --out amplitudes.parquet\n  argand evaluate fit --data mc.parquet --weights --keep --out weighted.parquet"
    )]
    Evaluate(commands::evaluate::EvaluateArgs),
    /// Fit a model: couplings, fit fractions, projections and a report
    #[command(
        after_help = "Examples:\n  argand fit model.json --data data.parquet --mc mc.parquet --out fit\n  argand fit model.json --data data.parquet --mc mc.parquet --out fit --force \\\n      --starts 20 --set 'phi(1020).width=0.0045'\n  argand fit model.json --data data.parquet --mc signal.parquet --mc-model first/model.json \\\n      --background sideband.parquet --purity 0.9+-0.01 --out fit\n  argand fit analysis.json --out fit"
    )]
    Fit(Box<commands::fit::FitArgs>),
    /// The fit, its studies and the paper's note, redoing only what is stale
    #[command(
        after_help = "The analysis file's `studies` and `figures` say what is run and drawn.\n\nExamples:\n  argand analyse analysis.json --out result\n  argand analyse analysis.json --model first/studies/search_model.json --out result"
    )]
    Analyse(Box<commands::analyse::AnalyseArgs>),
    /// Fit constant waves in each slice of a mass
    #[command(
        after_help = "Examples:\n  argand slices model.json --data data.parquet --mc mc.parquet --var 'm(Km,Kp)' --edges 0.99,1.01,1.02,1.03,1.06 --out slices"
    )]
    Slices(Box<commands::slices::SlicesArgs>),
    /// Learn, check and save a background's shape
    #[command(
        after_help = "The closure plots go into a folder beside the shape, named after it.\n\nExamples:\n  argand background model.json --sample sideband.parquet --mc mc.parquet --out shape.json\n  argand fit model.json --data data.parquet --mc mc.parquet --background shape.json --purity 0.9 --out fit"
    )]
    Background(commands::background::BackgroundArgs),
    /// Fit and interference fractions of a model or a fit
    #[command(
        after_help = "Examples:\n  argand fractions babar_D0_KSpipi\n  argand fractions fit --draws 10000 --gen-mc generated.parquet --json"
    )]
    Fractions(commands::fractions::FractionsArgs),
    /// Make a fit's projections again, with other variables or bins
    #[command(
        after_help = "The folder's plots/, histograms.json and report.html are updated.\n\nExamples:\n  argand project fit --bins 40\n  argand project fit --var 's(Km,Kp)' --var 'cos_helicity(Kp,Km)'\n  argand project fit --var 'm(Km,pip)' --range 0.8,1.0"
    )]
    Project(commands::project::ProjectArgs),
    /// Draw a resonance's Argand diagram, magnitude and phase
    #[command(
        after_help = "Examples:\n  argand lineshape babar_D0_KSpipi pipi_S --out s-wave.svg\n  argand lineshape fit 'phi(1020)' --json"
    )]
    Lineshape(commands::lineshape::LineshapeArgs),
    /// Remove each component in turn, and fit again
    #[command(
        after_help = "Examples:\n  argand significance fit\n  argand significance fit --component 'f0(1710) pi+' --toys 1000"
    )]
    Significance(commands::significance::SignificanceArgs),
    /// Add the chains that are significant, and remove those that are not
    #[command(
        after_help = "Examples:\n  argand search fit\n  argand fit fit/studies/search_model.json --data data.parquet --mc mc.parquet --out best"
    )]
    Search(commands::search::SearchArgs),
    /// Scan mass, width, spin and parity for a state that no table has
    #[command(after_help = "Examples:\n  argand new-states fit\n  argand new-states fit --jp 0+,1-")]
    NewStates(commands::new_states::NewStatesArgs),
    /// The profile likelihood in one or two parameters
    #[command(
        after_help = "Examples:\n  argand scan fit --parameter 'phi(1020).width'\n  argand scan fit --parameter 'K*(892).mass' --parameter 'K*(892).width'"
    )]
    Scan(commands::scan::ScanArgs),
    /// Generate and fit experiments like the fitted one: pulls, bias and coverage
    #[command(after_help = "Examples:\n  argand toys fit --toys 1000")]
    Toys(commands::toys::ToysArgs),
    /// Vary each assumption, and tabulate the shifts
    #[command(
        after_help = "Examples:\n  argand systematics fit\n  argand systematics fit --variations variations.json"
    )]
    Systematics(commands::systematics::SystematicsArgs),
    /// Expressions, polarisations, strong phases, asymmetries and branching fractions, with errors
    #[command(
        after_help = "Examples:\n  argand derive fit --expression \"ratio=fraction('phi(1020) pi+') / fraction('K*(892)bar0 K+')\"\n  argand derive fit --generated 5e6 --yields yields.json\n  argand derive babar_D0_KSpipi --bins 8 --out circle.svg"
    )]
    Derive(commands::derive::DeriveArgs),
    /// The paper's tables, as LaTeX, Markdown or CSV
    #[command(
        after_help = "Examples:\n  argand tables fit --format latex > tables.tex\n  argand tables nominal alternative"
    )]
    Tables(commands::tables::TablesArgs),
    /// Write a model of TF-PWA, AmpGen or amplitude-serialization as a model file
    #[command(
        after_help = "Examples:\n  argand import config.yml --parameters final_params.json --out model.json --analysis analysis.json\n  argand import options.opt --event-type 'D0 K0S0 pi+ pi-' --out model.json"
    )]
    Import(commands::import::ImportArgs),
    /// Write a model or a fit for amplitude-serialization, EvtGen or HEPData
    #[command(
        after_help = "Examples:\n  argand export fit --to serialization --out published.json\n  argand export fit --to evtgen --out generator\n  argand export fit --to hepdata --out hepdata.zip"
    )]
    Export(commands::export::ExportArgs),
    /// Widths and branching fractions of a model or a fit
    #[command(
        after_help = "Examples:\n  argand rate de4_Dp_Kpienu\n  argand rate fit --cut 'm(K,pi) > 0.8 and m(K,pi) < 1.0'"
    )]
    Rate(commands::rate::RateArgs),
    /// Fit a semileptonic model to published spectra and rates
    #[command(
        after_help = "Examples:\n  argand fit-spectra de4_Dp_Kpienu examples/Dp_Kpienu_pseudo_data.json --out spectra\n  argand rate spectra"
    )]
    FitSpectra(commands::fit_spectra::FitSpectraArgs),
    /// Fit topological amplitudes to a table of branching fractions
    #[command(
        after_help = "Examples:\n  argand two-body two_body_pv --scheme zero_width --out pv\n  argand models two_body_pv > table.json\n  argand two-body table.json --carry fit --component 'K- rho+' --mode 'D0 -> K- rho+' --three-body 0.144+-0.005"
    )]
    TwoBody(commands::two_body::TwoBodyArgs),
    /// From lattice correlators to the form factor and widths of Ds* -> Ds gamma
    #[command(
        after_help = "Examples:\n  argand lattice --out published\n  argand lattice --synthesise --out correlators\n  argand lattice correlators/ensembles.json --out result"
    )]
    Lattice(commands::lattice::LatticeArgs),
}
