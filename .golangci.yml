version: "2"
linters:
  default: standard
  enable: [bodyclose, errorlint, misspell, revive, unconvert, unparam, usestdlibvars, wastedassign]
  settings:
    govet:
      # go vet runs this one. Here it would open the files of whichever checkout filled Go's cache.
      disable: [cgocall]
    misspell:
      ignore-rules: [neighbour, neighbours]
  exclusions:
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
run:
  allow-parallel-runners: true
