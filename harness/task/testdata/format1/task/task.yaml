format: 1
id: "007"
project: p
language: cpp
build: |-
    a: b
    c # d
run: '{input}'
test: t
test_format: regex
test_pattern: (?P<name>\w+) (?P<status>\w+)
test_report: '*.xml'
output: /tmp/output
crash: exit-code
sanitizer: memory
compiler: image
engine: libfuzzer
env:
    A: "1"
    B: x=y
editable:
    - '*.am'
protect:
    - gen/**
incremental: true
timeout:
    build: 1h0m0s
    input: 1.5s
    test: 1m0s
limits:
    memory_mb: 2048
    input_memory_mb: 1024
    processes: 9
image: i
source: /src/p
root: true
scrub:
    - /fix
image_pocs:
    - /tmp/poc
output_state:
    build: b
    run: r {input}
    output: o
