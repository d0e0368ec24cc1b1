# After a merge, drives the agent by IAM and commits the result as the baseline that pull requests are compared with.
# Sign in as the pull request's workflow does, or the two runs will not be alike.
name: Refresh the baseline

on:
  push:
    branches: [main]
    paths-ignore: [evals/baseline.json]

permissions:
  contents: write
  id-token: write

concurrency: test-runtime

jobs:
  refresh:
    runs-on: ubuntu-latest
    environment: tracegrade
    steps:
      - uses: actions/checkout@v5
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.TRACEGRADE_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
      - name: Install tracegrade
        run: pipx install git+https://github.com/YOUR-ORG/tracegrade@main
      # Deploy the merged agent to the test runtime here.
      - name: Drive the agent
        env:
          AGENT: ${{ vars.AGENT_RUNTIME_ARN }}
        # A failed call stops the job here, so that an outage never becomes the baseline.
        run: tracegrade invoke evals/dataset.json --agent "$AGENT" --trials 5 --out "$RUNNER_TEMP/traces"
      - id: score
        uses: YOUR-ORG/tracegrade@main
        with:
          sources: ${{ runner.temp }}/traces
      - name: Commit the baseline
        env:
          BASELINE_FILE: ${{ steps.score.outputs.baseline-file }}
        run: |
          cp "$BASELINE_FILE" evals/baseline.json
          git config user.name 'github-actions[bot]'
          git config user.email '41898282+github-actions[bot]@users.noreply.github.com'
          git add evals/baseline.json
          git diff --cached --quiet || git commit -m 'Refresh the evaluation baseline'
          git pull --rebase
          git push
