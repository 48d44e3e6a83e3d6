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
  test:
    name: ${{ matrix.os }}, Node ${{ matrix.node }}, VS Code ${{ matrix.vscode }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, node: 22, vscode: stable }
          - { os: macos-latest, node: 24, vscode: stable }
          - { os: windows-latest, node: 22, vscode: stable }
    env:
      VSCODE_VERSION: ${{ matrix.vscode }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}
          cache: npm
      - run: npm ci --ignore-scripts
      - name: Install micromamba, which fetches Windows' Node for Wine
        if: runner.os == 'Linux'
        uses: mamba-org/setup-micromamba@v2
      - name: Test under a virtual display
        if: runner.os == 'Linux'
        env:
          REWIND_ALL_SUITES: 1
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qq --no-install-recommends fonts-noto-cjk wine wine64 exfat-fuse exfatprogs
          xvfb-run --auto-servernum --server-args='-screen 0 1600x1000x24' npm test
      - name: Test
        if: runner.os != 'Linux'
        run: npm test
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: screenshots-${{ matrix.os }}
          path: test-results
          if-no-files-found: ignore

  package:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
          cache: npm
      - run: npm run package
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: |
            dist/dsh-rewind.vsix
            dist/dsh-rewind-host.tgz
          if-no-files-found: error
