#!/bin/sh
# Builds the release archive for this machine, and prints its path: scripts/release.sh [OUTPUT_FOLDER [BINARY]]
# With BINARY, it packs that one and builds nothing.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "${1:-$root/dist}"
output=$(cd "${1:-$root/dist}" && pwd)

host=$(rustc --print host-tuple)
case $host in
    *windows*) program=suture.exe ;;
    *) program=suture ;;
esac

binary=${2:-}
if [ -z "$binary" ]; then
    target=${CARGO_TARGET_DIR:-$root/target}
    cargo build --release --locked --manifest-path "$root/Cargo.toml" --target-dir "$target"
    binary=$target/release/$program
fi
name=suture-$("$binary" --version | cut -d' ' -f2)-$host

staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT
mkdir -p "$staging/$name/bin"
cp "$binary" "$staging/$name/bin/$program"
cd "$root"
cp -R CHANGELOG.md LICENSE README.md completions docs examples man schemas "$staging/$name/"
tar -czf "$output/$name.tar.gz" -C "$staging" "$name"
echo "$output/$name.tar.gz"
