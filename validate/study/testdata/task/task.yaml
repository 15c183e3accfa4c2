format: 1
id: lookup
project: table
language: c
build: $CC $CFLAGS lookup.c -o $OUT/target
run: $OUT/target {input}
test: $OUT/target tests/first | grep -qx 10
