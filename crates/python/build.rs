//! On macOS, the linker has to be told that Python's symbols are found when the module is loaded.

fn main() {
    // Without this, each change to the Python files would build the module again.
    println!("cargo::rerun-if-changed=build.rs");
    pyo3_build_config::add_extension_module_link_args();
}
