//! The variables that a fit moves, and their map to the user's parameters.

use std::f64::consts::{PI, TAU};

use ndarray::Array2;
use num_complex::Complex64;

use crate::complex::ComplexJet;
use crate::jet::Jet;
use crate::parameters::{Coupling, CouplingForm, CouplingId, ParameterId, ParameterSet, Role, TieLoop};
use crate::point::Point;

/// The free parameters in the form that the user wrote.
#[derive(Clone, Debug)]
pub struct Reported {
    pub values: Vec<f64>,
    /// Their derivatives in the variables.
    pub jacobian: Array2<f64>,
}

/// One variable for each free parameter. A polar coupling that is free and unrestricted is moved in its
/// real and imaginary parts, where the likelihood is nearly quadratic and a zero magnitude is harmless.
#[derive(Clone, Debug)]
pub struct Coordinates {
    parameters: ParameterSet,
    free: Vec<ParameterId>,
    ties: Vec<ParameterId>,
    /// Parameters that an expression or a constraint reads, whose values therefore cannot be tidied.
    literal: Vec<ParameterId>,
    /// For each coupling that is polar but moved in Cartesian form, its two variables.
    converted: Vec<Option<[usize; 2]>>,
}

/// Returns the polar parts of a coupling whose real and imaginary parts are variables. Each step of a fit needs them,
/// so their derivatives are written out. At the origin those are zero.
fn magnitude_and_phase(coupling: &ComplexJet) -> [Jet; 2] {
    let Complex64 { re, im } = coupling.number();
    let magnitude = (re * re + im * im).sqrt();
    let inverse = if magnitude == 0.0 { 0.0 } else { magnitude.recip() };
    let cosine = re * inverse;
    let sine = im * inverse;
    let variables = [&coupling.re, &coupling.im];
    let of_magnitude = [sine * sine, -sine * cosine, cosine * cosine].map(|term| term * inverse);
    let of_phase = [2.0 * sine * cosine, sine * sine - cosine * cosine, -2.0 * sine * cosine]
        .map(|term| term * inverse * inverse);
    [
        Jet::of_two_variables(variables, magnitude, [cosine, sine], of_magnitude),
        Jet::of_two_variables(variables, (im + 0.0).atan2(re), [-sine * inverse, cosine * inverse], of_phase),
    ]
}

impl Coordinates {
    pub fn new(parameters: ParameterSet) -> Result<Self, TieLoop> {
        let ties = parameters.tie_order()?;
        let free = parameters.iter().filter(|(_, parameter)| parameter.is_free()).map(|(id, _)| id).collect();
        let constrained =
            parameters.iter().filter(|(_, parameter)| parameter.constraint.is_some()).map(|(id, _)| id);
        let literal = ties.iter().flat_map(|id| parameters.inputs(*id)).chain(constrained).collect();
        let mut coordinates = Self { parameters, free, ties, literal, converted: Vec::new() };
        let unbounded = |id: &ParameterId| {
            coordinates.parameters[*id].min.is_infinite() && coordinates.parameters[*id].max.is_infinite()
        };
        let converted = coordinates.parameters.couplings().iter().enumerate().map(|(index, coupling)| {
            coordinates
                .own_polar_variables(CouplingId(index))
                .filter(|_| coupling.parts.iter().all(unbounded))
        });
        coordinates.converted = converted.collect();
        Ok(coordinates)
    }

    fn own_polar_variables(&self, id: CouplingId) -> Option<[usize; 2]> {
        let coupling = &self.parameters[id];
        let is_private = coupling
            .parts
            .iter()
            .all(|part| !self.parameters[*part].verbatim && !self.literal.contains(part));
        (is_private && coupling.form == CouplingForm::Polar).then_some(())?;
        Some([self.variable(coupling.parts[0])?, self.variable(coupling.parts[1])?])
    }

    pub fn parameters(&self) -> &ParameterSet {
        &self.parameters
    }

    /// The free parameters, in the order of the variables.
    pub fn free(&self) -> &[ParameterId] {
        &self.free
    }

    /// The parameters that expressions compute.
    pub fn tied(&self) -> &[ParameterId] {
        &self.ties
    }

    /// The variable that stands for a free parameter.
    pub fn variable(&self, id: ParameterId) -> Option<usize> {
        self.free.binary_search(&id).ok()
    }

    /// Whether the coupling's variables are a real and an imaginary part.
    pub fn is_cartesian(&self, id: CouplingId) -> bool {
        self.parameters[id].form == CouplingForm::Cartesian || self.converted[id.0].is_some()
    }

    /// The variables at the parameters' own values.
    pub fn start(&self) -> Vec<f64> {
        let mut x: Vec<f64> = self.free.iter().map(|id| self.parameters[*id].value).collect();
        for &[i, j] in self.converted.iter().flatten() {
            let value = Complex64::from_polar(x[i], x[j]);
            (x[i], x[j]) = (value.re, value.im);
        }
        x
    }

    /// The lower and upper bound of each variable.
    pub fn bounds(&self) -> Vec<[f64; 2]> {
        self.free.iter().map(|id| [self.parameters[*id].min, self.parameters[*id].max]).collect()
    }

    /// The parameters at `x`, without derivatives.
    pub fn values(&self, x: &[f64]) -> Point {
        self.point(|index| x[index].into())
    }

    /// The parameters at `x`, with first and second derivatives.
    pub fn jets(&self, x: &[f64]) -> Point {
        self.point(|index| Jet::variable(index, x[index]))
    }

    /// The parameters at `x`, with first derivatives alone.
    pub fn slopes(&self, x: &[f64]) -> Point {
        self.point(|index| Jet::linear_variable(index, x[index]))
    }

    fn point(&self, variable: impl Fn(usize) -> Jet) -> Point {
        let mut reals: Vec<Jet> =
            self.parameters.iter().map(|(_, parameter)| parameter.value.into()).collect();
        for (index, id) in self.free.iter().enumerate() {
            reals[id.0] = variable(index);
        }
        self.tie(&mut reals);
        let mut couplings = Vec::new();
        for (index, coupling) in self.parameters.couplings().iter().enumerate() {
            let [first, second] = coupling.parts.map(|part| reals[part.0].clone());
            let value = if self.is_cartesian(CouplingId(index)) {
                ComplexJet::new(first, second)
            } else {
                &ComplexJet::turn(&second) * &first
            };
            if self.converted[index].is_some() {
                [reals[coupling.parts[0].0], reals[coupling.parts[1].0]] = magnitude_and_phase(&value);
            }
            couplings.push(value);
        }
        Point::new(reals, couplings, (0..self.free.len()).map(|index| variable(index).number()).collect())
    }

    /// Every parameter as it may be shown: blinded ones with their offsets, and tied ones computed from those.
    pub fn shown(&self, point: &Point) -> Vec<f64> {
        let mut reals: Vec<Jet> = self
            .parameters
            .iter()
            .map(|(id, parameter)| parameter.blinding.hide(point[id].number()).into())
            .collect();
        self.tie(&mut reals);
        reals.iter().map(Jet::number).collect()
    }

    /// Returns the point that has the values which are [shown](Self::shown), for quantities that would give the true
    /// ones away. A coupling that nothing blinds keeps its value exactly.
    pub fn blinded(&self, point: &Point) -> Point {
        let shown = self.shown(point);
        let coupling = |(index, coupling): (usize, &Coupling)| match (
            coupling.parts.map(|part| shown[part.0]),
            coupling.form,
        ) {
            (parts, _) if parts == coupling.parts.map(|part| point[part].number()) => {
                point[CouplingId(index)].clone()
            }
            ([magnitude, phase], CouplingForm::Polar) => Complex64::from_polar(magnitude, phase).into(),
            ([re, im], CouplingForm::Cartesian) => ComplexJet::new(re, im),
        };
        let couplings = self.parameters.couplings().iter().enumerate().map(coupling).collect();
        Point::new(shown.iter().map(|value| (*value).into()).collect(), couplings, point.x().into())
    }

    fn tie(&self, reals: &mut [Jet]) {
        for id in &self.ties {
            if let Role::Tied(expression) = &self.parameters[*id].role {
                reals[id.0] = expression.evaluate(reals);
            }
        }
    }

    /// The free parameters at `x`. Magnitudes are positive and phases lie in (−π, π], unless a bound,
    /// a constraint or another use of the parameter would then mean something else.
    pub fn reported(&self, x: &[f64]) -> Reported {
        let point = self.jets(x);
        let mut jets: Vec<Jet> = self.free.iter().map(|id| point[*id].clone()).collect();
        let allows = |index: usize, jet: &Jet| {
            let parameter = &self.parameters[self.free[index]];
            (parameter.min..=parameter.max).contains(&jet.number())
        };
        let wrapped = |phase: &Jet| phase + TAU * ((PI - phase.number()) / TAU).floor();
        for index in 0..self.converted.len() {
            if let Some([i, j]) = self.own_polar_variables(CouplingId(index)) {
                let magnitude = -&jets[i];
                let phase = wrapped(&(&jets[j] + PI));
                if magnitude.number() > 0.0 && allows(i, &magnitude) && allows(j, &phase) {
                    (jets[i], jets[j]) = (magnitude, phase);
                }
            }
        }
        let mut jacobian = Array2::zeros((x.len(), x.len()));
        for (index, (id, jet)) in self.free.iter().zip(&mut jets).enumerate() {
            if self.parameters[*id].periodic && !self.literal.contains(id) && allows(index, &wrapped(jet)) {
                *jet = wrapped(jet);
            }
            jet.slopes().for_each(|(variable, slope)| jacobian[[index, variable]] = slope.get(0));
        }
        Reported { values: jets.iter().map(Jet::number).collect(), jacobian }
    }

    /// The derivatives of the variables in the free parameters, at the parameters' own values.
    pub fn start_jacobian(&self) -> Array2<f64> {
        let x = self.start();
        let mut jacobian = Array2::eye(x.len());
        for &[i, j] in self.converted.iter().flatten() {
            let (sine, cosine) = self.parameters[self.free[j]].value.sin_cos();
            (jacobian[[i, i]], jacobian[[i, j]]) = (cosine, -x[j]);
            (jacobian[[j, i]], jacobian[[j, j]]) = (sine, x[i]);
        }
        jacobian
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Expression, Parameter};

    fn polar(magnitude: f64, phase: f64, max: f64) -> Coordinates {
        let mut set = ParameterSet::default();
        let parts = [
            set.add(Parameter { max, ..Parameter::new("c.magnitude", magnitude, Role::Free) }),
            set.add(Parameter { periodic: true, ..Parameter::new("c.phase", phase, Role::Free) }),
        ];
        set.add_coupling(Coupling { name: "c".into(), form: CouplingForm::Polar, parts });
        Coordinates::new(set).unwrap()
    }

    #[test]
    fn reported_magnitudes_are_positive_and_phases_wrapped() {
        for max in [f64::INFINITY, 5.0] {
            let coordinates = polar(-2.0, 7.0, max);
            let values = coordinates.reported(&coordinates.start()).values;
            assert!(
                (values[0] - 2.0).abs() < 1e-14 && (values[1] - (7.0 - 3.0 * PI)).abs() < 1e-14,
                "{values:?}"
            );
        }
    }

    #[test]
    fn the_written_out_polar_parts_are_those_of_the_chain_rule() {
        let coupling = ComplexJet::new(Jet::variable(3, -0.7), Jet::variable(1, 1.9));
        for (found, expected) in
            magnitude_and_phase(&coupling).iter().zip([coupling.norm_sqr().sqrt(), coupling.arg()])
        {
            let gap = found - expected;
            assert!(
                gap.number().abs() < 1e-15 && gap.terms().iter().all(|(_, gap)| gap.get(0).abs() < 1e-15),
                "{gap:?}"
            );
        }
    }

    #[test]
    fn the_two_jacobians_are_inverses() {
        let coordinates = polar(2.0, -2.5, f64::INFINITY);
        let product = coordinates.reported(&coordinates.start()).jacobian.dot(&coordinates.start_jacobian());
        assert!((product - Array2::<f64>::eye(2)).iter().all(|x| x.abs() < 1e-14));
    }

    #[test]
    fn ties_are_evaluated_in_order_and_loops_refused() {
        let build = |last: &str| {
            let mut set = ParameterSet::default();
            let tie = |text| Role::Tied(Expression::parse(text, &["a", "b", "c"]).unwrap());
            set.add(Parameter::new("a", 0.0, tie("2 * c")));
            set.add(Parameter::new("b", 3.0, Role::Free));
            set.add(Parameter::new("c", 0.0, tie(last)));
            Coordinates::new(set)
        };
        let a = build("b * b").unwrap().jets(&[3.0])[ParameterId(0)].clone();
        assert_eq!((a.number(), a.slopes().next().unwrap().1.get(0)), (18.0, 12.0));
        assert!(build("a + b").is_err());
    }
}
