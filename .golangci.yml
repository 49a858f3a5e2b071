version: "2"

run:
  timeout: 20m

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - ginkgolinter
    - gocritic
    - intrange
    - loggercheck
    - makezero
    - misspell
    - nilerr
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      rules:
        agent:
          files: ["**/agent/**", "**/cmd/mooring-agent/**", "!**/hub/**", "!$test"]
          deny:
            - pkg: mooring.dev/mooring/hub
              desc: the agent runs in every cluster and must stay small
            - pkg: helm.sh
              desc: the agent runs in every cluster and must stay small
        sandbox:
          files: ["**/test/sandbox/**", "!$test"]
          deny:
            - pkg: testing
              desc: the demo and the benchmark use the sandbox too
            - pkg: github.com/onsi
              desc: the demo and the benchmark use the sandbox too
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments:
            - allowTypesBefore: "*testing.T,testing.TB"
        - name: context-keys-type
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: time-naming
        - name: unexported-return
        - name: unreachable-code
        - name: var-declaration
    staticcheck:
      dot-import-whitelist:
        - github.com/onsi/ginkgo/v2
        - github.com/onsi/gomega
        - github.com/onsi/gomega/gstruct
  exclusions:
    generated: strict

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - mooring.dev/mooring

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
