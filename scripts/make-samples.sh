#!/usr/bin/env bash
# Writes the small samples in samples/, and the README's picture.
set -euo pipefail
cd "$(dirname "$0")/.."
argand() { cargo run --release --locked --quiet -- "$@"; }

argand generate besiii_Ds_KKpi --events 1000 --seed 1 --out samples/Ds_KKpi_data.parquet --force
argand generate besiii_Ds_KKpi --events 10000 --flat --seed 2 --out samples/Ds_KKpi_mc.parquet --force

demo=$(mktemp -d)
trap 'rm -r "$demo"' EXIT
argand demo --out "$demo" --quiet
cp "$demo/plots/m_Km_pip.svg" docs/projection.svg
