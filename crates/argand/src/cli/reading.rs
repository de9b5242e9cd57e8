//! The flags that name samples and say how they are read.

use clap::Args;
use serde_json::Value;

use crate::Inputs;

/// A flag that may be repeated, as the value of a key: nothing, one text, or a list.
pub(super) fn listed(texts: &[String]) -> Value {
    match texts {
        [] => Value::Null,
        [only] => only.as_str().into(),
        several => several.into(),
    }
}

#[derive(Args)]
#[command(next_help_heading = "Reading samples")]
pub(super) struct ReadingArgs {
    /// Where a particle is, as in Kp=p4[7], Kp=E1,px1,py1,pz1 or 'Kp=PtEtaPhi(pt/1000,eta,phi)', or all of them, as in '*=p4'; may be repeated [default: the usual names]
    #[arg(long, value_name = "LABEL=COLUMNS")]
    map: Vec<String>,
    /// Of components without names: E,px,py,pz or px,py,pz,E [default: settled by the masses]
    #[arg(long)]
    order: Option<String>,
    /// GeV or MeV [default: settled by the masses]
    #[arg(long)]
    units: Option<String>,
    /// Each event's weight [default: the column `weight`]
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    weight: Option<String>,
    /// 1 for the decay and -1 for its conjugate [default: the column `charge`]
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    charge: Option<String>,
    /// Keep the events that meet a condition on columns, m(a,b), s(a,b), p(a) or cos_helicity(a,b); may be repeated
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    cut: Vec<String>,
    /// Remove a kinematic region from data, MC and background; may be repeated
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    veto: Vec<String>,
    /// What to do with events that hold a NaN or lie far off their mass shell [default: error]
    #[arg(long, value_name = "FATE", value_parser = ["error", "drop"])]
    bad_events: Option<String>,
}

impl ReadingArgs {
    pub(super) fn added_to(&self, inputs: Inputs) -> Inputs {
        self.layout(inputs)
            .with("weight", self.weight.clone())
            .with("cut", listed(&self.cut))
            .with("veto", listed(&self.veto))
    }

    /// Fractions are taken over all of phase space, so a veto does not apply to their sample.
    pub(super) fn generator_level(&self) -> Inputs {
        self.layout(Inputs::default()).with("weight", self.weight.clone()).with("cut", listed(&self.cut))
    }

    fn layout(&self, inputs: Inputs) -> Inputs {
        inputs
            .with("map", listed(&self.map))
            .with("order", self.order.clone())
            .with("units", self.units.clone())
            .with("charge", self.charge.clone())
            .with("bad_events", self.bad_events.clone())
    }

    pub(super) fn inputs(&self) -> Inputs {
        self.added_to(Inputs::default())
    }
}

#[derive(Args)]
pub(super) struct McArgs {
    /// Simulated events after the same selection, which carry the efficiency; flat unless a flag below says otherwise
    #[arg(long, value_name = "SAMPLE", num_args = 1..)]
    mc: Vec<String>,
    /// For signal MC, the model that generated it
    #[arg(long, value_name = "MODEL")]
    mc_model: Option<String>,
    /// For signal MC, its column with the generating density at the reconstructed momenta
    #[arg(long, value_name = "COLUMN")]
    mc_density: Option<String>,
}

impl McArgs {
    pub(super) fn added_to(&self, inputs: Inputs) -> Inputs {
        inputs
            .with("mc", listed(&self.mc))
            .with("mc_model", self.mc_model.clone())
            .with("mc_density", self.mc_density.clone())
    }
}
