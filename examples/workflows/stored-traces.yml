# Gates on traces kept in the repository. It needs no AWS account, and does not run the pull request's code.
name: Stored traces

on: pull_request

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: stored-traces-${{ github.ref }}
  cancel-in-progress: true

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: YOUR-ORG/tracegrade@main
        with:
          sources: evals/traces
          references: evals/dataset.json
          baseline: evals/baseline.json
