//! The titles of a projection's axes.

use std::f64::consts::PI;

use argand_core::{Decay, Observable, Subset};

use crate::rounding::{decimals_for, fixed};
use crate::text::{Style, Text};

/// Whether the speed of light is written out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Units {
    #[default]
    Natural,
    WithLight,
}

impl Units {
    fn over_light(self, energy: Text, power: &str) -> Text {
        if self == Self::Natural {
            energy
        } else {
            energy.then("/").with("c", Style::ITALIC).with(power, Style::SUPER)
        }
    }

    fn of_mass(self, energy: &str) -> Text {
        self.over_light(energy.into(), "2")
    }

    fn of_squared_mass(self) -> Text {
        self.over_light(Text::from("GeV").with("2", Style::SUPER), "4")
    }
}

/// The typeset name of an observable, with its natural unit.
pub fn axis_title(observable: &Observable, decay: &Decay) -> Text {
    title_in(observable, decay, Units::Natural)
}

/// The typeset name of an observable, with its unit.
pub(crate) fn title_in(observable: &Observable, decay: &Decay, units: Units) -> Text {
    let (_, members) = observable.call(decay);
    let particles = |members: &[Subset]| {
        let parts = members.iter().flat_map(|member| decay.parts(*member));
        parts.fold(Text::default(), |text, part| text.then(Text::particles(&decay.particle(part).particle)))
    };
    let symbol = |symbol: &str| Text::default().with(symbol, Style::ITALIC);
    match observable {
        Observable::Mass(_) => {
            symbol("m").then("(").then(particles(&members)).then(") [").then(units.of_mass("GeV")).then("]")
        }
        Observable::MassSquared(_) => symbol("m")
            .with("2", Style::SUPER)
            .then("(")
            .then(particles(&members))
            .then(") [")
            .then(units.of_squared_mass())
            .then("]"),
        Observable::CosHelicity { .. } => {
            let mother = if members.len() > 2 {
                Text::from(" in ").then(particles(&members))
            } else {
                Text::default()
            };
            Text::from("cos ")
                .then(symbol("θ"))
                .then("(")
                .then(particles(&members[..1]))
                .then(" in ")
                .then(particles(&members[..2]))
                .then(mother)
                .then(")")
        }
        Observable::PlaneAngle(_) => symbol("ϕ")
            .then("(")
            .then(particles(&members[..2]))
            .then(", ")
            .then(particles(&members[2..]))
            .then(") [rad]"),
        Observable::Chi(_) => symbol("χ").then(" [rad]"),
        Observable::CosTheta(..) => {
            Text::from("cos ").then(symbol("θ")).then("(").then(particles(&members)).then(")")
        }
        Observable::Phi(..) => symbol("ϕ").then("(").then(particles(&members)).then(") [rad]"),
        Observable::PhiHelicity(..) => symbol("ϕ")
            .then("(")
            .then(particles(&members[..1]))
            .then(" in ")
            .then(particles(&members))
            .then(") [rad]"),
        Observable::CosNormal(..) => {
            Text::from("cos ").then(symbol("θ")).then("(normal to ").then(particles(&members)).then(")")
        }
    }
}

/// Titles the counts in bins of this `width`. A variable that is no observable has no known unit.
pub(crate) fn count_title(observable: Option<&Observable>, width: f64, units: Units) -> Text {
    let is_azimuth = observable.is_some_and(Observable::is_azimuth);
    if is_azimuth && (PI / width - (PI / width).round()).abs() < 1e-6 {
        return format!("Events / (π/{:.0} rad)", PI / width).into();
    }
    let (width, unit) = match observable {
        Some(Observable::Mass(_)) => (1e3 * width, units.of_mass("MeV")),
        Some(Observable::MassSquared(_)) => (width, units.of_squared_mass()),
        _ => (width, Text::from(if is_azimuth { "rad" } else { "" })),
    };
    let rounded = fixed(width, decimals_for(Some(width), 2) + 1);
    let number =
        if rounded.contains('.') { rounded.trim_end_matches('0').trim_end_matches('.') } else { &rounded };
    match (unit.0.is_empty(), units) {
        (true, _) => format!("Events / {number}").into(),
        (false, Units::Natural) => Text::from(format!("Events / {number} ")).then(unit),
        (false, Units::WithLight) => Text::from(format!("Events / ({number} ")).then(unit).then(")"),
    }
}
