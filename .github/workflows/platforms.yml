name: Platforms

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    name: ${{ matrix.os }}, Node ${{ matrix.node }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        node: [20, 24]
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: ${{ matrix.node }}
          check-latest: true
          cache: npm
      - run: npm ci

      - name: Everything that needs only Node and git
        if: runner.os == 'Linux'
        run: npm test && npm run lint && npm run typecheck
      - name: PostgreSQL
        if: runner.os == 'Linux'
        run: npm run test:postgres

      # The other tests of processes use /proc, setsid or GNU tools.
      - name: What this system promises, and durable functions
        if: runner.os != 'Linux'
        run: >-
          npx vitest run --project core test/units/platform.test.ts
          test/kernel/steps.test.ts test/kernel/waits.test.ts test/kernel/children.test.ts test/kernel/values.test.ts
      - name: The format and the interpreter
        if: runner.os == 'macOS'
        run: npx vitest run --project core test/plan test/flow
