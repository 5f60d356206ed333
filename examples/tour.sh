#!/bin/sh
# A short tour of suture, on a temporary copy of the stack in examples/shop.
#
# It uses $SUTURE if that is set, else builds the checkout that it is in, else uses the archive's binary or the PATH's.
set -eu

here=$(cd "$(dirname "$0")" && pwd)
if [ -n "${SUTURE:-}" ]; then
    binary=$SUTURE
elif [ -f "$here/../Cargo.toml" ]; then
    # The tour needs no remote backend, and leaving them out makes the build several times shorter.
    target=${CARGO_TARGET_DIR:-$here/../target}
    cargo build --locked --no-default-features --manifest-path "$here/../Cargo.toml" --target-dir "$target"
    binary=$(cd "$target" && pwd)/debug/suture
elif [ -x "$here/../bin/suture" ]; then
    binary=$here/../bin/suture
else
    binary=suture
fi

copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -R "$here/shop/." "$copy"
chmod -R u+w "$copy"
cd "$copy"

# Whatever the caller has set, the tour touches only its copy.
export PULUMI_BACKEND_URL="file://state" PULUMI_HOME="$copy/home" PULUMI_STACK=dev PULUMI_CONFIG_PASSPHRASE=correct-horse
unset SUTURE_LOCK

say() { printf '\n# %s\n' "$*"; }
suture() {
    printf '$ suture %s\n' "$*"
    command "$binary" --non-interactive "$@" 2>&1
}

say "Is the state sound, and what is in it?"
suture state verify
suture state list

say "Rename a bucket. Every reference to it follows."
suture state rename assets static

say "A delete that would break other resources is refused."
if suture state delete orders-db; then exit 1; fi

say "Unprotect the database, and make Pulumi forget a queue."
suture state unprotect orders-db
suture state delete jobs

say "Every change is on record, and can be taken back."
suture state log
suture state undo --yes
suture state undo --yes
suture state undo --yes

cmp "$here/shop/state/.pulumi/stacks/shop/dev.json" state/.pulumi/stacks/shop/dev.json
say "The checkpoint is again byte for byte what Pulumi wrote."
