#!/usr/bin/env bash
# Writes the small sample in samples/, and the README's picture.
set -euo pipefail
cd "$(dirname "$0")/.."
argand() { cargo run --release --locked --quiet -- "$@"; }

argand generate besiii_Ds_KKpi --events 2000 --seed 1 --out samples/Ds_KKpi_data.parquet --force

demo=$(mktemp -d)
trap 'rm -r "$demo"' EXIT
argand demo --out "$demo" --quiet
cp "$demo/plots/m_Km_pip.svg" docs/projection.svg
