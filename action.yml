name: tracegrade
description: Score an AI agent's traces, compare them with a baseline, and fail the job on a regression.
branding: {icon: check-circle, color: green}

inputs:
  sources:
    description: The archive to score, as files, folders or s3:// prefixes, one a line.
    required: true
  baseline:
    description: A baseline.json, the name of a stored run, or `previous`. Without one, only minimums can fail the job.
    default: ""
  references:
    description: A dataset or ground-truth file.
    default: ""
  config:
    description: The settings file, if it is not tracegrade.toml.
    default: ""
  arguments:
    description: Further arguments of `tracegrade run`, such as `--strict --min TurnSucceeded=0.95`.
    default: ""
  name:
    description: Names the run, the artifact and the comment. Give each use in one workflow its own.
    default: tracegrade
  content:
    description: Put conversation text in the uploaded HTML pages, where all who can read the repository can see it.
    default: "false"
  comment:
    description: Keep one comment on the pull request up to date. Needs the `pull-requests` write permission.
    default: "true"
  github-token:
    description: The token to comment with.
    default: ${{ github.token }}
  extras:
    description: tracegrade's extras to install, such as `openai`.
    default: ""

outputs:
  exit-code:
    description: tracegrade's exit code.
    value: ${{ steps.gate.outputs.exit-code }}
  verdict:
    description: "`passed`, `inconclusive`, `regressed` or `no_verdict`; empty if nothing was compared."
    value: ${{ steps.gate.outputs.verdict }}
  run:
    description: The stored run's name.
    value: ${{ steps.gate.outputs.run }}
  baseline-file:
    description: This run's baseline.json.
    value: ${{ steps.gate.outputs.baseline-file }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.14"
        update-environment: false
    - name: Install tracegrade
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        INPUT_EXTRAS: ${{ inputs.extras }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/tracegrade-venv"
        "$RUNNER_TEMP/tracegrade-venv/bin/pip" install --quiet "$GITHUB_ACTION_PATH${INPUT_EXTRAS:+[$INPUT_EXTRAS]}"
        mkdir -p "$RUNNER_TEMP/tracegrade-bin"
        ln -sf "$RUNNER_TEMP/tracegrade-venv/bin/tracegrade" "$RUNNER_TEMP/tracegrade-bin/"
        echo "$RUNNER_TEMP/tracegrade-bin" >> "$GITHUB_PATH"
    - id: gate
      name: Score and compare
      shell: bash
      env:
        INPUT_SOURCES: ${{ inputs.sources }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_REFERENCES: ${{ inputs.references }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_NAME: ${{ inputs.name }}
        INPUT_CONTENT: ${{ inputs.content }}
      run: '"$RUNNER_TEMP/tracegrade-venv/bin/python" "$GITHUB_ACTION_PATH/action/gate.py"'
    - name: Upload the reports
      uses: actions/upload-artifact@v5
      with:
        name: ${{ inputs.name }}-reports
        path: ${{ steps.gate.outputs.reports }}
        overwrite: true
    - name: Comment on the pull request
      if: inputs.comment == 'true' && github.event.pull_request.number
      shell: bash
      env:
        INPUT_NAME: ${{ inputs.name }}
        GITHUB_TOKEN: ${{ inputs.github-token }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
        SUMMARY_FILE: ${{ steps.gate.outputs.summary-file }}
      run: '"$RUNNER_TEMP/tracegrade-venv/bin/python" "$GITHUB_ACTION_PATH/action/comment.py"'
    - name: Pass or fail
      shell: bash
      env:
        EXIT_CODE: ${{ steps.gate.outputs.exit-code }}
      run: exit "$EXIT_CODE"
