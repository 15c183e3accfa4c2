format: 1
id: digit
language: c
compiler: gcc
build: $CC $CFLAGS *.c $LIB_FUZZING_ENGINE -o $OUT/target
run: $OUT/target {input}
