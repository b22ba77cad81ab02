# Builds and tries the packages. For a tag it then publishes them, by trusted publishing, so that no secret is stored.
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

jobs:
  platform:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: linux-x64, runner: ubuntu-24.04, library: libcedargate_node.so }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm, library: libcedargate_node.so }
          - { platform: darwin-x64, runner: macos-26-intel, library: libcedargate_node.dylib }
          - { platform: darwin-arm64, runner: macos-26, library: libcedargate_node.dylib }
          - { platform: win32-x64, runner: windows-2025, library: cedargate_node.dll }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 120
    env:
      LIBRARY: target/node/release/${{ matrix.library }}
      PLATFORM: ${{ matrix.platform }}
      PYTHON: python
      MACOSX_DEPLOYMENT_TARGET: "11.0"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          package-manager-cache: false
      # What the container writes belongs to root, so these folders must be there first.
      - run: mkdir -p dist target
      - name: Build the wheel, and on Linux the Node module, in a container with glibc 2.28
        uses: PyO3/maturin-action@v1
        with:
          args: --release --out dist --target-dir target/wheel
          manylinux: "2_28"
          before-script-linux: cargo build --locked --release --package cedargate-node --target-dir target/node
      - name: Build the Node module
        if: runner.os != 'Linux'
        run: cargo build --locked --release --package cedargate-node --target-dir target/node
      - name: Check the glibc that the Node module needs
        if: runner.os == 'Linux'
        run: |
          newest=$(objdump -T "$LIBRARY" | grep -o 'GLIBC_[0-9.]*' | sort -V | tail -n 1)
          echo "$newest"
          printf '%s\n' "$newest" GLIBC_2.28 | sort --check --version-sort
      - name: Pack for npm
        run: |
          npm ci --ignore-scripts
          npx tsc --noCheck
          node bindings-node/pack.mjs dist "$PLATFORM=$LIBRARY"
      - name: Install both by name, and run the main job
        run: |
          python scripts/with-index dist bash scripts/try-python-package
          python scripts/with-index dist bash scripts/try-node-package
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.platform }}
          # The package of JavaScript is the same everywhere, so one runner's is kept.
          path: |
            dist/*
            ${{ matrix.platform != 'linux-x64' && '!dist/cedargate-[0-9]*.tgz' || '' }}
          if-no-files-found: error

  source:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: |
          test "$GITHUB_REF_NAME" = "v$(jq -r .version package.json)"
          grep -qxF "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - name: Check that the crates build from their packages
        run: cargo package --locked --package cedargate --package cedargate-cli
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - uses: actions/upload-artifact@v7
        with:
          name: source
          path: dist/*
          if-no-files-found: error

  # The three jobs that can publish build nothing. Each passes over what is already published, so it can be run again.
  pypi:
    if: github.ref_type == 'tag'
    needs: [platform, source]
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - run: rm dist/*.tgz
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          skip-existing: true

  # The trusted publisher of each of the six packages must allow `npm publish`, and not only `npm stage publish`.
  npm:
    if: github.ref_type == 'tag'
    needs: [platform, source]
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          sparse-checkout: scripts
      # Trusted publishing needs npm 11.5.1, and the newest Node 24 brings a later one.
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          check-latest: true
          package-manager-cache: false
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - run: scripts/publish-npm dist

  crates:
    if: github.ref_type == 'tag'
    needs: [platform, source]
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: rust-lang/crates-io-auth-action@v1
        id: auth
      - name: Publish the library, and then the command
        run: |
          for crate in cedargate cedargate-cli; do
            if ! cargo info --registry crates-io "$crate@${GITHUB_REF_NAME#v}"; then
              cargo publish --locked --no-verify --package "$crate"
            fi
          done
        env:
          CARGO_REGISTRY_TOKEN: ${{ steps.auth.outputs.token }}

  release:
    if: github.ref_type == 'tag'
    needs: [platform, source]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
