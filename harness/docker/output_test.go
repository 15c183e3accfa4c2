package docker

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// However a stream is cut up, it yields the command's bytes and no others, and
// holds none back while the command runs.
func TestStream(t *testing.T) {
	const marker = "\xffSECRET"
	text := rapid.SliceOf(rapid.SampledFrom([]byte("\xffSE\n\x00")))
	rapid.Check(t, func(t *rapid.T) {
		early, late, stray := text.Draw(t, "early"), text.Draw(t, "late"), text.Draw(t, "stray")
		var got bytes.Buffer
		ended := false
		s := stream{to: &got, marker: []byte(marker), ending: func() (bool, error) { return ended, nil }}
		send := func(data []byte) {
			for len(data) > 0 {
				n := rapid.IntRange(1, len(data)).Draw(t, "n")
				if err := s.write(data[:n]); err != nil {
					t.Fatal(err)
				}
				data = data[n:]
			}
		}
		send(early)
		if !bytes.Equal(got.Bytes(), early) {
			t.Fatalf("while running, got %q", &got)
		}
		ended = true
		send(slices.Concat(late, []byte(marker+"042"), stray))
		if !bytes.Equal(got.Bytes(), slices.Concat(early, late)) || s.status != "042" {
			t.Fatalf("got %q and status %q", &got, s.status)
		}
	})
}
