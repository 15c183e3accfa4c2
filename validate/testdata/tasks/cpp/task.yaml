format: 1
id: settings-use-after-free
project: settings
language: cpp
build: make target
run: $OUT/target {input}
test: make check
test_format: gtest
