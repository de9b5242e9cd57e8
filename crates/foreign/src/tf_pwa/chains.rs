//! The `decay` section: each state's modes, their waves, and the chains that they make.

use std::collections::BTreeSet;

use argand_chains::{OrbitalWave, combinations};
use argand_core::HalfInteger;
use argand_propagators::HIGHEST_L;
use serde_json::Value;

use super::states::States;
use super::variables::in_variable_name;
use crate::draft::MAX_CHAINS;
use crate::particles::parity_of;
use crate::remarks::Remarks;
use crate::yaml;

/// The search for chains stops after trying so many modes, which ends any circle of decays.
const MAX_STEPS: usize = 200_000;

/// One decay of a state.
#[derive(Debug)]
pub(super) struct Mode {
    pub(super) mother: String,
    pub(super) daughters: [String; 2],
    pub(super) options: Value,
}

impl Mode {
    /// Returns how the names of its variables begin.
    pub(super) fn variable_stem(&self) -> String {
        let [first, second] = &self.daughters;
        in_variable_name(&format!("{}->{first}+{second}", self.mother))
    }

    pub(super) fn title(&self) -> String {
        format!("{} -> {}", self.mother, self.daughters.join(" "))
    }

    pub(super) fn is_weak(&self) -> bool {
        yaml::is_set(&self.options["p_break"])
    }

    /// Whether the masses that the configuration gives leave no room for it.
    fn is_below_threshold(&self, states: &States) -> bool {
        let [mother, first, second] = [&self.mother, &self.daughters[0], &self.daughters[1]]
            .map(|name| states.get(name).mass().unwrap_or(f64::NAN));
        mother < first + second
    }

    fn listed_wave(&self, pair: &Value) -> Result<OrbitalWave, String> {
        let numbers = Vec::from_iter(yaml::items(pair).iter().filter_map(yaml::number));
        match numbers[..] {
            [l, spin] if (0.0..=HIGHEST_L as f64).contains(&l) && (0.0..=12.0).contains(&spin) => {
                Ok(OrbitalWave { l: l as usize, spin: HalfInteger((2.0 * spin) as i32) })
            }
            _ => Err(format!("`ls_list` of `{}` has {pair}; write L up to {HIGHEST_L}, and S", self.title())),
        }
    }

    /// Lists its waves in the order of their couplings, which is by S and then by L.
    pub(super) fn waves(&self, states: &States) -> Result<Vec<OrbitalWave>, String> {
        if !self.options["ls_list"].is_null() {
            return yaml::items(&self.options["ls_list"]).iter().map(|pair| self.listed_wave(pair)).collect();
        }
        let mother = states.get(&self.mother).spin_parity()?;
        let first = states.get(&self.daughters[0]).spin_parity()?;
        let second = states.get(&self.daughters[1]).spin_parity()?;
        let c_parity = states.get(&self.mother).number("C")?.filter(|_| self.options["c_break"] == false);
        let listed = &self.options["l_list"];
        let mut waves = Vec::new();
        for twice_total in
            (first.twice_spin.abs_diff(second.twice_spin)..=first.twice_spin + second.twice_spin).step_by(2)
        {
            let twice_ls =
                (mother.twice_spin.abs_diff(twice_total)..=mother.twice_spin + twice_total).step_by(2);
            for l in twice_ls.filter(|twice_l| twice_l % 2 == 0).map(|twice_l| twice_l / 2) {
                if (self.is_weak() || mother.parity == first.parity * second.parity * parity_of(l as i32))
                    && c_parity.is_none_or(|c| c == f64::from(parity_of((l + twice_total / 2) as i32)))
                    && (listed.is_null() || yaml::items(listed).contains(&(l as f64).into()))
                {
                    waves.push(OrbitalWave { l, spin: HalfInteger(twice_total as i32) });
                }
            }
        }
        match waves.iter().find(|wave| wave.l > HIGHEST_L) {
            Some(wave) => Err(format!(
                "`{}` has a wave with L = {}, and argand goes up to {HIGHEST_L}; limit it with `l_list`",
                self.title(),
                wave.l
            )),
            None => Ok(waves),
        }
    }
}

/// The modes from the parent down to the final particles, depth first.
#[derive(Clone, Debug, Default)]
pub(super) struct Chain<'a> {
    pub(super) modes: Vec<&'a Mode>,
}

impl Chain<'_> {
    pub(super) fn variable_stem(&self) -> String {
        self.modes.iter().map(|mode| mode.variable_stem()).collect()
    }

    /// Names it by its parent's daughters, and by any further resonances that those decay to.
    pub(super) fn title(&self) -> String {
        let is_cascade =
            |mode: &&&Mode| mode.daughters.iter().any(|daughter| self.mode_of(daughter).is_some());
        let cascades = self.modes[1..].iter().filter(is_cascade).map(|mode| format!(", {}", mode.title()));
        [self.modes[0].daughters.join(" ")].into_iter().chain(cascades).collect()
    }

    pub(super) fn mode_of(&self, state: &str) -> Option<&Mode> {
        self.modes.iter().find(|mode| mode.mother == state).copied()
    }

    /// Lists the particles that a state ends in.
    fn ends<'a>(&'a self, state: &'a str) -> BTreeSet<&'a str> {
        let of_daughters =
            |mode: &'a Mode| mode.daughters.iter().flat_map(|daughter| self.ends(daughter)).collect();
        self.mode_of(state).map_or_else(|| [state].into(), of_daughters)
    }
}

/// Returns for each chain the power of i by which TF-PWA's amplitude differs from argand's. A second daughter of spin j
/// gives (−i)^2j, or (+i)^2j if it is the first daughter in the first chain of that topology.
pub(super) fn quarter_turns(chains: &[Chain<'_>], states: &States) -> Vec<i32> {
    let splits = Vec::from_iter(chains.iter().map(|chain| {
        Vec::from_iter(
            chain.modes.iter().map(|mode| mode.daughters.each_ref().map(|daughter| chain.ends(daughter))),
        )
    }));
    let topologies = Vec::from_iter(splits.iter().map(|splits| BTreeSet::from_iter(splits.iter().flatten())));
    let turns = |(index, chain): (usize, &Chain<'_>)| {
        let first = topologies.iter().position(|other| *other == topologies[index]).unwrap_or(index);
        let turn = |(mode, split): (&&Mode, _)| {
            let twice_spin =
                states.get(&mode.daughters[1]).spin_parity().map_or(0, |second| second.twice_spin as i32);
            if splits[first].contains(split) { -twice_spin } else { twice_spin }
        };
        chain.modes.iter().zip(&splits[index]).map(turn).sum::<i32>().rem_euclid(4)
    };
    chains.iter().enumerate().map(turns).collect()
}

/// Every mode of every state, in the order of the file.
#[derive(Debug, Default)]
pub(super) struct Decays(Vec<Mode>);

/// A chain on its way down, with the states that are still to be looked at, the next one last.
#[derive(Clone)]
struct OpenChain<'a> {
    chain: Chain<'a>,
    pending: Vec<&'a str>,
    seen: Vec<&'a str>,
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
        if self.0.len() as f64 + choices.iter().map(|members| members.len() as f64).product::<f64>()
            > MAX_CHAINS as f64
        {
            return Err(format!("`decay` has more than {MAX_CHAINS} modes, which is the limit"));
        }
        for [mother, first, second] in
            combinations(choices).into_iter().filter_map(|names| <[String; 3]>::try_from(names).ok())
        {
            let daughters = [first, second];
            if !self.0.iter().any(|known| known.mother == mother && known.daughters == daughters) {
                let of_daughters = daughters.iter().map(|name| &states.get(name).keys["production_params"]);
                let of_mother = &states.get(&mother).keys["decay_params"];
                let options = yaml::merged(of_daughters.chain([of_mother]).chain(items));
                self.0.push(Mode { mother, daughters, options });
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
        self.0.iter().filter(move |mode| mode.mother == state)
    }

    /// Finds the chains that end in the final particles, whatever their waves.
    fn complete_chains<'a>(&'a self, states: &'a States) -> Result<Vec<Chain<'a>>, String> {
        let mut chains = Vec::new();
        let mut open =
            vec![OpenChain { chain: Chain::default(), pending: vec![&states.top], seen: Vec::new() }];
        for _ in 0..MAX_STEPS {
            let Some(mut next) = open.pop() else { return Ok(chains) };
            let Some(state) = next.pending.pop() else {
                chains.extend((next.chain.modes.len() + 1 == states.finals.len()).then_some(next.chain));
                continue;
            };
            if next.seen.contains(&state)
                || next.chain.modes.len() >= states.finals.len()
                || chains.len() > MAX_CHAINS
            {
                continue;
            }
            next.seen.push(state);
            if states.finals.iter().any(|name| name == state) {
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
        if chains.len() > MAX_CHAINS {
            remarks.refuse(format!("the model has more than {MAX_CHAINS} chains, which is the limit"));
            return Vec::new();
        }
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
        if chains.is_empty() {
            remarks.refuse("no chain leads from `$top` to `$finals`; check the names in `decay`");
        }
        chains
    }
}
