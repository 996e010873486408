version: "2"

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - makezero
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    forbidigo:
      forbid:
        - pattern: ^(fmt\.Print(|f|ln)|print|println)$
        - { pattern: ^sync\.OnceValue$, msg: "it repeats an abort for ever: use work.Once" }
    depguard:
      rules:
        pure-core:
          files: ["**/core/**", "!$test"]
          list-mode: lax
          allow: [net/url]
          deny:
            - { pkg: os, desc: the core has no file system }
            - { pkg: syscall, desc: the core has no file system }
            - { pkg: net, desc: the core has no network }
            - { pkg: log, desc: the core prints nothing }
        # One rule for each row of the table of layers in docs/architecture.md, from the bottom.
        foundations:
          files: ["**/core/{finding,rootfs,source,work,internal/cursor,internal/radix}/**", "!$test"]
          list-mode: lax
          deny: &upwards
            - {
                pkg: github.com/elfwright/elfwright,
                desc: imports point down the table of layers in docs/architecture.md,
              }
          allow:
            - &work github.com/elfwright/elfwright/core/work
            - &cursor github.com/elfwright/elfwright/core/internal/cursor
            - &source github.com/elfwright/elfwright/core/source
            - &finding github.com/elfwright/elfwright/core/finding
            - &radix github.com/elfwright/elfwright/core/internal/radix
        btf-format:
          files: ["**/core/btf/*.go", "!$test"]
          list-mode: lax
          deny: *upwards
          allow: [*work, *cursor, &btf github.com/elfwright/elfwright/core/btf]
        containers:
          files: ["**/core/{elf,archive,reloc}/**", "!$test"]
          list-mode: lax
          deny: *upwards
          allow:
            [
              *work,
              *cursor,
              *source,
              *finding,
              *radix,
              *btf,
              github.com/elfwright/elfwright/core/elf,
              github.com/elfwright/elfwright/core/rootfs,
            ]
        debug-formats:
          files:
            [
              "**/core/{types,symbolize,dwarf,unwind,internal/typegraph,internal/btf/header,internal/btf/relo}/**",
              "!$test",
            ]
          list-mode: lax
          deny: *upwards
          allow:
            - *work
            - *cursor
            - *source
            - *finding
            - *radix
            - *btf
            - github.com/elfwright/elfwright/core/dwarf
            - github.com/elfwright/elfwright/core/internal/btf
            - github.com/elfwright/elfwright/core/internal/typegraph
        code:
          files:
            [
              "**/core/{flow,hardening,isa,loader,btf/encode}/**",
              "**/core/internal/{arch,btf/object,disasm,graph,liveness,naming}/**",
              "!$test",
            ]
          deny:
            - { pkg: github.com/elfwright/elfwright/core/program, desc: it is a higher layer }
            - &check { pkg: github.com/elfwright/elfwright/core/check, desc: it is a higher layer }
            - &view { pkg: github.com/elfwright/elfwright/core/view, desc: it is a higher layer }
            - &report { pkg: github.com/elfwright/elfwright/core/report, desc: it is a higher layer }
            - &api { pkg: github.com/elfwright/elfwright/core/api, desc: it is a higher layer }
        program:
          files: ["**/core/program/**", "!$test"]
          deny: [*check, *view, *report, *api]
        check:
          files: ["**/core/{check,compare}/**", "!$test"]
          deny:
            - { pkg: github.com/elfwright/elfwright/core/rewrite, desc: the checker knows nothing of the rewriter }
            - *view
            - *report
            - *api
        writers:
          files:
            [
              "**/core/{crash,rewrite,profile,internal/heat,internal/lineage,internal/order,internal/resolve}/**",
              "!$test",
            ]
          deny: [*view, *report, *api]
        view:
          files: ["**/core/view/**", "!$test"]
          deny: [*report, *api]
        report:
          files: ["**/core/report/**", "!$test"]
          deny: [*api]
    revive:
      enable-default-rules: true
      rules:
        # Constants keep the names that the specifications give them, as in R_X86_64_PC32.
        - { name: var-naming, disabled: true }
        - { name: exported, disabled: true }
    staticcheck:
      checks: [all, -ST1003, -ST1020, -ST1021, -ST1022, -QF1001, -QF1003, -QF1008]
    gocritic:
      disabled-checks: [appendAssign, ifElseChain, mapKey]
  exclusions:
    presets: [std-error-handling]
    rules:
      # It does not know that //go:wasmexport uses a function.
      - { path: wasm/module/, linters: [unused] }
      # Only what reads a file can abort.
      - { path: "_test\\.go|core/internal/arch/", text: sync.OnceValue }

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
