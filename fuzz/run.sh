#!/bin/sh
# Fuzzes one target from its seeds: fuzz/run.sh TARGET [SECONDS]
set -eu
cd "$(dirname "$0")"
mkdir -p "corpus/$1"
# Without a sanitizer the stable toolchain is enough.
exec cargo fuzz run --sanitizer none --debug-assertions --codegen-units 16 "$1" "corpus/$1" "seeds/$1" -- \
    -max_total_time="${2:-300}" -max_len=4096 -timeout=10 -dict=words.dict
