version: "2"

linters:
  default: standard
  enable: [depguard, errorlint, gocritic, misspell, revive, unconvert, unparam]
  exclusions:
    presets: [std-error-handling]
  settings:
    revive:
      enable-default-rules: true
      rules:
        # Scripts match on kapp's error texts, which begin with a capital.
        - {name: error-strings, disabled: true}
    staticcheck:
      # The defaults, less ST1005 for the same reason.
      checks: [all, -ST1000, -ST1003, -ST1005, -ST1016, -ST1020, -ST1021, -ST1022]
    depguard:
      rules:
        ytt:
          files: [$all, "!**/pkg/config/*.go", "!$test"]
          deny: [{pkg: carvel.dev/ytt, desc: only pkg/config runs ytt}]
        client-go:
          list-mode: lax
          files: [$all, "!**/pkg/cluster/*.go", "!$test"]
          allow: [k8s.io/client-go/util/jsonpath]
          deny: [{pkg: k8s.io/client-go, desc: only pkg/cluster talks to the API server}]
        go-cli-ui:
          files: [$all, "!**/pkg/render/*.go", "!$test"]
          deny: [{pkg: github.com/cppforlife/go-cli-ui, desc: only pkg/render lays out output}]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/davit-deploy/davit]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
