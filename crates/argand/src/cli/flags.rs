//! The flags that several commands share, and the readers of their values.

use std::path::PathBuf;

use clap::Args;

use super::{Context, Failure};
use crate::run::shards::{Division, Shard};
use crate::{Fit, FitResult, Inputs, Model, Result};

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

#[derive(Args)]
pub(super) struct ModelArgs {
    /// A model file, an embedded model's name, or a fit's folder; for `fit`, `analyse`, `slices` and `check` also an analysis file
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
    pub(super) fn load(&self, args: &ModelArgs, context: &Context) -> Result<Model> {
        let model = args.load()?;
        let has_tag =
            |result: FitResult| result.provenance.spec().data_sets().iter().any(|set| set.keys.tag.is_some());
        if self.tag.is_none() && FitResult::read(&args.path).is_ok_and(has_tag) {
            context.terminal.warn(["this fit's tags are no part of its model, so the decay is taken untagged; give `--tag` for one of them"]);
        }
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

pub(super) fn assignment(text: &str) -> Result<(String, f64), String> {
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

/// The fit that a MODEL argument names, if it names one.
pub(super) fn fit_in(args: &ModelArgs) -> Result<Option<Fit>, Failure> {
    Ok(args.is_fit()?.then(|| Fit::open(&args.path)).transpose()?)
}
