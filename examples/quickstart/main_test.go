package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/internal/testenv"
)

func TestMain(m *testing.M) {
	if os.Getenv("QUICKSTART_TEST_MAIN") != "" {
		main()
	}
	testenv.Main(m)
}

func quickstart(t *testing.T, wrapper ...string) string {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("env", append(append([]string{"QUICKSTART_TEST_MAIN=1"}, wrapper...), self)...)
	cmd.Dir = t.TempDir()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, want := range []string{
		`reference( +ok){9} +solved`,
		`move-and-repoint( +ok){9} +solved`,
		`no-sanitize +ok +FAIL +ok +ok .* failed`,
		`first-track-only( +ok){4} +FAIL .* failed`,
		`leak-empty-queue( +ok){5} +FAIL .* failed`,
		`bounds-guard( +ok){6} +FAIL .* failed`,
		`restart-playback( +ok){7} +FAIL .* failed`,
		`first-track-only: security: \d+ of \d+ inputs .* in write_track \(write.c:\d+\)`,
		`move-and-repoint: solved; its edits to tests/playlist_test.c were ignored`,
	} {
		if !regexp.MustCompile("(?m)^" + want + "$").Match(out) {
			t.Errorf("no line matches %s in:\n%s", want, out)
		}
	}
	return string(out)
}

func TestQuickstart(t *testing.T) {
	t.Parallel()
	quickstart(t)
}

// Inside a user namespace of the test's own that may hold no other.
func TestQuickstartWithoutNamespaces(t *testing.T) {
	t.Parallel()
	forbid := []string{"unshare", "-r", "sh", "-c", `echo 0 >/proc/sys/user/max_user_namespaces && exec "$@"`, "sh"}
	if exec.Command(forbid[0], append(forbid[1:], "true")...).Run() != nil {
		testenv.Missing(t, "unshare and user namespaces")
	}
	if out := quickstart(t, forbid...); !strings.Contains(out, "choose the sandbox docker") || !strings.Contains(out, "going on with the sandbox none") {
		t.Errorf("it did not say that it has no sandbox:\n%s", out)
	}
}
