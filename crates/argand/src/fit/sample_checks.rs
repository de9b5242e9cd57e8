//! Whether the samples of a fit are large enough, and are what their flags say.

use argand_core::{AmplitudeSource, ComplexJet};
use argand_fractions::{Integrals, Precision};
use argand_likelihood::{EventLikelihood, Gram};

use crate::model::Model;
use crate::output::is_same_file;
use crate::sample::Sample;

/// With fewer effective events for each free parameter, the likelihood is far from Gaussian.
const EVENTS_PER_PARAMETER: f64 = 5.0;
/// An efficiency rarely favours the model's peaks by more than this factor.
const LARGEST_ENRICHMENT: f64 = 4.0;

/// The starting model's mean intensity over the MC, divided by that over flat phase space.
fn enrichment(model: &Model, mc: &Gram) -> Option<f64> {
    let (point, frozen) = (model.point(), model.frozen_source());
    let mean = |source: &dyn AmplitudeSource, gram: &Gram| {
        gram.total(&source.couplings(&point).iter().map(ComplexJet::number).collect::<Vec<_>>()) / gram.weight
    };
    Some(
        mean(model.source(), mc)
            / mean(frozen, &Integrals::internal(frozen, &point, Precision::Rough).ok()?.gram()),
    )
}

pub(super) fn warnings(
    model: &Model,
    [data, mc]: [&Sample; 2],
    likelihood: &EventLikelihood<'_>,
) -> Vec<String> {
    let mut warnings: Vec<String> = data.warning().into_iter().chain(mc.warning()).collect();
    let (events, free) = (likelihood.totals().effective_events(), model.coordinates().free().len());
    if events < EVENTS_PER_PARAMETER * free as f64 {
        warnings.push(format!(
            "the data amount to {events:.0} effective events for {free} free parameters, too few for the errors to be right; \
             fix some parameters, and if the data are weighted look for outlying weights"
        ));
    }
    let (normalisation, mc_events) =
        (likelihood.normalisation(), likelihood.normalisation().effective_events());
    if data.file().zip(mc.file()).is_some_and(|(data, mc)| is_same_file(data.path(), mc.path())) {
        warnings.push("`--data` and `--mc` are the same file, so the fit means nothing; `--mc` takes simulated phase space".into());
    } else if let Some(factor) =
        enrichment(model, normalisation.starting_gram()).filter(|factor| *factor > LARGEST_ENRICHMENT)
    {
        warnings.push(format!(
            "the MC is {factor:.0} times as rich in the model's peaks as phase space is, which the fit takes for efficiency; \
             `--mc` must be generated flat (`generate --flat`), so check that it was, and that it is not swapped with `--data`"
        ));
    } else if mc_events < events && free > 0 {
        warnings.push(format!(
            "weighted by the model, the MC amounts to {mc_events:.0} events against the data's {events:.0}, so its fluctuations can exceed the \
             errors, which leave them out; use at least {:.0} times as much MC",
            (5.0 * events / mc_events).ceil()
        ));
    }
    warnings
}
