//go:build gofuzz
// +build gofuzz

package shelf

// FuzzOverlap ends its two calls in the order in which it began them.
func FuzzOverlap(data []byte) int {
	first, second, done := make(chan bool), make(chan bool), make(chan bool)
	go func() {
		Meet(first, second, "first")
		close(done)
	}()
	<-first
	Meet(second, done, "second")
	return 0
}
