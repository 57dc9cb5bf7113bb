version: "2"
run:
  build-tags: [agents, chaos, bench]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, misspell, nolintlint, rowserrcheck, unconvert, unparam, usestdlibvars, wastedassign]
  settings:
    misspell:
      ignore-rules: [cancelled, labelled]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
