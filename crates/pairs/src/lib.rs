//! Correlated charm pairs and CP violation. Programs should depend on `argand`, not on this crate.
