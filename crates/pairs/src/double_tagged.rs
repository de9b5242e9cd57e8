//! Events in which both mesons decay to modelled states.

use argand_core::{
    AmplitudeSource, Basis, ComplexJet, Component, Decay, EventBlock, Jet, Point, PreparedBlock,
    SamplingChannel, Variable,
};

use crate::layout::{joined, moved, parted, sorted};
use crate::meson::MesonAmplitudes;

/// At most this many products of the two sides' amplitudes are kept as a basis.
pub const MAX_PRODUCTS: usize = 512;

/// How a side enters the products.
#[derive(Debug)]
enum SideForm {
    /// The side enters amplitude by amplitude.
    Expanded,
    /// The side enters as A and Ā, summed once for each block at a point that stands for all.
    Fixed { couplings: Vec<ComplexJet>, point: Point },
    /// The side enters as A and Ā, summed at every step.
    Floating,
}

/// The amplitudes in A and in Ā that share a coupling, by their positions in [`PairSide::amplitudes`].
#[derive(Clone, Copy, Debug)]
struct CoupledAmplitudes {
    direct: Option<usize>,
    conjugate: Option<usize>,
    /// The coupling in Ā over that in A.
    sign: f64,
}

impl CoupledAmplitudes {
    /// Returns the amplitude whose coupling and component are the wave's.
    fn leader(&self) -> usize {
        self.direct.or(self.conjugate).unwrap_or_default()
    }
}

/// One of the two mesons of a pair, and how it enters the products.
#[derive(Debug)]
struct PairSide {
    meson: MesonAmplitudes,
    form: SideForm,
}

impl PairSide {
    fn waves(&self) -> Vec<CoupledAmplitudes> {
        let [direct, conjugate] = self.meson.ranges();
        let wave = |direct, conjugate, sign| CoupledAmplitudes { direct, conjugate, sign };
        match (&self.form, self.meson.mirror_sign) {
            (SideForm::Fixed { .. } | SideForm::Floating, _) => vec![wave(Some(0), Some(1), 1.0)],
            (SideForm::Expanded, Some(sign)) => {
                direct.zip(conjugate).map(|(n, m)| wave(Some(n), Some(m), sign)).collect()
            }
            (SideForm::Expanded, None) => {
                let direct = direct.map(|n| wave(Some(n), None, 1.0));
                direct.chain(conjugate.map(|m| wave(None, Some(m), 1.0))).collect()
            }
        }
    }

    fn floats(&self, wave: &CoupledAmplitudes) -> bool {
        match self.form {
            SideForm::Expanded => self.meson.basis().floats[wave.leader()],
            SideForm::Fixed { .. } => false,
            SideForm::Floating => true,
        }
    }

    fn shape_variables(&self, point: &Point) -> Vec<usize> {
        match self.form {
            SideForm::Expanded | SideForm::Fixed { .. } => self.meson.basis().shape_variables.clone(),
            SideForm::Floating => free_variables(&self.meson, point),
        }
    }

    fn couplings(&self, point: &Point) -> Vec<ComplexJet> {
        if let SideForm::Expanded = self.form { self.meson.couplings(point) } else { vec![ComplexJet::one()] }
    }

    fn prepare(&self, events: &EventBlock) -> PreparedBlock {
        let SideForm::Fixed { couplings, point } = &self.form else {
            return self.meson.prepare(events);
        };
        PreparedBlock(self.meson.sums_of(events, couplings, point).map(|sum| vec![sum.re, sum.im]).into())
    }

    fn amplitudes(&self, prepared: &PreparedBlock, point: &Point) -> Vec<ComplexJet> {
        match self.form {
            SideForm::Expanded => self.meson.amplitudes(prepared, point),
            SideForm::Fixed { .. } => {
                prepared.0.iter().map(|sum| ComplexJet::new(sum[0].clone(), sum[1].clone())).collect()
            }
            SideForm::Floating => {
                self.meson.sums(&self.meson.couplings(point), &self.meson.amplitudes(prepared, point)).into()
            }
        }
    }
}

/// Returns the fitted variables that a meson's couplings or shapes depend on.
fn free_variables(meson: &MesonAmplitudes, point: &Point) -> Vec<usize> {
    let couplings = meson.couplings(point);
    let slopes = couplings.iter().flat_map(|coupling| coupling.re.slopes().chain(coupling.im.slopes()));
    sorted(slopes.map(|(variable, _)| variable).chain(meson.basis().shape_variables.iter().copied()))
}

/// Returns the pairs of waves that have a term in A₁Ā₂ − Ā₁A₂.
fn products(sides: &[PairSide; 2]) -> Vec<[CoupledAmplitudes; 2]> {
    let [first, second] = sides.each_ref().map(PairSide::waves);
    let all = first.iter().flat_map(|left| second.iter().map(move |right| [*left, *right]));
    all.filter(|[left, right]| {
        left.direct.and(right.conjugate).or(left.conjugate.and(right.direct)).is_some()
    })
    .collect()
}

/// Returns the second meson's events.
fn partners(events: &EventBlock) -> EventBlock {
    EventBlock::new(events.partner.clone(), events.first_row, events.rows)
}

/// The density of pairs in which both decays are modelled: I = |A₁(p) Ā₂(q) − Ā₁(p) A₂(q)|², with p in a block's
/// `momenta` and q in its `partner`. A block without partners has NaN for amplitudes.
///
/// The basis is the antisymmetric products of the two sides' amplitudes, so with fixed shapes a step costs
/// nothing in the MC's size. A side without free parameters counts as one amplitude, unless it is the first
/// and the second has none either. Past [`MAX_PRODUCTS`] the second side is summed at every step, as a floating
/// shape is. The components are the first side's, or the second's if only that has free parameters.
#[derive(Debug)]
pub struct DoubleTagged {
    sides: [PairSide; 2],
    products: Vec<[CoupledAmplitudes; 2]>,
    basis: Basis,
}

impl DoubleTagged {
    /// Joins two mesons. `point` holds the fixed values, and its derivatives show which parameters float.
    pub fn new(first: MesonAmplitudes, second: MesonAmplitudes, point: &Point) -> Self {
        Self::within(MAX_PRODUCTS, [first, second], point)
    }

    pub(crate) fn within(most_products: usize, mesons: [MesonAmplitudes; 2], point: &Point) -> Self {
        let is_free = mesons.each_ref().map(|meson| !free_variables(meson, point).is_empty());
        let mut sides = mesons.map(|meson| PairSide { meson, form: SideForm::Expanded });
        let named = usize::from(is_free == [false, true]);
        let other = 1 - named;
        if !is_free[other] {
            let couplings = sides[other].meson.couplings(point);
            sides[other].form = SideForm::Fixed { couplings, point: point.clone() };
        } else if products(&sides).len() > most_products {
            sides[other].form = SideForm::Floating;
        }
        let products = products(&sides);
        let inner = sides[named].meson.basis();
        let regrouped = |components: &[Component]| {
            let products = &products;
            moved(components, |n| {
                (0..products.len()).filter(move |position| products[*position][named].leader() == n)
            })
        };
        let basis = Basis {
            states: 1,
            terms: std::iter::once(0..products.len()).collect(),
            floats: products
                .iter()
                .map(|[left, right]| sides[0].floats(left) || sides[1].floats(right))
                .collect(),
            shape_variables: sorted(sides.iter().flat_map(|side| side.shape_variables(point))),
            components: regrouped(&inner.components),
            groups: regrouped(&inner.groups),
        };
        Self { sides, products, basis }
    }

    /// Returns the decay whose momenta are in a block's `partner`.
    pub fn partner_decay(&self) -> &Decay {
        self.sides[1].meson.decay()
    }

    pub(crate) fn mesons(&self) -> [&MesonAmplitudes; 2] {
        self.sides.each_ref().map(|side| &side.meson)
    }
}

impl AmplitudeSource for DoubleTagged {
    fn decay(&self) -> &Decay {
        self.sides[0].meson.decay()
    }

    fn basis(&self) -> &Basis {
        &self.basis
    }

    fn couplings(&self, point: &Point) -> Vec<ComplexJet> {
        let [first, second] = self.sides.each_ref().map(|side| side.couplings(point));
        self.products.iter().map(|[left, right]| &first[left.leader()] * &second[right.leader()]).collect()
    }

    fn prepare(&self, events: &EventBlock) -> PreparedBlock {
        if events.partner.len() != self.partner_decay().finals.len() {
            return PreparedBlock(Vec::new());
        }
        joined([self.sides[0].prepare(events), self.sides[1].prepare(&partners(events))])
    }

    fn amplitudes(&self, prepared: &PreparedBlock, point: &Point) -> Vec<ComplexJet> {
        if prepared.0.is_empty() {
            return vec![Jet::from(f64::NAN).into(); self.basis.size()];
        }
        let prepared = parted(prepared);
        let [first, second] = [0, 1].map(|side| self.sides[side].amplitudes(&prepared[side], point));
        let product = |[left, right]: &[CoupledAmplitudes; 2]| {
            let mut sum = ComplexJet::default();
            for (sign, factors) in [
                (right.sign, left.direct.zip(right.conjugate)),
                (-left.sign, left.conjugate.zip(right.direct)),
            ] {
                if let Some((n, m)) = factors {
                    sum.add_product(sign, &first[n], &second[m]);
                }
            }
            sum
        };
        self.products.iter().map(product).collect()
    }

    fn channels(&self, point: &Point) -> Vec<SamplingChannel> {
        self.sides[0].meson.channels(point)
    }

    fn variables(&self) -> Vec<Variable> {
        self.sides[0].meson.variables()
    }
}
