name: Elfwright
description: Checks the ELF files that are attached to an issue, and keeps one comment about them up to date.

inputs:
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
    - run: go run ./cmd/elfwright-action
      shell: bash
      working-directory: ${{ github.action_path }}
      env:
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_AUTHOR: ${{ inputs.author }}
