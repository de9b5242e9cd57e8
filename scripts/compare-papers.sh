#!/usr/bin/env bash
# Writes docs/two-body-paper.md and docs/lattice-paper.md, with their pictures.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo run --locked --quiet --package argand-two-body --example two_body_paper -- docs
cargo run --locked --quiet --package argand-lattice --example lattice_paper -- docs
