//! Quantities that follow from a fit, with errors from the same pseudoexperiments as its fractions.

use std::path::PathBuf;
use std::sync::Arc;

use argand_core::random::{Purpose, stream};
use argand_core::{
    AmplitudeSource, Coordinates, Expression, ExpressionError, Jet, Point, Symbol, Viewed, hint,
};
use argand_fractions::{Distribution, FractionValues, Neighbourhood, Uncertainty};
use indexmap::IndexMap;
use ndarray::{Array1, Array2};
use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::json;

use super::{Study, observables};
use crate::analysis::{Channel, Merged};
use crate::error::{Error, Result};
use crate::fit::{Fit, wrapped};
use crate::fractions::{Fraction, Interference};
use crate::json::{JsonFile, Place};
use crate::model::Model;
use crate::options::Options;
use crate::result::Derived;
use crate::tables::derived_table;

/// What [`Fit::derive`] and [`Model::derive`] add to the polarisations and the analysis's own `derived` list.
/// Start from the default and set the fields that matter.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Derivation {
    /// Names, and expressions in parameters and `fraction('NAME')`.
    pub expressions: Vec<(String, String)>,
    /// For each data set, the events that were generated for its MC; they give its efficiency.
    pub generated: Vec<u64>,
    /// A JSON file of yields, which with the efficiencies give branching fractions.
    pub yields: Option<PathBuf>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
struct Measured {
    value: f64,
    #[serde(default)]
    error: f64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Yields {
    #[serde(default, rename = "format")]
    _format: u64,
    signal: Measured,
    /// One measurement, or one for each data set.
    tag: serde_json::Value,
    daughters: Option<Measured>,
    #[serde(default)]
    sub_decays: IndexMap<String, Measured>,
}

/// Reads an expression whose inputs are the `parameters`, and then the `fractions`.
pub(crate) fn parse(
    text: &str,
    parameters: &[&str],
    fractions: &[String],
) -> Result<Expression, ExpressionError> {
    Expression::parse_with(text, parameters, &mut |symbol| match &symbol {
        Symbol::Call { function: "fraction", arguments } if arguments.len() == 1 => {
            let position = fractions
                .iter()
                .position(|name| name == arguments[0])
                .map(|position| parameters.len() + position);
            position.ok_or_else(|| {
                ExpressionError::Refused(format!(
                    "`{}` is not a component or a group; {}",
                    arguments[0],
                    hint(arguments[0], fractions)
                ))
            })
        }
        _ => symbol.position_in(parameters),
    })
}

/// A quantity at the fitted values, and then in each pseudoexperiment.
type Series = Array1<f64>;

/// The pseudoexperiments of a fit's models.
struct Draws<'a> {
    channels: &'a [Channel],
    merged: &'a Merged,
    coordinates: Coordinates,
    /// The fitted values first.
    points: Vec<Point>,
    /// Of each point: the parameters as results show them, and then the fractions.
    inputs: Vec<Vec<Jet>>,
    fraction_names: Vec<String>,
    seed: u64,
}

fn sources(channels: &[Channel], merged: &Merged, point: &Point) -> Vec<Arc<dyn AmplitudeSource>> {
    let viewed = |(channel, view): (&Channel, &Arc<argand_core::View>)| {
        Arc::new(Viewed { source: channel.model.physics().compiled(point.through(view)), view: view.clone() })
            as _
    };
    channels.iter().zip(&merged.views).map(viewed).collect()
}

fn neighbourhoods<'a>(
    channels: &[Channel],
    sources: &'a [Arc<dyn AmplitudeSource>],
    centre: &Point,
    fractions: &[Fraction],
    interference: &[Interference],
) -> Result<Vec<Neighbourhood<'a>>> {
    let near = |(channel, source): (&Channel, &'a Arc<dyn AmplitudeSource>)| {
        let is_own = |model: &Option<String>| model.as_ref().is_none_or(|name| *name == channel.name);
        let central = FractionValues {
            fractions: fractions.iter().filter(|own| is_own(&own.model)).map(|own| own.value).collect(),
            interference: interference.iter().filter(|own| is_own(&own.model)).map(|own| own.value).collect(),
        };
        Neighbourhood::new(&**source, centre, &central).map_err(|error| channel.model.error(error))
    };
    channels.iter().zip(sources).map(near).collect()
}

impl<'a> Draws<'a> {
    /// `covariance` gives that of the variables, if there is one.
    fn new(
        channels: &'a [Channel],
        merged: &'a Merged,
        central: (&[Fraction], &[Interference]),
        covariance: impl FnOnce(&Coordinates) -> Option<Array2<f64>>,
        options: &Options,
    ) -> Result<Self> {
        let coordinates =
            Coordinates::new(merged.parameters.clone()).map_err(|error| channels[0].model.error(error))?;
        let (start, covariance) = (coordinates.start(), covariance(&coordinates));
        let (centre, sources) =
            (coordinates.values(&start), sources(channels, merged, &coordinates.jets(&start)));
        let near = neighbourhoods(channels, &sources, &centre, central.0, central.1)?;
        let uncertainty = covariance.map(|covariance| Uncertainty::new(&coordinates, &covariance));
        let drawn = uncertainty
            .iter()
            .flat_map(|own| (0..options.draws).map(move |index| own.draw(options.seed, index)));
        let shown = coordinates.shown(&centre);
        let with_inputs = |point: Point| {
            let parameters =
                merged.parameters.iter().zip(coordinates.shown(&point)).map(|((id, own), value)| {
                    if own.periodic { shown[id.0] + wrapped(value - shown[id.0]) } else { value }
                });
            let fractions: Vec<FractionValues> =
                near.iter().map(|near| near.at(&point)).collect::<Option<_>>()?;
            let inputs = parameters
                .chain(fractions.into_iter().flat_map(|own| own.fractions))
                .map(Jet::from)
                .collect();
            Some((point, inputs))
        };
        let (points, inputs) = std::iter::once(centre.clone())
            .chain(drawn)
            .collect::<Vec<_>>()
            .into_par_iter()
            .filter_map(with_inputs)
            .unzip();
        Ok(Self {
            channels,
            merged,
            coordinates,
            points,
            inputs,
            fraction_names: central.0.iter().map(|own| own.name.clone()).collect(),
            seed: options.seed,
        })
    }

    fn expression(&self, name: &str, text: &str) -> Result<Series> {
        let expression = parse(text, &self.merged.parameters.names(), &self.fraction_names)
            .map_err(|error| Error::option(format!("--expression {name}"), error))?;
        Ok(self.inputs.iter().map(|inputs| expression.evaluate(inputs).number()).collect())
    }

    /// To first order in the variables.
    fn linear(&self, jet: &Jet) -> Series {
        let at = |point: &Point| {
            jet.slopes().fold(jet.number(), |sum, (variable, slope)| {
                sum + slope.get(0) * (point.x()[variable] - self.points[0].x()[variable])
            })
        };
        self.points.iter().map(at).collect()
    }

    /// A measurement that is independent of the fit, and of others with another `index`.
    fn independent(&self, Measured { value, error }: Measured, index: u64) -> Series {
        let mut generator = stream(self.seed, Purpose::Inputs, index);
        (0..self.points.len())
            .map(
                |draw| {
                    if draw == 0 { value } else { value + error * generator.sample::<f64, _>(StandardNormal) }
                },
            )
            .collect()
    }

    fn polarisations(&self) -> Result<Vec<(String, Series)>> {
        let (slopes, mut found) = (self.coordinates.slopes(&self.coordinates.start()), Vec::new());
        for (channel, view) in self.channels.iter().zip(&self.merged.views) {
            let prefix = if self.channels.len() > 1 { format!("{}.", channel.name) } else { String::new() };
            for (name, shares) in observables::polarisations(
                &channel.model,
                [&self.points[0].through(view), &slopes.through(view)],
            )? {
                found.extend(
                    ["longitudinal", "parallel", "perpendicular"]
                        .iter()
                        .zip(&shares)
                        .map(|(kind, share)| (format!("{prefix}{name}.{kind}"), self.linear(share))),
                );
            }
        }
        Ok(found)
    }

    /// B = N_signal / (Σ N_tag ε · B_daughters), and each component's.
    fn branching_fractions(&self, file: &JsonFile, efficiencies: &[Series]) -> Result<Vec<(String, Series)>> {
        file.require_format(1)?;
        let (yields, fault): (Yields, _) =
            (file.typed()?, |key: &str, message: String| file.error(Place::of(&[key]).fault(message)));
        let tags: Vec<Measured> =
            crate::json::typed(&if yields.tag.is_array() { yields.tag } else { json!([yields.tag]) })
                .map_err(|own| fault("tag", own.message))?;
        if tags.len() != efficiencies.len() || self.channels.len() > 1 {
            return Err(fault(
                "tag",
                format!(
                    "give one tag yield for each of the {} data sets, which must have one model",
                    efficiencies.len()
                ),
            ));
        }
        let mut index = 1000;
        let mut drawn = |key: &str, own: Measured, most: f64| {
            index += 1;
            let is_sound = own.value > 0.0 && own.value <= most && own.error >= 0.0;
            is_sound.then(|| self.independent(own, index)).ok_or_else(|| {
                fault(
                    key,
                    format!(
                        "{} ± {} is impossible; yields are positive, and branching fractions run from 0 to 1",
                        own.value, own.error
                    ),
                )
            })
        };
        let mut expected = Series::zeros(self.points.len());
        for (tag, efficiency) in tags.into_iter().zip(efficiencies) {
            expected += &(drawn("tag", tag, f64::MAX)? * efficiency);
        }
        let certain = Measured { value: 1.0, error: 0.0 };
        let whole = drawn("signal", yields.signal, f64::MAX)?
            / expected
            / drawn("daughters", yields.daughters.unwrap_or(certain), 1.0)?;
        if let Some(unknown) = yields.sub_decays.keys().find(|name| !self.fraction_names.contains(name)) {
            return Err(fault(
                "sub_decays",
                format!("`{unknown}` is not a component or a group; {}", hint(unknown, &self.fraction_names)),
            ));
        }
        let (first, mut found) =
            (self.merged.parameters.iter().count(), vec![("branching_fraction".to_owned(), whole.clone())]);
        for (position, name) in (first..).zip(&self.fraction_names) {
            let fraction: Series = self.inputs.iter().map(|inputs| inputs[position].number()).collect();
            found.push((
                format!("{name}.branching_fraction"),
                fraction * &whole
                    / drawn("sub_decays", yields.sub_decays.get(name).copied().unwrap_or(certain), 1.0)?,
            ));
        }
        Ok(found)
    }
}

fn summarised((name, series): (String, Series)) -> Derived {
    let spread = Distribution::of(series.iter().skip(1).copied().filter(|value| value.is_finite()).collect());
    Derived {
        name,
        value: series.first().copied().unwrap_or(f64::NAN),
        error: spread.map(|own| own.sigma),
        error_low: spread.map(|own| own.quantile_50 - own.quantile_16),
        error_high: spread.map(|own| own.quantile_84 - own.quantile_50),
    }
}

/// The first so many are the user's `expressions`.
fn study(found: Vec<(String, Series)>, expressions: usize) -> Result<Study> {
    let derived = &found.into_iter().map(summarised).collect::<Vec<_>>();
    let is_clashing = |own: &&Derived| {
        own.name.is_empty() || derived.iter().filter(|other| other.name == own.name).count() > 1
    };
    if let Some(own) = derived[..expressions].iter().find(is_clashing) {
        return Err(Error::option(
            "--expression",
            format!("the name `{}` is empty, or is another quantity's too; give each its own", own.name),
        ));
    }
    let is_impossible =
        |own: &&Derived| own.name == "branching_fraction" && (own.value > 1.0 || own.error > Some(own.value));
    let impossible = derived.iter().find(is_impossible).map(|_| {
        "the branching fraction is above 1, or smaller than its error; check the yields and `--generated`"
            .into()
    });
    let undefined = derived.iter().filter(|own| !own.value.is_finite()).map(|own| {
        format!("`{}` is not a finite number; check its expression for a division by zero", own.name)
    });
    let warnings = undefined.chain(impossible).chain(
        derived
            .is_empty()
            .then(|| "there is nothing to derive; give `--expression`, or for a fit `--generated`".into()),
    );
    Ok(Study::new("derived", "Derived quantities", json!({"derived": derived}), warnings.collect())
        .table(derived_table(derived)))
}

impl Model {
    /// The derived quantities at the model's values, without errors.
    pub fn derive(&self, how: &Derivation, options: &Options) -> Result<Study> {
        if !how.generated.is_empty() || how.yields.is_some() {
            return Err(Error::option(
                "--generated",
                "an efficiency needs MC; give the folder of a fit, not a model",
            ));
        }
        let (channels, fractions) = (
            [Channel { name: String::new(), model: self.clone(), gen_mc: None }],
            crate::fractions(self, options)?,
        );
        let merged = Merged::new(&channels)?;
        let draws = Draws::new(
            &channels,
            &merged,
            (&fractions.fractions, &fractions.interference),
            |_| None,
            options,
        )?;
        let expressions: Vec<_> = how
            .expressions
            .iter()
            .map(|(name, text)| Ok((name.clone(), draws.expression(name, text)?)))
            .collect::<Result<_>>()?;
        study([expressions, draws.polarisations()?].concat(), how.expressions.len())
    }
}

impl Fit {
    /// Each channel's fractions near the fitted values, which are `centre` to the `sources`.
    pub(super) fn neighbourhoods<'a>(
        &self,
        sources: &'a [Arc<dyn AmplitudeSource>],
        centre: &Point,
    ) -> Result<Vec<Neighbourhood<'a>>> {
        neighbourhoods(&self.channels, sources, centre, &self.result.fractions, &self.result.interference)
    }

    fn draws(&self, options: &Options) -> Result<Draws<'_>> {
        let result = &self.result;
        // The models' parameters lead the result's.
        let covariance = |coordinates: &Coordinates| {
            let jacobian = coordinates.start_jacobian();
            let whole = Array2::from_shape_fn(jacobian.dim(), |(i, j)| {
                result.covariance[i][j] + result.covariance_mc[i][j]
            });
            result.status.has_covariance().then(|| jacobian.dot(&whole).dot(&jacobian.t()))
        };
        Draws::new(
            &self.channels,
            &self.merged,
            (&result.fractions, &result.interference),
            covariance,
            options,
        )
    }

    /// The analysis's own `derived` list.
    fn own_expressions(&self) -> IndexMap<String, String> {
        IndexMap::deserialize(&self.result.provenance.analysis["derived"]).unwrap_or_default()
    }

    pub(crate) fn own_derived(&self, options: &Options) -> Result<Vec<Derived>> {
        let expressions = self.own_expressions();
        let Some(draws) = (!expressions.is_empty()).then(|| self.draws(options)).transpose()? else {
            return Ok(Vec::new());
        };
        expressions
            .into_iter()
            .map(|(name, text)| Ok(summarised((name.clone(), draws.expression(&name, &text)?))))
            .collect()
    }

    /// Expressions, polarisations, efficiencies and branching fractions, with their errors.
    pub fn derive(&self, how: &Derivation, options: &Options) -> Result<Study> {
        options.check(self.result.fractions.len())?;
        let (draws, expressions) =
            (self.draws(options)?, self.own_expressions().into_iter().chain(how.expressions.clone()));
        let mut found: Vec<(String, Series)> = expressions
            .map(|(name, text)| Ok((name.clone(), draws.expression(&name, &text)?)))
            .collect::<Result<_>>()?;
        let named = found.len();
        found.extend(draws.polarisations()?);
        if !how.generated.is_empty() || how.yields.is_some() {
            if how.generated.len() != self.result.datasets.len() {
                return Err(Error::option(
                    "--generated",
                    format!(
                        "give it once for each of the {} data sets: the events that were generated for its MC",
                        self.result.datasets.len()
                    ),
                ));
            }
            let (analysis, slopes, mut efficiencies) =
                (self.baseline(options)?, draws.coordinates.slopes(&draws.coordinates.start()), Vec::new());
            let sources = sources(&self.channels, &self.merged, &slopes);
            for (index, (set, generated)) in (0..).zip(analysis.datasets.iter().zip(&how.generated)) {
                let (efficiency, error) = observables::efficiency(
                    set,
                    (analysis.model_of(set), &*sources[set.channel]),
                    [&draws.points[0], &slopes],
                    *generated,
                    options,
                )?;
                let series =
                    draws.linear(&efficiency) + draws.independent(Measured { value: 0.0, error }, index);
                found.push((
                    if how.generated.len() > 1 {
                        format!("{}.efficiency", set.name)
                    } else {
                        "efficiency".into()
                    },
                    series.clone(),
                ));
                efficiencies.push(series);
            }
            found.extend(
                how.yields
                    .as_ref()
                    .map(|path| draws.branching_fractions(&JsonFile::read(path)?, &efficiencies))
                    .transpose()?
                    .into_iter()
                    .flatten(),
            );
        }
        Ok(study(found, named)?.paragraph_if(self.result.blinding_remark()).paragraph(format!(
            "Errors come from {} pseudoexperiments, and include the finite MC.",
            draws.points.len() - 1
        )))
    }
}
