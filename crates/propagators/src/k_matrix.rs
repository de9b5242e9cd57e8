//! Production through a K-matrix, in a form that is regular at the bare poles.

use argand_core::{ComplexJet, Jet};

/// K = adler · (Σ_α g^α g^αᵀ/gap_α + smooth), at the events' s.
pub(crate) struct KMatrix {
    /// m_α² − s.
    pub(crate) gaps: Vec<Jet>,
    /// Each pole has one for each channel.
    pub(crate) couplings: Vec<Vec<Jet>>,
    pub(crate) smooth: Vec<Vec<Jet>>,
    pub(crate) adler: Jet,
    pub(crate) phase_space: Vec<ComplexJet>,
}

impl KMatrix {
    /// How F = (1 − iKρ)⁻¹P in one channel answers to P = source + Σ_α β_α g^α/gap_α: first the factor of
    /// each channel's source, then that of each β.
    ///
    /// With one more unknown for each pole, nothing is divided by a gap. The system is solved without
    /// pivoting, so that a whole block goes through the same steps. That is safe because each leading
    /// minor is the determinant of a smaller unitary problem, which has no zero on the real axis.
    pub(crate) fn responses(&self, channel: usize) -> Vec<ComplexJet> {
        let channels = self.phase_space.len();
        let size = channels + self.gaps.len();
        // The transposed system, with the right-hand side as a last column.
        let mut rows = vec![vec![ComplexJet::default(); size + 1]; size];
        rows[channel][size] = ComplexJet::one();
        for (j, rho) in self.phase_space.iter().enumerate() {
            let rescattering = (rho * &-&self.adler).times_i();
            for (i, smooth) in self.smooth.iter().enumerate() {
                rows[j][i] = &rescattering * &smooth[j] + &ComplexJet::new(f64::from(i == j), 0.0);
            }
            for (pole, couplings) in self.couplings.iter().enumerate() {
                rows[j][channels + pole] = &rescattering * &couplings[j];
                rows[channels + pole][j] = (-&couplings[j]).into();
            }
        }
        for (pole, gap) in self.gaps.iter().enumerate() {
            rows[channels + pole][channels + pole] = gap.clone().into();
        }

        for step in 0..size {
            let (done, rest) = rows.split_at_mut(step + 1);
            let pivot_row = &mut done[step];
            let inverse = pivot_row[step].recip();
            pivot_row[step + 1..].iter_mut().for_each(|entry| *entry = &*entry * &inverse);
            for row in rest {
                let factor = std::mem::take(&mut row[step]);
                for (entry, above) in row.iter_mut().zip(pivot_row.iter()).skip(step + 1) {
                    entry.add_product(-1.0, &factor, above);
                }
            }
        }
        let mut solution = vec![ComplexJet::default(); size];
        for (step, row) in rows.iter().enumerate().rev() {
            solution[step] =
                row[size].clone() - &ComplexJet::dot(&row[step + 1..size], &solution[step + 1..]);
        }
        solution
    }
}
