//! Arithmetic that no fitted variable enters, as one flat program.
//!
//! A four-body model has thousands of products of tensor components. Written down once, those that are zero, repeated or
//! never used fall away, and the rest run on a few events at a time, within the processor's first caches.

use std::collections::HashMap;

use crate::column::{BLOCK, Column, Lanes};
use crate::simd::vectorised;

/// The events that are taken through the whole program together.
const LANES: usize = 64;

/// The quantity that is 1 for every event.
const UNIT: usize = 0;

/// A number that can be compared and hashed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bits(u64);

impl Bits {
    pub fn of(value: f64) -> Self {
        Self(value.to_bits())
    }

    pub fn get(self) -> f64 {
        f64::from_bits(self.0)
    }
}

/// A multiple of a quantity on the tape.
#[derive(Clone, Copy, Debug, Default)]
pub struct TapeValue {
    scale: f64,
    quantity: usize,
}

impl TapeValue {
    pub const ZERO: Self = Self::constant(0.0);
    pub const ONE: Self = Self::constant(1.0);

    pub const fn constant(value: f64) -> Self {
        Self { scale: value, quantity: UNIT }
    }

    pub fn is_zero(self) -> bool {
        self.scale == 0.0
    }

    /// Multiplies by a number, which takes no instruction.
    #[must_use]
    pub fn scaled(self, factor: f64) -> Self {
        Self { scale: self.scale * factor, ..self }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Instruction {
    Unit,
    Input(usize),
    /// The instruction computes Σ coefficient · a · b.
    Sum(Vec<([usize; 2], Bits)>),
    Inverse(usize),
    /// √max(coefficient · a, 0).
    Root(usize, Bits),
    /// 1 where coefficient · a is not negative, and 0 elsewhere.
    Step(usize, Bits),
    /// Hands out a multiple of a quantity.
    Output(usize, Bits, usize),
}

impl Instruction {
    fn operands(&mut self) -> Vec<&mut usize> {
        match self {
            Self::Unit | Self::Input(_) => Vec::new(),
            Self::Sum(terms) => terms.iter_mut().flat_map(|(factors, _)| factors).collect(),
            Self::Inverse(operand)
            | Self::Root(operand, _)
            | Self::Step(operand, _)
            | Self::Output(operand, ..) => vec![operand],
        }
    }
}

/// A program under construction. An instruction that exists already is not added again.
pub struct Recorder {
    instructions: Vec<Instruction>,
    known: HashMap<Instruction, usize>,
    outputs: usize,
}

impl Default for Recorder {
    fn default() -> Self {
        Self { instructions: vec![Instruction::Unit], known: HashMap::new(), outputs: 0 }
    }
}

impl Recorder {
    fn add(&mut self, scale: f64, instruction: Instruction) -> TapeValue {
        let quantity = *self.known.entry(instruction).or_insert_with_key(|new| {
            self.instructions.push(new.clone());
            self.instructions.len() - 1
        });
        TapeValue { scale, quantity }
    }

    pub fn input(&mut self, index: usize) -> TapeValue {
        self.add(1.0, Instruction::Input(index))
    }

    /// Makes `value` the next of the outputs.
    pub fn output(&mut self, value: TapeValue) {
        self.instructions.push(Instruction::Output(value.quantity, Bits::of(value.scale), self.outputs));
        self.outputs += 1;
    }

    /// Records Σ coefficient · a · b.
    pub fn sum(&mut self, terms: impl IntoIterator<Item = (f64, TapeValue, TapeValue)>) -> TapeValue {
        let term = |(coefficient, a, b): (f64, TapeValue, TapeValue)| {
            ([a.quantity.min(b.quantity), a.quantity.max(b.quantity)], coefficient * a.scale * b.scale)
        };
        let mut terms: Vec<([usize; 2], f64)> = terms.into_iter().map(term).collect();
        terms.sort_by_key(|(factors, _)| *factors);
        let merged = terms
            .chunk_by(|(factors, _), (next, _)| factors == next)
            .map(|alike| (alike[0].0, alike.iter().map(|(_, coefficient)| coefficient).sum::<f64>()));
        match Vec::from_iter(merged.filter(|(_, coefficient)| *coefficient != 0.0))[..] {
            [] => TapeValue::default(),
            [([UNIT, quantity], scale)] => TapeValue { scale, quantity },
            [(factors, scale)] => self.add(scale, Instruction::Sum(vec![(factors, Bits::of(1.0))])),
            ref terms => self.add(
                1.0,
                Instruction::Sum(
                    terms.iter().map(|(factors, coefficient)| (*factors, Bits::of(*coefficient))).collect(),
                ),
            ),
        }
    }

    pub fn product(&mut self, a: TapeValue, b: TapeValue) -> TapeValue {
        self.sum([(1.0, a, b)])
    }

    pub fn inverse(&mut self, value: TapeValue) -> TapeValue {
        if value.quantity == UNIT {
            return TapeValue::constant(value.scale.recip());
        }
        self.add(value.scale.recip(), Instruction::Inverse(value.quantity))
    }

    /// Records the square root, which is zero for a negative value.
    pub fn root(&mut self, value: TapeValue) -> TapeValue {
        if value.quantity == UNIT {
            return TapeValue::constant(value.scale.max(0.0).sqrt());
        }
        self.add(1.0, Instruction::Root(value.quantity, Bits::of(value.scale)))
    }

    /// Records 1 where a value is not negative, and 0 elsewhere.
    pub fn step(&mut self, value: TapeValue) -> TapeValue {
        if value.quantity == UNIT {
            return TapeValue::constant(f64::from(value.scale >= 0.0));
        }
        self.add(1.0, Instruction::Step(value.quantity, Bits::of(value.scale)))
    }

    /// Writes each sum that only one other adds into that other. Storing a quantity costs more than its arithmetic.
    fn merge_sums(&mut self) {
        let mut uses = vec![0; self.instructions.len()];
        for (position, instruction) in self.instructions.iter_mut().enumerate().rev() {
            if uses[position] > 0 || matches!(instruction, Instruction::Output(..)) {
                instruction.operands().into_iter().for_each(|operand| uses[*operand] += 1);
            }
        }
        for position in (0..uses.len()).filter(|position| uses[*position] > 0) {
            let Instruction::Sum(terms) = &self.instructions[position] else { continue };
            let expanded = |&([a, b], outer): &([usize; 2], Bits)| match &self.instructions[b] {
                Instruction::Sum(inner) if a == UNIT && uses[b] == 1 => inner
                    .iter()
                    .map(|(factors, coefficient)| (*factors, Bits::of(outer.get() * coefficient.get())))
                    .collect(),
                _ => vec![([a, b], outer)],
            };
            self.instructions[position] = Instruction::Sum(terms.iter().flat_map(expanded).collect());
        }
    }

    /// Drops what no output needs, and gives each quantity a register that another has finished with.
    pub fn finish(mut self) -> Tape {
        self.merge_sums();
        let mut last_uses = vec![None; self.instructions.len()];
        for (position, instruction) in self.instructions.iter_mut().enumerate().rev() {
            if last_uses[position].is_some() || matches!(instruction, Instruction::Output(..)) {
                last_uses[position].get_or_insert(position);
                instruction
                    .operands()
                    .into_iter()
                    .for_each(|operand| _ = last_uses[*operand].get_or_insert(position));
            }
        }
        let mut places = vec![UNIT; last_uses.len()];
        let mut free = Vec::new();
        let mut tape = Tape { steps: Vec::new(), registers: 1, outputs: self.outputs };
        for (position, mut instruction) in self.instructions.into_iter().enumerate().skip(1) {
            let Some(last_use) = last_uses[position] else { continue };
            for operand in instruction.operands() {
                let quantity = *operand;
                let place = places[*operand];
                free.extend(
                    last_uses[quantity].take_if(|last| *last == position && quantity != UNIT).map(|_| place),
                );
                *operand = place;
            }
            if last_use > position {
                places[position] = free.pop().unwrap_or(tape.registers);
                tape.registers = tape.registers.max(places[position] + 1);
            }
            tape.steps.push((instruction, places[position]));
        }
        tape
    }
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct TapeRegister([f64; LANES]);

/// A finished program.
#[derive(Debug)]
pub struct Tape {
    /// Each instruction comes with the register that it fills. Its operands are registers too.
    steps: Vec<(Instruction, usize)>,
    registers: usize,
    outputs: usize,
}

#[inline(always)]
fn each(lanes: &[f64; LANES], function: impl Fn(f64) -> f64) -> [f64; LANES] {
    let mut out = [0.0; LANES];
    for lane in 0..LANES {
        out[lane] = function(lanes[lane]);
    }
    out
}

#[inline(always)]
fn sum(terms: &[([usize; 2], Bits)], registers: &[TapeRegister]) -> [f64; LANES] {
    let mut sums = [0.0; LANES];
    for ([a, b], coefficient) in terms {
        let coefficient = coefficient.get();
        let second = &registers[*b].0;
        if *a == UNIT {
            for lane in 0..LANES {
                sums[lane] += coefficient * second[lane];
            }
        } else {
            let first = &registers[*a].0;
            for lane in 0..LANES {
                sums[lane] += coefficient * first[lane] * second[lane];
            }
        }
    }
    sums
}

impl Tape {
    pub fn run(&self, inputs: &[&Column]) -> Vec<Column> {
        let is_uniform = inputs.iter().all(|input| matches!(input, Column::Uniform(_)));
        let inputs: Vec<Lanes> = inputs.iter().map(|input| input.lanes()).collect();
        let mut outputs: Vec<Lanes> = (0..self.outputs).map(|_| Lanes::scratch()).collect();
        let sources: Vec<&[[f64; LANES]]> = inputs.iter().map(|input| input.as_chunks().0).collect();
        let mut targets: Vec<&mut [[f64; LANES]]> =
            outputs.iter_mut().map(|output| output.as_chunks_mut().0).collect();
        let mut registers = vec![TapeRegister([1.0; LANES]); self.registers];
        vectorised(
            #[inline(always)]
            || {
                for tile in 0..if is_uniform { 1 } else { BLOCK / LANES } {
                    for (instruction, place) in &self.steps {
                        match instruction {
                            Instruction::Unit => {}
                            Instruction::Input(index) => registers[*place].0 = sources[*index][tile],
                            Instruction::Sum(terms) => registers[*place].0 = sum(terms, &registers),
                            Instruction::Inverse(operand) => {
                                registers[*place].0 = each(&registers[*operand].0, |value| 1.0 / value)
                            }
                            Instruction::Root(operand, scale) => {
                                registers[*place].0 = each(&registers[*operand].0, |value| {
                                    if scale.get() * value < 0.0 { 0.0 } else { scale.get() * value }.sqrt()
                                });
                            }
                            Instruction::Step(operand, scale) => {
                                registers[*place].0 = each(&registers[*operand].0, |value| {
                                    f64::from(scale.get() * value >= 0.0)
                                });
                            }
                            Instruction::Output(operand, scale, index) => {
                                targets[*index][tile] =
                                    each(&registers[*operand].0, |value| scale.get() * value)
                            }
                        }
                    }
                }
            },
        );
        outputs
            .into_iter()
            .map(|lanes| if is_uniform { Column::Uniform(lanes[0]) } else { Column::Varying(lanes) })
            .collect()
    }
}
