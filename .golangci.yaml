version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - modernize
    - nilerr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    misspell:
      ignore-rules: [cancelled, cancelling, journalled, journalling, labelled, signalled, behaviour]
    depguard:
      rules:
        pure:
          files:
            - "${base-path}/*.go"
            - "**/signals/*.go"
            - "**/internal/{format,ids,journal,repair,session,turn,valid}/*.go"
            - "**/models/**"
            - "!$test"
          deny:
            - pkg: go.temporal.io
              desc: the vocabulary, the machines and the providers know nothing of Temporal
        server:
          files: ["$all", "!**/local/*.go", "!**/cmd/**"]
          deny:
            - pkg: go.temporal.io/server
              desc: only local links the server
            - pkg: github.com/perdure-run/agents/local
              desc: only the binary links the server
        client:
          files: ["**/starter/*.go", "**/gateway/**", "**/internal/{follow,history}/*.go", "!$test"]
          deny:
            - pkg: github.com/perdure-run/agents/workflows
              desc: a client shares only signals and the journal with the worker
            - pkg: github.com/perdure-run/agents/activities
              desc: a client shares only signals and the journal with the worker
            - pkg: github.com/perdure-run/agents/internal/hosting
              desc: a client shares only signals and the journal with the worker
            - pkg: github.com/perdure-run/agents/worker
              desc: a client shares only signals and the journal with the worker
  exclusions:
    presets: [std-error-handling]
    rules:
      # Its typing mistakes are the input.
      - path: internal/agentfile/.*_test.go
        linters: [misspell]
      # Only the public API must document every name.
      - path: internal/
        linters: [revive]
        text: "^exported:"

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
