# Drives a live agent with Cognito client credentials. A machine token is no user, so role checks go untested.
name: Live agent, machine credentials

on: pull_request

permissions:
  contents: read
  id-token: write
  pull-requests: write

concurrency: test-runtime  # One job at a time deploys to it.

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
          TOKEN_URL: ${{ vars.COGNITO_TOKEN_URL }}
          CLIENT_ID: ${{ vars.COGNITO_CLIENT_ID }}
          TRACEGRADE_CLIENT_SECRET: ${{ secrets.COGNITO_CLIENT_SECRET }}
        # Exit 1 means that some sessions failed. They are in the archive, and the gate weighs them.
        run: |
          tracegrade invoke evals/dataset.json --agent "$AGENT" --trials 5 --out "$RUNNER_TEMP/traces" \
            --token-url "$TOKEN_URL" --client-id "$CLIENT_ID" --oauth-scope agent/invoke || [ $? -eq 1 ]
      - uses: YOUR-ORG/tracegrade@main
        with:
          sources: ${{ runner.temp }}/traces
          baseline: evals/baseline.json
