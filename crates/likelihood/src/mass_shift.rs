//! Events with one sub-system's mass moved, and all decay angles as they were.

use argand_core::kinematics::{dot, in_rest_frame, open_breakups_squared};
use argand_core::{Column, Decay, EventBlock, FourVector, Subset};

/// This many steps let Newton's method reach the last digit from any start.
const ITERATIONS: usize = 8;

/// A block taken apart into a sub-system and the rest, each in its own rest frame.
pub(crate) struct SubsystemFrames<'a> {
    decay: &'a Decay,
    sides: [Subset; 2],
    /// Each particle's momentum in the frame of its side.
    inner: Vec<FourVector>,
    /// The prompt particles of the sub-system, each with its momentum in that one's frame.
    members: Vec<(Subset, FourVector)>,
    /// The sub-system's line of flight in the parent's frame.
    direction: [Column; 3],
    parent_squared: Column,
    pub(crate) mass: Column,
    other_mass: Column,
}

fn squared_length(momentum: &FourVector) -> Column {
    Column::combine([&momentum[1], &momentum[2], &momentum[3]], |[x, y, z]| x * x + y * y + z * z)
}

impl<'a> SubsystemFrames<'a> {
    pub(crate) fn new(events: &EventBlock, subset: Subset, decay: &'a Decay) -> Self {
        let parent = events.momentum(decay.all());
        let sides = [subset, decay.all().without(subset)];
        let at_rest = EventBlock::new(decay.frame.at_rest(&events.momenta, &parent), 0, events.rows);
        let frames = sides.map(|side| at_rest.momentum(side));
        let frame_of =
            |particle: usize| &frames[usize::from(!subset.members().any(|member| member == particle))];
        let [mass, other_mass] = frames.each_ref().map(|frame| dot(frame, frame).map(|s| s.max(0.0).sqrt()));
        let inverse_length = squared_length(&frames[0]).map(|squared| squared.sqrt().recip());
        let inner = at_rest
            .momenta
            .iter()
            .enumerate()
            .map(|(particle, momentum)| in_rest_frame(momentum, frame_of(particle)));
        let inner = EventBlock::new(inner.collect(), 0, events.rows);
        Self {
            decay,
            sides,
            members: decay.parts(subset).into_iter().map(|member| (member, inner.momentum(member))).collect(),
            inner: inner.momenta,
            direction: [1, 2, 3].map(|axis| frames[0][axis].product(1.0, &inverse_length)),
            parent_squared: dot(&parent, &parent),
            mass,
            other_mass,
        }
    }

    /// Finds the t for which the sub-system has this `mass` when the momenta inside it are scaled by √t. Returns
    /// t, the particles' energies there, and twice the slope of their sum in t.
    fn scaling_to(&self, mass: &Column) -> (Column, Vec<Column>, Column) {
        let lengths: Vec<Column> =
            self.members.iter().map(|(_, momentum)| squared_length(momentum)).collect();
        let energies = |t: &Column| {
            let mut energies = Vec::new();
            let mut sum = Column::ZERO;
            let mut slope = Column::ZERO;
            for ((member, _), length) in self.members.iter().zip(&lengths) {
                let mass_squared = self.decay.threshold(*member).powi(2);
                let energy = Column::combine([t, length], |[t, length]| (mass_squared + t * length).sqrt());
                sum.add_scaled(1.0, &energy);
                slope
                    .add_scaled(1.0, &Column::combine([length, &energy], |[length, energy]| length / energy));
                energies.push(energy);
            }
            (energies, sum, slope)
        };
        let t = (0..ITERATIONS).fold(Column::ONE, |t, _| {
            let (_, sum, slope) = energies(&t);
            Column::combine([&t, &sum, &slope, mass], |[t, sum, slope, mass]| {
                (t + 2.0 * (mass - sum) / slope).max(0.0)
            })
        });
        let (energies, _, slope) = energies(&t);
        (t, energies, slope)
    }

    /// Returns the momenta with the sub-system at another `mass`, and the density of phase space in that mass up to
    /// a factor for each event. The density is not a positive number where there is no such event.
    pub(crate) fn at(&self, mass: &Column) -> (Vec<FourVector>, Column) {
        let (t, energies, slope) = self.scaling_to(mass);
        let scale = t.map(f64::sqrt);
        let flight = open_breakups_squared(&self.parent_squared, mass, &self.other_mass).map(f64::sqrt);
        // For n particles it is m Q t^((3n − 5)/2) / (slope Π E), with Q the flight momentum.
        let mut density =
            Column::combine([mass, &flight, &t, &slope, &scale], |[mass, flight, t, slope, scale]| {
                mass * flight / (t * t * scale * slope)
            });

        let side = |mass: &Column, sign: f64| -> FourVector {
            let [x, y, z] = self.direction.each_ref().map(|direction| direction.product(sign, &flight));
            [
                Column::combine([mass, &flight], |[mass, flight]| (mass * mass + flight * flight).sqrt()),
                x,
                y,
                z,
            ]
        };
        // The parent's frame, as each side sees it, moves against that side.
        let seen_from_subset = side(mass, -1.0);
        let seen_from_rest = side(&self.other_mass, 1.0);
        let of_rest = |inner| {
            if self.sides[1].size() == 1 {
                side(&self.other_mass, -1.0)
            } else {
                in_rest_frame(inner, &seen_from_rest)
            }
        };
        let mut momenta: Vec<FourVector> = vec![Default::default(); self.inner.len()];
        self.sides[1].members().for_each(|member| momenta[member] = of_rest(&self.inner[member]));
        for ((member, before), energy) in self.members.iter().zip(energies) {
            density = Column::combine([&density, &t, &scale, &energy], |[density, t, scale, energy]| {
                density * t * scale / energy
            });
            let moved = |sign: f64| {
                let [x, y, z] = [1, 2, 3].map(|axis| before[axis].product(sign, &scale));
                [energy.clone(), x, y, z]
            };
            for particle in member.members() {
                // A narrow particle takes its daughters along.
                let inner = match member.size() {
                    1 => moved(1.0),
                    _ => in_rest_frame(&in_rest_frame(&self.inner[particle], before), &moved(-1.0)),
                };
                momenta[particle] = in_rest_frame(&inner, &seen_from_subset);
            }
        }
        (momenta, density)
    }
}
