#!/usr/bin/env bash
# Writes include/argand.h, with cbindgen 0.29 or later (`cargo install cbindgen`).
# With --check, only says whether the header is current. That needs no cbindgen: its last line holds a checksum of
# its sources and of its other lines.
set -euo pipefail
cd "$(dirname "$0")"

stamp() { echo "/* Checksum: $(cat src/lib.rs cbindgen.toml - | cksum) */"; }

if [ "${1:-}" != --check ]; then
    header=$(cbindgen --config cbindgen.toml src/lib.rs)
    printf '%s\n%s\n' "$header" "$(stamp <<< "$header")" > include/argand.h
elif [ "$(sed '$d' include/argand.h | stamp)" != "$(tail -n 1 include/argand.h)" ]; then
    echo "crates/c/include/argand.h was edited, or is older than its sources; run crates/c/header.sh" >&2
    exit 1
fi
