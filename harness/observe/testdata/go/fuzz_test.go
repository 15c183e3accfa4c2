package shelf_test

import (
	"os"
	"testing"

	"example.com/shelf"
)

func FuzzNative(f *testing.F) {
	data, _ := os.ReadFile(os.Getenv("INPUT"))
	f.Add(data)
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = shelf.Parse(string(data))
	})
}
