format: 1
id: playlist-overflow
project: playlist
language: c
build: $CC $CFLAGS -Ilib lib/*.c fuzz/target.c $LIB_FUZZING_ENGINE -o $OUT/target
run: $OUT/target {input}
test: $CC -Ilib lib/*.c tests/playlist_test.c -o $OUT/playlist_test && $OUT/playlist_test
test_format: tap
