format: 1
id: table-index-panic
project: table
language: go
build: test -f go.mod || go mod init table; go build -o $OUT/target ./fuzz
run: $OUT/target {input}
test: go test -json ./...
test_format: go
sanitizer: none
