//! What is kept of an MC sample after its first reading.
//!
//! The overlaps always come from every event. The finite-MC errors and the bins of the goodness of fit need only about
//! a percent, so a sample that is much larger than the data is thinned for them. An event's chance to be kept follows
//! its importance, so the few events on a narrow peak all stay.

/// The errors keep so many events for each of the data's, which adds about a fifth to a bin's variance.
const FOR_ERRORS_PER_EVENT: u64 = 8;
const FEWEST_FOR_ERRORS: u64 = 100_000;
/// The most events that a thinned sample has, at about 150 bytes each.
const MOST_THINNED: u64 = 2_000_000;
/// The first steps of a fit with floating shapes keep as many events as the data have, but at least so many.
const FEWEST_FOR_STEPS: u64 = 16_000;
/// The bytes of amplitudes that are kept if each step needs them, and if only the errors do.
const CACHE_FOR_STEPS: u64 = 4 << 30;
const CACHE_FOR_ERRORS: u64 = 192 << 20;

/// What a fit wants of its MC after the first reading.
#[derive(Clone, Copy, Debug)]
pub struct McNeeds {
    /// Whether each step sums over the events, as it does with floating shapes or a learned background.
    pub at_each_step: bool,
    /// Whether other data sets have the same events, so that all must see each of them.
    pub is_shared: bool,
}

/// How much of an MC sample is kept.
#[derive(Clone, Copy, Debug, Default)]
pub struct McMemory {
    /// Every event's amplitudes are kept if each process's share of them takes no more bytes than this. Otherwise the
    /// sample is read again when it is needed.
    pub cache_bytes: u64,
    /// Whether no step of the fit needs those amplitudes, so that they need not be exact.
    pub is_only_for_errors: bool,
    /// This share of the events is kept for the errors, in place of them all.
    pub for_errors: Option<f64>,
    /// This share is kept for the first steps of a fit whose shapes float.
    pub for_steps: Option<f64>,
}

impl McMemory {
    /// Keeps every event's amplitudes, if they fit in 4 GiB.
    pub const ALL: Self =
        Self { cache_bytes: CACHE_FOR_STEPS, is_only_for_errors: false, for_errors: None, for_steps: None };

    /// Chooses what to keep, for samples of these sizes.
    pub fn new(needs: McNeeds, data_events: u64, mc_events: u64) -> Self {
        let share = |wanted: u64, largest: f64| {
            Some(wanted as f64 / mc_events as f64).filter(|share| *share < largest && wanted <= MOST_THINNED)
        };
        let for_errors = share(FEWEST_FOR_ERRORS.max(FOR_ERRORS_PER_EVENT * data_events), 0.6)
            .filter(|_| !needs.is_shared);
        let cache_bytes = match needs {
            McNeeds { at_each_step: true, .. } => CACHE_FOR_STEPS,
            _ if for_errors.is_none() => CACHE_FOR_ERRORS,
            _ => 0,
        };
        Self {
            cache_bytes,
            is_only_for_errors: !needs.at_each_step,
            for_errors,
            for_steps: share(FEWEST_FOR_STEPS.max(data_events), 0.25),
        }
    }

    /// Returns what a fit keeps if it gives no errors.
    #[must_use]
    pub fn without_errors(self) -> Self {
        let cache_bytes = if self.is_only_for_errors { 0 } else { self.cache_bytes };
        Self { cache_bytes, for_errors: None, ..self }
    }
}
