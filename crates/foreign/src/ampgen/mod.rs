//! AmpGen's options, for decays without spin.

mod chains;
mod decays;
mod lineshapes;
mod options;
mod parameters;
mod table;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use argand_chains::SectionKind;
use argand_core::exchanges;
use argand_propagators::BarrierForm;
use indexmap::IndexSet;
pub(crate) use options::is_options;
use serde_json::json;

use self::chains::ChainFactors;
use self::decays::{DecayLine, Expanded, Expander, Node};
use self::options::Options;
use self::table::TableState;
use crate::draft::{Component, Draft, MAX_CHAINS, Particle, WeightedChain};
use crate::remarks::{Refusal, Remarks, some_of};
use crate::{Format, Imported, Samples, Source, Trees};

/// The radius of a resonance's barrier unless the options give another, in GeV⁻¹.
const RESONANCE_RADIUS: f64 = 1.5;

/// One import on its way.
struct Translation<'a> {
    options: &'a Options,
    parent_barrier: Option<BarrierForm>,
    draft: Draft,
    remarks: Remarks,
}

/// The parent and the final state.
struct EventType {
    parent: &'static TableState,
    finals: Vec<&'static TableState>,
}

impl EventType {
    fn read(options: &Options, source: &Source<'_>) -> Result<Self, String> {
        let written =
            source.options.event_type.clone().unwrap_or_else(|| options.words("EventType").join(" "));
        let spinless = |name: &str| match table::find(name)? {
            state if state.spin == 0 => Ok(state),
            _ => Err(format!("`{name}` has spin, and AmpGen's models can be imported only without")),
        };
        match &written.split_whitespace().map(spinless).collect::<Result<Vec<_>, String>>()?[..] {
            [] => {
                Err("the options have no `EventType`; give it as in `--event-type 'D0 K0S0 pi+ pi-'`".into())
            }
            [parent, finals @ ..] if (3..=4).contains(&finals.len()) => {
                Ok(Self { parent, finals: finals.into() })
            }
            _ => Err(format!(
                "`{written}` is no decay to three or four particles, and only those can be imported"
            )),
        }
    }

    fn names(&self) -> Vec<&'static str> {
        self.finals.iter().map(|state| state.name).collect()
    }

    /// Makes labels such as `Km`, `pip1` and `pip2`.
    fn labels(&self) -> Vec<String> {
        let label = |(position, state): (usize, &&TableState)| {
            let stem = state
                .argand_name()
                .replace('+', "p")
                .replace('-', "m")
                .replace('\'', "prime")
                .replace(['(', ')'], "");
            let count =
                |finals: &[&TableState]| finals.iter().filter(|other| other.name == state.name).count();
            if count(&self.finals) == 1 {
                stem
            } else {
                format!("{stem}{}", count(&self.finals[..=position]))
            }
        };
        self.finals.iter().enumerate().map(label).collect()
    }

    fn is_end_of(&self, node: &Node<'_>) -> bool {
        let mut leaves = node.leaves();
        let mut names = self.names();
        leaves.sort_unstable();
        names.sort_unstable();
        leaves == names
    }
}

pub(crate) fn import(source: &Source<'_>) -> Result<Imported, Refusal> {
    let mut remarks = Remarks::default();
    let options = Options::read(source, &mut remarks)?;
    let mut translation =
        Translation { options: &options, parent_barrier: None, draft: Draft::default(), remarks };
    translation.check_settings();
    let event_type =
        EventType::read(&options, source).map_err(|reason| translation.remarks.ending_with(reason))?;
    translation.add_components(&event_type);
    let decay = translation.add_decay(&event_type);
    translation.remarks.kept(decay);
    translation.report_unused_parameters();

    let Translation { draft, remarks, .. } = translation;
    remarks.require_no_refusal()?;
    let model = draft.finish(SectionKind::Isobar, format!("AmpGen's {}", source.file_name()));
    let samples = samples(&options, source).map(Samples::Trees).map_err(Into::into);
    Ok(remarks.beside(Format::AmpGen, model, samples))
}

fn samples(options: &Options, source: &Source<'_>) -> Result<Trees, String> {
    let tree = |key: &str| match options.words(key) {
        [named] => {
            let (file, tree) = named
                .split_once(".root:")
                .map_or((named.clone(), "DalitzEventList"), |(stem, tree)| (format!("{stem}.root"), tree));
            Ok(PathBuf::from(format!("{}:{tree}", source.locate(Path::new(&file)).display())))
        }
        _ => Err(format!(
            "the options must name one file as `{key}`; add that, or import the model without `--analysis`"
        )),
    };
    let branches = options.words("Branches").as_chunks().0.iter().cloned();
    Ok(Trees {
        data: tree("DataSample")?,
        mc: tree("IntegrationSample")?,
        branches: branches.map(|[px, py, pz, energy]| [energy, px, py, pz]).collect(),
        weight: options.word("Weight").or(options.word("WeightBranch")).map(Into::into),
    })
}

impl<'a> Translation<'a> {
    fn is_canonical(&self) -> bool {
        self.options.word("Particle::SpinFormalism") == Some("Canonical")
    }

    /// Refuses the settings that change the amplitude in ways that argand does not follow.
    fn check_settings(&mut self) {
        let settings: [(&str, &[&str]); 5] = [
            ("Type", &["CoherentSum"]),
            ("Particle::SpinFormalism", &["Covariant", "Canonical"]),
            ("Particle::DefaultModifier", &["BL", ""]),
            ("CouplingConstant::Coordinates", &["polar", "cartesian"]),
            ("CouplingConstant::AngularUnits", &["deg", "rad"]),
        ];
        for (key, known) in settings {
            if self.options.ties.contains_key(key) {
                self.remarks
                    .refuse(format!("AmpGen does not read `{key}` with an `=`; remove that, or the line"));
            }
            if let Some(word) = self.options.word(key).filter(|word| !known.contains(word)) {
                self.remarks.refuse(format!("`{key} {word}` is not a setting that argand can follow"));
            }
        }
        let is_on = |words: &[String]| !matches!(words.first().map(String::as_str), Some("0" | "false"));
        for (key, _) in self.options.lines.iter().filter(|(key, words)| {
            ["AddConj", "Conj", "GaussianConstraint"].contains(&key.as_str()) && is_on(words)
                || key.starts_with("ParticleProperties")
        }) {
            self.remarks.refuse(format!("`{key}` is not a setting that argand can follow"));
        }
    }

    fn add_decay(&mut self, event_type: &EventType) -> Result<(), String> {
        if self.is_canonical() && event_type.finals.len() > 3 {
            return Err("`Canonical` can be imported only for three final particles".into());
        }
        let particle = |state: &TableState| Particle {
            particle: state.argand_name().into(),
            mass: state.mass,
            ..Particle::default()
        };
        self.draft.decay.parent = particle(event_type.parent);
        let finals = event_type.finals.iter().zip(event_type.labels());
        self.draft.decay.finals =
            finals.map(|(state, label)| Particle { label: Some(label), ..particle(state) }).collect();
        let radius =
            self.radius(event_type.parent)?.map_or(event_type.parent.radius().into(), |given| json!(given));
        self.draft.section.conventions = Some(json!({
            "spin_factor": if self.is_canonical() { "legendre" } else { "covariant" },
            "parent_barrier": {"form": self.parent_barrier, "radius": radius},
            "resonance_barrier": {"form": BarrierForm::Plain, "radius": RESONANCE_RADIUS},
        }));
        Ok(())
    }

    fn component(
        &mut self,
        line: &str,
        chain: &Expanded<'a>,
        event_type: &EventType,
    ) -> Result<Component, String> {
        let unused = event_type.names().into_iter().zip(event_type.labels()).collect();
        let weight = (exchanges(&event_type.names()).len() as f64).sqrt().recip();
        let mut factors = ChainFactors { weight, spin_factor: None, times: Vec::new(), unused };
        let text = self.chain_text(&chain.node, &mut factors)?;
        let mut component = Component {
            name: self.draft.section.unused_name(&chain.node.to_string()),
            only_chain: Some(WeightedChain { chain: text.to_string(), weight: factors.weight }),
            spin_factor: factors.spin_factor,
            times: factors.times,
            ..Component::default()
        };
        if chain.lines.is_empty() {
            return Ok(Component { coupling: Some(self.coupling(line)?), ..component });
        }
        for line in [line].into_iter().chain(chain.lines.iter().copied()) {
            let coupling = self.coupling(line)?;
            self.draft.section.couplings.insert(line.into(), coupling);
            component.times.push(line.into());
        }
        Ok(component)
    }

    fn add_components(&mut self, event_type: &EventType) {
        let options = self.options;
        let parsed =
            options.decays().into_iter().map(|text| Ok(DecayLine { text, node: Node::parse(text)? }));
        let lines = Vec::from_iter(parsed.filter_map(|line| self.remarks.kept(line)));
        let parent = event_type.parent.name;
        for line in lines.iter().filter(|line| line.node.name.ends_with(&format!("_{parent}"))) {
            self.remarks.refuse(format!(
                "`{}` has a prefix, so it belongs to another amplitude; move it to a file of its own",
                line.text
            ));
        }
        let names = event_type.names();
        let mut expander = Expander::new(&lines, &names);
        let mut seen = HashSet::new();
        let mut unused = IndexSet::<&str>::from_iter(lines.iter().map(|line| line.text));
        for line in lines.iter().filter(|line| line.node.name == parent) {
            let Some(mut chains) = self.remarks.kept(expander.expanded(&line.node, 0)) else { return };
            chains.retain(|chain| event_type.is_end_of(&chain.node));
            for used in chains.iter().flat_map(|chain| chain.lines.iter().chain([&line.text])) {
                unused.swap_remove(used);
            }
            if seen.len() + chains.len() > MAX_CHAINS {
                return self
                    .remarks
                    .refuse(format!("the model has more than {MAX_CHAINS} chains, which is the limit"));
            }
            let mut members = Vec::new();
            for mut chain in chains {
                if self.remarks.kept(chain.node.sort()).is_none() {
                    continue;
                }
                if !seen.insert(chain.node.to_string()) {
                    self.remarks.warn(format!(
                        "`{}` is written twice, and only the first counts, as in AmpGen",
                        chain.node
                    ));
                    continue;
                }
                let component = self.component(line.text, &chain, event_type);
                let Some(component) = self.remarks.kept(component) else { continue };
                members.push(component.name.clone());
                self.draft.section.components.push(component);
            }
            if members.len() > 1 {
                self.draft.section.groups.insert(line.text.into(), members);
            }
        }
        if seen.is_empty() {
            self.remarks.refuse(format!(
                "no line leads from `{parent}` to {}; check the event type",
                names.join(" ")
            ));
        } else if !unused.is_empty() {
            self.remarks.warn(format!(
                "these lines are in no chain from `{parent}` to the final state, and are left out as in AmpGen: {}",
                some_of(&Vec::from_iter(unused))
            ));
        }
    }
}
