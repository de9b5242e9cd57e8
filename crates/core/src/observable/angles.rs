//! The formulas of the angles that an observable can be.

use crate::arctangent::atan2;
use crate::column::Column;
use crate::decay::Subset;
use crate::events::{EventBlock, FourVector};
use crate::frame::ParentFrame;
use crate::kinematics::{dot, in_rest_frame};

const Z_AXIS: [f64; 3] = [0.0, 0.0, 1.0];

fn square(momentum: &FourVector) -> Column {
    dot(momentum, momentum)
}

/// Computes the cosine of a helicity angle from invariants alone.
pub(super) fn cos_helicity(events: &EventBlock, [a, b]: [Subset; 2], mother: Subset) -> Column {
    let pair = events.momentum(a.union(b));
    let mother = events.momentum(mother);
    let a = &events.momentum(a);
    let products =
        [square(&pair), square(a), square(&mother), dot(a, &pair), dot(&mother, &pair), dot(a, &mother)];
    // In the pair's frame the mother moves against the line of flight.
    Column::combine(products.each_ref(), |[s, aa, mm, ap, mp, am]| {
        let lengths = (ap * ap - s * aa) * (mp * mp - s * mm);
        if lengths > 0.0 { ((s * am - ap * mp) / lengths.sqrt()).clamp(-1.0, 1.0) } else { 0.0 }
    })
}

/// Computes the angle between two decay planes.
pub(super) fn plane_angle(events: &EventBlock, members: [Subset; 4]) -> Column {
    let parent = events.momentum(members.into_iter().collect());
    let [a, b, c, d] = members.map(|member| in_rest_frame(&events.momentum(member), &parent));
    let columns = [&a[1], &a[2], &a[3], &b[1], &b[2], &b[3], &c[1], &c[2], &c[3], &d[1], &d[2], &d[3]];
    Column::combine(
        columns,
        #[inline(always)]
        |parts| {
            let a = [parts[0], parts[1], parts[2]];
            let b = [parts[3], parts[4], parts[5]];
            let c = [parts[6], parts[7], parts[8]];
            let d = [parts[9], parts[10], parts[11]];
            let first = cross(a, b);
            let second = cross(c, d);
            let axis = [a[0] + b[0], a[1] + b[1], a[2] + b[2]];
            atan2(inner(cross(first, second), axis), inner(first, second) * inner(axis, axis).sqrt())
        },
    )
}

/// Returns the momenta of some systems in the parent's frame.
fn in_parent_frame(events: &EventBlock, systems: &[Subset], frame: ParentFrame) -> Vec<FourVector> {
    let momenta = Vec::from_iter(systems.iter().map(|system| events.momentum(*system)));
    frame.at_rest(&momenta, &events.momentum(Subset::of(0..events.momenta.len())))
}

/// Returns the cosine of the angle between two vectors, or 0 if either vanishes.
#[inline(always)]
fn cosine(a: [f64; 3], b: [f64; 3]) -> f64 {
    let lengths = inner(a, a) * inner(b, b);
    if lengths > 0.0 { (inner(a, b) / lengths.sqrt()).clamp(-1.0, 1.0) } else { 0.0 }
}

pub(super) fn cos_theta(events: &EventBlock, system: Subset, frame: ParentFrame) -> Column {
    let [_, x, y, z] = &in_parent_frame(events, &[system], frame)[0];
    Column::combine([x, y, z], |momentum| cosine(momentum, Z_AXIS))
}

pub(super) fn phi(events: &EventBlock, system: Subset, frame: ParentFrame) -> Column {
    let [_, x, y, _] = &in_parent_frame(events, &[system], frame)[0];
    Column::combine([x, y], |[x, y]| atan2(y, x))
}

/// Computes a daughter's azimuth about its mother's line of flight, which no boost along that line changes.
pub(super) fn phi_helicity(events: &EventBlock, [a, b]: [Subset; 2], frame: ParentFrame) -> Column {
    let momenta = in_parent_frame(events, &[a, a.union(b)], frame);
    let [daughter, mother] = [&momenta[0], &momenta[1]];
    let columns = [&daughter[1], &daughter[2], &daughter[3], &mother[1], &mother[2], &mother[3]];
    Column::combine(columns, |parts| {
        let daughter = [parts[0], parts[1], parts[2]];
        let flight = [parts[3], parts[4], parts[5]];
        let y_axis = cross(Z_AXIS, flight);
        atan2(inner(daughter, y_axis) * inner(flight, flight).sqrt(), inner(daughter, cross(y_axis, flight)))
    })
}

pub(super) fn cos_normal(events: &EventBlock, members: [Subset; 3], frame: ParentFrame) -> Column {
    let system: Subset = members.into_iter().collect();
    let momenta = in_parent_frame(events, &[members[0], members[1], system], frame);
    let [a, b] = [0, 1].map(|member| in_rest_frame(&momenta[member], &momenta[2]));
    let is_whole = system.size() == events.momenta.len();
    let axis =
        if is_whole { Z_AXIS.map(Column::Uniform) } else { [1, 2, 3].map(|axis| momenta[2][axis].clone()) };
    Column::combine([&a[1], &a[2], &a[3], &b[1], &b[2], &b[3], &axis[0], &axis[1], &axis[2]], |parts| {
        cosine(
            cross([parts[0], parts[1], parts[2]], [parts[3], parts[4], parts[5]]),
            [parts[6], parts[7], parts[8]],
        )
    })
}

#[inline(always)]
fn cross(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

#[inline(always)]
fn inner(a: [f64; 3], b: [f64; 3]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}
