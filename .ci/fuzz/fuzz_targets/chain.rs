//! A chain that is accepted prints as text that gives the same chain.

#![no_main]

use argand_chains::ChainText;

libfuzzer_sys::fuzz_target!(|text: &str| if let Ok(chain) = text.parse::<ChainText>() {
    let printed = chain.to_string();
    assert_eq!(printed.parse::<ChainText>().map(|again| again.to_string()).ok(), Some(printed));
});
