//! How some samples were read, in few lines.

use indexmap::{IndexMap, IndexSet};

use super::Sample;

/// The layouts and the cuts of more samples than this are summed up.
const MOST_LISTED: usize = 3;

impl Sample {
    fn unusual_layout(&self) -> Option<String> {
        self.file().filter(|file| !file.is_standard()).map(|file| file.layout())
    }

    fn removed(&self) -> u64 {
        self.file().map_or(0, |file| file.cut() - file.of_other_charge())
    }

    fn other_notes(&self) -> impl Iterator<Item = String> {
        let shared = self
            .shared_clauses
            .iter()
            .map(|clause| format!("{clause} of another sample is applied to this one too"));
        shared.chain(self.file().into_iter().flat_map(|file| file.notes()).cloned())
    }
}

fn about_cuts(samples: &[&Sample]) -> String {
    let removed: u64 = samples.iter().map(|sample| sample.removed()).sum();
    format!(
        "cuts and vetoes removed {removed} of {} events",
        samples.iter().map(|sample| sample.events()).sum::<u64>()
    )
}

/// Lists the notes on some samples. One that several have is given once.
pub(crate) fn merged(samples: &[&Sample]) -> Vec<String> {
    let mut owners = IndexMap::<String, IndexSet<&str>>::new();
    let unusual =
        Vec::from_iter(samples.iter().filter_map(|sample| Some((sample.name(), sample.unusual_layout()?))));
    for (name, layout) in &unusual {
        let summary = || format!("the first is read as {}; `argand check` shows how each is", unusual[0].1);
        owners
            .entry(if unusual.len() > MOST_LISTED { summary() } else { layout.clone() })
            .or_default()
            .insert(name);
    }
    let cut = Vec::from_iter(samples.iter().copied().filter(|sample| sample.removed() > 0));
    for together in cut.chunks(if cut.len() > MOST_LISTED { cut.len() } else { 1 }) {
        owners.entry(about_cuts(together)).or_default().extend(together.iter().map(|sample| sample.name()));
    }
    for sample in samples {
        sample.other_notes().for_each(|note| _ = owners.entry(note).or_default().insert(sample.name()));
    }
    let line = |(note, names): (String, IndexSet<&str>)| match names.len() {
        ..=MOST_LISTED => format!("{}: {note}", Vec::from_iter(names).join(", ")),
        count => format!("{} and {} more samples: {note}", names[0], count - 1),
    };
    owners.into_iter().map(line).collect()
}
