//! Small isobar models, and the checks that the tests share.

mod densities;
mod generation;
mod predictions;

use std::sync::Arc;

use argand_core::*;
use argand_fractions::{GeneratedSample, GeneratingDensity};
use argand_isobar::{
    Barrier, ComponentDefinition, Isobar, IsobarDefinition, Resonance, SpinFactor, Split, WeightedChain,
};
use argand_propagators::{BarrierForm, BreitWigner, Flat, Lineshape, SubThreshold};
use num_complex::Complex64;

use crate::*;

type Source = Arc<dyn AmplitudeSource>;

/// Name, Jᴾ, mass and width. `NR` has no lineshape.
const RESONANCES: [(&str, &str, f64, f64); 6] = [
    ("Kst", "1-", 0.892, 0.05),
    ("rho", "1-", 0.775, 0.15),
    ("omega", "1-", 0.783, 0.0085),
    ("f0", "0+", 0.98, 0.1),
    ("a1", "1+", 1.23, 0.4),
    ("NR", "0+", 1.0, 1.0),
];

const KS_PI_PI: [&str; 3] = ["KS", "pi+", "pi-"];
const K_PI_PI0: [&str; 3] = ["K-", "pi+", "pi0"];
const FOUR_PI: [&str; 4] = ["pi+", "pi-", "pi+", "pi-"];

/// Name, chain and coupling. The final particles are a, b, c and d.
const COMPONENTS: [(&str, &str, [f64; 2]); 14] = [
    ("favoured", "D{Kst{a,c},b}", [-1.2, 1.3]),
    ("suppressed", "D{Kst{a,b},c}", [0.12, -0.11]),
    ("rho", "D{rho{b,c},a}", [1.0, 0.0]),
    ("omega", "D{omega{b,c},a}", [-0.02, 0.04]),
    ("f0", "D{f0{b,c},a}", [0.4, -0.5]),
    ("flat", "D{NR{b,c},a}", [1.0, 0.0]),
    ("cascade", "D{a1{rho{a,b},c},d}", [1.0, 0.0]),
    ("S", "D{rho{a,b},rho{c,d}}", [0.3, 0.4]),
    ("P", "D[P]{rho{a,b},rho{c,d}}", [0.5, -0.6]),
    ("D", "D[D]{rho{a,b},rho{c,d}}", [0.2, 0.1]),
    ("scalars", "D{f0{a,b},f0{c,d}}", [0.2, 0.1]),
    ("flat4", "D{NR{a,b},NR{c,d}}", [1.0, 0.0]),
    ("rho f0", "D{rho{a,b},f0{c,d}}", [0.7, 0.1]),
    ("turned rho", "D{rho{b,c},a}", [0.03, 0.04]),
];
const DALITZ: [&str; 4] = ["favoured", "suppressed", "rho", "f0"];

fn decay(finals: &[&str]) -> Decay {
    let daughter = |(label, name): (&str, &&str)| FinalParticle {
        label: label.into(),
        particle: (*name).into(),
        mass: particle(name).and_then(|known| known.mass).unwrap_or(0.0),
    };
    let finals = ["a", "b", "c", "d"].into_iter().zip(finals).map(daughter).collect();
    Decay { parent: "D".into(), parent_mass: 1.86484, finals, ..Decay::default() }
}

/// The parameters of all the models, of a tag, and of one ε.
struct Bench {
    coordinates: Coordinates,
    start: Vec<f64>,
}

impl Bench {
    fn new(free: &[&str], values: &[(&str, f64)]) -> Self {
        let mut set = ParameterSet::default();
        let add = |set: &mut ParameterSet, name: &str, value: f64| {
            let value = values.iter().find(|(known, _)| *known == name).map_or(value, |(_, value)| *value);
            set.add(Parameter::new(name, value, if free.contains(&name) { Role::Free } else { Role::Fixed }))
        };
        let others = [
            ("radius", 1.5),
            ("r", 0.3),
            ("R", 0.7),
            ("delta", 2.9),
            ("F", 0.8),
            ("e.re", 0.05),
            ("e.im", -0.1),
        ];
        for (name, value) in others {
            add(&mut set, name, value);
        }
        for (name, _, mass, width) in RESONANCES {
            add(&mut set, &format!("{name}.mass"), mass);
            add(&mut set, &format!("{name}.width"), width);
        }
        for (name, _, [re, im]) in COMPONENTS {
            let parts = [add(&mut set, &format!("{name}.re"), re), add(&mut set, &format!("{name}.im"), im)];
            set.add_coupling(Coupling { name: name.into(), form: CouplingForm::Cartesian, parts });
        }
        let coordinates = Coordinates::new(set).unwrap();
        assert_eq!(coordinates.free().len(), free.len());
        Self { start: coordinates.start(), coordinates }
    }

    fn id(&self, name: &str) -> ParameterId {
        self.coordinates.parameters().find(name).unwrap()
    }

    fn values(&self) -> Point {
        self.coordinates.values(&self.start)
    }

    fn slopes(&self) -> Point {
        self.coordinates.slopes(&self.start)
    }

    fn jets(&self) -> Point {
        self.coordinates.jets(&self.start)
    }

    fn moved(&self, variable: usize, step: f64) -> Vec<f64> {
        let mut x = self.start.clone();
        x[variable] += step;
        x
    }

    fn model(&self, finals: &[&str], names: &[&str]) -> Source {
        let decay = decay(finals);
        let barrier = Barrier { form: BarrierForm::Pole, radius: self.id("radius") };
        let resonance = |(name, jp, ..): (&str, &str, f64, f64)| {
            let [mass, width] = ["mass", "width"].map(|key| self.id(&format!("{name}.{key}")));
            let lineshape: Arc<dyn Lineshape> =
                if name == "NR" { Arc::new(Flat) } else { Arc::new(BreitWigner::new(mass, width)) };
            let species =
                Species { spin_parity: jp.parse().unwrap(), decays_weakly: false, ..Species::named(name) };
            Resonance { species, lineshape, barrier, width_l: None }
        };
        let resonances = RESONANCES.map(resonance).to_vec();
        let component = |name: &&str| {
            let position = COMPONENTS.iter().position(|(known, ..)| known == name).unwrap();
            let root = Split::resolve(&COMPONENTS[position].1.parse().unwrap(), &decay, &resonances).unwrap();
            ComponentDefinition {
                label: Label { name: (*name).into(), latex: None, caption: None },
                chains: vec![WeightedChain { root, spin_factor: SpinFactor::Covariant, weight: 1.0 }],
                factors: vec![CouplingId(position)],
            }
        };
        let components: Vec<_> = names.iter().map(component).collect();
        let groups = vec![(Label { name: "first".into(), latex: None, caption: None }, vec![0])];
        let sub_threshold = SubThreshold::Absolute;
        let definition = IsobarDefinition {
            decay,
            parent_barrier: barrier,
            sub_threshold,
            resonances,
            components,
            groups,
        };
        Arc::new(Isobar::new(definition, self.jets()))
    }

    fn meson(&self, finals: &[&str], names: &[&str]) -> MesonAmplitudes {
        MesonAmplitudes::mirrored(self.model(finals, names)).unwrap()
    }

    /// K⁻π⁺π⁰, with a second model.
    fn flavoured(&self, direct: &[&str], conjugate: &[&str]) -> MesonAmplitudes {
        MesonAmplitudes::with_conjugate(self.model(&K_PI_PI0, direct), self.model(&K_PI_PI0, conjugate))
            .unwrap()
    }

    fn flavour_tag(&self) -> PairTag {
        PairTag::Flavour { r: self.id("r"), coherence: self.id("R"), phase: self.id("delta") }
    }

    fn cp_tag(&self) -> PairTag {
        PairTag::Cp { even_fraction: self.id("F") }
    }

    fn violation(&self, component: usize) -> Vec<CpViolation> {
        vec![CpViolation { component, re: self.id("e.re"), im: self.id("e.im") }]
    }
}

fn flat(decay: &Decay, events: u64, seed: u64) -> Vec<EventBlock> {
    let sample = GeneratedSample::new(GeneratingDensity::Flat(decay), events, seed, &Silent).unwrap();
    let append = |all: &mut Vec<_>, batch: Batch| {
        all.extend(batch.blocks);
        Ok(())
    };
    fold_batches(&sample, Vec::new(), Ok, append).unwrap()
}

fn block(finals: &[&str], seed: u64) -> EventBlock {
    flat(&decay(finals), BLOCK as u64, seed).remove(0)
}

fn amplitude(source: &dyn AmplitudeSource, events: &EventBlock, point: &Point) -> ComplexJet {
    ComplexJet::dot(&source.couplings(point), &source.amplitudes(&source.prepare(events), point))
}

fn intensity(source: &dyn AmplitudeSource, events: &EventBlock, point: &Point) -> Column {
    source.intensity(events, &source.couplings(point), point).value().clone()
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not {expected} within {tolerance}");
}
