//! What one step of the graph computes: on jets, or as arithmetic on a tape.

use argand_core::kinematics::open_breakups_squared;
use argand_core::tape::{Bits, Recorder, TapeValue};
use argand_core::{ComplexJet, FourVector, Jet, ParameterId, Point, Subset};
use argand_propagators::{BarrierForm, Vertex};
use num_complex::Complex64;

use crate::SpinFactor;
use crate::definition::IsobarDefinition;
use crate::tensor::TensorTape;
use crate::three_body::ThreeBodyInvariants;

/// The decay of a resonance, apart from the quantities that are a step's inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ResonanceDecay {
    pub(crate) resonance: usize,
    pub(crate) l: usize,
    pub(crate) highest: Bits,
}

/// What a step computes, with its inputs in brackets. Every value is a list of jets: one for a real number,
/// two for a complex one, or the components of a tensor.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum GraphOperation {
    Constant(Bits),
    Parameter(ParameterId),
    /// A particle's momentum as the sample has it.
    Momentum(usize),
    /// Values of a squared mass that belong to no event. They stand where the first particle's energy would.
    Given,
    /// A weighted sum of the inputs.
    Sum(Vec<Bits>),
    /// `[a, b]`, each real or complex.
    Product,
    /// `[a₁, b₁, a₂, b₂, …]`: the weighted sum of the products aₖbₖ, each factor real or complex.
    SumOfProducts(Vec<Bits>),
    /// `[x]`: √x.
    Root,
    /// `[p, q]`: their Minkowski product.
    Dot,
    /// `[every particle's momentum…]`: the sum of some, in the parent's rest frame and along the axes that the first two set.
    InRestFrame(Subset),
    /// `[mass]`: the momentum of that mass at rest.
    AtRest,
    /// `[p, p²]`: p/p².
    Dual,
    /// `[p, dual]`: g − pp/p².
    TransverseMetric,
    /// `[tensor, p, dual]`
    Transverse,
    /// `[tensor, transverse metric]`
    Traceless,
    /// `[a, b, frame if needed]`, to this rank.
    Couple(usize),
    /// The fields of [`ThreeBodyInvariants`], in their order.
    ThreeBody(SpinFactor, usize),
    /// `[s, m₁, m₂]`: q².
    Breakup,
    /// `[m₀, m₁, m₂]`: q₀², given the highest mass that m₀'s owner can have.
    Reference(Option<Bits>),
    /// `[q², radius]`: the barrier factor of this form and L, without its normalisation at the pole.
    BarrierShape(BarrierForm, usize),
    /// `[q₀², radius]`: the normalisation at the pole of a barrier factor with this L.
    PoleNormalisation(usize),
    /// `[s, m₁, m₂, radius, parameters…]`
    EventTerms(ResonanceDecay),
    /// `[s, m₁, m₂, radius, event terms, parameters…]`
    Parts(ResonanceDecay),
    /// `[parts]`: the sum of some, with complex weights.
    Fold(Vec<(usize, [Bits; 2])>),
}

pub(crate) type NodeId = usize;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct GraphNode {
    pub(crate) operation: GraphOperation,
    pub(crate) inputs: Vec<NodeId>,
}

pub(crate) fn complex(value: &[Jet]) -> ComplexJet {
    ComplexJet::new(value[0].clone(), value.get(1).cloned().unwrap_or_default())
}

/// Sums some of a lineshape's complex `parts`, each with its weight.
fn fold(parts: &[Jet], weights: &[(usize, [Bits; 2])]) -> Vec<Jet> {
    if let [(part, weight)] = *weights
        && weight == [1.0, 0.0].map(Bits::of)
    {
        return parts[2 * part..][..2].to_vec();
    }
    let mut sum = ComplexJet::default();
    for (part, [re, im]) in weights {
        sum.add_product(1.0, &Complex64::new(re.get(), im.get()).into(), &complex(&parts[2 * part..]));
    }
    vec![sum.re, sum.im]
}

/// What steps read besides their inputs.
pub(crate) struct StepContext<'a> {
    pub(crate) definition: &'a IsobarDefinition,
    pub(crate) point: &'a Point,
    pub(crate) momenta: &'a [FourVector],
}

impl GraphNode {
    /// Whether it is plain arithmetic, which [`Self::record`] can write down.
    pub(crate) fn is_arithmetic(&self) -> bool {
        use GraphOperation::*;
        matches!(
            self.operation,
            Sum(_)
                | Product
                | Root
                | Dot
                | InRestFrame(_)
                | AtRest
                | Dual
                | TransverseMetric
                | Transverse
                | Traceless
                | Couple(_)
        )
    }

    pub(crate) fn record(&self, values: &[Vec<TapeValue>], tape: &mut Recorder) -> Vec<TapeValue> {
        let input = |position: usize| self.inputs.get(position).map_or(&[][..], |id| &values[*id]);
        match &self.operation {
            GraphOperation::Sum(weights) => tape.weighted_sum(&Vec::from_iter(
                weights.iter().enumerate().map(|(position, weight)| (weight.get(), input(position))),
            )),
            GraphOperation::Product => match (input(0), input(1)) {
                ([factor], other) | (other, [factor]) => {
                    other.iter().map(|part| tape.product(*part, *factor)).collect()
                }
                (left, right) => vec![
                    tape.sum([(1.0, left[0], right[0]), (-1.0, left[1], right[1])]),
                    tape.sum([(1.0, left[0], right[1]), (1.0, left[1], right[0])]),
                ],
            },
            GraphOperation::Root => vec![tape.root(input(0)[0])],
            GraphOperation::Dot => vec![tape.dot(input(0), input(1))],
            GraphOperation::InRestFrame(subset) => {
                let given = Vec::from_iter((0..self.inputs.len()).map(|position| (1.0, input(position))));
                let parent = tape.weighted_sum(&given);
                let momenta = given.iter().map(|(_, p)| tape.in_rest_frame(p, &parent)).collect();
                let momenta = tape.aligned(momenta);
                tape.total(&momenta, *subset)
            }
            GraphOperation::AtRest => {
                vec![input(0)[0], TapeValue::default(), TapeValue::default(), TapeValue::default()]
            }
            GraphOperation::Dual => {
                let inverse = tape.inverse(input(1)[0]);
                input(0).iter().map(|component| tape.product(*component, inverse)).collect()
            }
            GraphOperation::TransverseMetric => tape.transverse_metric(input(0), input(1)),
            GraphOperation::Transverse => tape.transverse(input(0), input(1), input(2)),
            GraphOperation::Traceless => tape.traceless(input(0), input(1)),
            GraphOperation::Couple(rank) => tape.couple(input(0), input(1), *rank, input(2)),
            _ => unreachable!("only arithmetic is recorded"),
        }
    }

    /// Computes the step on jets. Sums and products are the only arithmetic that comes here, because the rest acts on
    /// momenta, which never float.
    pub(crate) fn evaluate(&self, values: &[Vec<Jet>], context: &StepContext<'_>) -> Vec<Jet> {
        let input = |position: usize| self.inputs.get(position).map_or(&[][..], |id| &values[*id]);
        let real = |position: usize| &input(position)[0];
        let definition = context.definition;
        let point = context.point;
        let vertex = |place: &ResonanceDecay| Vertex {
            s: real(0).clone(),
            reference_masses: Default::default(),
            masses: [real(1).clone(), real(2).clone()],
            l: place.l,
            radius: real(3).clone(),
            sub_threshold: definition.sub_threshold,
            highest: place.highest.get(),
        };
        let lineshape = |place: &ResonanceDecay| &definition.resonances[place.resonance].lineshape;
        let pair = |value: ComplexJet| vec![value.re, value.im];
        match &self.operation {
            GraphOperation::Constant(value) => vec![value.get().into()],
            GraphOperation::Parameter(id) => vec![point[*id].clone()],
            GraphOperation::Momentum(index) => context.momenta[*index].clone().map(Jet::from).into(),
            GraphOperation::Given => vec![context.momenta[0][0].clone().into()],
            GraphOperation::Sum(weights) => {
                let size = self.inputs.iter().map(|id| values[*id].len()).max().unwrap_or(1);
                let terms = |part: usize| {
                    weights
                        .iter()
                        .zip(&self.inputs)
                        .filter_map(move |(weight, id)| Some((weight.get(), values[*id].get(part)?)))
                };
                (0..size).map(|part| Jet::weighted_sum(terms(part))).collect()
            }
            GraphOperation::Product => match (input(0), input(1)) {
                ([factor], other) | (other, [factor]) => other.iter().map(|part| part * factor).collect(),
                (left, right) => pair(ComplexJet::sum_of_products(std::iter::once((
                    1.0,
                    [&left[0], &left[1]],
                    [&right[0], &right[1]],
                )))),
            },
            GraphOperation::SumOfProducts(weights) => {
                let zero = Jet::default();
                let factor = |position: usize| [real(position), input(position).get(1).unwrap_or(&zero)];
                let products = weights.iter().enumerate();
                pair(ComplexJet::sum_of_products(
                    products.map(|(k, weight)| (weight.get(), factor(2 * k), factor(2 * k + 1))),
                ))
            }
            GraphOperation::ThreeBody(kind, l) => {
                let particles = [1, 2, 3].map(real);
                let invariants = ThreeBodyInvariants {
                    parent: real(0),
                    particles,
                    ab: real(4),
                    asymmetry: real(5),
                    projector: real(6),
                };
                vec![invariants.spin_factor(*kind, *l)]
            }
            GraphOperation::Breakup => {
                vec![open_breakups_squared(real(0).value(), real(1).value(), real(2).value()).into()]
            }
            GraphOperation::Reference(highest) => {
                vec![definition.sub_threshold.reference_q2(
                    real(0),
                    [real(1), real(2)],
                    highest.map(Bits::get),
                )]
            }
            GraphOperation::BarrierShape(form, l) => vec![form.shape(*l, real(0), real(1))],
            GraphOperation::PoleNormalisation(l) => {
                vec![BarrierForm::pole_normalisation(*l, real(0), real(1))]
            }
            GraphOperation::EventTerms(place) => lineshape(place).event_terms(&vertex(place), point),
            GraphOperation::Parts(place) => lineshape(place)
                .parts(&vertex(place), input(4), point)
                .into_iter()
                .flat_map(|part| [part.re, part.im])
                .collect(),
            GraphOperation::Fold(weights) => fold(input(0), weights),
            _ => unreachable!("arithmetic on momenta is recorded"),
        }
    }
}
