//! How the result moves when each assumption is varied.

use std::ops::ControlFlow;
use std::path::PathBuf;

use argand_core::Role;
use argand_report::fixed;
use indexmap::IndexMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Study, is_coupling, quietly};
use crate::analysis::{Analysis, Entry, VARIATION_KEYS};
use crate::error::Result;
use crate::fit::{Fit, wrapped};
use crate::fractions::Fraction;
use crate::json::{JsonFile, pretty};
use crate::options::Options;
use crate::result::FitResult;
use crate::tables::Table;

const MAX_SOURCES: usize = 200;
const MAX_VARIATIONS: usize = 1000;
/// A barrier radius that has no uncertainty is moved by this share.
const RADIUS_SHARE: f64 = 1.0 / 3.0;
const BOOTSTRAPS: u64 = 10;

/// What [`Fit::systematics`] does. Start from the default and set the fields that matter.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Systematics {
    /// A JSON file whose list `systematics` replaces the one that the fit's analysis had.
    pub variations: Option<PathBuf>,
}

/// How the shifts of a source's variations make one error.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Combine {
    Max,
    Rms,
    Quadrature,
}

#[derive(Clone)]
enum Change {
    Set(String, f64),
    Bootstrap(u64),
    Written(Entry),
}

struct Source {
    name: String,
    /// The column of the table that it is added to.
    column: String,
    combine: Combine,
    variations: Vec<(String, Change)>,
}

fn written_sources(list: &Entry) -> Result<Vec<Source>> {
    let variation = |(number, entry): (usize, Entry)| {
        entry.allow(&VARIATION_KEYS)?;
        Ok((entry.get("name").map_or(Ok(number.to_string()), |name| name.typed())?, Change::Written(entry)))
    };
    let source = |entry: Entry| {
        entry.allow(&["source", "combine", "variations"])?;
        let name: String = entry.at("source").typed()?;
        entry.at("source").require(name != "Total", "the table has a column of this name; choose another")?;
        let variations: Vec<_> =
            (1..).zip(entry.at("variations").items(MAX_VARIATIONS)?).map(variation).collect::<Result<_>>()?;
        entry
            .at("variations")
            .require(!variations.is_empty(), "a source needs at least one variation; add one")?;
        Ok(Source {
            column: name.clone(),
            name,
            combine: entry.get("combine").map_or(Ok(Combine::Max), |own| own.typed())?,
            variations,
        })
    };
    list.items(MAX_SOURCES)?.into_iter().map(source).collect()
}

/// Refuses a list of sources whose form is wrong.
pub(crate) fn check_sources(list: &Entry) -> Result<()> {
    written_sources(list).map(drop)
}

/// Each fixed value that has an uncertainty, the barrier radii, and each learned shape's own statistics, but not
/// what the `written` sources set.
fn automatic_sources(analysis: &Analysis, written: &[Source]) -> Result<Vec<Source>> {
    let (joint, changes) = (analysis.joint()?, written.iter().flat_map(|source| &source.variations));
    let is_written = |name: &str| {
        changes.clone().any(
            |(_, change)| matches!(change, Change::Written(entry) if entry.value["set"].get(name).is_some()),
        )
    };
    let mut sources = Vec::new();
    for (_, own) in joint
        .coordinates
        .parameters()
        .iter()
        .filter(|(_, own)| matches!(own.role, Role::Fixed) && !is_written(&own.name))
    {
        let (is_radius, is_share) =
            (own.name.ends_with("radius"), own.name.ends_with("purity") || own.name.ends_with(".fraction"));
        let Some(step) =
            own.uncertainty.or(is_radius.then_some(RADIUS_SHARE * own.value)).filter(|step| *step > 0.0)
        else {
            continue;
        };
        let moved = |(name, step): (&str, f64)| {
            (name.into(), Change::Set(own.name.clone(), (own.value + step).clamp(own.min, own.max)))
        };
        let column = if is_radius {
            "Radii"
        } else if is_share {
            "Purity"
        } else {
            "Fixed values"
        };
        sources.push(Source {
            name: own.name.clone(),
            column: column.into(),
            combine: Combine::Max,
            variations: [("down", -step), ("up", step)].map(moved).into(),
        });
    }
    if analysis.datasets.iter().flat_map(|set| &set.backgrounds).any(|own| own.density.method() == "learn") {
        let variations =
            (1..=BOOTSTRAPS).map(|index| (index.to_string(), Change::Bootstrap(index))).collect();
        sources.push(Source {
            name: "background sample's size".into(),
            column: "Learned shape".into(),
            combine: Combine::Rms,
            variations,
        });
    }
    Ok(sources)
}

/// Every number of a result with its statistical error, by its kind and name.
fn quantities(result: &FitResult) -> IndexMap<(&'static str, String), (f64, Option<f64>)> {
    let parameters = result.parameters.iter().map(|own| {
        (("parameters", own.name.clone()), (own.value, own.error.zip(own.error_mc).map(|(a, b)| a.hypot(b))))
    });
    let fractions =
        result.fractions.iter().map(|own| (("fractions", own.name.clone()), (own.value, own.error)));
    parameters
        .chain(fractions)
        .chain(result.derived.iter().map(|own| (("derived", own.name.clone()), (own.value, own.error))))
        .collect()
}

/// One variation's outcome: the shift of each of the fit's quantities that it has too, or why it failed.
type Outcome = Result<Vec<Option<f64>>, String>;

impl Source {
    fn error(&self, outcomes: &[Outcome], quantity: usize) -> Option<f64> {
        let shifts: Vec<f64> =
            outcomes.iter().flatten().filter_map(|shifts| *shifts.get(quantity)?).collect();
        let squares = shifts.iter().fold(0.0, |sum, shift| sum + shift * shift);
        (!shifts.is_empty()).then(|| match self.combine {
            Combine::Max => shifts.iter().fold(0.0, |most, shift| shift.abs().max(most)),
            Combine::Rms => (squares / shifts.len() as f64).sqrt(),
            Combine::Quadrature => squares.sqrt(),
        })
    }
}

impl Fit {
    fn listed_sources(&self, how: &Systematics) -> Result<Vec<Source>> {
        let provenance = &self.result.provenance;
        let entry = match &how.variations {
            Some(path) => {
                Entry::whole(JsonFile::read(path)?, path.parent().unwrap_or(path)).at("systematics")
            }
            None if provenance.analysis.get("systematics").is_none() => return Ok(Vec::new()),
            None => {
                let folder = provenance.systematics_folder.as_deref().unwrap_or_default();
                Entry::whole(
                    JsonFile::parse(
                        &format!("{} (as fitted)", provenance.model),
                        &pretty(&provenance.analysis),
                    )?,
                    folder.as_ref(),
                )
                .at("systematics")
            }
        };
        written_sources(&entry)
    }

    /// Fits again with each assumption varied.
    pub fn systematics(&self, how: &Systematics, options: &Options) -> Result<Study> {
        let (written, analysis, nominal) =
            (self.listed_sources(how)?, self.baseline(options)?, quantities(&self.result));
        let sources: Vec<Source> =
            automatic_sources(&analysis, &written)?.into_iter().chain(written).collect();
        let varied = |change: &Change| match change {
            Change::Set(name, value) => analysis.with_values([(name, *value)]),
            Change::Bootstrap(index) => {
                Ok(analysis.with_backgrounds_resampled(options.seed.wrapping_add(*index)))
            }
            Change::Written(entry) => analysis.varied(entry),
        };
        // A fault in what the user wrote shows before any time is spent.
        let changes: Vec<(&Source, &String, &Change)> = sources
            .iter()
            .flat_map(|source| source.variations.iter().map(move |(name, change)| (source, name, change)))
            .collect();
        changes
            .iter()
            .filter(|own| matches!(own.2, Change::Written(_)))
            .try_for_each(|own| varied(own.2).map(drop))?;

        let inner = Options { draws: 0, ..quietly(options) };
        let outcome = |analysis: Result<Analysis>| -> Outcome {
            let result = analysis
                .and_then(|analysis| analysis.without_report().fit(&inner))
                .map_err(|error| error.to_string())?
                .result;
            if !result.status.has_covariance() {
                return Err(result.warnings.first().cloned().unwrap_or_default());
            }
            let mut found = quantities(&result);
            // Couplings that are measured against another reference cannot be compared.
            let has_lost_its_phase = |own: &Fraction| {
                ["phase", "im"]
                    .map(|key| format!("{}.{key}", own.name))
                    .iter()
                    .any(|name| self.result.parameter(name).is_some() && result.parameter(name).is_none())
            };
            if result.fractions.iter().any(has_lost_its_phase) {
                found.retain(|(kind, name), _| *kind != "parameters" || !is_coupling(name));
            }
            let shift = |(key, (value, _)): (&(&str, String), &(f64, _))| {
                let shift = found.get(key)?.0 - value;
                Some(if key.0 == "parameters" && key.1.ends_with("phase") { wrapped(shift) } else { shift })
                    .filter(|shift| shift.is_finite())
            };
            Ok(nominal.iter().map(shift).collect())
        };
        let key = |(source, name, change): &(&Source, &String, &Change)| {
            json!([source.name, name, varied(change).as_ref().map(Analysis::fingerprint).unwrap_or_default()])
        };
        let (settings, keys): (_, Vec<Value>) =
            (json!([options.seed, options.starts]), changes.par_iter().map(key).collect());
        let work = |index: usize| Ok(outcome(varied(changes[index].2)));
        let (outcomes, journal) =
            match self.divided(("systematics", "varying assumptions"), (&settings, &keys), options, work)? {
                ControlFlow::Continue(all) => all,
                ControlFlow::Break(shard) => return Ok(shard),
            };
        let mut outcomes = outcomes.into_iter();
        let sources: Vec<(&Source, Vec<Outcome>)> = sources
            .iter()
            .map(|source| (source, outcomes.by_ref().take(source.variations.len()).collect()))
            .collect();
        Ok(tabulated(&nominal, &sources).resuming(&journal))
    }
}

fn tabulated(
    nominal: &IndexMap<(&'static str, String), (f64, Option<f64>)>,
    sources: &[(&Source, Vec<Outcome>)],
) -> Study {
    let columns: indexmap::IndexSet<&str> =
        sources.iter().map(|(source, _)| source.column.as_str()).collect();
    let (mut result, mut rows) = (json!({"parameters": [], "fractions": [], "derived": []}), Vec::new());
    for (index, ((kind, name), (value, error))) in nominal.iter().enumerate() {
        let of_column = |column: &str| {
            sources
                .iter()
                .filter(|(source, _)| source.column == column)
                .filter_map(|(source, outcomes)| source.error(outcomes, index))
                .reduce(f64::hypot)
        };
        let errors: IndexMap<&str, Option<f64>> =
            columns.iter().map(|column| (*column, of_column(column))).collect();
        let total = errors.values().flatten().copied().reduce(f64::hypot);
        let relative = |shift: Option<f64>| Some(shift? / error.filter(|error| *error > 0.0)?);
        let cells = errors
            .values()
            .chain([&total])
            .map(|shift| relative(*shift).map_or("none".into(), |shift| fixed(shift, 2)));
        rows.push(
            std::iter::once(if *kind == "fractions" { format!("{name} (fraction)") } else { name.clone() })
                .chain(cells)
                .collect(),
        );
        let row = json!({"name": name, "value": value, "error": error, "sources": errors, "total": total, "total_in_errors": relative(total)});
        result[kind].as_array_mut().into_iter().for_each(|list| list.push(row.clone()));
    }
    let variation = |((name, _), outcome): (&(String, Change), &Outcome)| {
        let shifts = outcome
            .iter()
            .flatten()
            .zip(nominal.keys())
            .map(|(shift, (kind, name))| json!({"of": kind, "name": name, "shift": shift}));
        json!({"name": name, "failure": outcome.as_ref().err(), "shifts": shifts.collect::<Value>()})
    };
    result["sources"] = sources.iter().map(|(source, outcomes)| {
        json!({"source": source.name, "column": source.column, "combine": source.combine, "variations": source.variations.iter().zip(outcomes).map(variation).collect::<Value>()})
    }).collect();
    let failures = sources.iter().flat_map(|(source, outcomes)| {
        source
            .variations
            .iter()
            .zip(outcomes)
            .filter_map(|((name, _), outcome)| Some((&source.name, name, outcome.as_ref().err()?)))
    });
    let mut warnings: Vec<String> = failures
        .map(|(source, name, cause)| {
            format!("variation {name} of `{source}` failed, and is missing from the totals: {cause}")
        })
        .collect();
    result["failed"] = warnings.len().into();
    warnings.extend(sources.is_empty().then(|| "nothing was varied; give fixed values an `uncertainty`, or list `systematics` in a file for `--variations`".into()));
    let header = ["Quantity"].into_iter().chain(columns).chain(["Total"]);
    Study::new("systematics", "Systematic errors", result, warnings)
        .table(Table::of_numbers(header, rows))
        .paragraph(format!("In units of the statistical error, which includes the finite MC. Sources add in quadrature; {} fits were made.", sources.iter().map(|(_, outcomes)| outcomes.len()).sum::<usize>()))
}
