format: 1
id: square
language: c
sanitizer: none
build: $CC square.c -o $OUT/square
run: $OUT/square {input}
