package docker_test

import (
	"testing"
	"testing/fstest"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/docker"
	"github.com/patchbench/patchbench/internal/testimage"
)

func TestABuildSkipsWhatAnEditDoesNotReach(t *testing.T) {
	sandbox := docker.Sandbox(testimage.Sandbox(t))
	t.Parallel()
	recipe := harness.Recipe{Build: "sh configure; cat edited id >made", Sanitizer: harness.NoSanitizer, Observe: harness.ObserveOff}
	builder, err := harness.NewBuilder(t.Context(), recipe, harness.Options{Sandbox: sandbox, CacheDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	base := &harness.Base{Tree: fstest.MapFS{"configure": {Data: []byte("sleep 3; echo configured >id")}, "edited": {}}}
	edits := []harness.Edit{{Path: "edited", Data: []byte("new\n")}}
	target, err := builder.Build(t.Context(), harness.Source{Base: base, Edits: edits}, harness.ForReplay)
	if err != nil {
		t.Fatal(err)
	}
	defer target.Close()
	expect(t, target.Box(), "cat made", "new\nconfigured\n")
	if share, why := target.Skipped(); share == 0 {
		t.Errorf("nothing was skipped: %s", why)
	}
}
