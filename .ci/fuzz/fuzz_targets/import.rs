//! Any text is imported or refused. It is also what each file that it names holds.

#![no_main]

use argand_foreign::{ImportOptions, Source};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let options = ImportOptions::default();
    let read = |_: &_| Ok(text.into());
    let _ = Source { path: "file".as_ref(), text, options: &options, read: &read, intensities: &|_, _| Ok(Vec::new()) }.import();
});
