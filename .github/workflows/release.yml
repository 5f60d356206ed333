# A tag makes a draft release. Started by hand, this builds the same files and releases nothing. See docs/release.md.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: "1.95.0"

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    container:
      image: rust:1.95.0-bookworm
      # One test mounts a small disk to fill it. Others wait for orphans to be reaped.
      options: --privileged --init
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - if: github.ref_type == 'tag'
        run: scripts/check-version.sh "$GITHUB_REF_NAME"
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: apt-get update && apt-get install --yes python3-venv
      # The corpus of other people's states is not public.
      - run: .ci/run --partial
      - uses: actions/upload-artifact@v5
        with:
          name: extension
          path: editors/vscode/suture.vsix
          if-no-files-found: error

  archive:
    strategy:
      fail-fast: false
      matrix:
        # An older Linux gives a binary that asks for an older glibc.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    steps:
      # The scripts and the example's checkpoint must keep their line ends.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: scripts/release.sh dist
      - name: Run the tour from an archive
        run: .ci/check-archive "$PWD/target/release/suture"
      - uses: actions/upload-artifact@v5
        with:
          name: archive-${{ matrix.runner }}
          path: dist/*.tar.gz
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: [test, archive]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - name: Make the draft
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          version=${GITHUB_REF_NAME#v}
          awk -v heading="## $version" '/^## / { is_ours = ($0 == heading); next } is_ours' CHANGELOG.md > notes.md
          mv dist/suture.vsix "dist/suture-$version.vsix"
          (cd dist && sha256sum suture-* > SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --title "suture $version" --notes-file notes.md
