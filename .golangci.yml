version: "2"
linters:
  enable:
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usetesting
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
        - (*os.File).Close
    misspell:
      ignore-rules:
        - artefact
    usetesting:
      # Streams often have to outlive the test's context.
      context-background: false
  exclusions:
    rules:
      - path: example_test\.go
        linters: [errcheck, gocritic]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable:
    - gofmt
    - goimports
