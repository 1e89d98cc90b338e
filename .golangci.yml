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
        # A package imports only those before it in this order:
        #   parallel, resource, manifest, config, prepare, mask, diff, textdiff, readiness, order,
        #   plan, cluster, app, preflight, execute, deploy, report, render, cli
        # Each rule bars one package, so it names the files of all that come before that one.
        before-resource:
          files: ["**/pkg/parallel/*.go", "!$test"]
          deny: [{pkg: github.com/davit-deploy/davit/pkg/resource, desc: it is a later layer}]
        before-manifest:
          files: ["**/pkg/{parallel,resource}/*.go", "!$test"]
          deny: [{pkg: github.com/davit-deploy/davit/pkg/manifest, desc: it is a later layer}]
        before-config:
          files: ["**/pkg/{parallel,resource,manifest}/*.go", "!$test"]
          deny: [{pkg: github.com/davit-deploy/davit/pkg/config, desc: it is a later layer}]
        before-prepare:
          files: ["**/pkg/{parallel,resource,manifest,config}/*.go", "!$test"]
          deny: [{pkg: github.com/davit-deploy/davit/pkg/prepare, desc: it is a later layer}]
        before-mask:
          files: ["**/pkg/{parallel,resource,manifest,config,prepare}/*.go", "!$test"]
          deny: [{pkg: github.com/davit-deploy/davit/pkg/mask, desc: it is a later layer}]
        before-diff:
          files: ["**/pkg/{parallel,resource,manifest,config,prepare,mask}/*.go", "!$test"]
          deny: [{pkg: github.com/davit-deploy/davit/pkg/diff, desc: it is a later layer}]
        before-textdiff:
          files: ["**/pkg/{parallel,resource,manifest,config,prepare,mask,diff}/*.go", "!$test"]
          deny: [{pkg: github.com/davit-deploy/davit/pkg/textdiff, desc: it is a later layer}]
        before-readiness:
          files: ["**/pkg/{parallel,resource,manifest,config,prepare,mask,diff,textdiff}/*.go", "!$test"]
          deny: [{pkg: github.com/davit-deploy/davit/pkg/readiness, desc: it is a later layer}]
        before-order:
          files: ["**/pkg/{parallel,resource,manifest,config,prepare,mask,diff,textdiff,readiness}/*.go", "!$test"]
          deny: [{pkg: github.com/davit-deploy/davit/pkg/order, desc: it is a later layer}]
        before-plan:
          files: ["**/pkg/{parallel,resource,manifest,config,prepare,mask,diff,textdiff,readiness,order}/*.go", "!$test"]
          deny: [{pkg: github.com/davit-deploy/davit/pkg/plan, desc: it is a later layer}]
        before-cluster:
          files: ["**/pkg/{parallel,resource,manifest,config,prepare,mask,diff,textdiff,readiness,order,plan}/*.go", "!$test"]
          deny: [{pkg: github.com/davit-deploy/davit/pkg/cluster, desc: it is a later layer}]
        before-app:
          files: ["**/pkg/{parallel,resource,manifest,config,prepare,mask,diff,textdiff,readiness,order,plan,cluster}/*.go", "!$test"]
          deny: [{pkg: github.com/davit-deploy/davit/pkg/app, desc: it is a later layer}]
        before-preflight:
          files: ["**/pkg/{parallel,resource,manifest,config,prepare,mask,diff,textdiff,readiness,order,plan,cluster,app}/*.go", "!$test"]
          deny: [{pkg: github.com/davit-deploy/davit/pkg/preflight, desc: it is a later layer}]
        before-execute:
          files: ["**/pkg/{parallel,resource,manifest,config,prepare,mask,diff,textdiff,readiness,order,plan,cluster,app,preflight}/*.go", "!$test"]
          deny: [{pkg: github.com/davit-deploy/davit/pkg/execute, desc: it is a later layer}]
        before-deploy:
          files: ["**/pkg/{parallel,resource,manifest,config,prepare,mask,diff,textdiff,readiness,order,plan,cluster,app,preflight,execute}/*.go", "!$test"]
          deny: [{pkg: github.com/davit-deploy/davit/pkg/deploy, desc: it is a later layer}]
        before-report:
          files: ["**/pkg/{parallel,resource,manifest,config,prepare,mask,diff,textdiff,readiness,order,plan,cluster,app,preflight,execute,deploy}/*.go", "!$test"]
          deny: [{pkg: github.com/davit-deploy/davit/pkg/report, desc: it is a later layer}]
        before-render:
          files: ["**/pkg/{parallel,resource,manifest,config,prepare,mask,diff,textdiff,readiness,order,plan,cluster,app,preflight,execute,deploy,report}/*.go", "!$test"]
          deny: [{pkg: github.com/davit-deploy/davit/pkg/render, desc: it is a later layer}]
        before-cli:
          files: ["**/pkg/{parallel,resource,manifest,config,prepare,mask,diff,textdiff,readiness,order,plan,cluster,app,preflight,execute,deploy,report,render}/*.go", "!$test"]
          deny: [{pkg: github.com/davit-deploy/davit/pkg/cli, desc: it is a later layer}]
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
