# Drives a live agent as test users, so role checks are tested too. A scenario can name its own user.
name: Live agent, test users

on: pull_request

permissions:
  contents: read
  id-token: write
  pull-requests: write

concurrency: test-runtime  # One job at a time deploys to it, and rotates the refresh tokens.

jobs:
  gate:
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    environment: tracegrade
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.TRACEGRADE_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
      - name: Install tracegrade
        run: pipx install git+https://github.com/YOUR-ORG/tracegrade@main
      # Deploy the pull request's agent to the test runtime here. Otherwise this tests whatever is deployed.
      - name: Drive the agent
        env:
          AGENT: ${{ vars.AGENT_RUNTIME_ARN }}
        # Exit 1 means that some sessions failed. They are in the archive, and the gate weighs them.
        run: |
          tracegrade invoke evals/dataset.json --agent "$AGENT" --trials 5 --out "$RUNNER_TEMP/traces" \
            --user customer || [ $? -eq 1 ]
      - uses: YOUR-ORG/tracegrade@main
        with:
          sources: ${{ runner.temp }}/traces
          baseline: evals/baseline.json
