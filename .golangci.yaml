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
        # Imports point one way. Each layer lists what it may import of ours, and none lists a later one.
        base:
          list-mode: lax
          files: ["**/internal/base/**", "!$test"]
          deny: &ours
            - pkg: github.com/perdure-run/agents
              desc: imports point one way, as docs/architecture.md shows
          allow:
            - github.com/perdure-run/agents/internal/base
        vocabulary:
          list-mode: lax
          files: ["${base-path}/*.go", "**/signals/*.go", "!$test"]
          deny: *ours
          allow:
            - github.com/perdure-run/agents$
            - github.com/perdure-run/agents/internal/base
        core:
          list-mode: lax
          files: ["**/internal/core/**", "!$test"]
          deny: *ours
          allow:
            - github.com/perdure-run/agents$
            - github.com/perdure-run/agents/signals
            - github.com/perdure-run/agents/internal/base
            - github.com/perdure-run/agents/internal/core
        store:
          list-mode: lax
          files: ["**/internal/store/**", "!$test"]
          deny: *ours
          allow:
            - github.com/perdure-run/agents$
            - github.com/perdure-run/agents/signals
            - github.com/perdure-run/agents/internal/base
            - github.com/perdure-run/agents/internal/core
            - github.com/perdure-run/agents/internal/store
        read:
          list-mode: lax
          files: ["**/internal/read/**", "!$test"]
          deny: *ours
          allow:
            - github.com/perdure-run/agents$
            - github.com/perdure-run/agents/signals
            - github.com/perdure-run/agents/internal/base
            - github.com/perdure-run/agents/internal/core
            - github.com/perdure-run/agents/internal/store
        host:
          list-mode: lax
          files: ["**/internal/host/**", "!$test"]
          deny: *ours
          allow:
            - github.com/perdure-run/agents$
            - github.com/perdure-run/agents/signals
            - github.com/perdure-run/agents/internal/base
            - github.com/perdure-run/agents/internal/core
            - github.com/perdure-run/agents/internal/store
            - github.com/perdure-run/agents/internal/host
            - github.com/perdure-run/agents/encryption
        step:
          list-mode: lax
          files: ["**/internal/step/**", "!$test"]
          deny: *ours
          allow:
            - github.com/perdure-run/agents$
            - github.com/perdure-run/agents/signals
            - github.com/perdure-run/agents/internal/base
            - github.com/perdure-run/agents/internal/core
            - github.com/perdure-run/agents/internal/store/archive
            - github.com/perdure-run/agents/internal/store/feed
            - github.com/perdure-run/agents/internal/host/telemetry
            - github.com/perdure-run/agents/internal/step
        starter:
          list-mode: lax
          files: ["**/starter/*.go", "!$test"]
          deny: *ours
          allow:
            - github.com/perdure-run/agents$
            - github.com/perdure-run/agents/signals
            - github.com/perdure-run/agents/internal/base
            - github.com/perdure-run/agents/internal/core
            - github.com/perdure-run/agents/internal/store
            - github.com/perdure-run/agents/internal/read
            - github.com/perdure-run/agents/internal/host
            - github.com/perdure-run/agents/encryption
        gateway:
          list-mode: lax
          files: ["${base-path}/gateway/**", "!$test"]
          deny: *ours
          allow:
            - github.com/perdure-run/agents$
            - github.com/perdure-run/agents/signals
            - github.com/perdure-run/agents/internal/base
            - github.com/perdure-run/agents/internal/core
            - github.com/perdure-run/agents/starter
            - github.com/perdure-run/agents/gateway/internal
        activities:
          list-mode: lax
          files: ["**/activities/*.go", "!$test"]
          deny: *ours
          allow:
            - github.com/perdure-run/agents$
            - github.com/perdure-run/agents/signals
            - github.com/perdure-run/agents/internal/base
            - github.com/perdure-run/agents/internal/core
            - github.com/perdure-run/agents/internal/store
            - github.com/perdure-run/agents/internal/read
            - github.com/perdure-run/agents/internal/step
            - github.com/perdure-run/agents/starter
        workflows:
          list-mode: lax
          files: ["**/workflows/*.go", "!$test"]
          deny: *ours
          allow:
            - github.com/perdure-run/agents$
            - github.com/perdure-run/agents/signals
            - github.com/perdure-run/agents/internal/base
            - github.com/perdure-run/agents/internal/core
            - github.com/perdure-run/agents/internal/store/history
            - github.com/perdure-run/agents/activities
        plugins:
          list-mode: lax
          files: ["${base-path}/{models,mcptools,notify,skills}/**", "!$test"]
          deny: *ours
          allow:
            - github.com/perdure-run/agents$
            - github.com/perdure-run/agents/internal/base
            - github.com/perdure-run/agents/internal/core/limits
            - github.com/perdure-run/agents/mcptools/internal
            - github.com/perdure-run/agents/models
        temporal:
          files:
            - "${base-path}/*.go"
            - "${base-path}/{signals,models,mcptools,notify,skills}/**"
            - "**/internal/{base,core,step,store/archive,store/crypt,store/feed,host/telemetry}/**"
            - "!$test"
          deny:
            - pkg: go.temporal.io
              desc: the vocabulary, the machines, the step and all that they import know nothing of Temporal
        server:
          files: ["$all", "!**/local/*.go", "!**/cmd/perdure/*.go", "!**/tests/cmd/**"]
          deny:
            - pkg: go.temporal.io/server
              desc: only local links the server
            - pkg: github.com/perdure-run/agents/local$
              desc: only the binary links the server
        testing:
          files: ["$all", "!$test", "!**/tests/**"]
          deny:
            - pkg: testing$
              desc: it does not belong in a program
  exclusions:
    presets: [std-error-handling]
    rules:
      # Its typing mistakes are the input.
      - path: agentfile/.*_test.go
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
