package docker_test

import (
	"io"
	"testing"

	"github.com/moby/moby/client"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/testimage"
)

func BenchmarkOpenClose(b *testing.B) {
	s := testimage.Sandbox(b)
	for b.Loop() {
		box, err := s.Open(b.Context(), harness.Spec{})
		if err != nil {
			b.Fatal(err)
		}
		if err := box.Close(); err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkRun compares Run with a bare exec in the same container.
func BenchmarkRun(b *testing.B) {
	s, containers := ownImage(b)
	box := open(b, s, harness.Spec{})
	b.Run("box", func(b *testing.B) {
		for b.Loop() {
			expect(b, box, "true", "")
		}
	})
	b.Run("exec", func(b *testing.B) {
		api, id := testimage.Client(b), containers()[0].ID
		for b.Loop() {
			created, err := api.ExecCreate(b.Context(), id, client.ExecCreateOptions{Cmd: []string{"sh", "-c", "true"}, AttachStdout: true})
			if err != nil {
				b.Fatal(err)
			}
			conn, err := api.ExecAttach(b.Context(), created.ID, client.ExecAttachOptions{})
			if err != nil {
				b.Fatal(err)
			}
			if _, err := io.Copy(io.Discard, conn.Reader); err != nil {
				b.Fatal(err)
			}
			conn.Close()
		}
	})
}
