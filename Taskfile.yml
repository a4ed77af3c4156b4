version: "3"

tasks:
  build:
    desc: Build bin/natron
    env: {CGO_ENABLED: "0"}
    cmds:
      - go build -trimpath -o bin/natron ./cmd/natron

  test:
    desc: Run the tests that need only Go
    cmds:
      - go test ./...

  test:integration:
    desc: Run all tests (needs root and the packages that .ci/run installs)
    cmds:
      - go test -tags integration ./...

  test:conformance:
    desc: Run the conformance cases, four areas at a time (needs root and the packages that .ci/run installs)
    deps: [build]
    cmds:
      - printf '%s\n' test/conformance/cases/* | xargs -P4 -n1 test/conformance/run bin/natron -v

  test:salt:
    desc: Run the conformance cases of mixed.txt with Salt's own minions, those of salt-modules, and on Salt 3006 those of salt-3006; SALT names the folder of Salt's commands
    requires: {vars: [SALT]}
    deps: [build]
    cmds:
      - sed 's|^|test/conformance/|' test/conformance/mixed.txt | xargs test/conformance/run bin/natron -v --minions '{{.SALT}}'
      - >-
        PYTHONPATH=$('{{.SALT_PYTHON | default (print .SALT "/python")}}' -c 'import sys; print(":".join(filter(None, sys.path)))')
        test/conformance/run bin/natron -v test/conformance/salt-modules
        $('{{.SALT}}/salt' --version | grep -q ' 3006' && echo test/conformance/salt-3006)

  chaos:
    desc: Inject FAULTS faults, chosen by SEED, into a cluster under load (needs Linux, iproute2 and nftables)
    cmds:
      - >-
        go test -tags integration,testclock -count 1 -timeout 0 -v -run '^TestChaos$' ./test/chaos
        -faults {{.FAULTS | default 200}} -seed {{.SEED | default 1}} -masters {{.MASTERS | default 3}} -takeover 15s {{.CLI_ARGS}}

  lint:
    desc: Run go vet, golangci-lint, ruff, mypy, biome and tsc
    cmds:
      - go vet -tags integration ./...
      - go vet -C test/bench/restate .
      - golangci-lint run --build-tags integration ./...
      - cd internal/host/python && ruff check host && ruff format --check host && mypy
      - cd test/conformance && ruff check && ruff format --check && mypy
      - cd master/api/console && biome ci --error-on-warnings && tsc

  bench:
    desc: Measure real processes, beside Salt if SALT names the folder of its commands (and SALT_PYTHON its Python), and beside Restate if RESTATE names its server
    deps: [build]
    cmds:
      - test -z '{{.RESTATE}}' || go build -C test/bench/restate -o ../../../bin/restate-worker .
      - go run ./test/bench speed -salt '{{.SALT}}' -python '{{.SALT_PYTHON | default "python3"}}' -restate '{{.RESTATE}}' {{.CLI_ARGS}} bin/natron

  bench:fleet:
    desc: Measure a master with 2,000 and with 20,000 simulated minions, and fail if it misses a target
    deps: [build]
    cmds:
      - go run ./test/bench fleet {{.CLI_ARGS}} bin/natron

  bench:salt-minions:
    desc: Measure a master with simulated Salt minions, beside Salt's if SALT names the folder of its commands
    deps: [build]
    cmds:
      - go run ./test/bench salt-minions -salt '{{.SALT}}' {{.CLI_ARGS}} bin/natron

  bench:go:
    desc: Run the Go benchmarks
    cmds:
      - go test -run '^$' -bench . -p 1 -timeout 30m ./...

  release:
    desc: Build the binaries, packages and checksums of a release in dist/
    cmds:
      - packaging/release {{.CLI_ARGS}}

  test:install:
    desc: Install the deb in throw-away namespaces (needs root), and HEAD with go install; run the demo of each
    cmds:
      - packaging/test-packages
      - packaging/test-go-install
