//! The components that cross a slice, such as a K* in a slice of the K⁻K⁺ mass.
//!
//! Where such a component is smooth, the constant waves can take its place. A fit with both would cancel them against each
//! other, so it is left out there, and the waves hold its projection.

use argand_chains::{ChainText, WITH_CONJUGATE};
use argand_core::{ComplexJet, Subset};
use nalgebra::DMatrix;
use num_complex::Complex64;

use crate::analysis::Analysis;
use crate::error::{Error, Result};
use crate::fit::likelihoods;
use crate::model::Model;
use crate::sample::options::Options;

/// A crossing component is kept if the others cannot imitate this share of its intensity.
const LEAST_DISTINCT: f64 = 0.25;

/// Lists the components that have a wave of the particles of `subset`. One that has it only in some of its chains, such as
/// beside their conjugates, cannot be constant in a slice.
pub(super) fn constant_waves(model: &Model, subset: Subset) -> Result<Vec<usize>> {
    let has_wave =
        |text: &ChainText| text.resonances().iter().any(|wave| wave.subset(model.source().decay()) == subset);
    let mut constant = Vec::new();
    for (component, name) in model.component_names().iter().enumerate() {
        let described = model.source_model().describe(component);
        let has_conjugates = described.iter().any(|chain| chain.ends_with(WITH_CONJUGATE));
        let chains = Vec::from_iter(
            described.iter().filter_map(|chain| chain.trim_end_matches(WITH_CONJUGATE).parse().ok()),
        );
        if !chains.iter().any(has_wave) {
            continue;
        }
        if has_conjugates || !chains.iter().all(has_wave) {
            let message = format!(
                "`{name}` has its wave in other particles too, where that is not constant; give it a `spline` lineshape in a fit of all events"
            );
            return Err(Error::option("--var", message));
        }
        constant.push(component);
    }
    Ok(constant)
}

/// Returns the share of one component's intensity that no sum of the `others` imitates.
fn distinct_share(overlaps: &DMatrix<Complex64>, component: usize, others: &[usize]) -> Option<f64> {
    let cross = overlaps.select_rows(others).column(component).into_owned();
    let imitation = overlaps.select_rows(others).select_columns(others).lu().solve(&cross)?;
    Some(1.0 - cross.dotc(&imitation).re / overlaps[(component, component)].re)
}

impl Analysis {
    /// Returns the overlaps of the components on the first data set's MC.
    fn overlaps(&self, options: &Options) -> Result<DMatrix<Complex64>> {
        let mut signal = self.clone();
        signal.datasets.truncate(1);
        signal.datasets[0].backgrounds.clear();
        signal.datasets[0].purity = crate::analysis::Share::fixed(1.0);
        let joint = signal.joint()?;
        let staged = signal.staged(&joint, options)?;
        let terms = likelihoods(&signal, &joint, &staged)?;
        let couplings =
            Vec::from_iter(terms[0].source().couplings(&joint.start()).iter().map(ComplexJet::number));
        let components = &terms[0].source().basis().components;
        let overlap = |row: usize, column: usize| {
            let [left, right] = [row, column].map(|index| &components[index].amplitudes);
            let real_part = |turn: Complex64| {
                let mut turned = couplings.clone();
                right.iter().for_each(|amplitude| turned[*amplitude] *= turn);
                terms[0].normalisation().starting_gram().overlap(&turned, left, right)
            };
            Complex64::new(
                real_part(Complex64::ONE),
                if row == column { 0.0 } else { real_part(-Complex64::I) },
            )
        };
        Ok(DMatrix::from_fn(components.len(), components.len(), overlap))
    }

    /// Returns it without the crossing components that the `constant` waves and the other components can imitate.
    pub(super) fn without_imitable(&self, constant: &[usize], options: &Options) -> Result<Self> {
        let model = &self.channels[0].model;
        let names = model.component_names();
        if constant.is_empty() || constant.len() == names.len() {
            return Ok(self.clone());
        }
        let overlaps = self.overlaps(options)?;
        let mut kept = constant.to_vec();
        loop {
            let shares = (0..names.len())
                .filter(|index| !kept.contains(index))
                .filter_map(|index| Some((index, distinct_share(&overlaps, index, &kept)?)));
            let Some((most_distinct, _)) = shares
                .filter(|(_, share)| *share > LEAST_DISTINCT)
                .max_by(|first, second| first.1.total_cmp(&second.1))
            else {
                break;
            };
            kept.push(most_distinct);
        }
        let left_out = Vec::from_iter(
            (0..names.len()).filter(|index| !kept.contains(index)).map(|index| names[index].as_str()),
        );
        self.with_model(0, model.without(&left_out)?)
    }
}
