#!/usr/bin/env bash
# Run before a release; it compiles everything more than once. It installs suture from the archive and from git, runs
# the tour with each outside the checkout, and packages the crates.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"$root/.ci/check-archive"

# Dependencies are shared, but Cargo would take the checkout's own crates for the clone's, and the other way round.
forget_own_crates() { cargo clean --manifest-path "$root/Cargo.toml" --release -p suture -p suture-engine; }
forget_own_crates
cargo install --locked --git "file://$root" --root installed suture
forget_own_crates
cp -R "$root/examples" .
PATH=$scratch/installed/bin:$PATH sh examples/tour.sh | tail -n 1

cd "$root"
# Cargo caches the packaged engine by its path and version, so a new path keeps an older one from being used.
cargo package --workspace --locked --target-dir "$scratch/package"
