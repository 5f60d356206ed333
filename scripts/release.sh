#!/bin/sh
# Builds the release archive for this machine, and prints its path: scripts/release.sh [OUTPUT_FOLDER]
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "${1:-$root/dist}"
output=$(cd "${1:-$root/dist}" && pwd)
cd "$root"

target=${CARGO_TARGET_DIR:-$root/target}
cargo build --release --locked --target-dir "$target"
name=suture-$("$target/release/suture" --version | cut -d' ' -f2)-$(rustc --print host-tuple)

staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT
mkdir -p "$staging/$name/bin"
cp "$target/release/suture" "$staging/$name/bin/"
cp -R LICENSE README.md completions docs examples man schemas "$staging/$name/"
tar -czf "$output/$name.tar.gz" -C "$staging" "$name"
echo "$output/$name.tar.gz"
