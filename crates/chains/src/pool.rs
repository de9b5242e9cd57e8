//! The resonances that candidate chains are made of: those of the table, the model's own, and a new one.

use argand_core::SpinParity;
use argand_spec::CandidateFilter;

use crate::keys::ChainSection;
use crate::syntax::ChainText;
use crate::table::{Ending, Flavour, Multiplet, TABLE, family_of, find};

/// The chains for a new state call it this.
pub const NEW_STATE: &str = "X(new)";
/// A narrower state, in GeV, is a narrow particle of the decay and no candidate.
const NARROWEST: f64 = 5e-4;

/// A resonance whose entry the user wrote.
#[derive(Clone, Debug)]
pub struct OwnState {
    name: String,
    spin_parity: SpinParity,
}

impl OwnState {
    pub(crate) fn all_of(section: &ChainSection) -> Vec<Self> {
        let is_own = |name: &str, source: Option<&String>| {
            !name.starts_with("NR")
                && source
                    .is_none_or(|source| find(name).is_none_or(|(multiplet, _)| multiplet.source != *source))
        };
        let own = section.resonances.iter().filter(|(name, spec)| is_own(name, spec.source.as_ref()));
        own.filter_map(|(name, spec)| Some(Self { name: name.clone(), spin_parity: spec.jp.parse().ok()? }))
            .collect()
    }
}

/// A resonance that a candidate may have.
pub(crate) struct PoolState {
    pub(crate) name: String,
    spin_parity: SpinParity,
    /// The multiplet that gives its isospin and its flavour. Without one it may decay to any particles.
    pub(crate) family: Option<&'static Multiplet>,
    /// Whether it is that multiplet, and so has its mass.
    is_in_table: bool,
}

impl PoolState {
    /// Returns the masses within a width of its own.
    pub(crate) fn reach(&self) -> [f64; 2] {
        let known = self.family.filter(|_| self.is_in_table);
        known.map_or([0.0, f64::INFINITY], |known| [known.mass - known.width, known.mass + known.width])
    }

    pub(crate) fn mass(&self) -> Option<f64> {
        self.family.filter(|_| self.is_in_table).map(|known| known.mass)
    }

    /// Returns which of its states has this flavour, if any has.
    pub(crate) fn state(&self, flavour: Option<&Flavour>) -> Option<Ending> {
        self.family.map_or(Some(Ending::default()), |family| family.states(flavour?).first().copied())
    }

    pub(crate) fn spin_parity_of(&self, state: Ending) -> SpinParity {
        self.family.filter(|_| self.is_in_table).map_or(self.spin_parity, |known| known.spin_parity_of(state))
    }
}

/// This holds the resonances to choose from, and the filter that chose them.
pub struct StatePool<'a> {
    pub(crate) states: Vec<PoolState>,
    pub(crate) filter: &'a CandidateFilter,
    own: &'a [OwnState],
}

/// Returns the name of a resonance's multiplet, or else its own.
pub(crate) fn stem(name: &str) -> &str {
    find(name).map_or(name, |(multiplet, _)| &multiplet.name)
}

impl<'a> StatePool<'a> {
    /// Gathers the states for a model that has the `present` chains. Beside a new state, these are only its own.
    pub fn new(filter: &'a CandidateFilter, own: &'a [OwnState], present: &[ChainText]) -> Self {
        let used =
            Vec::from_iter(present.iter().flat_map(ChainText::resonances).map(|text| stem(&text.name)));
        let listed = TABLE.iter().filter(|multiplet| multiplet.width > NARROWEST && !multiplet.is_whole_wave);
        let of_table = listed.map(|multiplet| PoolState {
            name: multiplet.name.clone(),
            spin_parity: multiplet.spin_parity,
            family: Some(multiplet),
            is_in_table: true,
        });
        let of_model = own.iter().filter(|state| find(&state.name).is_none()).map(|state| PoolState {
            name: state.name.clone(),
            spin_parity: state.spin_parity,
            family: family_of(&state.name),
            is_in_table: false,
        });
        // A state of no known family that has its place in the model would fit nowhere else.
        let of_model =
            of_model.filter(|state| state.family.is_some() || !used.contains(&state.name.as_str()));
        let mut states = Vec::from_iter(of_table.chain(of_model));
        let is_in = |names: &[String], state: &PoolState| names.iter().any(|name| stem(name) == state.name);
        states.retain(|state| {
            !is_in(&filter.without, state)
                && filter.highest_spin.is_none_or(|spin| state.spin_parity.twice_spin as f64 <= 2.0 * spin)
        });
        if let Some(spin_parity) = filter.new_state {
            states.retain(|state| used.contains(&state.name.as_str()));
            states.push(PoolState { name: NEW_STATE.into(), spin_parity, family: None, is_in_table: false });
        }
        Self { states, filter, own }
    }

    /// Names one state of a multiplet, as the model does if it has an entry of its own for that.
    pub(crate) fn name_of(&self, state: &PoolState, ending: Ending) -> String {
        let Some(multiplet) = state.family.filter(|_| state.is_in_table) else { return state.name.clone() };
        let exact = format!("{}{}", multiplet.name, multiplet.ending_text(ending));
        let names = [Some(&exact), Some(&multiplet.name), multiplet.alias.as_ref()];
        let name_in_model =
            names.into_iter().flatten().find(|name| self.own.iter().any(|defined| defined.name == **name));
        name_in_model.unwrap_or(&exact).clone()
    }

    /// Whether a chain has one of the resonances that are asked for.
    pub(crate) fn wants(&self, chain: &ChainText) -> bool {
        let names = || chain.resonances().into_iter().map(|text| stem(&text.name));
        if self.filter.new_state.is_some() {
            let is_from_parent = chain.daughters.iter().any(|daughter| daughter.name == NEW_STATE);
            return is_from_parent && names().filter(|name| *name == NEW_STATE).count() == 1;
        }
        self.filter.only.is_empty()
            || names().any(|name| self.filter.only.iter().any(|wanted| stem(wanted) == name))
    }
}
