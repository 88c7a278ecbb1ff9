name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    container:
      image: debian:12
      # ThreadSanitizer turns address randomisation off, which the default profile forbids.
      options: --init --security-opt seccomp=unconfined
    steps:
      - name: Install what the checkout and the Makefile need
        run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates curl git make
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - name: Let the tests clone the checkout
        run: git config --system --add safe.directory '*'
      - run: .ci/run
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: build/packages/
