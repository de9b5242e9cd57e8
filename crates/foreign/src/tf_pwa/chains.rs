//! A state's mode with its waves, and a chain of modes.

use std::collections::BTreeSet;

use argand_chains::OrbitalWave;
use argand_core::HalfInteger;
use argand_propagators::HIGHEST_L;
use serde_json::Value;

use super::states::States;
use super::variables::in_variable_name;
use crate::particles::parity_of;
use crate::yaml;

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
    pub(super) fn is_below_threshold(&self, states: &States) -> bool {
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
        let c_parity =
            states.get(&self.mother).number("C")?.filter(|_| yaml::is_off(&self.options["c_break"]));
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

    pub(super) fn repeated_state(&self) -> Option<String> {
        let mut seen = BTreeSet::new();
        self.modes.iter().map(|mode| &mode.mother).find(|state| !seen.insert(*state)).cloned()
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
