//! Text samples. Parquet and Arrow are left to their own libraries' fuzzers.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| if ![&b"PAR1"[..], b"ARROW1", &[0xFF; 4]]
    .iter()
    .any(|magic| bytes.starts_with(magic))
{
    argand_fuzz::read(bytes)
});
