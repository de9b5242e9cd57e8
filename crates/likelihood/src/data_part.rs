//! A likelihood over a few thousand of its data's events, on which a random start can go most of its way.

use argand_core::{Column, ComplexJet, EventBlock, GatheredColumns, Point, StreamError, lanes_by_chance};

use crate::cache::{AmplitudeCache, CachedBlock, sum_kept};
use crate::data::CachedSample;
use crate::event_likelihood::EventLikelihood;

/// A part is worth making only if the data have at least so many times its events.
const LEAST_SAVING: f64 = 3.0;

impl EventLikelihood<'_> {
    /// Returns the likelihood of about so many `events` of the data, whose weights are raised to stand for the rest.
    /// Each `series` gives another random choice of them. There is none if the data are not much larger, if amplitudes
    /// float, or if anything is subtracted, since a small sample then has more poles than the whole.
    pub fn on_part_of_data(
        &self,
        events: usize,
        series: u64,
        point: &Point,
    ) -> Result<Option<Self>, StreamError> {
        let [data] = &self.parts[..] else { return Ok(None) };
        let is_plain =
            !self.is_corrected() && !self.source().basis().floats.contains(&true) && !data.sums.is_signed;
        if !is_plain || self.totals.effective_events() < LEAST_SAVING * events as f64 {
            return Ok(None);
        }
        let per_weight = events as f64 / self.totals.weight;
        let gather = |gathered: &mut GatheredColumns, batch: usize| {
            for block in &data.batches[batch].1 {
                let chance = block.weight.map(|weight| weight * per_weight);
                let weight = block.weight.map(|weight| weight.max(per_weight.recip()));
                let amplitudes = self.normalisation.amplitudes(block, point);
                let parts =
                    amplitudes.iter().flat_map(|amplitude| [amplitude.re.value(), amplitude.im.value()]);
                let columns = [&weight].into_iter().chain(&block.backgrounds).chain(parts);
                gathered.push(columns, &lanes_by_chance(&chance, block.first_row, series));
            }
        };
        let block = |columns: Vec<Column>, rows: usize| {
            let (backgrounds, parts) = columns[1..].split_at(self.composition.densities());
            let amplitudes = Vec::from_iter(
                parts.chunks(2).map(|parts| ComplexJet::new(parts[0].clone(), parts[1].clone())),
            );
            let block = CachedBlock {
                held: AmplitudeCache::PerAmplitude(Vec::new()),
                weight: columns[0].product(1.0, &EventBlock::unit_weight(rows)),
                copies: Column::ONE,
                backgrounds: backgrounds.to_vec(),
                places: None,
                first_row: 0,
            };
            block.into_kept(&amplitudes, self.source())
        };
        let blocks = sum_kept(&data.batches, data.team.as_deref(), GatheredColumns::default, gather)?
            .into_blocks(block);
        // Every process has all of the part, and so sums it alone.
        let part = CachedSample { role: data.role, batches: vec![(0, blocks)], team: None, sums: data.sums };
        Ok(Some(Self {
            parts: [part].into(),
            normalisation: self.normalisation.without_cache(),
            ..self.clone()
        }))
    }
}
