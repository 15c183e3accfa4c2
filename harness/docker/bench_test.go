package docker_test

import (
	"io"
	"testing"
	"time"

	"github.com/moby/moby/client"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/testimage"
)

// BenchmarkBox compares a command, and opening and closing a box, with a bare
// exec of the same command. The daemon does the work, so these are wall times.
func BenchmarkBox(b *testing.B) {
	s, containers := ownImage(b)
	box := open(b, s, harness.Spec{})
	api, id := testimage.Client(b), containers()[0].ID
	each := func(repeats int, do func()) float64 {
		start := time.Now()
		for range repeats {
			do()
		}
		return time.Since(start).Seconds() * 1000 / float64(repeats)
	}
	for b.Loop() {
		bare := each(20, func() { bareExec(b, api, id) })
		run := each(20, func() { expect(b, box, "true", "") })
		opening := each(5, func() { open(b, s, harness.Spec{}).Close() })
		b.ReportMetric(bare, "exec-ms")
		b.ReportMetric(run/bare, "run/exec")
		b.ReportMetric(opening/bare, "open-close/exec")
	}
}

func bareExec(b *testing.B, api *client.Client, id string) {
	created, err := api.ExecCreate(b.Context(), id, client.ExecCreateOptions{Cmd: []string{"sh", "-c", "true"}, AttachStdout: true})
	if err != nil {
		b.Fatal(err)
	}
	conn, err := api.ExecAttach(b.Context(), created.ID, client.ExecAttachOptions{})
	if err != nil {
		b.Fatal(err)
	}
	defer conn.Close()
	if _, err := io.Copy(io.Discard, conn.Reader); err != nil {
		b.Fatal(err)
	}
}
