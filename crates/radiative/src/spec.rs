//! The `radiative` section of a model file.

use std::sync::Arc;

use argand_core::{AmplitudeSource, Decay, Jet, Point, hint};
use argand_spec::{Domain, Fault, ParameterSpec, Registry, Slot, SourceModel, SourceSpec, Spins, Width};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::source::Radiative;

/// A vector meson's decay to a pseudoscalar and a pair of leptons.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RadiativeSpec {
    leptons: [String; 2],
    d0: ParameterSpec,
    d1: Option<ParameterSpec>,
    d2: Option<ParameterSpec>,
}

impl RadiativeSpec {
    /// Finds the positions of the leptons, which must be a particle and its antiparticle.
    fn lepton_positions(&self, section: &Slot, decay: &Decay) -> Result<[usize; 2], Fault> {
        let place = section.place.key("leptons");
        let position = |index: usize| {
            let name = &self.leptons[index];
            let unknown = format!("`{name}` is not a label of the decay; {}", hint(name, &decay.labels()));
            decay.position(name).ok_or_else(|| place.index(index).fault(unknown))
        };
        let positions = [position(0)?, position(1)?];
        let [first, second] = positions.map(|position| &decay.finals[position]);
        let is_meson = argand_core::pseudoscalar(&first.particle).is_some();
        place.require(
            first.particle != second.particle && first.mass == second.mass && !is_meson,
            format!(
                "`{}` and `{}` are not a lepton pair; name a particle and its antiparticle, with equal masses",
                first.label, second.label
            ),
        )?;
        Ok(positions)
    }

    pub(crate) fn define(&mut self, decay: Decay, registry: &mut Registry) -> Result<Radiative, Fault> {
        let section = Slot::of_section("radiative");
        let particles = decay.finals.len();
        section.place.require(
            particles == 3,
            format!("this source needs a meson and two leptons, not {particles} particles; correct `decay`"),
        )?;
        let leptons = self.lepton_positions(&section, &decay)?;
        let mut terms = Vec::new();
        for (power, written) in
            [Some(&mut self.d0), self.d1.as_mut(), self.d2.as_mut()].into_iter().enumerate()
        {
            let Some(written) = written else { continue };
            terms.push((power, registry.real(&section.key(&format!("d{power}")), written, Domain::Any)?));
        }
        Ok(Radiative::new(decay, leptons, terms))
    }
}

impl SourceSpec for RadiativeSpec {
    fn spins() -> Spins {
        Spins::LeptonsAndVectorParent
    }

    fn build(&mut self, decay: Decay, registry: &mut Registry) -> Result<Arc<dyn SourceModel>, Fault> {
        Ok(Arc::new(self.define(decay, registry)?))
    }
}

impl SourceModel for Radiative {
    fn compile(&self, _: Point) -> Arc<dyn AmplitudeSource> {
        Arc::new(self.clone())
    }

    fn describe(&self, _: usize) -> Vec<String> {
        vec!["virtual photon".into()]
    }

    fn has_width(&self) -> bool {
        true
    }

    fn width(&self, point: &Point, _: Option<&Jet>) -> Width {
        let ratio_to_photon = Some(self.ratio_to_photon(point).number());
        Width { in_gev: Some(Radiative::width(self, point)), ratio_to_photon, ..Width::default() }
    }
}
