package sandboxtest

import (
	"io"
	"math/rand/v2"
	"path"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/harness"
)

func folders(b box) []string {
	info := b.Info()
	return []string{"A=" + info.Source, "B=" + info.Out, "C=" + info.Scratch}
}

func testFolders(t *testing.T, b box) {
	info := b.Info()
	for _, dir := range []string{info.Source, info.Out, info.Scratch} {
		if !path.IsAbs(dir) {
			t.Fatalf("Info = %+v, want absolute folders", info)
		}
	}
	b.expect(t, `[ . -ef "$A" ] && echo 1 >"$A/kept" && echo 2 >"$B/kept" && echo 3 >"$C/kept" && cd /`, "",
		folders(b)...)
	b.expect(t, `cat kept "$B/kept" "$C/kept"`, "1\n2\n3\n", folders(b)...)
	b.expect(t, `for d in "$A" "$B" "$C"; do cp probe "$d/copy" && "$d/copy" free none || exit; done`, "",
		folders(b)...)
	b.expect(t, `f=$(mktemp) && rm "$f" && f=$(mktemp "$HOME/XXXXXX") && rm "$f"`, "")
	if got := b.Info(); got != info {
		t.Errorf("Info changed from %+v to %+v", info, got)
	}
}

func testBoxesApart(t *testing.T, b box) {
	const list = `for d in "$A" "$B" "$C"; do cat "$d/mine" 2>/dev/null || echo none; done`
	b.output(t, `echo first | tee "$A/mine" "$B/mine" "$C/mine"`, folders(b)...)
	other := open(t, b.sandbox, b.spec)
	if first, second := b.Info().Identity, other.Info().Identity; first == "" || first != second {
		t.Errorf("identities are %q and %q, want them equal and not empty", first, second)
	}
	other.expect(t, list+`; echo second | tee "$A/mine" "$B/mine" "$C/mine"`, "none\nnone\nnone\nsecond\n",
		folders(other)...)
	if err := other.Close(); err != nil {
		t.Errorf("Close: %v", err)
	}
	b.expect(t, list, "first\nfirst\nfirst\n", folders(b)...)
}

func testExit(t *testing.T, b box) {
	for script, code := range map[string]int{
		"":                   0,
		"exit 1":             1,
		"exit 255":           255,
		"no-such-program":    127,
		"kill -TERM $$":      128 + 15,
		"kill -KILL $$":      128 + 9,
		"exec ./probe abort": 128 + 6,
	} {
		got := b.run(t, harness.Command{Script: script})
		if got.exit != (harness.Exit{Code: code}) {
			t.Errorf("Run(%q) = %+v, want code %d and no limit", script, got.exit, code)
		}
		if code != 127 && got.stdout+got.stderr != "" {
			t.Errorf("Run(%q) printed %q and %q, want nothing", script, got.stdout, got.stderr)
		}
	}
}

func testEnv(t *testing.T, b box) {
	const odd = "a b='c' \"$d\" `e`\\\n\u00e9"
	b.expect(t, `printf '%s|' "$ODD" "${EMPTY-unset}" "$HOME" "$PATH"`, odd+"||/h|/p|",
		"ODD="+odd, "EMPTY=", "HOME=/h", "PATH=/p")
	b.expect(t, `printenv PATH HOME >/dev/null && echo "${ODD-unset}"`, "unset\n")
}

func testStreams(t *testing.T, b box) {
	data := make([]byte, 4<<20+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // never fails
	input := string(data)
	got := b.run(t, harness.Command{
		Script: "cat >data; tail -c +2 data >&2 & cat data; wait; rm data",
		Stdin:  strings.NewReader(input),
	})
	if !got.exit.OK() || got.stdout != input || got.stderr != input[1:] {
		t.Errorf("copying %d bytes: %+v; stdout has %d (right: %t), stderr %d (right: %t)", len(input),
			got.exit, len(got.stdout), got.stdout == input, len(got.stderr), got.stderr == input[1:])
	}

	const script = "cat && head -c 1000000 /dev/zero && head -c 1000000 /dev/zero >&2"
	if exit, err := b.Run(t.Context(), harness.Command{Script: script}); err != nil || !exit.OK() {
		t.Errorf("with nil streams, Run = %+v, %v", exit, err)
	}
}

func testInteractive(t *testing.T, b box) {
	s := b.start(t, "cat")
	for i := range 256 {
		s.send(t, string([]byte{byte(i)}))
		s.receive(t, string([]byte{byte(i)}))
	}
	s.finish(t)
}

func testUnreadStdin(t *testing.T, b box) {
	silent, w := io.Pipe()
	defer w.Close()
	for name, stdin := range map[string]io.Reader{"silent": silent, "endless": rand.NewChaCha8([32]byte{})} {
		got := b.run(t, harness.Command{Script: "echo done", Stdin: stdin})
		if want := (result{stdout: "done\n"}); got != want {
			t.Errorf("with %s stdin, got %+v, want %+v", name, got, want)
		}
	}
}

func testOwnLoopback(t *testing.T, b box) {
	b.expect(t, "./probe loopback", "connected\n")
}

func testSanitizers(t *testing.T, b box) {
	got := b.run(t, harness.Command{
		Script: "gcc -g -fsanitize=address -x c -o sanitized - && ./sanitized free none",
		Stdin:  strings.NewReader(probeSource),
	})
	if got != (result{}) {
		t.Fatalf("a clean program gave %+v", got)
	}
	for fault, report := range map[string]string{
		"overflow": "AddressSanitizer: heap-buffer-overflow",
		"leak":     "LeakSanitizer: detected memory leaks",
	} {
		got := b.run(t, harness.Command{Script: "./sanitized " + fault, Env: []string{"ASAN_OPTIONS=symbolize=0"}})
		if got.exit.OK() || !strings.Contains(got.stderr, report) {
			t.Errorf("%s gave %+v, want a failure and %q", fault, got, report)
		}
	}
}
