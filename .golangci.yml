version: "2"
run:
  build-tags: [agents, chaos, bench, upgrade]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, forbidigo, misspell, nolintlint, rowserrcheck, unconvert, unparam, usestdlibvars, wastedassign]
  settings:
    depguard: # the import table of spec/docs/architecture.md
      rules:
        vocabulary:
          list-mode: strict
          files: ['${base-path}/spec/*.go', '${base-path}/migrations/*.go', '!$test']
          allow: [$gostd]
        config-and-api:
          list-mode: strict
          files: ['${base-path}/spec/config/*.go', '${base-path}/spec/api/*.go', '!$test']
          allow: [$gostd, loop/spec$, github.com/agnivade, github.com/goccy, github.com/santhosh-tekuri, github.com/tidwall, golang.org/x/text]
        store:
          list-mode: strict
          files: ['${base-path}/store/*.go', '!$test']
          allow: [$gostd, loop/spec$, loop/migrations, github.com/gofrs, github.com/jmoiron, github.com/pressly, modernc.org/sqlite]
        engine:
          list-mode: strict
          files: ['${base-path}/dispatch/engine/*.go', '!$test']
          allow: [$gostd, loop/spec$, loop/dispatch$, loop/store]
        deliver:
          list-mode: strict
          files: ['${base-path}/dispatch/deliver/*.go', '!$test']
          allow: [$gostd, loop/spec$, loop/spec/config, loop/dispatch$, loop/dispatch/prompt, loop/dispatch/workspace, loop/tmux$, loop/tmux/agent, loop/tmux/environ]
        outbox:
          list-mode: strict
          files: ['${base-path}/dispatch/outbox/*.go', '!$test']
          allow: [$gostd, loop/spec$, loop/dispatch/prompt, loop/ingress/github$]
        workspace:
          list-mode: strict
          files: ['${base-path}/dispatch/workspace/*.go', '!$test']
          allow: [$gostd, loop/spec$, loop/spec/config]
        translation:
          list-mode: strict
          files: ['${base-path}/ingress/*.go', '!$test']
          allow: [$gostd, loop/spec$, github.com/tidwall]
        ingresses:
          list-mode: strict
          files: ['${base-path}/ingress/*/*.go', '!$test']
          allow: [$gostd, loop/spec$, loop/spec/api, loop/spec/config, loop/ingress$, loop/ingress/github$, loop/dispatch/markdown, loop/dispatch/prompt, github.com/google/go-github, github.com/tidwall, golang.org/x]
        tmux:
          list-mode: strict
          files: ['${base-path}/tmux/*.go', '${base-path}/tmux/agent/*.go', '${base-path}/tmux/environ/*.go', '!$test']
          allow: [$gostd, loop/spec$, loop/spec/config, github.com/tidwall, github.com/pelletier, golang.org/x, mvdan.cc/sh]
        # The pure packages: no I/O and no randomness. forbidigo keeps the clock out.
        reducer:
          list-mode: strict
          files: ['${base-path}/dispatch/*.go', '${base-path}/dispatch/markdown/*.go', '!$test']
          allow: [bytes, cmp, fmt, regexp, slices, strconv, strings, time, loop/spec$, loop/dispatch/markdown, github.com/yuin]
        prompt:
          list-mode: strict
          files: ['${base-path}/dispatch/prompt/*.go', '!$test']
          allow: [bytes, cmp, errors, fmt, regexp, slices, strconv, strings, unicode, loop/spec$, loop/spec/config, github.com/yuin]
        sql-only-in-store:
          list-mode: lax
          files: ['${base-path}/cmd/**', '${base-path}/dispatch/**', '${base-path}/ingress/**', '${base-path}/tmux/**', '!$test']
          deny:
            - {pkg: database/sql, desc: store is the only SQL}
            - {pkg: github.com/jmoiron, desc: store is the only SQL}
    forbidigo:
      forbid:
        - {pattern: '^time\.(Now|Since|Until|After|AfterFunc|Sleep|Tick|NewTicker|NewTimer)$', msg: time reaches the reducer inside events}
        - {pattern: '^(fmt\.(Print|Scan)(f|ln)?|print|println)$', msg: the pure packages do no I/O}
    misspell:
      ignore-rules: [cancelled, labelled]
  exclusions:
    presets: [std-error-handling]
    rules:
      - {linters: [forbidigo], path-except: '^dispatch/((markdown|prompt)/)?[^/]+$'}
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
