name: Elfwright
description: Checks a build's ELF files and packages, or those that are attached to an issue.

inputs:
  paths:
    description: Files, packages and directories to check, one on each line, with wildcards. Without any, an issue's attachments are checked.
    default: ""
  root:
    description: The directory or archive in which to look for libraries, as though it were /.
    default: ""
  library-path:
    description: Further directories of libraries, one on each line.
    default: ""
  only:
    description: Only these families of rules.
    default: ""
  ignore:
    description: Rules, families or patterns to leave out, one on each line.
    default: ""
  fail-on:
    description: The least severity that fails the step. One of error, warning, note and never.
    default: error
  baseline:
    description: A file of accepted findings, so that only new ones count.
    default: ""
  sarif-file:
    description: Where to write a SARIF log, which is written also when the step fails.
    default: ""
  token:
    description: A token that may write comments on issues.
    default: ${{ github.token }}
  author:
    description: The login that the token comments as, by which the earlier comment is recognised.
    default: github-actions[bot]

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v6
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        cache: false
    - run: go build -o "$RUNNER_TEMP/elfwright/" ./cmd/elfwright ./cmd/elfwright-action
      shell: bash
      working-directory: ${{ github.action_path }}
    - run: ELFWRIGHT="$RUNNER_TEMP/elfwright/elfwright" "$RUNNER_TEMP/elfwright/elfwright-action"
      shell: bash
      env:
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_ROOT: ${{ inputs.root }}
        INPUT_LIBRARY_PATH: ${{ inputs.library-path }}
        INPUT_ONLY: ${{ inputs.only }}
        INPUT_IGNORE: ${{ inputs.ignore }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_SARIF_FILE: ${{ inputs.sarif-file }}
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_AUTHOR: ${{ inputs.author }}
