//! From a file's columns to blocks of events on their mass shells.

use argand_core::kinematics::dot;
use argand_core::{BLOCK, Column, Decay, EventBlock, FourVector, Lanes};
use arrow::array::{Array, AsArray, RecordBatch};
use arrow::buffer::ScalarBuffer;
use arrow::datatypes::{DataType, Float64Type};
use arrow::error::ArrowError;

use crate::error::Problem;
use crate::layout::Layout;

/// A particle this far from its mass, in GeV, is no longer a matter of resolution.
const STRAY_MASS: f64 = 0.1;
/// Likewise for the whole final state, as a share of the parent's mass.
const STRAY_PARENT: f64 = 0.05;
/// What float32 storage can do to m², as a share of E².
const ROUNDING: f64 = 5e-7;

/// The fate of an event that holds a NaN or lies far off its mass shell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum BadEvents {
    /// The sample is refused, with the event's row.
    #[default]
    Error,
    /// The event is left out and counted.
    Drop,
}

/// The columns in use of some rows, as float64 with NaN for a missing value.
pub(crate) struct Numbers {
    pub(crate) momenta: Vec<[ScalarBuffer<f64>; 4]>,
    weight: Option<ScalarBuffer<f64>>,
    charge: Option<ScalarBuffer<f64>>,
    columns: Vec<ScalarBuffer<f64>>,
    generated: Vec<[ScalarBuffer<f64>; 3]>,
    pub(crate) rows: usize,
}

impl Numbers {
    pub(crate) fn new(batch: &RecordBatch, layout: &Layout) -> Result<Self, ArrowError> {
        let read = |name: &String| -> Result<ScalarBuffer<f64>, ArrowError> {
            let array =
                arrow::compute::cast(batch.column(batch.schema_ref().index_of(name)?), &DataType::Float64)?;
            let array = array.as_primitive::<Float64Type>();
            Ok(if array.null_count() == 0 {
                array.values().clone()
            } else {
                array.iter().map(|value| value.unwrap_or(f64::NAN)).collect()
            })
        };
        let momentum =
            |[e, x, y, z]: &[String; 4]| Ok::<_, ArrowError>([read(e)?, read(x)?, read(y)?, read(z)?]);
        Ok(Self {
            momenta: layout.momenta.iter().map(momentum).collect::<Result<_, _>>()?,
            weight: layout.weight.as_ref().map(read).transpose()?,
            charge: layout.charge.as_ref().map(read).transpose()?,
            columns: layout.columns.iter().map(read).collect::<Result<_, _>>()?,
            generated: (layout.generated.iter())
                .map(|[x, y, z]| Ok::<_, ArrowError>([read(x)?, read(y)?, read(z)?]))
                .collect::<Result<_, _>>()?,
            rows: batch.num_rows(),
        })
    }

    /// The mass of a particle's four-vector as stored; negative if that is spacelike.
    pub(crate) fn stored_mass(&self, particle: usize, row: usize) -> f64 {
        let [e, x, y, z] = self.momenta[particle].each_ref().map(|column| column[row]);
        let squared = e * e - x * x - y * y - z * z;
        squared.abs().sqrt().copysign(squared)
    }

    /// The mass of the whole final state, with the energies rebuilt.
    pub(crate) fn total_mass(&self, decay: &Decay, row: usize) -> f64 {
        let mut total = [0.0; 4];
        for (momentum, particle) in self.momenta.iter().zip(&decay.finals) {
            let [_, x, y, z] = momentum.each_ref().map(|column| column[row]);
            let rebuilt = [(particle.mass.powi(2) + x * x + y * y + z * z).sqrt(), x, y, z];
            total.iter_mut().zip(rebuilt).for_each(|(sum, component)| *sum += component);
        }
        (total[0].powi(2) - total[1].powi(2) - total[2].powi(2) - total[3].powi(2)).sqrt()
    }
}

/// A block, unless all its events were dropped, and the rows of those that were.
pub(crate) struct Decoded {
    pub(crate) block: Option<EventBlock>,
    pub(crate) dropped: Vec<u64>,
}

pub(crate) struct Decoder<'a> {
    pub(crate) decay: &'a Decay,
    pub(crate) layout: &'a Layout,
    pub(crate) bad_events: BadEvents,
}

/// 1 where a condition fails, which any NaN makes it do.
#[inline(always)]
fn unless(holds: bool) -> f64 {
    if holds { 0.0 } else { 1.0 }
}

fn on_shell([x, y, z]: [Column; 3], mass: f64) -> FourVector {
    [Column::combine([&x, &y, &z], |[x, y, z]| (mass * mass + x * x + y * y + z * z).sqrt()), x, y, z]
}

impl Decoder<'_> {
    /// The block that starts `offset` rows into `numbers`, whose own first row is `first_row`.
    pub(crate) fn block(&self, numbers: &Numbers, offset: usize, first_row: u64) -> Result<Decoded, Problem> {
        let rows = BLOCK.min(numbers.rows - offset);
        let column = |values: &ScalarBuffer<f64>| Column::from_slice(&values[offset..offset + rows]);
        let mut block = EventBlock::new(Vec::new(), first_row + offset as u64, rows);
        // One column of flags for each particle, then for the parent, the weight, the charge, the generated
        // parent, and each further column.
        let mut faults = Vec::new();
        for (stored, particle) in numbers.momenta.iter().zip(&self.decay.finals) {
            let ([stored_energy, x, y, z], mass) = (stored.each_ref().map(column), particle.mass);
            let momentum = on_shell([x, y, z], mass);
            let [below, above] =
                [-STRAY_MASS, STRAY_MASS].map(|shift| (mass + shift) * (mass + shift).abs() - mass * mass);
            faults.push(Column::combine([&stored_energy, &momentum[0]], |[stored, rebuilt]| {
                let (excess, rounding) = (stored * stored - rebuilt * rebuilt, ROUNDING * rebuilt * rebuilt);
                unless((stored > 0.0) & (excess - below > -rounding) & (excess - above < rounding))
            }));
            block.momenta.push(momentum);
        }
        faults.push(self.parent_faults(&block));
        if !numbers.generated.is_empty() {
            let momenta = numbers.generated.iter().zip(&self.decay.finals);
            let momenta =
                momenta.map(|(stored, particle)| on_shell(stored.each_ref().map(column), particle.mass));
            block.generated = Some(Box::new(EventBlock { momenta: momenta.collect(), ..block.clone() }));
        }
        block.columns = numbers.columns.iter().map(column).collect();

        let (weight, charge) = (numbers.weight.as_ref().map(column), numbers.charge.as_ref().map(column));
        faults.push(
            weight.as_ref().map_or(Column::ZERO, |weight| weight.map(|weight| unless(weight.abs() < 1e100))),
        );
        faults.push(
            charge.as_ref().map_or(Column::ZERO, |charge| charge.map(|charge| unless(charge.abs() == 1.0))),
        );
        faults.push(block.generated.as_ref().map_or(Column::ZERO, |generated| self.parent_faults(generated)));
        faults.extend(block.columns.iter().map(|column| column.map(|value| unless(value.is_finite()))));
        if let Some(weight) = weight.filter(|weight| weight.lanes().iter().any(|weight| *weight != 1.0)) {
            block.weight = block.weight.product(1.0, &weight);
        }
        if let Some(charge) = charge {
            // The conjugate decay has the same amplitude at reversed three-momenta.
            block
                .momenta
                .iter_mut()
                .chain(block.generated.iter_mut().flat_map(|generated| &mut generated.momenta))
                .flat_map(|momentum| &mut momentum[1..])
                .for_each(|component| *component = component.product(1.0, &charge));
        }

        let mut any = Column::ZERO;
        faults.iter().for_each(|fault| any.add_scaled(1.0, fault));
        if any.sum() == 0.0 {
            return Ok(Decoded { block: Some(block), dropped: Vec::new() });
        }
        let (good, bad): (Vec<usize>, Vec<usize>) = (0..rows).partition(|lane| any.get(*lane) == 0.0);
        if let (BadEvents::Error, Some(&lane)) = (self.bad_events, bad.first()) {
            let kind = faults.iter().position(|fault| fault.get(lane) != 0.0).unwrap_or(0);
            return Err(Problem::BadEvent {
                row: block.first_row + lane as u64,
                fault: self.describe(numbers, offset + lane, kind),
            });
        }
        let dropped = bad.iter().map(|lane| block.first_row + *lane as u64).collect();
        Ok(Decoded { block: good.first().map(|stand_in| without_faults(&block, &any, *stand_in)), dropped })
    }

    fn parent_faults(&self, block: &EventBlock) -> Column {
        let total = block.momentum(self.decay.all());
        let [low, high] =
            [-STRAY_PARENT, STRAY_PARENT].map(|share| (self.decay.parent_mass * (1.0 + share)).powi(2));
        dot(&total, &total).map(|s| unless((s > low) & (s < high)))
    }

    fn describe(&self, numbers: &Numbers, row: usize, kind: usize) -> String {
        let columns = numbers.momenta.iter().flatten().chain(&numbers.weight).chain(&numbers.charge);
        let columns = columns.chain(&numbers.columns).chain(numbers.generated.iter().flatten());
        if let Some((name, values)) =
            self.layout.names().zip(columns).find(|(_, values)| !values[row].is_finite())
        {
            return format!(
                "`{name}` is {}",
                if values[row].is_nan() { "NaN or missing" } else { "infinite" }
            );
        }
        let value = |column: &Option<ScalarBuffer<f64>>| column.as_ref().map_or(0.0, |values| values[row]);
        match (self.decay.finals.get(kind), kind.saturating_sub(self.decay.finals.len())) {
            (Some(particle), _) if numbers.momenta[kind][0][row] <= 0.0 => {
                format!("the energy of `{}` is not positive", particle.label)
            }
            (Some(particle), _) => {
                let found = numbers.stored_mass(kind, row);
                format!(
                    "`{}` has a mass of {found:.4} GeV, but {} has {:.4} GeV",
                    particle.label, particle.particle, particle.mass
                )
            }
            (None, 0) => {
                let (found, decay) = (numbers.total_mass(self.decay, row), self.decay);
                format!(
                    "the final state has a mass of {found:.4} GeV, but {} has {:.4} GeV",
                    decay.parent, decay.parent_mass
                )
            }
            (None, 1) => format!("`weight` is {:e}", value(&numbers.weight)),
            (None, 3) => format!(
                "the generated momenta, `{}` and so on, do not add up to the mass of {} in GeV",
                self.layout.generated[0][0], self.decay.parent
            ),
            (None, _) => format!(
                "`charge` is {}, but must be 1 for the decay or -1 for its conjugate",
                value(&numbers.charge)
            ),
        }
    }
}

/// Puts a good event of weight zero in every faulty lane.
fn without_faults(block: &EventBlock, faults: &Column, stand_in: usize) -> EventBlock {
    let mended = |column: &Column, replacement: f64| {
        Column::Varying(Lanes::from_fn(
            |lane| if faults.get(lane) == 0.0 { column.get(lane) } else { replacement },
        ))
    };
    let momentum = |momentum: &FourVector| {
        momentum.each_ref().map(|component| mended(component, component.get(stand_in)))
    };
    EventBlock {
        momenta: block.momenta.iter().map(momentum).collect(),
        weight: mended(&block.weight, 0.0),
        columns: block.columns.iter().map(|column| mended(column, column.get(stand_in))).collect(),
        generated: block
            .generated
            .as_ref()
            .map(|generated| Box::new(without_faults(generated, faults, stand_in))),
        ..*block
    }
}
