//! Lays the table under the resonances that a model names.

use argand_core::{Decay, hint, particle};
use argand_spec::{Fault, merge};
use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use super::{Ending, Flavour, Multiplet, TABLE, find};
use crate::keys::{ChainSection, SectionKind};
use crate::syntax::ChainText;

/// How much of the table's lineshape suits a decay, the least first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Suits {
    /// A two-body running width means little for a state that ends in three particles or in a photon, or that lies
    /// below its threshold.
    ConstantWidth,
    /// Gounaris and Sakurai's form is for two spinless daughters.
    RunningWidth,
    All,
}

impl Multiplet {
    fn suits(&self, kind: SectionKind, text: &ChainText, decay: &Decay) -> Suits {
        let subset = text.subset(decay);
        let parts = decay.parts(subset).into_iter();
        let daughters = Vec::from_iter(parts.map(|part| decay.species_of(&decay.particle(part).particle)));
        let is_below_threshold = kind == SectionKind::Helicity && self.mass < decay.threshold(subset);
        if daughters.len() > 2 || is_below_threshold || daughters.iter().any(|daughter| daughter.is_massless)
        {
            Suits::ConstantWidth
        } else if daughters.iter().any(|daughter| daughter.spin_parity.twice_spin > 0) {
            Suits::RunningWidth
        } else {
            Suits::All
        }
    }

    fn entry(&self, kind: SectionKind, state: Ending, suits: Suits) -> Value {
        let whole = self.lineshape_of(state);
        let lineshape = match (whole.get("breit_wigner").or(whole.get("gounaris_sakurai")), suits) {
            (Some(pole), Suits::ConstantWidth) => json!({ "constant_width": pole }),
            (Some(pole), Suits::RunningWidth) => json!({ "breit_wigner": pole }),
            _ => whole.clone(),
        };
        let jp = self.spin_parity_of(state).to_string();
        let mut entry = json!({ "jp": jp, "lineshape": lineshape, "source": self.source });
        if let (Some(c_parity), SectionKind::Helicity) = (self.c_parity(), kind) {
            entry["c"] = c_parity.into();
        }
        entry
    }
}

/// `NR` is a nonresonant S wave, and `NR(1-)` one of that spin and parity.
fn nonresonant(name: &str) -> Option<Value> {
    let jp = if name == "NR" { "0+" } else { name.strip_prefix("NR(")?.strip_suffix(')')? };
    Some(json!({ "jp": jp, "lineshape": "flat" }))
}

/// Says what to do about a name that is in neither the model nor the table.
fn unknown(kind: SectionKind, name: &str, written: &Map<String, Value>) -> String {
    if particle(name).is_some() {
        return format!(
            "`{name}` lives too long to be a resonance; list it with its daughters under `decay.narrow` of a `helicity` model, and put its label in the chain"
        );
    }
    let known: Vec<&String> = written.keys().chain(TABLE.iter().map(|multiplet| &multiplet.name)).collect();
    format!(
        "`{name}` is neither in `{}.resonances` nor in the built-in table; {} Otherwise define it with its `jp` and `lineshape`",
        kind.key(),
        hint(name, &known).replace(" more", " more.")
    )
}

/// Finds the state of a multiplet that a chain's `text` stands for, from its daughters and its `ending`.
fn state_of(
    multiplet: &Multiplet,
    ending: Ending,
    text: &ChainText,
    decay: &Decay,
) -> Result<Ending, String> {
    let subset = text.subset(decay);
    // A chain with a wrong label is refused later, for that.
    let has_labels = text.vertices().iter().flat_map(|vertex| &vertex.daughters).all(|daughter| {
        !daughter.daughters.is_empty()
            || decay.labelled(&daughter.name).is_some_and(|found| decay.prompt().contains(&found))
    });
    let Some(flavour) = Flavour::of(decay, subset).filter(|_| has_labels && subset.size() > 1) else {
        return Ok(ending);
    };
    let daughters = Vec::from_iter(decay.parts(subset).into_iter().map(|part| decay.particle(part).particle));
    let broken = format!(
        "`{}` cannot decay strongly to {}, which would change its charge or strangeness, or another flavour",
        text.name,
        daughters.join(" ")
    );
    let states = multiplet.states(&flavour);
    states.iter().copied().find(|state| ending.admits(*state)).ok_or_else(|| match states.first() {
        None => format!("{broken}; check the labels"),
        Some(state) => format!(
            "{broken}; write `{}{}`, or leave the charge out",
            multiplet.name,
            multiplet.ending_text(*state)
        ),
    })
}

/// Where one name from the table stands for states that differ in their values or their parity, each gets its ending.
pub(crate) fn separate_charges(section: &mut ChainSection, decay: &Decay, written: &Map<String, Value>) {
    let open_state = |text: &ChainText| {
        let (multiplet, ending) = find(&text.name)?;
        (ending == Ending::default() && !written.contains_key(&text.name) && text.name != decay.parent)
            .then_some(())?;
        Some((multiplet, *multiplet.states(&Flavour::of(decay, text.subset(decay))?).first()?))
    };
    let mut uses = Vec::new();
    section.rewrite_chains(|text| uses.extend(open_state(text).map(|(_, state)| (text.name.clone(), state))));
    section.rewrite_chains(|text| {
        let Some((multiplet, state)) = open_state(text) else { return };
        let values = |state: Ending| (multiplet.lineshape_of(state), multiplet.spin_parity_of(state));
        if uses.iter().any(|(name, other)| *name == text.name && values(*other) != values(state)) {
            text.name += &multiplet.ending_text(state);
        }
    });
}

/// Looks up each resonance of the enabled chains that the user has not defined in full.
fn table_entries(
    kind: SectionKind,
    section: &ChainSection,
    decay: &Decay,
    written: &Map<String, Value>,
) -> Result<IndexMap<String, Value>, Fault> {
    let chains = section.enabled().into_iter().map(|position| section.written_chains(kind, position));
    let chains = chains.collect::<Result<Vec<_>, _>>()?;
    let uses: Vec<_> = chains
        .iter()
        .flatten()
        .flat_map(|chain| chain.text.resonances().into_iter().map(move |text| (text, &chain.place)))
        .collect();
    let mut from_table: IndexMap<String, Value> = IndexMap::new();
    for (text, place) in &uses {
        let name = &text.name;
        let known = find(name);
        // An entry with its own `jp` and `lineshape` owes nothing to the table.
        let is_whole = |entry: &Value| entry.get("jp").is_some() && entry.get("lineshape").is_some();
        if written.get(name).is_some_and(|user_entry| is_whole(user_entry) || known.is_none()) {
            continue;
        }
        let entry = match known {
            None => nonresonant(name).ok_or_else(|| place.fault(unknown(kind, name, written)))?,
            Some((multiplet, ending)) => {
                let alike = uses.iter().filter(|(other, _)| other.name == *name);
                let suits = alike.map(|(other, _)| multiplet.suits(kind, other, decay)).max();
                let state =
                    state_of(multiplet, ending, text, decay).map_err(|message| place.fault(message))?;
                multiplet.entry(kind, state, suits.unwrap_or(Suits::All))
            }
        };
        let earlier = from_table.entry(name.clone()).or_insert(entry.clone());
        place.require(
            earlier["jp"] == entry["jp"],
            format!("`{name}` stands for a baryon and its antibaryon; keep the baryon's chain with \"conjugate\": true, or write `{name}bar` in the other"),
        )?;
        place.require(
            *earlier == entry,
            format!("`{name}` stands for a neutral and a charged state, whose values differ; add the charge to each, as in `{name}0` and `{name}+`, or give it a `jp` and a whole `lineshape`"),
        )?;
    }
    Ok(from_table)
}

/// Gives every resonance of the chains a whole entry: the table's, with what the user wrote laid over it.
pub(crate) fn complete(
    kind: SectionKind,
    section: &ChainSection,
    decay: &Decay,
    written: &Map<String, Value>,
) -> Result<Map<String, Value>, Fault> {
    let from_table = table_entries(kind, section, decay, written)?;
    let mut resonances = Map::new();
    for (name, mut entry) in from_table.clone() {
        if let Some(user_entry) = written.get(&name) {
            merge(&mut entry, user_entry);
            if user_entry.get("source").is_none()
                && let Some(keys) = entry.as_object_mut()
            {
                keys.shift_remove("source");
            }
        }
        resonances.insert(name, entry);
    }
    for (name, user_entry) in written.iter().filter(|(name, _)| !from_table.contains_key(*name)) {
        let mut entry = Value::Null;
        // A change to a table entry that only disabled components use has nothing to be laid over.
        if let (Some((multiplet, ending)), None) = (find(name), user_entry.get("jp")) {
            entry = multiplet.entry(kind, ending, Suits::All);
        }
        merge(&mut entry, user_entry);
        kind.place(&["resonances", name]).require(
            !name.contains(['{', '}', '[', ']', ',']),
            "a resonance's name cannot hold `{}[],`; rename it",
        )?;
        resonances.insert(name.clone(), entry);
    }
    Ok(resonances)
}
