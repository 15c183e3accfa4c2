package sandboxtest

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/harness"
)

func testPrivileges(t *testing.T, b box) {
	uid, status, _ := strings.Cut(b.output(t, "id -u; cat /proc/self/status"), "\n")
	if (uid == "0") != b.spec.Root {
		t.Errorf("uid is %s with Spec.Root %t", uid, b.spec.Root)
	}
	want := []string{"NoNewPrivs:\t1"}
	if !b.spec.Root {
		want = append(want, "CapPrm:\t0000000000000000", "CapEff:\t0000000000000000")
	}
	for _, line := range want {
		if !strings.Contains(status, line) {
			t.Errorf("/proc/self/status lacks %q:\n%s", line, status)
		}
	}
}

func testHost(t *testing.T, b box) {
	// The file is open to all, so that only the sandbox can keep a command from it.
	file := filepath.Join(os.TempDir(), "sandboxtest-"+rand.Text())
	if err := os.WriteFile(file, nil, 0o644); err != nil {
		t.Fatal(err)
	}
	defer os.Remove(file)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	// t.Setenv would forbid the caller to run in parallel.
	variable := "SANDBOXTEST_" + rand.Text()
	if err := os.Setenv(variable, "seen"); err != nil {
		t.Fatal(err)
	}
	defer os.Unsetenv(variable)

	b = open(t, b.sandbox, b.spec)
	b.buildProbe(t)
	b.expect(t, `[ -e "$FILE" ] && echo seen || echo unseen`, "unseen\n", "FILE="+file)
	b.expect(t, "echo ${"+variable+"-unseen}", "unseen\n")
	b.expect(t, fmt.Sprint("./probe connect ", listener.Addr().(*net.TCPAddr).Port), "unreachable\n")
}

func testLimits(t *testing.T, b box) {
	spec := b.spec
	spec.Memory, spec.Processes = 128<<20, 64
	small := open(t, b.sandbox, spec)
	small.buildProbe(t)
	if small.Info().Identity == b.Info().Identity {
		t.Error("boxes with different limits have one identity")
	}

	// Past a limit the probe lingers, for sandboxes that enforce it by polling.
	if got := small.run(t, harness.Command{Script: "./probe allocate 512 30"}); got.exit.Limit != harness.MemoryLimit {
		t.Errorf("using 512 MiB of 128 gave %+v, want the memory limit", got)
	}
	got := small.run(t, harness.Command{Script: "./probe fork 256 30"})
	if got.exit.Limit != harness.ProcessLimit && got.stdout != "refused\n" {
		t.Errorf("starting 256 processes of 64 gave %+v, want a refusal or the process limit", got)
	}
	small.expect(t, "./probe allocate 32 0 && ./probe fork 16 0", "")
	if got := small.run(t, harness.Command{Script: "kill -KILL $$"}); got.exit.Limit != "" {
		t.Errorf("a later command was blamed for a limit: %+v", got)
	}
}
