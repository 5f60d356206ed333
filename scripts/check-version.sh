#!/bin/sh
# Checks that the crates, the extension and the changelog have one version, and so has TAG: scripts/check-version.sh [TAG]
set -eu
cd "$(dirname "$0")/.."

version=$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml)
fail() {
    echo "Cargo.toml has the version $version, but $1" >&2
    exit 1
}
grep -qF "suture-engine = { version = \"$version\"" Cargo.toml || fail "asks for another of the engine"
grep -qxF "  \"version\": \"$version\"," editors/vscode/package.json || fail "the extension has another"
grep -qxF "## $version" CHANGELOG.md || fail "CHANGELOG.md has no such heading"
if [ $# -gt 0 ]; then
    [ "$1" = "v$version" ] || fail "the tag is $1"
    ! grep -qx '## Unreleased' CHANGELOG.md || fail "CHANGELOG.md still has unreleased changes"
fi
