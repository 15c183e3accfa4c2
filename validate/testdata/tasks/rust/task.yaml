format: 1
id: phrasebook-panic
project: phrasebook
language: rust
build: cargo build --offline --quiet --target-dir target && cp target/debug/replay $OUT/target
run: $OUT/target {input}
test: cargo test --offline --lib --target-dir target
test_format: cargo
sanitizer: none
