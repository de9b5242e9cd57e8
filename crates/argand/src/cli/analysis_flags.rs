//! The flags that give an analysis its inputs, which `fit`, `slices` and `analyse` share.

use std::path::PathBuf;

use clap::Args;

use super::flags::{FractionArgs, ModelArgs, Pairing, count};
use super::reading::{McArgs, ReadingArgs, listed};
use super::{Context, Failure};
use crate::{Analysis, Inputs, Options};

#[derive(Args)]
pub(super) struct AnalysisArgs {
    #[command(flatten)]
    model: ModelArgs,
    /// For an analysis file: another model than its own, such as the one that `search` found
    #[arg(long = "model", value_name = "MODEL")]
    other_model: Option<String>,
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
    /// Starting points: the model's values, and then random couplings [default: 20 or more, until the lowest minimum has been reached several times]
    #[arg(long, value_name = "N", value_parser = count)]
    starts: Option<u64>,
    #[command(flatten)]
    fractions: FractionArgs,
    #[command(flatten)]
    reading: ReadingArgs,
    #[command(flatten)]
    pairing: Pairing,
}

impl AnalysisArgs {
    /// Loads the analysis and returns it with its options and the folder to write.
    pub(super) fn load(
        &self,
        no_report: bool,
        context: &Context,
    ) -> Result<(Analysis, Options, PathBuf), Failure> {
        if self.other_model.is_some() && !Analysis::is_file(&self.model.path) {
            return Err(Failure::Usage(
                "--model: this replaces the model of an analysis file; give a model alone without the flag",
            ));
        }
        let inputs =
            self.inputs().with("seed", context.common.seed).with("no_report", no_report.then_some(true));
        let analysis = Analysis::load(&self.model.path, &inputs)?;
        let out = analysis
            .out()
            .ok_or(Failure::Usage("--out: this flag is missing; give it the folder to write"))?
            .into();
        let options = Options { progress: context.terminal.clone(), ..analysis.options() };
        Ok((analysis, options, out))
    }

    fn inputs(&self) -> Inputs {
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
            .with("model", self.other_model.clone())
    }
}
