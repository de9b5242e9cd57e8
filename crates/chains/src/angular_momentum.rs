//! Clebsch-Gordan coefficients. Every spin and projection is given as twice its value.

fn factorial(n: i32) -> f64 {
    (1..=n).map(f64::from).product()
}

/// Returns n choose k, which is zero unless 0 ≤ k ≤ n.
pub fn binomial(n: i32, k: i32) -> f64 {
    if (0..=n).contains(&k) { (factorial(n) / (factorial(k) * factorial(n - k))).round() } else { 0.0 }
}

/// Returns (−1)ⁿ.
pub fn sign_of(n: i32) -> f64 {
    if n % 2 == 0 { 1.0 } else { -1.0 }
}

/// Returns ⟨j₁ m₁; j₂ m₂ | J, m₁ + m₂⟩, with Condon and Shortley's signs. In its binomial form the sum is of whole
/// numbers, so a coefficient that vanishes is exactly zero.
pub fn clebsch_gordan([j1, m1]: [i32; 2], [j2, m2]: [i32; 2], j: i32) -> f64 {
    let m = m1 + m2;
    let is_projection = |j: i32, m: i32| m.abs() <= j && (j + m) % 2 == 0;
    let is_triangle = ((j1 - j2).abs()..=j1 + j2).contains(&j);
    if !(is_triangle && is_projection(j1, m1) && is_projection(j2, m2) && is_projection(j, m)) {
        return 0.0;
    }
    let shared = (j1 + j2 - j) / 2;
    let term = |k: i32| {
        sign_of(k)
            * binomial(shared, k)
            * binomial(j1 - shared, (j1 - m1) / 2 - k)
            * binomial(j2 - shared, (j2 + m2) / 2 - k)
    };
    let numerator = binomial(j1, shared) * binomial(j2, shared);
    let projections = binomial(j1, (j1 - m1) / 2) * binomial(j2, (j2 - m2) / 2) * binomial(j, (j - m) / 2);
    (0..=shared).map(term).sum::<f64>()
        * (numerator / (binomial((j1 + j2 + j) / 2 + 1, shared) * projections)).sqrt()
}
