//! The ways in which an event can be bad, and how each is put into words.

use argand_core::FinalParticle;
use argand_core::kinematics::dot;

use crate::decode::Decoder;
use crate::masses::signed_root;
use crate::momentum::{StoredKinematics, StoredMomentum};

/// This says which part of an event is bad.
#[derive(Clone, Copy)]
pub(crate) enum EventFault {
    Particle(usize),
    Boundary,
    Parent,
    Unphysical,
    Weight,
    Charge,
    Generated,
    Partner,
    Extra,
}

impl Decoder<'_> {
    /// Returns the elements that a kind of fault is found from.
    fn elements_behind(&self, fault: EventFault) -> Vec<usize> {
        let layout = self.layout;
        match fault {
            EventFault::Weight => layout.weight.iter().flat_map(|weight| weight.elements()).collect(),
            EventFault::Charge => layout.charge.iter().flat_map(|charge| charge.elements()).collect(),
            EventFault::Generated => layout
                .generated
                .iter()
                .flat_map(|stored| stored.components(self.convention.order).1)
                .collect(),
            EventFault::Partner => layout
                .partner
                .iter()
                .flat_map(|(_, momenta)| momenta)
                .flat_map(|stored| stored.components(self.convention.order).1)
                .collect(),
            EventFault::Extra => layout.extras.clone(),
            _ => layout.kinematic_elements(),
        }
    }

    /// Says what is wrong with the mass or the energy of one particle of an event.
    fn describe_particle(
        &self,
        stored: &StoredMomentum<usize>,
        particle: &FinalParticle,
        lane: usize,
    ) -> String {
        let (energy, momentum) = self.particle(stored, 0.0);
        let energy = energy.unwrap_or_default().get(lane);
        let label = &particle.label;
        let found = signed_root(energy * energy - momentum[0].get(lane).powi(2));
        if energy <= 0.0 {
            return format!("the energy of `{label}` is not positive");
        }
        format!(
            "`{label}` has a mass of {found:.4} GeV, but {} has {:.4} GeV",
            particle.particle, particle.mass
        )
    }

    /// Says in words why the event in `lane` is bad.
    pub(crate) fn describe(&self, fault: EventFault, lane: usize, [weight, charge]: [f64; 2]) -> String {
        let layout = self.layout;
        let decay = self.decay;
        let value = |element: usize| self.numbers.values[element][self.offset + lane];
        let name = |element: usize| layout.elements[element].name();
        let involved = self.elements_behind(fault);
        if let Some(&element) = involved.iter().find(|element| !value(**element).is_finite()) {
            return format!(
                "`{}` is {}",
                name(element),
                if value(element).is_nan() { "NaN or missing" } else { "infinite" }
            );
        }
        match (fault, &layout.kinematics) {
            (EventFault::Particle(index), StoredKinematics::Momenta(stored)) => {
                self.describe_particle(&stored[index], &decay.finals[index], lane)
            }
            (EventFault::Boundary, _) => {
                let values: Vec<String> = involved
                    .iter()
                    .map(|element| format!("`{}` = {}", name(*element), value(*element)))
                    .collect();
                format!("the point {} lies outside the Dalitz plot of {}", values.join(", "), decay.parent)
            }
            (EventFault::Weight, _) => format!("`weight` is {weight:e}"),
            (EventFault::Charge, _) => {
                format!("`charge` is {charge}, but must be 1 for the decay or -1 for its conjugate")
            }
            (EventFault::Partner, _) => format!(
                "the other meson's momenta, `{}` and so on, do not add up to its mass",
                name(involved[0])
            ),
            (EventFault::Generated, _) => {
                format!(
                    "the generated momenta, `{}` and so on, do not add up to the mass of {} in GeV",
                    name(involved[0]),
                    decay.parent
                )
            }
            _ => {
                let total = self.plain_events().momentum(decay.all());
                let found = signed_root(dot(&total, &total).get(lane));
                format!(
                    "the final state has a mass of {found:.4} GeV, but {} has {:.4} GeV",
                    decay.parent, decay.parent_mass
                )
            }
        }
    }
}
