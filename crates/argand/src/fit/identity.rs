//! What tells one fit from another, wherever its files are. Stored studies hold these checksums, so what they are taken
//! over must not change.

use serde_json::{Value, json};

use super::Fit;
use crate::analysis::forget_places;
use crate::analysis::yields::Yields;
use crate::fit::result::{FitResult, FittedParameter};

fn checksum(value: &Value) -> u32 {
    crc32fast::hash(value.to_string().as_bytes())
}

impl FitResult {
    /// Covers the likelihood and its minimum, on which every study depends.
    pub(crate) fn fingerprint(&self) -> u32 {
        let identifying = |parameter: &FittedParameter| {
            let mut keys = json!(parameter);
            let is_kept =
                |key: &str| ["name", "value", "error", "error_mc", "correction", "blinded"].contains(&key);
            keys.as_object_mut().into_iter().for_each(|keys| keys.retain(|key, _| is_kept(key)));
            keys
        };
        let parameters: Value = self.parameters.iter().map(identifying).collect();
        let minimum = checksum(&json!([self.nll, parameters, self.provenance.probes]));
        if self.provenance.method == 0 {
            return minimum;
        }
        let samples = Vec::from_iter(self.provenance.samples.iter().map(|sample| &sample.content));
        let fractions =
            Vec::from_iter(self.fractions.iter().map(|fraction| (&fraction.name, fraction.value)));
        checksum(&json!([minimum, samples, fractions]))
    }

    /// Covers what the analysis says besides: its derived quantities, its variations and its pseudoexperiments.
    fn settings(&self) -> u32 {
        let provenance = &self.provenance;
        let mut analysis = provenance.analysis.clone();
        forget_places(&mut analysis["datasets"]);
        checksum(&json!([
            analysis["datasets"],
            analysis["derived"],
            analysis["systematics"],
            provenance.seed,
            provenance.draws
        ]))
    }

    /// Whether what is made of the other result is true of this one too.
    pub(crate) fn is_of_same_analysis(&self, other: &Self) -> bool {
        self.fingerprint() == other.fingerprint() && self.settings() == other.settings()
    }
}

impl Fit {
    /// Covers what systematic errors and derived quantities depend on besides the likelihood. A model in the folder may
    /// be given other uncertainties after the fit.
    pub(crate) fn assumptions(&self) -> u32 {
        let parameters = self.merged.parameters.iter();
        let uncertainties =
            parameters.filter_map(|(_, parameter)| Some((&parameter.name, parameter.uncertainty?)));
        checksum(&json!([self.result.settings(), Vec::from_iter(uncertainties)]))
    }

    /// Covers the analysis's `generated` and `yields`, with the contents of any file. It is 0 if there are none.
    pub(crate) fn yields_fingerprint(&self) -> u32 {
        let yields = self
            .analysis_key("yields")
            .map(|entry| Yields::entry_behind(&entry).map(|yields| yields.value).ok());
        let generated = self.analysis_key("generated").map(|entry| entry.value);
        if yields.is_none() && generated.is_none() { 0 } else { checksum(&json!([yields, generated])) }
    }
}
