#!/usr/bin/env bash
# Writes docs/semileptonic-tables.md with its picture, and the pseudo-data tables in examples/.
set -euo pipefail
cd "$(dirname "$0")/.."
cargo run --locked --quiet --package argand-semileptonic --example de4_tables
