version: "2"
run:
  timeout: 30m
  build-tags: [long]
linters:
  default: standard
  enable:
    - bodyclose
    - containedctx
    - copyloopvar
    - durationcheck
    - errorlint
    - gocritic
    - gosec
    - intrange
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    gosec:
      excludes: [G104] # errcheck does that.
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      # Error texts may begin with a kind's name.
      checks: [all, -ST1005]
  exclusions:
    presets: [std-error-handling]
    rules:
      # Tests and the sandbox name their own programs and files, seed their randomness, and have no real credentials.
      - path: (^test/|_test\.go$)
        linters: [gosec]
        text: G(101|115|204|304|404|70\d)
formatters:
  enable: [gci, gofmt]
  settings:
    gci:
      sections: [standard, default, prefix(github.com/healthgate/healthgate)]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
