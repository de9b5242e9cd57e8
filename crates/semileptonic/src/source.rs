//! A semileptonic model as an amplitude source.

use argand_core::{
    AmplitudeSource, Basis, Column, ComplexJet, Component, Decay, EventBlock, Jet, Label, Peak, Point,
    PreparedBlock, SamplingChannel, Variable,
};

use crate::definition::SemileptonicDefinition;
use crate::expansion::Expansion;
use crate::invariants::Invariants;
use crate::variables::{FiveVariables, observables};

/// A compiled pole model or partial-wave model.
///
/// Its intensity is I = |A_n|² + |A_f|², the terms without and with a flip of the lepton's helicity. The
/// squared matrix element is 4 G_F² |V_cq|² I.
#[derive(Debug)]
pub struct Semileptonic {
    pub(crate) expansion: Expansion,
    basis: Basis,
    /// Each basis amplitude belongs to one helicity of the lepton, and one piece of the current.
    members: Vec<(usize, usize)>,
}

/// What multiplies F₁…F₄ in A_n and in A_f.
fn lepton_factors(invariants: &Invariants, cos_lepton: &Column, chi: &Column) -> [[ComplexJet; 4]; 2] {
    let cos = Jet::from(cos_lepton.clone());
    let chi = Jet::from(chi.clone());
    let sin = (1.0 - cos.square()).sqrt();
    let sin_hadron = invariants.sin();
    let along = chi.cos() * &sin_hadron;
    let across = chi.sin() * &sin_hadron;
    let kept = ((1.0 - &invariants.z) * 0.5).sqrt();
    let flipped = &kept * invariants.z.sqrt();
    [
        [
            sin.clone().into(),
            ComplexJet::new(&cos * &along, across.clone()),
            ComplexJet::new(along.clone(), &cos * &across),
            ComplexJet::default(),
        ]
        .map(|factor| &factor * &kept),
        [(-cos).into(), (&sin * along).into(), ComplexJet::new(0.0, sin * across), ComplexJet::one()]
            .map(|factor| &factor * &flipped),
    ]
}

impl Semileptonic {
    /// `point` holds the fixed values, and its derivatives show which parameters float. The values must lie
    /// within the ranges that the registrar was given.
    pub fn new(definition: SemileptonicDefinition, point: Point) -> Self {
        let expansion = Expansion::new(definition, point);
        // Amplitudes that vanish everywhere are left out: F₄ has no part in A_n, for example.
        let probe = Invariants::ordinary(&expansion.masses);
        let leptons = lepton_factors(&probe, &Column::Uniform(0.23), &Column::Uniform(0.71));
        let pieces = expansion.fixed_parts(&probe);
        let mut members = Vec::new();
        let mut terms = Vec::new();
        for (helicity, factors) in leptons.iter().enumerate() {
            let first = members.len();
            let exists = |piece: &usize| ComplexJet::dot(factors, &pieces[*piece]).number().norm_sqr() != 0.0;
            members.extend((0..pieces.len()).filter(exists).map(|piece| (helicity, piece)));
            terms.push(first..members.len());
        }

        let component = |label: &Label, components: &[usize]| Component {
            label: label.clone(),
            amplitudes: (0..members.len())
                .filter(|amplitude| components.contains(&expansion.pieces[members[*amplitude].1].component))
                .collect(),
        };
        let definition = &expansion.definition;
        let basis = Basis {
            states: 1,
            terms,
            floats: members.iter().map(|(_, piece)| expansion.floats(*piece)).collect(),
            shape_variables: expansion.shape_variables(),
            components: definition
                .labels()
                .into_iter()
                .enumerate()
                .map(|(index, label)| component(label, &[index]))
                .collect(),
            groups: definition
                .groups
                .iter()
                .map(|(label, components)| component(label, components))
                .collect(),
        };
        Self { expansion, basis, members }
    }

    pub fn definition(&self) -> &SemileptonicDefinition {
        &self.expansion.definition
    }
}

impl AmplitudeSource for Semileptonic {
    fn decay(&self) -> &Decay {
        &self.definition().decay
    }

    fn basis(&self) -> &Basis {
        &self.basis
    }

    fn couplings(&self, point: &Point) -> Vec<ComplexJet> {
        let couplings = self.expansion.couplings(point);
        self.members.iter().map(|(_, piece)| couplings[*piece].clone()).collect()
    }

    /// Holds the inputs of the floating factors, and last the rest of each amplitude.
    fn prepare(&self, events: &EventBlock) -> PreparedBlock {
        let five = FiveVariables::of(events);
        let invariants = Invariants::new(&self.expansion.masses, &five.mass, &five.q2, &five.cos_hadron);
        let leptons = lepton_factors(&invariants, &five.cos_lepton, &five.chi);
        let pieces = self.expansion.fixed_parts(&invariants);
        let fixed = self.members.iter().flat_map(|(helicity, piece)| {
            let ComplexJet { re, im } = ComplexJet::dot(&leptons[*helicity], &pieces[*piece]);
            [re, im]
        });
        let mut lists = self.expansion.floating_inputs(&invariants);
        lists.push(fixed.collect());
        PreparedBlock(lists)
    }

    fn amplitudes(&self, prepared: &PreparedBlock, point: &Point) -> Vec<ComplexJet> {
        let Some((fixed, inputs)) = prepared.0.split_last() else { return Vec::new() };
        let factors = self.expansion.factors(inputs, point);
        let amplitude = |((_, piece), [re, im]): (&(usize, usize), &[Jet; 2])| {
            let fixed = ComplexJet::new(re.clone(), im.clone());
            if self.expansion.floats(*piece) {
                &factors[self.expansion.pieces[*piece].factor] * &fixed
            } else {
                fixed
            }
        };
        self.members.iter().zip(fixed.as_chunks().0).map(amplitude).collect()
    }

    /// The two pairs, with the hadrons' mass on each peak and on a broad bump that follows the fall of phase
    /// space. The lepton pair needs no peak: the intensity stays finite as q² falls to m_ℓ².
    fn channels(&self, point: &Point) -> Vec<SamplingChannel> {
        let split = |peak, daughters| SamplingChannel::Split { peak, daughters: Box::new(daughters) };
        let pair = |peak, first| split(peak, [first, first + 1].map(SamplingChannel::Particle));
        let masses = &self.expansion.masses;
        let broad =
            Peak { mass: masses.threshold() + 0.15 * masses.highest_q(), width: 0.3 * masses.highest_q() };
        let peaks = self.expansion.peaks(point).into_iter().chain([broad]);
        peaks.map(|peak| split(None, [pair(Some(peak), 0), pair(None, 2)])).collect()
    }

    fn variables(&self) -> Vec<Variable> {
        observables().into_iter().map(|observable| Variable::new(observable, self.decay())).collect()
    }
}
