version: "2"
run:
  build-tags: [agents, chaos, bench, upgrade, github, browser, hosts]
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
          files: ['${base-path}/spec/config/*.go', '${base-path}/spec/api/*.go', '${base-path}/spec/host/*.go', '!$test']
          allow: [$gostd, loop/spec$, github.com/agnivade, github.com/goccy, github.com/tidwall, golang.org/x/text]
        store:
          list-mode: strict
          files: ['${base-path}/store/*.go', '!$test']
          allow: [$gostd, loop/spec$, loop/migrations, github.com/gofrs, github.com/jmoiron, github.com/pressly, modernc.org/sqlite]
        query:
          list-mode: strict
          files: ['${base-path}/store/query/*.go', '!$test']
          allow: [$gostd, loop/spec$, loop/store$]
        view:
          list-mode: lax
          files: ['${base-path}/cmd/loop/view/*.go', '!$test']
          deny:
            - {pkg: loop/store$, desc: view presents what store/query has read}
        engine:
          list-mode: strict
          files: ['${base-path}/dispatch/engine/*.go', '!$test']
          allow: [$gostd, loop/spec$, loop/dispatch$, loop/store]
        deliver:
          list-mode: strict
          files: ['${base-path}/dispatch/deliver/*.go', '!$test']
          allow: [cmp, context, crypto/sha256, errors, fmt, log/slog, math, path, slices, strings, sync, time, loop/spec$, loop/spec/config, loop/spec/host$, loop/dispatch$, loop/dispatch/prompt]
        outbox:
          list-mode: strict
          files: ['${base-path}/dispatch/outbox/*.go', '!$test']
          allow: [$gostd, loop/spec$, loop/dispatch$, loop/dispatch/prompt]
        nothing-local-in-dispatch:
          list-mode: lax
          files: ['${base-path}/dispatch/**', '!$test']
          deny:
            - {pkg: loop/tmux, desc: reach the agent's machine through spec/host}
            - {pkg: os/exec, desc: reach the agent's machine through spec/host}
            - {pkg: loop/ingress, desc: 'take an interface, as the outbox does'}
        translation:
          list-mode: strict
          files: ['${base-path}/ingress/*.go', '!$test']
          allow: [$gostd, loop/spec$, github.com/tidwall]
        ingresses:
          list-mode: strict
          files: ['${base-path}/ingress/*/*.go', '!${base-path}/ingress/poll/*.go', '!$test']
          allow: [$gostd, loop/spec$, loop/spec/api, loop/spec/config, loop/ingress$, loop/ingress/github$, loop/dispatch$, loop/dispatch/outbox, loop/dispatch/markdown, loop/dispatch/prompt, github.com/bradleyfalzon/ghinstallation, github.com/golang-jwt, github.com/google/go-github, github.com/google/renameio, github.com/tidwall, golang.org/x]
        poll:
          list-mode: strict
          files: ['${base-path}/ingress/poll/*.go', '!$test']
          allow: [$gostd, loop/spec$, loop/spec/config, loop/ingress$, loop/ingress/github$, loop/dispatch$, github.com/tidwall]
        tmux:
          list-mode: strict
          files: ['${base-path}/tmux/*.go', '${base-path}/tmux/*/*.go', '${base-path}/tmux/*/*/*.go', '!$test']
          allow: [$gostd, loop/spec$, loop/spec/api, loop/spec/config, loop/spec/host$, loop/tmux, github.com/creack, github.com/google/renameio, github.com/google/uuid, github.com/hashicorp/yamux, github.com/tidwall, github.com/pelletier, golang.org/x, mvdan.cc/sh]
        # The pure packages: no I/O and no randomness. forbidigo keeps the clock out.
        reducer:
          list-mode: strict
          files: ['${base-path}/dispatch/*.go', '${base-path}/dispatch/markdown/*.go', '!$test']
          allow: [bytes, cmp, crypto/sha256, encoding/hex, fmt, maps, reflect, regexp, runtime/debug, slices, strconv, strings, time, unicode, loop/spec$, loop/dispatch/markdown]
        prompt:
          list-mode: strict
          files: ['${base-path}/dispatch/prompt/*.go', '!$test']
          allow: [bytes, cmp, encoding/json, errors, fmt, regexp, slices, strconv, strings, time, unicode, loop/spec$, loop/spec/config, loop/dispatch/markdown, github.com/dustin/go-humanize]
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
