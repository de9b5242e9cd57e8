//! TF-PWA's `config.yml`, with its file of parameters.

mod chains;
mod decay;
mod decays;
mod lineshapes;
mod radii;
mod samples;
mod states;
mod variables;
mod vertices;

use argand_chains::{ChainText, SectionKind};
use indexmap::IndexMap;
use serde_json::{Value, json};

use self::chains::Chain;
use self::decays::Decays;
use self::radii::Radii;
use self::states::States;
use self::variables::Variables;
use crate::draft::{Component, Draft, WeightedChain};
use crate::parameters::Real;
use crate::remarks::{Refusal, Remarks};
use crate::{Format, Imported, Source, yaml};

/// Keys that change the amplitude in ways that argand does not follow, each under its way from the top of the file.
const REFUSED: [&[&str]; 4] = [
    &["decay_chain"],
    &["data", "cp_particles"],
    &["constrains", "pre_trans"],
    &["constrains", "from_trans"],
];

/// These ways of computing the amplitude only cache it.
const CACHING: [&str; 6] =
    ["default", "cached_amp", "cached_shape", "cached_angle", "base_factor", "p4_directly"];

/// One import on its way.
struct Translation<'a> {
    source: &'a Source<'a>,
    config: &'a Value,
    states: &'a States,
    decays: &'a Decays,
    radii: Radii,
    variables: Variables,
    /// The label of each final and narrow particle, by its name.
    labels: IndexMap<String, String>,
    draft: Draft,
    remarks: Remarks,
}

/// Refuses the settings outside `decay` and `particle` that change the amplitude.
fn check_settings(config: &Value, remarks: &mut Remarks) {
    for keys in
        REFUSED.into_iter().filter(|keys| yaml::is_set(keys.iter().fold(config, |value, key| &value[key])))
    {
        remarks
            .refuse(format!("`{}` changes the amplitude in a way that argand does not have", keys.join(".")));
    }
    let data = &config["data"];
    if yaml::is_off(&data["cp_trans"]) && yaml::is_set(&data["data_charge"]) {
        remarks.refuse("`data.cp_trans: False` treats conjugate events otherwise than argand, which reverses their momenta");
    }
    for key in ["amp_model", "preprocessor"] {
        for name in yaml::items(&data[key]).iter().filter(|name| CACHING.iter().all(|known| name != known)) {
            remarks.refuse(format!("`data.{key}` is {name}, which a script defines"));
        }
    }
}

/// Finds the chain that `fix_chain_idx` means: by its position from either end, or as the first with some states.
fn reference_chain(given: &Value, chains: &[Chain<'_>]) -> Result<usize, String> {
    let count = chains.len() as f64;
    let position = match given {
        Value::Null => Some(0),
        Value::Number(index) => index
            .as_f64()
            .filter(|index| (-count..count).contains(index))
            .map(|index| index.rem_euclid(count) as usize),
        names => {
            let names = || yaml::items(names).iter().flat_map(|name| name.as_str().unwrap_or("").split('/'));
            chains.iter().position(|chain| names().all(|name| chain.mode_of(name).is_some()))
        }
    };
    position.ok_or_else(|| {
        format!("`fix_chain_idx` is {given}, which is none of the {count} chains; count from 0, or name a resonance")
    })
}

pub(crate) fn import(source: &Source<'_>) -> Result<Imported, Refusal> {
    let config = yaml::read(source.text)?;
    let mut remarks = Remarks::default();
    check_settings(&config, &mut remarks);
    let states = States::read(&config, source).map_err(|reason| remarks.ending_with(reason))?;
    let decays = Decays::read(&config["decay"], &states).map_err(|reason| remarks.ending_with(reason))?;
    let variables =
        Variables::read(&config["constrains"], source).map_err(|reason| remarks.ending_with(reason))?;
    let chains = decays.chains(&states, &config["data"]["decay_chain_cut"], &mut remarks);
    let mut translation = Translation {
        source,
        config: &config,
        states: &states,
        decays: &decays,
        radii: Radii::read(&config["constrains"]["decay"]["decay_d"], &chains),
        variables,
        labels: IndexMap::new(),
        draft: Draft::default(),
        remarks,
    };
    translation.add_decay(&chains);
    translation.add_components(&chains);

    let barrier = json!({"form": "pole", "radius": translation.radii.usual});
    let Translation { variables, mut draft, mut remarks, .. } = translation;
    remarks.require_no_refusal()?;
    variables.report(&mut remarks);
    draft.section.conventions =
        Some(json!({"parent_barrier": barrier, "resonance_barrier": barrier, "q0_daughters": "nominal"}));
    let model = draft.finish(SectionKind::Helicity, format!("TF-PWA's {}", source.file_name()));
    let samples = samples::read(&config["data"], &states.final_order(&config["data"]), source);
    Ok(remarks.beside(Format::TfPwa, model, samples))
}

impl Translation<'_> {
    /// Writes the part of a chain that starts at a state, and multiplies `weight` by the constants of its vertices.
    fn chain_text(&mut self, chain: &Chain<'_>, state: &str, weight: &mut f64) -> Option<ChainText> {
        if let Some(label) = self.label_of(state) {
            return Some(ChainText::label(label));
        }
        let position = chain.modes.iter().position(|mode| mode.mother == state)?;
        let mode = chain.modes[position];
        let name = if position == 0 {
            Some(self.draft.decay.parent.particle.clone())
        } else {
            self.resonance(chain, position)
        };
        let vertex = self.vertex(chain, position, false);
        let [first, second] =
            mode.daughters.each_ref().map(|daughter| self.chain_text(chain, daughter, weight));
        let vertex = vertex?;
        *weight *= vertex.constant;
        Some(ChainText { name: name?, vertex: vertex.text, daughters: vec![first?, second?] })
    }

    fn add_components(&mut self, chains: &[Chain<'_>]) {
        let reference = &self.config["constrains"]["decay"];
        if chains.is_empty() {
            return;
        }
        let fixed_chain =
            self.remarks.kept(reference_chain(&reference["fix_chain_idx"], chains)).unwrap_or(0);
        let turns = chains::quarter_turns(chains, self.states);
        for (index, chain) in chains.iter().enumerate() {
            // A phase that all chains have is left out.
            let turn = (turns[index] - turns[0] % 2).rem_euclid(4);
            let mut weight = if turn < 2 { 1.0 } else { -1.0 };
            let Some(text) = self.chain_text(chain, &self.states.top, &mut weight) else { continue };
            let times =
                Vec::from_iter((turn % 2 == 1).then(|| self.factor("i", [0.0, 1.0].map(Real::fixed))));

            let name = format!("{}_total_0", chain.variable_stem());
            let size = reference["fix_chain_val"].as_f64().unwrap_or(1.0);
            let start =
                if index == fixed_chain { [size, 0.0].map(Real::fixed) } else { [1.0, 0.0].map(Real::free) };
            let is_open =
                index != fixed_chain && times.is_empty() && !self.variables.mentions_coupling(&name);
            let coupling = self.coupling(&name, start, self.source.options.is_cartesian);
            self.draft.section.components.push(Component {
                name: self.draft.section.unused_name(&chain.title()),
                only_chain: Some(WeightedChain { chain: text.to_string(), weight }),
                // argand finds a size for a component that has none.
                coupling: Some(coupling).filter(|_| !is_open || self.source.options.is_cartesian),
                times,
                conjugate: Some(false),
                ..Component::default()
            });
        }
    }

    /// Adds a shared factor with this real and imaginary part, and returns its name.
    fn factor(&mut self, name: &str, parts: [Real; 2]) -> String {
        let coupling = self.draft.parameters.coupling(name, parts, true);
        self.draft.section.couplings.insert(name.into(), coupling);
        name.into()
    }
}
