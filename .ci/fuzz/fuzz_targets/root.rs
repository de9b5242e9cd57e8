//! TTrees and RNTuples.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| if bytes.starts_with(b"root\0") {
    argand_fuzz::read(bytes)
});
