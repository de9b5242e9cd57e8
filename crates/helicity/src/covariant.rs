//! The helicity couplings that covariant tensors amount to. They depend on the daughters' Lorentz factors.

use std::f64::consts::SQRT_2;

use argand_chains::{OrbitalWave, binomial};
use argand_core::tape::TapeValue;
use ndarray::Array2;

use crate::algebra::{Algebra, TapeComplex};

/// How two daughters move in their mother's frame.
#[derive(Clone, Copy)]
pub(crate) struct Motion {
    pub(crate) mother_mass: TapeValue,
    /// Each daughter's Lorentz factor.
    pub(crate) gammas: [TapeValue; 2],
    /// The Lorentz factor of one in the other's frame.
    pub(crate) relative_gamma: TapeValue,
}

/// A polynomial in x and y, as the two powers and the coefficient of each term.
type Polynomial = Vec<([usize; 2], TapeComplex)>;

/// Lists the factors of the polynomial that generates the coupling of spins j₁ and j₂ to J.
fn generating_factors(
    algebra: &mut Algebra,
    [first, second]: [usize; 2],
    total: usize,
    motion: Motion,
) -> Vec<Polynomial> {
    let contracted = (first + second - total) / 2;
    let crossed = (first + second - total) % 2;
    let one = TapeValue::ONE;
    let [of_first, of_second] = motion.gammas;
    let real = |terms: [([usize; 2], TapeValue); 3]| {
        Vec::from_iter(terms.map(|(powers, value)| (powers, value.into())))
    };
    let scalar_product = real([([2, 0], one), ([0, 2], one), ([1, 1], motion.relative_gamma.scaled(-2.0))]);
    let first_vector = real([([2, 0], one), ([1, 0], of_first.scaled(2.0)), ([0, 0], one)]);
    let second_vector = real([([0, 2], one), ([0, 1], of_second.scaled(2.0)), ([0, 0], one)]);
    let cross_terms = [
        ([2, 1], of_second),
        ([1, 2], of_first.scaled(-1.0)),
        ([2, 0], one),
        ([0, 2], one.scaled(-1.0)),
        ([1, 0], of_first),
        ([0, 1], of_second.scaled(-1.0)),
    ];
    let cross_scale = TapeComplex { re: TapeValue::ZERO, im: motion.mother_mass.scaled(-SQRT_2) };
    let cross_product =
        cross_terms.map(|(powers, value)| (powers, algebra.product(cross_scale, value.into())));
    [
        vec![scalar_product; contracted],
        vec![cross_product.into(); crossed],
        vec![first_vector; first - contracted - crossed],
        vec![second_vector; second - contracted - crossed],
    ]
    .concat()
}

/// Records the coupling of two tensors of whole `spins` to a `total` one, at the indices j₁ + m₁ and j₂ + m₂.
fn tensor_coupling(
    algebra: &mut Algebra,
    spins: [usize; 2],
    total: usize,
    motion: Motion,
) -> Array2<TapeComplex> {
    let shape = spins.map(|spin| 2 * spin + 1);
    let mut product = Array2::from_elem(shape, TapeComplex::ZERO);
    product[[0, 0]] = TapeComplex::ONE;
    for factor in generating_factors(algebra, spins, total, motion) {
        product = Array2::from_shape_fn(shape, |(x, y)| {
            algebra.dot(factor.iter().filter_map(|([of_x, of_y], coefficient)| {
                Some((product[[x.checked_sub(*of_x)?, y.checked_sub(*of_y)?]], *coefficient))
            }))
        });
    }
    let [first, second, total] = [spins[0], spins[1], total].map(|spin| spin as i32);
    Array2::from_shape_fn(shape, |(x, y)| {
        let [x_power, y_power] = [x, y].map(|power| power as i32);
        let states = binomial(2 * first, x_power)
            * binomial(2 * second, y_power)
            * binomial(2 * total, total + x_power + y_power - first - second);
        product[[x, y]].scaled(if states > 0.0 { states.sqrt().recip() } else { 0.0 })
    })
}

/// Records H\[λ_b, λ_c\] of one wave, for a mother and daughters of whole spins.
pub(crate) fn couplings(
    algebra: &mut Algebra,
    OrbitalWave { l, spin }: OrbitalWave,
    mother: usize,
    daughters: [usize; 2],
    motion: Motion,
) -> Array2<TapeComplex> {
    let total = spin.0 as usize / 2;
    let at_rest = Motion { gammas: [TapeValue::ONE; 2], relative_gamma: TapeValue::ONE, ..motion };
    let of_spins = tensor_coupling(algebra, daughters, total, motion);
    let with_orbit = tensor_coupling(algebra, [l, total], mother, at_rest);
    let norm = (8f64.powi(l as i32) / binomial(2 * l as i32, l as i32)).sqrt();
    let [first, second] = daughters;
    Array2::from_shape_fn(of_spins.dim(), |(row, column)| {
        // The indices count down from λ = +j, and the second daughter's projection is −λ.
        let projection = (total + first + column).checked_sub(row + second);
        let outer = projection.and_then(|index| with_orbit.get([l, index])).copied().unwrap_or_default();
        algebra.product(outer.scaled(norm), of_spins[[2 * first - row, column]])
    })
}
