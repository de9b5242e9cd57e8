//! NumPy's arrays and archives.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| if bytes.starts_with(b"\x93NUMPY") || bytes.starts_with(b"PK") {
    argand_fuzz::read(bytes)
});
