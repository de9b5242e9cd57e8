//! Real quantities with exact first and second derivatives.

use std::ops::{Add, Div, Mul, Neg, Sub};

use crate::column::Column;
use crate::logarithm;

/// A monomial in the displacements of the fitted variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub enum Term {
    /// The first-order term δᵢ, whose coefficient is ∂/∂xᵢ.
    First(u32),
    /// The second-order term δᵢδⱼ with i ≤ j, whose coefficient is ∂²/∂xᵢ∂xⱼ, halved if i = j.
    Second(u32, u32),
}

/// A jet is a value with its exact first and second derivatives in the fitted variables: a Taylor series to second
/// order, for one number or for a block of events.
///
/// Only the variables that a quantity depends on have terms, so a formula in fixed parameters costs what
/// its value costs. A term that happens to be zero is kept: [`Jet::varies`] does not depend on the values.
#[derive(Clone, Debug, Default)]
pub struct Jet {
    value: Column,
    terms: Vec<(Term, Column)>,
    /// Whether second derivatives are left out, here and in all that is computed from this.
    is_linear: bool,
}

impl From<f64> for Jet {
    fn from(value: f64) -> Self {
        Column::Uniform(value).into()
    }
}

impl From<Column> for Jet {
    fn from(value: Column) -> Self {
        Self { value, ..Self::default() }
    }
}

impl Jet {
    /// Makes the fitted variable number `index`, whose derivative in itself is 1.
    pub fn variable(index: usize, value: f64) -> Self {
        Self { terms: vec![(Term::First(index as u32), Column::ONE)], ..value.into() }
    }

    /// Makes a variable for formulas whose second derivatives are not wanted.
    pub fn linear_variable(index: usize, value: f64) -> Self {
        Self { is_linear: true, ..Self::variable(index, value) }
    }

    /// Makes a function of two fitted variables from its `value`, its two `slopes` and its three
    /// second derivatives.
    pub(crate) fn of_two_variables(
        variables: [&Self; 2],
        value: f64,
        slopes: [f64; 2],
        curvatures: [f64; 3],
    ) -> Self {
        let [[(Term::First(i), _)], [(Term::First(j), _)]] = variables.map(Self::terms) else {
            return value.into();
        };
        let is_linear = variables[0].is_linear;
        let terms = [
            (Term::First(*i), slopes[0]),
            (Term::First(*j), slopes[1]),
            (Term::Second(*i, *i), 0.5 * curvatures[0]),
            (Term::Second(*i.min(j), *i.max(j)), curvatures[1]),
            (Term::Second(*j, *j), 0.5 * curvatures[2]),
        ];
        let kept = terms.into_iter().take(if is_linear { 2 } else { 5 });
        let mut terms = Vec::from_iter(kept.map(|(term, coefficient)| (term, Column::Uniform(coefficient))));
        terms.sort_by_key(|(term, _)| *term);
        Self { value: Column::Uniform(value), terms, is_linear }
    }

    /// Returns the value for each event, without derivatives.
    pub fn value(&self) -> &Column {
        &self.value
    }

    /// Returns the value of a quantity that is the same for all events.
    pub fn number(&self) -> f64 {
        self.value.get(0)
    }

    /// Lists the series' coefficients, first-order ones first.
    pub fn terms(&self) -> &[(Term, Column)] {
        &self.terms
    }

    /// Lists the variables that this depends on, each with its first derivative.
    pub fn slopes(&self) -> impl Iterator<Item = (usize, &Column)> + Clone {
        self.terms.iter().map_while(|(term, slope)| match term {
            Term::First(index) => Some((*index as usize, slope)),
            Term::Second(..) => None,
        })
    }

    /// Whether this depends on a fitted variable.
    pub fn varies(&self) -> bool {
        !self.terms.is_empty()
    }

    /// Sets one coefficient of the series, the same for all events.
    pub fn set_term(&mut self, term: Term, coefficient: f64) {
        *self.slot(term) = Column::Uniform(coefficient);
    }

    /// Sets one coefficient of the series for each event.
    pub fn set_column(&mut self, term: Term, coefficient: Column) {
        *self.slot(term) = coefficient;
    }

    /// Returns the sum over all lanes.
    pub fn sum(&self) -> Self {
        let terms = self.terms.iter().map(|(term, column)| (*term, Column::Uniform(column.sum()))).collect();
        Self { value: Column::Uniform(self.value.sum()), terms, is_linear: self.is_linear }
    }

    /// Adds `scale * a` to this quantity.
    pub fn add_scaled(&mut self, scale: f64, a: &Self) {
        self.value.add_scaled(scale, &a.value);
        self.is_linear |= a.is_linear;
        for (term, column) in &a.terms {
            self.slot(*term).add_scaled(scale, column);
        }
    }

    /// Adds `scale * a * b` to this quantity.
    pub fn add_product(&mut self, scale: f64, a: &Self, b: &Self) {
        self.value.add_product(scale, &a.value, &b.value);
        for (varied, other) in [(a, b), (b, a)] {
            for (term, column) in &varied.terms {
                self.slot(*term).add_product(scale, column, &other.value);
            }
        }
        self.is_linear |= a.is_linear || b.is_linear;
        if self.is_linear {
            return;
        }
        for (i, slope_a) in a.slopes() {
            for (j, slope_b) in b.slopes() {
                self.slot(Term::Second(i.min(j) as u32, i.max(j) as u32))
                    .add_product(scale, slope_a, slope_b);
            }
        }
    }

    /// Returns Σ scale · a · b, with one loop for each coefficient of the series.
    pub fn sum_of_products<'a>(products: impl Iterator<Item = (f64, &'a Self, &'a Self)> + Clone) -> Self {
        let value =
            Column::sum_of_products(products.clone().map(|(scale, a, b)| (scale, &a.value, &b.value)));
        let is_linear = products.clone().any(|(_, a, b)| a.is_linear || b.is_linear);
        let mut parts = Vec::new();
        for (scale, a, b) in products.filter(|(_, a, b)| a.varies() || b.varies()) {
            for (varied, other) in [(a, b), (b, a)] {
                parts
                    .extend(varied.terms.iter().map(|(term, column)| (*term, (scale, column, &other.value))));
            }
            for (i, slope_a) in a.slopes().filter(|_| !is_linear) {
                parts.extend(b.slopes().map(|(j, slope_b)| {
                    (Term::Second(i.min(j) as u32, i.max(j) as u32), (scale, slope_a, slope_b))
                }));
            }
        }
        parts.sort_by_key(|(term, _)| *term);
        let terms = parts.chunk_by(|left, right| left.0 == right.0).map(|of_term| {
            (of_term[0].0, Column::sum_of_products(of_term.iter().map(|(_, product)| *product)))
        });
        Self { value, terms: terms.collect(), is_linear }
    }

    /// Returns Σ scale · a.
    pub fn weighted_sum<'a>(terms: impl Iterator<Item = (f64, &'a Self)> + Clone) -> Self {
        static ONE: Jet = Jet { value: Column::ONE, terms: Vec::new(), is_linear: false };
        Self::sum_of_products(terms.map(|(scale, a)| (scale, a, &ONE)))
    }

    fn slot(&mut self, term: Term) -> &mut Column {
        let position = self.terms.binary_search_by_key(&term, |(term, _)| *term).unwrap_or_else(|position| {
            self.terms.insert(position, (term, Column::ZERO));
            position
        });
        &mut self.terms[position].1
    }

    /// Applies a function f by the chain rule, given its `value` and a way to get `[f′, f″]` from that.
    pub fn compose(&self, value: Column, derivatives: impl FnOnce(&Column) -> [Column; 2]) -> Self {
        if !self.varies() {
            return value.into();
        }
        let [first, second] = derivatives(&value);
        let terms = self.terms.iter().map(|(term, column)| (*term, column.product(1.0, &first))).collect();
        let mut result = Self { value, terms, is_linear: self.is_linear };
        for (position, (i, slope_i)) in self.slopes().enumerate().filter(|_| !self.is_linear) {
            let curved = slope_i.product(1.0, &second);
            for (j, slope_j) in self.slopes().skip(position) {
                let scale = if i == j { 0.5 } else { 1.0 };
                result.slot(Term::Second(i as u32, j as u32)).add_product(scale, &curved, slope_j);
            }
        }
        result
    }

    pub fn recip(&self) -> Self {
        self.compose(self.value.map(|x| 1.0 / x), |inverse| {
            [
                inverse.map(|inverse| -inverse * inverse),
                inverse.map(|inverse| 2.0 * inverse * inverse * inverse),
            ]
        })
    }

    /// Returns 1/x, or 0 where x is 0. This suits quotients whose numerator vanishes there too.
    pub fn recip_or_zero(&self) -> Self {
        self.compose(self.value.map(recip_or_zero), |inverse| {
            [
                inverse.map(|inverse| -inverse * inverse),
                inverse.map(|inverse| 2.0 * inverse * inverse * inverse),
            ]
        })
    }

    /// Returns √max(x, 0). At and below zero the derivatives are zero, so thresholds give no NaN.
    pub fn sqrt(&self) -> Self {
        self.compose(self.value.map(|x| if x < 0.0 { 0.0 } else { x }.sqrt()), |root| {
            let first = root.map(|root| 0.5 * recip_or_zero(root));
            let second = first.map(|first| -2.0 * first * first * first);
            [first, second]
        })
    }

    pub fn square(&self) -> Self {
        self.compose(self.value.map(|x| x * x), |_| [self.value.map(|x| 2.0 * x), Column::Uniform(2.0)])
    }

    /// Returns xⁿ for a small whole n.
    pub fn powi(&self, exponent: u32) -> Self {
        (0..exponent).fold(Self::from(1.0), |power, _| power * self)
    }

    /// Returns xᵖ for a constant p. At 0 a derivative that would be infinite is 0, as that of [`Self::sqrt`] is.
    pub fn powf(&self, p: f64) -> Self {
        let term = |factor: f64, power: f64| {
            let is_steep = p > 0.0 && power < 0.0;
            let at = |x: f64| if is_steep && x == 0.0 { 0.0 } else { factor * x.powf(power) };
            if factor == 0.0 { Column::ZERO } else { self.value.map(at) }
        };
        self.compose(term(1.0, p), |_| [term(p, p - 1.0), term(p * (p - 1.0), p - 2.0)])
    }

    pub fn ln(&self) -> Self {
        self.compose(self.value.map(logarithm::ln), |_| {
            let first = self.value.map(|x| 1.0 / x);
            let second = first.map(|inverse| -inverse * inverse);
            [first, second]
        })
    }

    pub fn exp(&self) -> Self {
        self.compose(self.value.map(f64::exp), |value| [value.clone(), value.clone()])
    }

    pub fn sin(&self) -> Self {
        self.compose(self.value.map(f64::sin), |sine| [self.value.map(f64::cos), sine.map(|sine| -sine)])
    }

    pub fn cos(&self) -> Self {
        self.compose(self.value.map(f64::cos), |cosine| {
            [self.value.map(|x| -x.sin()), cosine.map(|cosine| -cosine)]
        })
    }

    pub fn atan(&self) -> Self {
        self.compose(self.value.map(f64::atan), |_| {
            [self.value.map(|x| 1.0 / (1.0 + x * x)), self.value.map(|x| -2.0 * x / (1.0 + x * x).powi(2))]
        })
    }

    pub fn abs(&self) -> Self {
        self.compose(self.value.map(f64::abs), |_| [self.value.map(f64::signum), Column::ZERO])
    }

    /// Returns max(x, floor).
    pub fn at_least(&self, floor: f64) -> Self {
        self.compose(self.value.map(|x| if x < floor { floor } else { x }), |_| {
            [self.value.map(|x| if x < floor { 0.0 } else { 1.0 }), Column::ZERO]
        })
    }

    /// Returns 1 where x ≥ edge, and 0 elsewhere.
    pub fn step(&self, edge: f64) -> Self {
        self.value.map(|x| if x < edge { 0.0 } else { 1.0 }).into()
    }

    /// Returns Σ cₖ xᵏ, given the constant coefficient first.
    pub fn polynomial(&self, coefficients: &[f64]) -> Self {
        coefficients.iter().rev().fold(Self::default(), |higher, coefficient| {
            let mut sum = Self::from(*coefficient);
            sum.add_product(1.0, &higher, self);
            sum
        })
    }
}

#[inline(always)]
fn recip_or_zero(x: f64) -> f64 {
    if x == 0.0 { 0.0 } else { 1.0 / x }
}

impl Add<&Jet> for Jet {
    type Output = Jet;

    fn add(mut self, other: &Jet) -> Jet {
        self.add_scaled(1.0, other);
        self
    }
}

impl Sub<&Jet> for Jet {
    type Output = Jet;

    fn sub(mut self, other: &Jet) -> Jet {
        self.add_scaled(-1.0, other);
        self
    }
}

impl Mul<&Jet> for &Jet {
    type Output = Jet;

    fn mul(self, other: &Jet) -> Jet {
        if self.varies() && other.varies() {
            return Jet::sum_of_products(std::iter::once((1.0, self, other)));
        }
        let mut product = Jet::default();
        product.add_product(1.0, self, other);
        product
    }
}

impl Div<&Jet> for &Jet {
    type Output = Jet;

    fn div(self, other: &Jet) -> Jet {
        Mul::mul(self, &other.recip())
    }
}

impl Neg for &Jet {
    type Output = Jet;

    fn neg(self) -> Jet {
        self * -1.0
    }
}

impl Neg for Jet {
    type Output = Jet;

    fn neg(self) -> Jet {
        -&self
    }
}

/// Derives the other pairings of `Jet`, `&Jet` and `f64` from the one written above.
macro_rules! pairings {
    ($operation:ident, $method:ident, $missing:ty, |$left:ident| $adapted:expr) => {
        impl $operation<&Jet> for $missing {
            type Output = Jet;
            fn $method(self, other: &Jet) -> Jet {
                let $left = self;
                $operation::$method($adapted, other)
            }
        }
        pairings!(@owned $operation, $method, Jet);
        pairings!(@owned $operation, $method, &Jet);
        pairings!(@owned $operation, $method, f64);
        pairings!(@number $operation, $method, Jet);
        pairings!(@number $operation, $method, &Jet);
        impl $operation<&Jet> for f64 {
            type Output = Jet;
            fn $method(self, other: &Jet) -> Jet {
                $operation::$method(Jet::from(self), other)
            }
        }
    };
    (@owned $operation:ident, $method:ident, $left:ty) => {
        impl $operation<Jet> for $left {
            type Output = Jet;
            fn $method(self, other: Jet) -> Jet {
                $operation::$method(self, &other)
            }
        }
    };
    (@number $operation:ident, $method:ident, $left:ty) => {
        impl $operation<f64> for $left {
            type Output = Jet;
            fn $method(self, other: f64) -> Jet {
                $operation::$method(self, &Jet::from(other))
            }
        }
    };
}

pairings!(Add, add, &Jet, |left| left.clone());
pairings!(Sub, sub, &Jet, |left| left.clone());
pairings!(Mul, mul, Jet, |left| &left);
pairings!(Div, div, Jet, |left| &left);

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Uses every operation, on two variables and a column of events.
    fn formula(x: Jet, y: Jet) -> Jet {
        let s = Jet::from(Column::from_slice(&[0.4, 1.3]));
        let a = (&x * &s + y.square()).sqrt() / (1.0 + (&x - &y * 3.0).abs().powi(2));
        let b = (&x * &y + &s).ln() * (-&y).exp() + (&x + &s).sin() * y.cos() - (&x / &y).atan();
        a * b + x.powf(2.5).at_least(0.0) * (y * s).polynomial(&[1.0, -2.0, 0.5]).atan()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_series_predicts_a_displaced_value_to_third_order(
            x in 0.5..1.4f64, y in 0.5..1.4f64, dx in -1.0..1.0f64, dy in -1.0..1.0f64,
        ) {
            let step = [1e-4 * dx, 1e-4 * dy];
            let jet = formula(Jet::variable(0, x), Jet::variable(1, y));
            let predicted = jet.terms().iter().fold(jet.value().get(1), |sum, (term, column)| {
                sum + column.get(1) * match *term {
                    Term::First(i) => step[i as usize],
                    Term::Second(i, j) => step[i as usize] * step[j as usize],
                }
            });
            let displaced = formula((x + step[0]).into(), (y + step[1]).into());
            prop_assert!(!displaced.varies());
            let linear = formula(Jet::linear_variable(0, x), Jet::linear_variable(1, y));
            let first_order = |jet: &Jet| jet.slopes().map(|(_, slope)| slope.get(1)).collect::<Vec<_>>();
            prop_assert!(linear.terms().len() == 2 && first_order(&linear) == first_order(&jet));
            prop_assert!((predicted - displaced.value().get(1)).abs() < 1e-10);
        }
    }

    #[test]
    fn a_root_at_threshold_has_finite_derivatives() {
        for x in [0.0, -1e-9] {
            let root = Jet::variable(0, x).sqrt();
            assert!(root.number() == 0.0 && root.terms().iter().all(|(_, column)| column.get(0) == 0.0));
        }
    }
}
