//! Profile likelihoods in one or two parameters.

use std::f64::consts::TAU;
use std::ops::ControlFlow;

use argand_core::hint;
use argand_minimiser::minimise;
use argand_report::{Chart, Text, decimals_for, fixed};

use serde_json::json;

use super::{Study, quietly};
use crate::error::{Error, Result, require_within};
use crate::fit::{Fit, likelihoods, objective};
use crate::options::Options;
use crate::tables::Table;

/// The default range, in errors on either side.
const REACH: f64 = 3.0;
/// The rises that enclose 68.3% and 95.4% in two parameters.
const CONTOURS: [(f64, &str); 2] = [(1.148, "68%"), (3.090, "95%")];

/// What [`Fit::scan`] does. Start from the default and set the fields that matter.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Scan {
    /// One or two free parameters.
    pub parameters: Vec<String>,
    /// For each of them; by default three errors on either side.
    pub ranges: Vec<[f64; 2]>,
    /// Along each; by default 21 for one parameter, and 15 for two.
    pub points: Option<u64>,
}

/// Where a profile reaches `level`, between each pair of neighbouring points. The root of the rise is nearly
/// linear, so that is what is interpolated.
fn crossings(profile: &[(f64, Option<f64>)], level: f64) -> Vec<f64> {
    let between = |pair: &[(f64, Option<f64>)]| {
        let [a, b] = [pair[0].1?, pair[1].1?].map(|rise| rise.max(0.0).sqrt() - level.sqrt());
        ((a < 0.0) != (b < 0.0)).then(|| pair[0].0 + (pair[1].0 - pair[0].0) * a / (a - b))
    };
    profile.windows(2).filter_map(between).collect()
}

/// One scanned parameter. Its values are as results show them, and so blinded if it is.
struct Axis {
    name: String,
    variable: usize,
    offset: f64,
    best: f64,
    error: Option<f64>,
    values: Vec<f64>,
}

impl Fit {
    /// The lowest objective at each point of a grid in some parameters, with all the others fitted again.
    pub fn scan(&self, scan: &Scan, options: &Options) -> Result<Study> {
        let (names, dimensions) = (&scan.parameters, scan.parameters.len());
        if !(1..=2).contains(&dimensions) || names.first() == names.get(1) || scan.ranges.len() > dimensions {
            return Err(Error::option(
                "--parameter",
                "name one parameter or two different ones, with at most one `--range` for each",
            ));
        }
        let points = scan.points.unwrap_or(if dimensions == 1 { 21 } else { 15 });
        require_within("--points", points, [2, if dimensions == 1 { 10_000 } else { 200 }])?;
        let analysis = self.baseline(options)?;
        let joint = analysis.joint_moving(names)?;
        let (coordinates, start) = (&joint.coordinates, joint.coordinates.start());
        let axis = |(index, name): (usize, &String)| {
            let found =
                joint.free_names().iter().position(|own| own == name).zip(self.result.parameter(name));
            let (variable, fitted) = found.ok_or_else(|| {
                Error::option(
                    "--parameter",
                    format!(
                        "`{name}` is not a free parameter of this fit; {}",
                        hint(name, &joint.free_names())
                    ),
                )
            })?;
            let (offset, best) = (
                coordinates.parameters()[coordinates.free()[variable]].offset,
                fitted.value - fitted.correction.unwrap_or(0.0),
            );
            let [least, most] = coordinates.bounds()[variable].map(|bound| bound + offset);
            let range = scan.ranges.get(index).copied().or(fitted
                .error
                .map(|error| [(best - REACH * error).max(least), (best + REACH * error).min(most)]));
            let [low, high] = range
                .filter(|[low, high]| least <= *low && low < high && *high <= most)
                .ok_or_else(|| {
                    Error::option(
                        "--range",
                        format!("give `{name}` a lower and then a higher value, within its bounds"),
                    )
                })?;
            let values =
                (0..points).map(|step| low + (high - low) * step as f64 / (points - 1) as f64).collect();
            // A phase is measured from its turn that lies nearest to the range.
            let is_periodic = coordinates.parameters()[coordinates.free()[variable]].periodic;
            let best =
                if is_periodic { best + TAU * (((low + high) / 2.0 - best) / TAU).round() } else { best };
            Ok(Axis { name: name.clone(), variable, offset, best, error: fitted.error, values })
        };
        let axes: Vec<Axis> = names.iter().enumerate().map(axis).collect::<Result<_>>()?;

        let staged = analysis.staged(&joint, &quietly(options))?;
        let likelihoods = likelihoods(&analysis, &joint, &staged)?;
        let (terms, count) = (likelihoods.iter().collect::<Vec<_>>(), points.pow(dimensions as u32) as usize);
        let place = |index: usize| -> Vec<f64> {
            axes.iter()
                .zip([index % points as usize, index / points as usize])
                .map(|(axis, step)| axis.values[step])
                .collect()
        };
        let rise = |values: &[f64]| {
            let (mut x, mut bounds) = (start.clone(), coordinates.bounds());
            for (axis, value) in axes.iter().zip(values) {
                (x[axis.variable], bounds[axis.variable]) = (value - axis.offset, [value - axis.offset; 2]);
            }
            let end = minimise(&|x| objective(&joint, &terms, x), &x, &bounds).map_err(Error::from_stream)?;
            Ok(end.converged.then_some(end.value - self.result.nll))
        };
        let keys = Vec::from_iter((0..count).map(|index| json!(place(index))));
        let (rises, journal): (Vec<Option<f64>>, _) =
            match self
                .divided(("scan", "scanning"), (&json!(names), &keys), options, |index| rise(&place(index)))?
            {
                ControlFlow::Continue(all) => all,
                ControlFlow::Break(shard) => return Ok(shard),
            };
        let (failed, lowest) = (
            rises.iter().filter(|rise| rise.is_none()).count(),
            rises.iter().flatten().copied().fold(0.0, f64::min),
        );
        let mut warnings: Vec<String> = [
            (failed > 0).then(|| format!("{failed} of the {count} points found no minimum, and are left out")),
            (lowest < -0.01).then(|| format!("the scan lies {:.2} below the fit, which is therefore a local minimum; fit again with more `--starts`", -lowest)),
            self.result.datasets.iter().any(|set| set.alpha != 1.0).then(|| "the likelihood is weighted, so its rise gives only approximate errors; quote the fit's own".into()),
        ].into_iter().flatten().collect();
        let listed: Vec<_> = rises.iter().enumerate().map(|(index, rise)| json!({"values": place(index), "delta_nll": rise, "nll": rise.map(|rise| rise + self.result.nll)})).collect();
        let errors: Vec<[Option<f64>; 2]> =
            (0..dimensions).map(|own| intervals(&axes, own, &rises)).collect();
        warnings.extend(axes.iter().zip(&errors).filter(|(_, sides)| sides.contains(&None)).map(|(axis, _)| format!("the profile of `{}` is not seen to pass 0.5 on both sides; widen its `--range` or give more `--points`, unless a bound is in the way", axis.name)));
        let parameters: Vec<_> = axes.iter().zip(&errors).map(|(axis, [low, high])| json!({"name": axis.name, "value": axis.best, "error": axis.error, "error_low": low, "error_high": high})).collect();
        let row = |(axis, [low, high]): (&Axis, &[Option<f64>; 2])| {
            let shown = |value: Option<f64>| {
                value.map_or("none".into(), |value| fixed(value, decimals_for(axis.error, 4) + 1))
            };
            vec![axis.name.clone(), shown(Some(axis.best)), shown(axis.error), shown(*low), shown(*high)]
        };
        let result =
            json!({"parameters": parameters, "points": listed, "nll": self.result.nll, "failed": failed});
        Ok(Study::new(&format!("scan {}", names.join(" ")), &format!("Scan of {}", names.join(" and ")), result, warnings)
            .table(Table::of_numbers(["Parameter", "Value", "Error", "Below", "Above"], axes.iter().zip(&errors).map(row)))
            .paragraph("The last two errors are where the profile has risen by 0.5. They are the data's, without the finite MC.")
            .paragraph_if(self.result.blinding_remark())
            .figure(plot(&axes, &rises))
            .resuming(&journal))
    }
}

/// The rises along axis `own`, on line number `line` of the grid.
fn along(axes: &[Axis], own: usize, line: usize, rises: &[Option<f64>]) -> Vec<(f64, Option<f64>)> {
    let points = axes[own].values.len();
    axes[own]
        .values
        .iter()
        .enumerate()
        .map(|(step, value)| {
            (*value, rises[if own == 0 { line * points + step } else { step * points + line }])
        })
        .collect()
}

/// How far below and above the best value the rise is 0.5. In two parameters that is the extent of the contour.
fn intervals(axes: &[Axis], own: usize, rises: &[Option<f64>]) -> [Option<f64>; 2] {
    let (best, lines) = (axes[own].best, rises.len() / axes[own].values.len());
    let of_line = |line: usize| {
        let mut profile = along(axes, own, line, rises);
        if lines == 1 && profile[0].0 <= best && best <= profile[profile.len() - 1].0 {
            profile.insert(profile.partition_point(|(value, _)| *value < best), (best, Some(0.0)));
        }
        crossings(&profile, 0.5)
    };
    let distances: Vec<f64> = (0..lines).flat_map(of_line).map(|value| value - best).collect();
    [-1.0, 1.0].map(|side| {
        distances
            .iter()
            .map(|distance| side * distance)
            .filter(|distance| *distance > 0.0)
            .reduce(if lines == 1 { f64::min } else { f64::max })
    })
}

fn plot(axes: &[Axis], rises: &[Option<f64>]) -> String {
    let [x, y] = axes else {
        let (axis, mut chart) =
            (&axes[0], Chart::new("Profile likelihood", Text::particles(&axes[0].name), "ΔNLL"));
        chart.curve(
            "Profile",
            along(axes, 0, 0, rises).into_iter().filter_map(|(value, rise)| Some([value, rise?])),
        );
        chart.curve(
            "Parabola",
            axis.error.iter().flat_map(|error| {
                axis.values.iter().map(move |value| [*value, 0.5 * ((value - axis.best) / error).powi(2)])
            }),
        );
        return chart.guide_at_y(0.5).guide_at_y(2.0).to_svg();
    };
    let mut chart = Chart::new("Profile likelihood", Text::particles(&x.name), Text::particles(&y.name));
    let span = |axis: &Axis| axis.values[axis.values.len() - 1] - axis.values[0];
    for (level, name) in CONTOURS {
        let rows = y.values.iter().enumerate().flat_map(|(line, y)| {
            crossings(&along(axes, 0, line, rises), level).into_iter().map(move |x| [x, *y])
        });
        let columns = x.values.iter().enumerate().flat_map(|(line, x)| {
            crossings(&along(axes, 1, line, rises), level).into_iter().map(move |y| [*x, y])
        });
        let (mut points, angle): (Vec<[f64; 2]>, _) = (rows.chain(columns).collect(), |point: &[f64; 2]| {
            ((point[1] - y.best) / span(y)).atan2((point[0] - x.best) / span(x))
        });
        points.sort_by(|a, b| angle(a).total_cmp(&angle(b)));
        chart.curve(name, points.iter().chain(points.first()).copied());
    }
    chart.points("Fit", [[x.best, y.best, 0.0]]).to_svg()
}
