//! Samples of three-body decays that hold invariant masses and no momenta.

use argand_core::{Column, Decay, FourVector, Observable};

use crate::catalogue::Catalogue;
use crate::error::SampleProblem;
use crate::mapping::coordinate;
use crate::momentum::{Coordinate, StoredKinematics};
use crate::reading::Reading;

/// Rounding and resolution may put a point this far outside the boundary, as a share of the parent's M².
const MARGIN: f64 = 1e-3;
/// Names of a pair's invariant, where `@` is the pair, and whether it is squared.
const PATTERNS: [(&str, bool); 8] = [
    ("m@Sq", true),
    ("s@", true),
    ("s_@", true),
    ("s(@)", true),
    ("m2_@", true),
    ("m@", false),
    ("m_@", false),
    ("m(@)", false),
];

/// This says where the invariant mass of a pair of particles is stored, and whether it is stored squared.
#[derive(Clone, Debug)]
pub(crate) struct Invariant<T> {
    pub(crate) source: T,
    pub(crate) is_squared: bool,
}

/// These are the columns of a sample's kinematics, with a description for people.
type DescribedKinematics = (StoredKinematics<Coordinate>, String);

/// Returns the two particles other than `spectator`.
fn pair(spectator: usize) -> [usize; 2] {
    [[1, 2], [0, 2], [0, 1]][spectator]
}

/// Whether a key of `--map` is meant as an invariant.
pub(crate) fn is_invariant(key: &str) -> bool {
    (key.starts_with("s(") || key.starts_with("m(")) && key.contains(',')
}

fn described(invariants: [Option<Invariant<Coordinate>>; 3], decay: &Decay) -> Option<DescribedKinematics> {
    let describe = |(spectator, invariant): (usize, &Option<Invariant<Coordinate>>)| {
        let invariant = invariant.as_ref()?;
        let [first, second] = pair(spectator).map(|member| &decay.finals[member].label);
        Some(format!(
            "{}({first},{second}) = {}",
            if invariant.is_squared { "s" } else { "m" },
            invariant.source.name()
        ))
    };
    let words: Vec<String> = invariants.iter().enumerate().rev().filter_map(describe).collect();
    (words.len() >= 2).then(|| (StoredKinematics::Invariants(invariants), words.join(", ")))
}

/// Finds the invariants that `--map` names.
pub(crate) fn mapped(
    catalogue: &Catalogue,
    decay: &Decay,
    reading: &Reading,
) -> Result<DescribedKinematics, SampleProblem> {
    let mut invariants = [None, None, None];
    let too_few = || {
        SampleProblem::of_key(
            "map",
            "invariants describe only three-body decays, and two or three are needed",
        )
    };
    for (key, column) in reading.map.iter().filter(|(key, _)| !key.ends_with("_true")) {
        let fault = |cause: &dyn ToString| {
            SampleProblem::of_key("map", format!("`{key}={column}`: {}", cause.to_string()))
        };
        if !is_invariant(key) {
            return Err(fault(&"give either momenta or invariants, not both"));
        }
        let (members, is_squared) = match Observable::parse(key, decay).map_err(|error| fault(&error))? {
            Observable::MassSquared(members) if decay.finals.len() == 3 => (members, true),
            Observable::Mass(members) if decay.finals.len() == 3 => (members, false),
            _ => return Err(too_few()),
        };
        let source = coordinate(catalogue, column).map_err(|problem| fault(&problem))?;
        invariants[3 - members.members().sum::<usize>()] = Some(Invariant { source, is_squared });
    }
    described(invariants, decay).ok_or_else(too_few)
}

/// Finds invariants that are named by labels, or by numbers as in Laura++ and GooFit.
pub(crate) fn recognised(
    catalogue: &Catalogue,
    decay: &Decay,
) -> Result<Option<DescribedKinematics>, SampleProblem> {
    if decay.finals.len() != 3 {
        return Ok(None);
    }
    let find = |spectator: usize| {
        let [i, j] = pair(spectator).map(|member| member + 1);
        let [first, second] = pair(spectator).map(|member| &decay.finals[member].label);
        let by_label = ["_", ",", ""]
            .into_iter()
            .flat_map(|joint| [format!("{first}{joint}{second}"), format!("{second}{joint}{first}")]);
        let pairs: Vec<String> = by_label.chain([format!("{i}{j}"), format!("{j}{i}")]).collect();
        for (pattern, is_squared) in PATTERNS {
            if let Some(leaf) =
                pairs.iter().find_map(|pair| catalogue.find(&pattern.replace('@', pair)).transpose())
            {
                return Ok(Some(Invariant { source: Coordinate::Stored(leaf?.at(Vec::new())?), is_squared }));
            }
        }
        Ok::<_, SampleProblem>(None)
    };
    Ok(described([find(0)?, find(1)?, find(2)?], decay))
}

/// Events in the parent's rest frame, in the plane y = 0.
pub(crate) struct PlacedEvents {
    pub(crate) momenta: Vec<FourVector>,
    /// How far each point lay outside the boundary, in units of the margin; NaN if it is no point.
    pub(crate) outside: Column,
}

/// Returns the parent's M²: what three invariants add up to, or the model's value if there are only two.
pub(crate) fn parent_squared(invariants: &[Option<Column>; 3], decay: &Decay) -> Column {
    let masses: f64 = decay.finals.iter().map(|particle| particle.mass.powi(2)).sum();
    match invariants {
        [Some(a), Some(b), Some(c)] => Column::combine([a, b, c], |[a, b, c]| a + b + c - masses),
        _ => Column::Uniform(decay.parent_mass.powi(2)),
    }
}

/// Builds momenta from `invariants`, which are squared masses in GeV². A point outside the boundary is moved onto
/// it.
pub(crate) fn place(invariants: &[Option<Column>; 3], decay: &Decay) -> PlacedEvents {
    let parent = parent_squared(invariants, decay);
    let squares = [0, 1, 2].map(|index| decay.finals[index].mass.powi(2));
    let mut missing = parent.map(|parent| parent + squares.iter().sum::<f64>());
    invariants.iter().flatten().for_each(|invariant| missing.add_scaled(-1.0, invariant));
    let energies = [0, 1, 2].map(|index| {
        let invariant = invariants[index].as_ref().unwrap_or(&missing);
        Column::combine([&parent, invariant], |[parent, s]| {
            (parent + squares[index] - s) / (2.0 * parent.sqrt())
        })
    });
    let stored = [0, 1, 2]
        .map(|index| energies[index].map(|energy| (energy * energy - squares[index]).max(0.0).sqrt()));
    // Three momenta add up to nothing only if their lengths form a triangle. If they do not, the shortest is
    // stretched, since that changes its energy least.
    let lengths = [0, 1, 2].map(|index| {
        Column::combine([0, 1, 2].map(|step| &stored[(index + step) % 3]), |[length, next, last]| {
            if length <= next && length < last { length.max((next - last).abs()) } else { length }
        })
    });
    let mut outside = Column::ZERO;
    for ((energy, length), square) in energies.iter().zip(&lengths).zip(squares) {
        // An invariant changes by 2M times the change in the third particle's energy.
        let shift = |[parent, energy, length]: [f64; 3]| {
            2.0 * ((square + length * length).sqrt() - energy).abs() / (MARGIN * parent.sqrt())
        };
        outside.add_scaled(1.0, &Column::combine([&parent, energy, length], shift));
    }
    let [a, b, c] = lengths.each_ref();
    let along = Column::combine([a, b, c], |[a, b, c]| {
        if a > 0.0 { ((c * c - a * a - b * b) / (2.0 * a)).max(-b).min(b) } else { b }
    });
    let across = Column::combine([b, &along], |[b, along]| ((b - along) * (b + along)).sqrt());
    let rest = [across.map(|x| -x), Column::ZERO, Column::combine([a, &along], |[a, along]| -a - along)];
    let spaces = [[Column::ZERO, Column::ZERO, a.clone()], [across, Column::ZERO, along], rest];
    let momenta = spaces
        .into_iter()
        .zip(&decay.finals)
        .map(|(space, particle)| argand_core::kinematics::on_shell(space, particle.mass));
    PlacedEvents { momenta: momenta.collect(), outside }
}
