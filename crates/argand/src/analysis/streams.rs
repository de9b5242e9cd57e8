//! A data set's samples as the likelihood sees them: with the densities of its backgrounds, and with signal MC
//! weighted back to flat.

use std::sync::Arc;

use argand_background::{Rows, Shape, learn, uncovered};
use argand_core::random::{Purpose, stream};
use argand_core::{BLOCK, Column, Decay, Dressed, EventBlock, EventStream, Observable, StreamError};
use argand_likelihood::Generator;
use rand_distr::{Distribution, Poisson};

use super::backgrounds::{Density, Learned};
use super::dataset::{DataSet, Generating};
use super::shares::Share;
use crate::error::Result;
use crate::options::Options;
use crate::sample::Sample;

/// With more of a background than this where the MC has no events, nothing can be made of it.
const MOST_UNCOVERED: f64 = 0.5;

/// Refuses the first event whose value is not valid. `fault` words that, given the value.
fn require(
    sample: &Sample,
    events: &EventBlock,
    values: &Column,
    is_valid: fn(f64) -> bool,
    fault: impl Fn(f64) -> String,
) -> Result<(), StreamError> {
    events
        .first_invalid(values, is_valid)
        .map_or(Ok(()), |(row, value)| Err(sample.error(format!("row {row}: {}", fault(value))).into()))
}

/// `values`, with 1 for the events that have no weight, where they may be anything.
fn tidied(events: &EventBlock, values: &Column) -> Column {
    Column::combine([&events.weight, values], |[weight, value]| if weight == 0.0 { 1.0 } else { value })
}

/// Each event a Poisson number of times.
fn resampled(events: &EventBlock, seed: u64) -> EventBlock {
    let generator = stream(seed, Purpose::Bootstrap, events.first_row);
    let counts: Vec<f64> = Poisson::new(1.0)
        .map_or_else(|_| vec![1.0; BLOCK], |own| own.sample_iter(generator).take(BLOCK).collect());
    EventBlock { weight: events.weight.product(1.0, &Column::from_slice(&counts)), ..events.clone() }
}

impl Density {
    pub(crate) fn shape(&self) -> Option<&Shape> {
        match self {
            Self::Learned(_, learned) => learned.get().map(|own| &own.shape),
            Self::Saved(_, shape) => Some(shape),
            _ => None,
        }
    }

    /// `None` for a background that is subtracted, or not learned yet.
    fn at(&self, sample: &Sample, events: &EventBlock, is_mc: bool) -> Result<Option<Column>, StreamError> {
        let (values, origin) = match (self, self.shape()) {
            (_, Some(shape)) => {
                (if is_mc { shape.held_out_density(events) } else { shape.density(events) }, "its shape")
            }
            (Self::Model(intensity), _) => (intensity.at(events), intensity.model.name()),
            (Self::Column(name), _) => (sample.column(events, name).clone(), name.as_str()),
            _ => return Ok(None),
        };
        require(
            sample,
            events,
            &values,
            |value| value >= 0.0 && value.is_finite(),
            |value| {
                format!(
                    "the background's density from `{origin}` is {value}; it must be a finite number, zero or positive, at every event"
                )
            },
        )?;
        Ok(Some(tidied(events, &values)))
    }
}

impl Generating {
    /// Divides the weights by the generating density, and returns that.
    fn unweight(&self, sample: &Sample, events: &mut EventBlock) -> Result<Column, StreamError> {
        let divide = |events: &mut EventBlock, density: Column| {
            require(
                sample,
                events,
                &density,
                |value| value > 0.0 && value.is_normal(),
                |value| match self {
                    Self::Model(own) => format!(
                        "the generating model {} is {value} at this MC event, so it cannot have generated it; give `--mc-model` the model that the MC was made with",
                        own.model.name()
                    ),
                    Self::Column(name) => format!(
                        "the generating density `{name}` is {value}; it must be positive at every MC event, so check that this is the right column"
                    ),
                },
            )?;
            let density = tidied(events, &density);
            events.weight = Column::combine([&events.weight, &density], |[weight, density]| weight / density);
            Ok::<_, StreamError>(density)
        };
        let density = match self {
            Self::Column(name) => sample.column(events, name).clone(),
            Self::Model(intensity) => {
                if let Some(generated) = &mut events.generated {
                    generated.weight = events.weight.clone();
                    divide(generated, intensity.at(generated))?;
                }
                intensity.at(events)
            }
        };
        divide(events, density)
    }
}

impl DataSet {
    fn densities(
        &self,
        sample: &Sample,
        events: &EventBlock,
        is_mc: bool,
    ) -> Result<Vec<Column>, StreamError> {
        self.backgrounds.iter().filter_map(|own| own.density.at(sample, events, is_mc).transpose()).collect()
    }

    /// Each block's columns are the backgrounds' densities, and then any purity.
    pub(crate) fn dressed_data(&self, plain: Arc<dyn EventStream + Send>) -> Dressed<'static> {
        let set = self.clone();
        let dress = move |events: &EventBlock| {
            let mut columns = set.densities(&set.data, events, false)?;
            if let Share::PerEvent(name) = &set.purity {
                let purity = set.data.column(events, name);
                require(
                    &set.data,
                    events,
                    purity,
                    |value| (0.0..=1.0).contains(&value),
                    |value| {
                        format!(
                            "the purity `{name}` is {value}, outside 0 to 1; give each event's probability to be signal, and put sWeights in the column `weight` instead"
                        )
                    },
                )?;
                columns.push(tidied(events, purity));
            }
            Ok(EventBlock { columns, ..events.clone() })
        };
        Dressed { plain, dress: Arc::new(dress) }
    }

    /// Each block's columns are the backgrounds' densities, and then any generating density.
    pub(crate) fn dressed_mc(&self, plain: Arc<dyn EventStream + Send>) -> Dressed<'static> {
        let set = self.clone();
        let dress = move |events: &EventBlock| {
            let (mut columns, mut events) = (set.densities(&set.mc, events, true)?, events.clone());
            columns
                .extend(set.generating.as_ref().map(|own| own.unweight(&set.mc, &mut events)).transpose()?);
            Ok(EventBlock { columns, ..events })
        };
        Dressed { plain, dress: Arc::new(dress) }
    }

    pub(crate) fn generator(&self) -> Option<Generator> {
        self.generating
            .as_ref()
            .map(|own| if matches!(own, Generating::Model(_)) { Generator::Model } else { Generator::Column })
    }

    /// Learns the shapes that are not known yet, and says what is doubtful about the backgrounds.
    pub(crate) fn prepare_backgrounds(&self, decay: &Decay, options: &Options) -> Result<Vec<String>> {
        let read = |events: &dyn EventStream| Rows::read(events, decay).map_err(crate::Error::from_stream);
        let (bare, mut mc_rows, mut warnings) =
            (Self { backgrounds: Vec::new(), ..self.clone() }, None, Vec::new());
        for density in self.backgrounds.iter().map(|own| &own.density) {
            let is_known = density.shape().is_some();
            if let Some(sample) = density.sample().filter(|_| !is_known) {
                let mc = match &mut mc_rows {
                    Some(rows) => rows,
                    none => {
                        none.insert(read(&bare.dressed_mc(Arc::new(self.mc.watched("reading MC", options))))?)
                    }
                };
                let mut events = Dressed::unchanged(sample.watched("reading background", options));
                if let Some(seed) = self.bootstrap {
                    events.dress = Arc::new(move |events| Ok(resampled(events, seed)));
                }
                let background = read(&events)?;
                let doubts = Vec::from_iter(Self::check_coverage(sample, &background, mc, decay)?);
                if let Density::Learned(_, learned) = density {
                    let shape = learn(&background, mc, self.generating.is_some(), &*options.progress)
                        .map_err(|error| sample.error(error))?;
                    learned.get_or_init(|| Learned { shape, warnings: doubts });
                } else {
                    warnings.extend(doubts);
                }
            }
            match density {
                Density::Learned(_, learned) => warnings.extend(learned.get().into_iter().flat_map(|own| own.warnings.clone())),
                Density::Saved(path, shape) if shape.training().is_some_and(|own| own.signal_mc != self.generating.is_some()) => warnings.push(format!(
                    "{}: the shape was learned against one kind of MC, flat or signal, and this fit has the other, which leaves the resolution's imprint on the background; learn it against this MC",
                    path.display()
                )),
                _ => {}
            }
        }
        Ok(warnings)
    }

    fn check_coverage(
        sample: &Sample,
        background: &Rows,
        mc: &Rows,
        decay: &Decay,
    ) -> Result<Option<String>> {
        let Some(gap) = uncovered(background, mc, decay) else { return Ok(None) };
        let remedy = if gap.observable == Observable::Mass(decay.all()) {
            "constrain the sideband's momenta to the parent's mass"
        } else {
            "give the background, the data and the MC the same selection"
        };
        let error = sample.error(format!(
            "{:.1}% of the background lies where the MC has no events, most of it at {} from {:.4} to {:.4}, so nothing normalises it there; {remedy}",
            100.0 * gap.share, gap.observable.name(decay), gap.range[0], gap.range[1]
        ));
        if gap.share > MOST_UNCOVERED { Err(error) } else { Ok(Some(error.to_string())) }
    }
}
