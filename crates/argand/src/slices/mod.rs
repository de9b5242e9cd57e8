//! The mass-independent fit: constant waves, fitted anew in each slice of a variable.

mod crossing;
mod narrowing;
mod shown;
mod solutions;

use argand_core::{Observable, Variable};
use argand_samples::Condition;
use serde::Serialize;

use self::solutions::{Solution, Wave};
use crate::analysis::Analysis;
use crate::chi2::report::Chi2Report;
use crate::error::{Error, Result, require_within};
use crate::fit::result::{FittedParameter, Status};
use crate::sample::options::Options;
use crate::study::quietly;

const MOST_SLICES: u64 = 500;

/// How [`Analysis::slices`] divides the events. Start from [`Slices::new`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Slices {
    /// A mass or an angle, written like `m(Km,Kp)`.
    pub variable: String,
    /// The edges of the slices, in rising order.
    pub edges: Vec<f64>,
}

/// The fit of one slice.
#[derive(Serialize)]
struct Slice {
    low: f64,
    high: f64,
    status: SliceStatus,
    events: u64,
    /// The signal events, divided by the efficiency.
    corrected_events: Option<f64>,
    nll: Option<f64>,
    parameters: Vec<FittedParameter>,
    /// These are taken inside the slice.
    fractions: Vec<Wave>,
    minima: Vec<Solution>,
    warnings: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum SliceStatus {
    /// It could not be fitted at all, as when it is empty.
    Failed,
    #[serde(untagged)]
    Fitted(Status),
}

impl Slice {
    fn failed([low, high]: [f64; 2], cause: String) -> Self {
        Self {
            low,
            high,
            status: SliceStatus::Failed,
            events: 0,
            corrected_events: None,
            nll: None,
            parameters: Vec::new(),
            fractions: Vec::new(),
            minima: Vec::new(),
            warnings: vec![cause],
        }
    }

    fn is_trusted(&self) -> bool {
        self.status == SliceStatus::Fitted(Status::Converged)
    }
}

impl Slices {
    /// Describes slices of a `variable` between these `edges`.
    pub fn new(variable: impl Into<String>, edges: impl Into<Vec<f64>>) -> Self {
        Self { variable: variable.into(), edges: edges.into() }
    }

    fn checked_variable(&self, analysis: &Analysis) -> Result<Observable> {
        let model = &analysis.channels[0].model;
        if analysis.channels.len() > 1
            || model.coordinates().parameters().iter().any(|(_, parameter)| parameter.blinding.is_on())
        {
            return Err(analysis.error("slices are fitted with one model that is not blinded; give them that model's data sets alone"));
        }
        let decay = model.source().decay();
        let observable =
            Observable::parse(&self.variable, decay).map_err(|error| Error::option("--var", error))?;
        let Variable { images, range: [least, most], .. } = Variable::new(observable, decay);
        if images.len() > 1 {
            let message = "identical particles give each event several values of this variable, so no wave is constant in a slice; give the wave a `spline` lineshape in a fit of all events";
            return Err(Error::option("--var", message));
        }
        require_within("the number of --edges", self.edges.len() as u64, [2, MOST_SLICES + 1])?;
        let is_sound = |slice: &[f64]| {
            slice[0] < slice[1] && slice[0] < most && slice[1] > least && (slice[1] - slice[0]).is_finite()
        };
        if !self.edges.windows(2).all(is_sound) {
            let message = format!(
                "give them in rising order, so that each slice covers some of {least:.4} to {most:.4}, the limits of {}",
                self.variable
            );
            return Err(Error::option("--edges", message));
        }
        Ok(observable)
    }
}

impl Analysis {
    fn fit_slice(
        &self,
        variable: &str,
        edges: [f64; 2],
        constant: &[usize],
        options: &Options,
    ) -> Result<Slice> {
        let text = format!("{variable} >= {} and {variable} < {}", edges[0], edges[1]);
        let inside = Condition::parse(&text, self.channels[0].model.source().decay())
            .map_err(|error| Error::option("--var", error))?;
        let narrowed = self.narrowed(&text, &inside, options)?.without_imitable(constant, options)?;
        let reference = &self.channels[0].model.component_names()[constant.first().copied().unwrap_or(0)];
        let solved = narrowed.solved(&inside, reference, options)?;
        let result = solved.fit.result();
        let corrected_events = self.corrected_events(&solved.fit, &inside, options)?;
        Ok(Slice {
            status: SliceStatus::Fitted(result.status),
            events: result.datasets.iter().map(|set| set.events).sum(),
            corrected_events: Some(corrected_events),
            nll: Some(result.nll),
            parameters: result.parameters.clone(),
            fractions: solved.waves,
            minima: solved.solutions,
            warnings: result.warnings.clone(),
            ..Slice::failed(edges, String::new())
        })
    }

    /// Fits each slice of a variable by itself. Where that is a mass, constant waves take the place of its resonances.
    /// Other shapes are held at their values.
    pub fn slices(&self, how: &Slices, options: &Options) -> Result<Chi2Report> {
        let observable = how.checked_variable(self)?;
        let subset = if let Observable::Mass(subset) | Observable::MassSquared(subset) = observable {
            Some(subset)
        } else {
            None
        };
        let model = subset
            .iter()
            .try_fold(self.channels[0].model.clone(), |model, subset| model.with_constant_waves(*subset))?;
        let constant =
            subset.map(|subset| crossing::constant_waves(&model, subset)).transpose()?.unwrap_or_default();
        let analysis = self.with_model(0, model.with_shapes_fixed()?)?;
        analysis.audited(options)?;
        analysis.prepare_backgrounds(options)?;
        options.progress.begin("fitting slices", how.edges.len() as u64 - 1);
        let fit = |edges: &[f64]| {
            let edges = [edges[0], edges[1]];
            let slice = analysis.fit_slice(&how.variable, edges, &constant, &quietly(options));
            options.progress.advance(1);
            slice.unwrap_or_else(|error| Slice::failed(edges, error.to_string()))
        };
        let slices = Vec::from_iter(how.edges.windows(2).map(fit));
        Ok(shown::report(
            &slices,
            &observable,
            &analysis.channels[0].model,
            constant.first().copied().unwrap_or(0),
        )
        .with_inputs(self.input_files()))
    }
}
