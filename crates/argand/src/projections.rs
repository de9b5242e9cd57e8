//! A fit's histograms.

use argand_core::{Observable, Variable};
use argand_report::{Dalitz, Plan, Projection, Request, project};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, require_within};
use crate::fit::Fit;
use crate::options::Options;
use crate::sample::Sample;

/// The format of `histograms.json`.
pub(crate) const FORMAT: u64 = 1;
const MAX_BINS: u64 = 2000;
const MAX_VARIABLES: u64 = 100;

/// Which projections to make. The default is the standard set.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Selection {
    /// Such as `m(Km,Kp)`, `s(Km,pip)` or `cos_helicity(Km,Kp)`. If there are none: every mass and angle, a
    /// close-up of each narrow peak, and for three bodies the Dalitz plot.
    pub variables: Vec<String>,
    /// By default from 20 to 100, rising with the number of events.
    pub bins: Option<u64>,
    /// For the named variables; by default their kinematic limits.
    pub range: Option<[f64; 2]>,
}

/// Data beside the fit: the contents of `histograms.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Histograms {
    /// The version of this layout.
    pub format: u64,
    /// In one variable each.
    pub projections: Vec<Projection>,
    /// For three bodies.
    pub dalitz: Option<Dalitz>,
}

impl Fit {
    /// Projects the data and the fitted model, which is `mc` weighted by its intensity.
    pub fn project(
        &self,
        data: &Sample,
        mc: &Sample,
        selection: &Selection,
        options: &Options,
    ) -> Result<Histograms> {
        let (source, point) = (self.model().frozen_source(), self.model().point());
        [data, mc].iter().try_for_each(|sample| sample.require_decay_of(self.model()))?;
        require_within("--bins", selection.bins.unwrap_or(1), [1, MAX_BINS])?;
        require_within("the number of --var", selection.variables.len() as u64, [0, MAX_VARIABLES])?;
        let bins = selection.bins.map(|bins| bins as usize);
        let request = |text: &String| {
            let observable = Observable::parse(text, source.decay())
                .map_err(|error| Error::option(format!("--var {text}"), error))?;
            let variable = Variable::new(observable, source.decay());
            let [least, most] = variable.range;
            if selection.range.is_some_and(|[low, high]| {
                !(high - low).is_finite() || low.max(least) + 1e-9 > high.min(most)
            }) {
                return Err(Error::option(
                    "--range",
                    format!(
                        "give a lower and then a higher value, covering some of {least:.4} to {most:.4}, the limits of {text}"
                    ),
                ));
            }
            Ok(Request {
                variable,
                range: selection.range,
                bins: bins.unwrap_or(Plan::bins_for(data.events())),
            })
        };
        let plan = match (selection.variables.as_slice(), selection.range) {
            ([], Some(_)) => {
                return Err(Error::option("--range", "say with `--var` which variable this is the range of"));
            }
            ([], None) => Plan::standard(source, &point, data.events(), bins),
            (variables, _) => {
                Plan { requests: variables.iter().map(request).collect::<Result<_>>()?, dalitz: None }
            }
        };
        let streams = [
            data.watched("projecting data", &*options.progress),
            mc.watched("projecting MC", &*options.progress),
        ];
        let (projections, dalitz) =
            project(source, &point, [&streams[0], &streams[1]], &plan).map_err(Error::from_stream)?;
        Ok(Histograms { format: FORMAT, projections, dalitz })
    }
}
