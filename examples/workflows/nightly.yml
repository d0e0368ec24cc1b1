# Scores yesterday's production sessions from the S3 archive, and compares them with the last good night.
# Runners start empty, so the store lives in the bucket. It holds conversations: never make it an artifact or a cache.
name: Nightly evaluation

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:
    inputs:
      accept:
        description: Compare with nothing, and so accept a change. Needed for the first run too.
        type: boolean

permissions:
  contents: read
  id-token: write

concurrency: nightly-store

jobs:
  nightly:
    runs-on: ubuntu-latest
    environment: tracegrade
    env:
      BUCKET: ${{ vars.TRACEGRADE_BUCKET }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.TRACEGRADE_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
      - id: restore
        name: Restore the store
        run: |
          aws s3 sync "s3://$BUCKET/store/" .tracegrade/ --only-show-errors
          echo "window=--since $(date -u -d yesterday +%F) --until $(date -u +%F)" >> "$GITHUB_OUTPUT"
      - id: score
        uses: YOUR-ORG/tracegrade@main
        with:
          name: nightly
          sources: s3://${{ env.BUCKET }}/archive/
          baseline: ${{ !inputs.accept && 'previous' || '' }}
          arguments: --series nightly ${{ steps.restore.outputs.window }}
      - name: Keep the store
        if: ${{ !cancelled() && steps.score.outputs.run }}
        # runs/ goes up last, so that no run in the bucket names data that is not there yet.
        run: |
          tracegrade prune --older-than 30d
          aws s3 sync .tracegrade/ "s3://$BUCKET/store/" --only-show-errors \
            --exclude 'staged/*' --exclude 'tmp/*' --exclude 'runs/*'
          aws s3 sync .tracegrade/ "s3://$BUCKET/store/" --only-show-errors --delete \
            --exclude 'staged/*' --exclude 'tmp/*'
      - name: Publish the scores
        if: ${{ !cancelled() && steps.score.outputs.run }}
        env:
          RUN: ${{ steps.score.outputs.run }}
          SCORES_LOG_GROUP: ${{ vars.TRACEGRADE_SCORES_LOG_GROUP }}
        run: tracegrade publish "$RUN" --log-group "$SCORES_LOG_GROUP" --to "s3://$BUCKET/tables/"
