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
  check:
    name: make ${{ matrix.targets }}
    runs-on: ubuntu-latest
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        targets:
          - check-generated vet lint lint-workflows
          - test TEST_FLAGS=-race
          - chaos CHAOS_FLAGS='-seeds 8'
          - test-browser
          - test-release
          - e2e
          - images dist
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # The version comes from the tags.
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - name: Allow three kind nodes their file watches
        if: matrix.targets == 'e2e'
        run: sudo sysctl fs.inotify.max_user_instances=512 fs.inotify.max_user_watches=524288
      - run: make ${{ matrix.targets }}
        env:
          MOORING_CHROMIUM: google-chrome
      - name: Keep the clusters' logs
        if: failure() && matrix.targets == 'e2e'
        uses: actions/upload-artifact@v4
        with:
          name: e2e-logs
          path: bin/e2e/logs
