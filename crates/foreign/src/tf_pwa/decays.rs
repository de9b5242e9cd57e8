//! The `decay` section: each state's modes, and the chains that they make.

use argand_chains::combinations;
use serde_json::Value;

use super::chains::{Chain, Mode};
use super::states::States;
use crate::draft::MAX_CHAINS;
use crate::remarks::Remarks;
use crate::yaml;

/// The search for chains stops after trying so many modes, which ends any circle of decays.
const MAX_STEPS: usize = 200_000;

/// Every mode of every state, in the order of the file.
#[derive(Debug, Default)]
pub(super) struct Decays {
    modes: Vec<Mode>,
}

/// A chain on its way down.
#[derive(Clone, Default)]
struct OpenChain<'a> {
    chain: Chain<'a>,
    /// The states that are still to be looked at, the next one last.
    pending: Vec<&'a str>,
    finals: Vec<&'a str>,
}

impl Decays {
    fn add(&mut self, slot: &str, written: &Value, states: &States) -> Result<(), String> {
        let items = yaml::items(written);
        let names = Vec::from_iter(items.iter().filter_map(Value::as_str));
        let [first, second] = names[..] else {
            return Err(format!(
                "`decay.{slot}` has a mode with {} daughters, and only two can be carried over",
                names.len()
            ));
        };
        let choices = [slot, first, second].map(|name| states.members(name));
        if self.modes.len() as f64 + choices.iter().map(|members| members.len() as f64).product::<f64>()
            > MAX_CHAINS as f64
        {
            return Err(format!("`decay` has more than {MAX_CHAINS} modes, which is the limit"));
        }
        for [mother, first, second] in
            combinations(choices).into_iter().filter_map(|names| <[String; 3]>::try_from(names).ok())
        {
            let daughters = [first, second];
            let of_daughters = daughters.iter().map(|name| &states.get(name).keys["production_params"]);
            let of_mother = &states.get(&mother).keys["decay_params"];
            let options = yaml::merged(of_daughters.chain([of_mother]).chain(items));
            // A mode that is written twice keeps its first place, and has its last options.
            match self.modes.iter_mut().find(|known| known.mother == mother && known.daughters == daughters) {
                Some(known) => known.options = options,
                None => self.modes.push(Mode { mother, daughters, options }),
            }
        }
        Ok(())
    }

    pub(super) fn read(section: &Value, states: &States) -> Result<Self, String> {
        let mut decays = Self::default();
        for (slot, written) in yaml::entries(section) {
            let listed = yaml::items(written);
            let modes =
                if listed.iter().all(Value::is_array) { listed } else { std::slice::from_ref(written) };
            modes.iter().try_for_each(|mode| decays.add(slot, mode, states))?;
        }
        Ok(decays)
    }

    pub(super) fn modes_of<'a>(&'a self, state: &str) -> impl DoubleEndedIterator<Item = &'a Mode> {
        self.modes.iter().filter(move |mode| mode.mother == state)
    }

    /// Finds the chains that end in the final particles, whatever their waves.
    fn complete_chains<'a>(&'a self, states: &'a States) -> Result<Vec<Chain<'a>>, String> {
        let mut chains = Vec::new();
        let mut open = vec![OpenChain { pending: vec![&states.top], ..OpenChain::default() }];
        for _ in 0..MAX_STEPS {
            if chains.len() > MAX_CHAINS {
                return Err(format!("the model has more than {MAX_CHAINS} chains, which is the limit"));
            }
            let Some(mut next) = open.pop() else { return Ok(chains) };
            let Some(state) = next.pending.pop() else {
                chains.extend((next.finals.len() == states.finals.len()).then_some(next.chain));
                continue;
            };
            if next.finals.contains(&state) || next.chain.modes.len() >= states.finals.len() {
                continue;
            }
            if states.finals.iter().any(|name| name == state) {
                next.finals.push(state);
                open.push(next);
                continue;
            }
            for mode in self.modes_of(state).rev() {
                let mut longer = next.clone();
                longer.chain.modes.push(mode);
                longer.pending.extend(mode.daughters.iter().rev().map(String::as_str));
                open.push(longer);
            }
        }
        Err(format!("the modes of `decay` can be combined in more than {MAX_STEPS} ways, which is the limit"))
    }

    /// Lists the model's chains. As in TF-PWA, one is dropped if it has a vertex without any wave, or one
    /// below its threshold if `cuts` say so.
    pub(super) fn chains<'a>(
        &'a self,
        states: &'a States,
        cuts: &Value,
        remarks: &mut Remarks,
    ) -> Vec<Chain<'a>> {
        let mut chains = remarks.kept(self.complete_chains(states)).unwrap_or_default();
        chains.retain(|chain| {
            let is_closed = |mode: &&&Mode| remarks.kept(mode.waves(states)).is_some_and(|waves| waves.is_empty());
            let Some(closed) = chain.modes.iter().find(is_closed) else { return true };
            remarks.warn(format!("`{}` has no allowed wave, so `{}` is left out, as it is in TF-PWA; check the spins, parities and `p_break`", closed.title(), chain.title()));
            false
        });
        for cut in yaml::items(cuts).iter().filter(|cut| *cut != "ls_cut") {
            if cut != "mass_cut" {
                remarks.refuse(format!("`data.decay_chain_cut` has {cut}, which is not one of TF-PWA's own"));
            }
            for chain in
                chains.extract_if(.., |chain| chain.modes.iter().any(|mode| mode.is_below_threshold(states)))
            {
                remarks.note(format!("`mass_cut` leaves out `{}`", chain.title()));
            }
        }
        for state in chains
            .extract_if(.., |chain| chain.repeated_state().is_some())
            .filter_map(|chain| chain.repeated_state())
        {
            remarks.refuse(format!(
                "`{state}` comes twice in one chain, of which TF-PWA makes several that no fit can tell apart; give the second another name"
            ));
        }
        if chains.is_empty() {
            remarks.refuse("no chain leads from `$top` to `$finals`; check the names in `decay`");
        }
        chains
    }
}
