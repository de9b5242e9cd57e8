//! A block's fixed amplitudes in single precision, for an MC sample that only the errors look at again.

use argand_core::simd::vectorised;
use argand_core::{BLOCK, Column, ComplexJet, Lanes};

/// A column divided by the sum of its sizes, so that it keeps seven digits however large or small it is.
#[derive(Clone, Debug)]
struct CompactColumn {
    scale: f64,
    values: [f32; BLOCK],
}

impl CompactColumn {
    fn new(column: &Column) -> Self {
        let scale = Some(column.map(f64::abs).sum()).filter(|sum| sum.is_normal()).unwrap_or(1.0);
        let lanes: &[f64; BLOCK] = &column.lanes();
        let inverse = scale.recip();
        let mut values = [0.0; BLOCK];
        vectorised(
            #[inline(always)]
            || values.iter_mut().zip(lanes).for_each(|(value, lane)| *value = (lane * inverse) as f32),
        );
        Self { scale, values }
    }

    fn column(&self) -> Column {
        Column::Varying(Lanes::from_fn(|lane| self.scale * f64::from(self.values[lane])))
    }
}

/// The real and the imaginary part of each amplitude.
#[derive(Clone, Debug)]
pub(crate) struct CompactAmplitudes(Vec<[CompactColumn; 2]>);

impl CompactAmplitudes {
    pub(crate) fn new(amplitudes: &[ComplexJet]) -> Self {
        let parts =
            |amplitude: &ComplexJet| [amplitude.re.value(), amplitude.im.value()].map(CompactColumn::new);
        Self(amplitudes.iter().map(parts).collect())
    }

    pub(crate) fn amplitudes(&self) -> Vec<ComplexJet> {
        self.0.iter().map(|[re, im]| ComplexJet::new(re.column(), im.column())).collect()
    }
}
