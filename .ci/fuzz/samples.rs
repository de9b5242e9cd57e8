//! What the targets for event files share.

use std::io::Write;

use argand_core::{Decay, FinalParticle, Silent};
use argand_samples::{BadEvents, Extras, Reading, SampleFile, inspect};

/// Inspects a file, and reads it as a sample of the decay in the tests' fixtures.
pub fn read(bytes: &[u8]) {
    // Handing work to another thread would cost more than doing it. Only the first call succeeds.
    let _ = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global();
    let mut file = tempfile::NamedTempFile::new().expect("a temporary file");
    file.write_all(bytes).expect("room for a temporary file");
    let particle =
        |(label, mass): (&str, f64)| FinalParticle { label: label.into(), particle: label.into(), mass };
    let finals = [("Km", 0.493677), ("Kp", 0.493677), ("pip", 0.13957)].map(particle).into();
    let decay = Decay { parent: "Ds+".into(), parent_mass: 1.96835, finals, ..Decay::default() };
    let mut reading = Reading::default();
    reading.bad_events = BadEvents::Drop;
    let inspected = inspect(&[file.path()]).map(|found| found.to_string()).map_err(|error| error.to_string());
    assert!(
        inspected.is_ok()
            || inspected.is_err_and(|message| message.contains(&*file.path().to_string_lossy()))
    );
    if let Ok(Ok(audit)) = SampleFile::open(&[file.path()], &decay, &reading, &Extras::default())
        .map(|sample| sample.audit(&Silent))
    {
        assert!(audit.sum_of_weights.is_finite() && audit.kept + audit.dropped == audit.events);
    }
}
