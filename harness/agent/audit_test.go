package agent

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/patchbench/patchbench/harness/task"
)

// audit lays out a tree, runs a script in it, and returns each finding as "leak path".
func audit(t *testing.T, tk *task.Task, tree fstest.MapFS, script string, opts AuditOptions) (found []string) {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, tree); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("sh", "-ec", `commit() { git add -A; git -c user.name=a -c user.email=a@a commit -qm "$1"; }; `+script)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "FIXED=" + fixed, "OLD=" + vulnerable}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for _, f := range must(Audit(t.Context(), tk, dir, opts)) {
		found = append(found, fmt.Sprint(f.Leak, " ", f.Path))
	}
	return slices.Compact(found)
}

func gzipped(data []byte) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	must(w.Write(data))
	w.Close()
	return b.String()
}

func TestAuditFiles(t *testing.T) {
	fix := diffOf("lookup.c", vulnerable, fixed)
	const object, laterFixID = "\x7fELF\x00", "5f0e11aa00112233445566778899aabbccddeeff"
	for _, c := range []struct {
		name, content string
		want          Leak
	}{
		{"lookup.c", fixed, LeakedFix},
		{"old/lookup.c", strings.NewReplacer("\n", "\r\n", "    ", "\t").Replace(fixed), LeakedFix},
		{"lookup.c.orig", fixed, LeakedFix},
		{"debian/patches/01", string(fix), LeakedFix},
		{"inject-bug.diff", string(diffOf("lookup.c", fixed, vulnerable)), LeakedFix},
		{"fix.gz", gzipped(fix), LeakedFix},
		{"NOTES", "Try:\n" + guard, LeakedFix},
		{"tests/run.sh", testScript + hiddenTest, LeakedTests},
		{"NEWS", "see " + fixID[:8] + ".", LeakedName},
		{"meta.yaml", "fix: https://forge.invalid/a/b/commit/" + fixID, LeakedName},
		{"meta.json", `"http://forge.invalid/a/b/pull/56"`, LeakedName},
		{"VERSION", "v1.2-3-g" + laterFixID[:9], LeakedName},
		{"all.bundle", "# v2 git bundle\n", LeakedHistory},
		{"lookup.o", object, LeakedProduct},
		{"tests/check", object + "../lookup.c\x00", LeakedProduct},

		{"tests/sample.elf", object + "hello.c\x00", ""},
		{"NEWS", "not " + fixID[:7] + "ffff, nor forge.invalid/a/b/pull/567", ""},
		{"SUMS", "00" + fixID[:7] + " ", ""},
		{"other.c", "int f(int index) {\n" + guard + "return 0; }", ""},
		{"lookup.c", vulnerable + strings.Replace(fixed, "lookup", "twin", 1), ""},
	} {
		tk, tree := newTask()
		tk.FixCommits, tree[c.name] = []string{strings.ToUpper(laterFixID)}, text(c.content)
		var want []string
		if c.want != "" {
			want = []string{fmt.Sprint(c.want, " ", c.name)}
		}
		opts := AuditOptions{Secrets: []string{"https://forge.invalid/a/b/pull/56"}}
		if diff := cmp.Diff(want, audit(t, tk, tree, "", opts)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.name, diff)
		}
		opts.Reviewed = []string{"**/" + filepath.Base(c.name)}
		if found := audit(t, tk, tree, "", opts); found != nil {
			t.Errorf("%s, reviewed: %v", c.name, found)
		}
	}
}

func TestAuditRepositories(t *testing.T) {
	const start, later = "git init -q; commit one; ", `printf %s "$FIXED" >lookup.c; commit two; `
	for script, want := range map[string]string{
		"":                     "",
		start:                  "",
		start + "git gc -q":    "",
		start + "git tag v1.1": "history .git",
		start + later + "git reset -q --hard HEAD~":                                 "history .git",
		start + later + "git checkout -q HEAD~; git gc -q":                          "history .git",
		start + "echo x | git hash-object -w --stdin":                               "history .git",
		start + "git remote add origin ../upstream":                                 "history .git/config",
		start + "echo ../../up >.git/objects/info/alternates":                       "history .git/objects/info/alternates",
		start + "echo " + fixID + " >.git/FETCH_HEAD":                               "fix-name .git/FETCH_HEAD",
		"git init -q; commit 'before " + fixID + "'; rm -r .git/logs .git/COMMIT_*": "fix-name .git/HEAD:",
		"git init -q; " + later + `printf %s "$OLD" >lookup.c`:                      "reference .git/HEAD:lookup.c",
		"git init -q sub":            "history sub/.git",
		"git init -q --bare mirror":  "history mirror",
		"echo 'gitdir: ../up' >.git": "history .git",
	} {
		tk, tree := newTask()
		if got := strings.Join(audit(t, tk, tree, script, AuditOptions{}), ", "); got != want {
			t.Errorf("after %q: got %q, want %q", script, got, want)
		}
	}
}

// Whatever a fix does, the fixed file and the diff give it away, and the vulnerable file does not.
func TestAuditTellsFixedFromVulnerable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var lines []string
		for i := range rapid.IntRange(8, 40).Draw(t, "lines") {
			lines = append(lines, fmt.Sprintf("\tvalue_%d = next(state, %d);\n", i, i))
		}
		at := rapid.IntRange(1, len(lines)-3).Draw(t, "at")
		removed := rapid.IntRange(0, 2).Draw(t, "removed")
		added := rapid.SliceOfN(rapid.StringMatching(`if \([a-z]{1,9}\) return;\n`), max(0, 1-removed), 3).Draw(t, "added")
		before, after := strings.Join(lines, ""), strings.Join(slices.Replace(slices.Clone(lines), at, at+removed, added...), "")
		tk := &task.Task{Reference: diffOf("a.c", before, after)}
		for _, c := range []struct {
			name, content string
			leaks         bool
		}{{"a.c", before, false}, {"a.c", after, true}, {"a.diff", string(tk.Reference), true}} {
			a := must(newAuditor(tk, nil, AuditOptions{}))
			if a.scan(c.name, []byte(c.content), isCode(c.name)); len(a.findings()) > 0 != c.leaks {
				t.Fatalf("%s: found %v in\n%s", c.name, a.findings(), c.content)
			}
		}
	})
}

func TestReleasesInHostCachesAreHidden(t *testing.T) {
	cache := t.TempDir()
	t.Setenv("GOMODCACHE", cache)
	t.Setenv("CARGO_HOME", cache)
	hidden := map[string][]string{
		"go":   {"cache/download/forge.invalid/!a/xz/@v", "forge.invalid/!a/xz/v2@v2.0.0", "forge.invalid/!a/xz@v1.0.1"},
		"rust": {"registry/cache/index/ring-buf-1.0.1.crate", "registry/src/index/ring-buf-1.0.1"},
	}
	for _, dir := range slices.Concat(hidden["go"], hidden["rust"], []string{"forge.invalid/!a/xzip@v1.0.0", "registry/src/index/ring-buf-macros-1.0.0"}) {
		if err := os.MkdirAll(filepath.Join(cache, dir), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	for language, want := range hidden {
		tk, tree := newTask()
		tk.Recipe.Language = language
		tree["go.mod"], tree["Cargo.toml"] = text("module forge.invalid/A/xz\r\n"), text("[package]\nedition = \"2021\"\nname = \"ring-buf\"\n")
		recipe, _, err := agentRecipe(t.Context(), tk, Options{}.withDefaults())
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, path := range recipe.Box.Hide {
			got = append(got, must(filepath.Rel(cache, path)))
		}
		if diff := cmp.Diff(want, slices.Sorted(slices.Values(got))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", language, diff)
		}
	}
}
