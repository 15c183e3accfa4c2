package mutate_test

import (
	"context"
	"fmt"
	"go/format"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/patchbench/patchbench/internal/testenv"
	"github.com/patchbench/patchbench/mutate"
)

// seeds is fewer for the long traps, nearly all of whose variants differ.
func seeds(file string) uint64 {
	if strings.HasPrefix(filepath.Base(file), "chains_") {
		return 8
	}
	return 20
}

// A variant is one distinct mutant of a trap.
type variant struct{ label, source, want string }

// everyRule gives each restructuring a turn of its own.
func everyRule() []mutate.Rule {
	rules := mutate.Rules()
	for i := range rules {
		rules[i].Restructures = false
	}
	return rules
}

// counting makes r store how many sites it offers, which is how many variants it has
// unless it also picks names.
func counting(r mutate.Rule, sites *int) mutate.Rule {
	if propose := r.Propose; !slices.Contains([]string{"rename", "dead-code", "extract-condition", "temporary"}, r.Name) {
		r.Propose = func(ctx context.Context, f *mutate.Func) ([]mutate.Proposal, error) {
			all, err := propose(ctx, f)
			*sites = len(slices.DeleteFunc(slices.Clone(all), func(p mutate.Proposal) bool { return p.Refusal != "" }))
			return all, err
		}
	}
	return r
}

// variants mutates each trap of a language with each rule alone and with all together:
// by turns the default rules and every rule. It checks that every trap changes and
// every rule acts.
func variants(t *testing.T, ext string) (all []variant) {
	sets := map[string][][]mutate.Rule{"all together": {nil, everyRule()}}
	sites := 0
	for _, r := range mutate.Rules() {
		sets[r.Name] = [][]mutate.Rule{{counting(r, &sites)}}
	}
	acted := map[string]bool{}
	files, _ := filepath.Glob("testdata/traps/*" + ext)
	for _, file := range files {
		src, want := read(t, file), read(t, strings.TrimSuffix(file, ext)+".out")
		seen := map[string]bool{src: true}
		for name, rules := range sets {
			made := map[string]bool{}
			sites = math.MaxInt
			for seed := uint64(0); seed < seeds(file) && len(made) < sites; seed++ {
				opts := mutate.Options{Seed: seed, Rules: rules[int(seed)%len(rules)], Funcs: []string{"target"}}
				out, r := mutateFile(t, filepath.Base(file), src, opts)
				for _, refusal := range r.Refusals {
					if strings.Contains(refusal.Reason, "does not parse") {
						t.Errorf("%s: %+v", file, refusal)
					}
				}
				if len(r.Rewrites) == 0 {
					break // a seed only picks among the sites
				}
				if acted[name], made[out] = true, true; !seen[out] {
					seen[out], all = true, append(all, variant{fmt.Sprintf("%s, %s, seed %d", file, name, seed), out, want})
				}
			}
		}
		if len(seen) == 1 {
			t.Errorf("no rule changes %s", file)
		}
	}
	for name := range sets {
		if !acted[name] {
			t.Errorf("%s changes no %s trap", name, ext)
		}
	}
	t.Logf("%d distinct variants of %d traps", len(all), len(files))
	return all
}

var (
	word     = regexp.MustCompile(`\w+`)
	topLevel = regexp.MustCompile(`(?m)^(?:(?:func|type|var) (\w+)|(?:static|struct|typedef|int)\b[^(={;\n]*?(\w+) ?[(={;])`)
	include  = regexp.MustCompile(`(?m)^#include.*\n`)
	define   = regexp.MustCompile(`(?m)^#define (\w+)`)
	goHeader = regexp.MustCompile(`(?s)^.*?\nimport (\(.*?\)|".*?")\n`)
)

// numbered adds n to the names that src declares, so that many variants fit in one file.
func numbered(src string, n int) string {
	var names []string
	for _, m := range topLevel.FindAllStringSubmatch(src, -1) {
		names = append(names, m[1]+m[2])
	}
	return word.ReplaceAllStringFunc(src, func(w string) string {
		if slices.Contains(names, w) {
			return fmt.Sprint(w, "_v", n)
		}
		return w
	})
}

func TestTraps(t *testing.T) {
	for _, l := range []struct {
		ext, build string
		main, call string // the program's entry, and its call of variant n
		wrap       func(t *testing.T, src string, n int) string
	}{
		{".c", "gcc -std=c11 -fmax-errors=3 -Wall -Werror all.c -o all", "int main(void) {\n%s}\n", `main_v%d(); puts("====");`,
			func(_ *testing.T, src string, n int) string {
				src = numbered(src, n)
				for _, m := range define.FindAllStringSubmatch(src, -1) {
					src += "#undef " + m[1] + "\n"
				}
				return src
			}},
		{".cc", "g++ -std=c++17 -Wall -Werror all.cc -o all", "int main() {\n%s}\n", `v%d::main(); std::puts("====");`,
			func(_ *testing.T, src string, n int) string {
				body := strings.Replace(include.ReplaceAllString(src, ""), "int main()", "void main()", 1)
				return fmt.Sprintf("%snamespace v%d {\n%s}\n", strings.Join(include.FindAllString(src, -1), ""), n, body)
			}},
		{".go", "go build -gcflags=-l -o all all.go", "func main() {\n%s}\n", `main_v%d(); fmt.Println("====")`,
			func(t *testing.T, src string, n int) string {
				if clean, err := format.Source([]byte(src)); err != nil || string(clean) != src {
					t.Errorf("not as gofmt writes it (%v):\n%s", err, src)
				}
				if src = numbered(goHeader.ReplaceAllString(src, ""), n); n == 0 {
					src = "package main\nimport (\"errors\"; \"fmt\"; \"math\")\n" + src
				}
				return src
			}},
		{".rs", "rustc --edition 2021 -D warnings all.rs -o all", "fn main() {\n%s}\n", `v%d::main(); println!("====");`,
			func(_ *testing.T, src string, n int) string {
				return fmt.Sprintf("mod v%d {\n%s}\n", n, strings.Replace(src, "fn main()", "pub fn main()", 1))
			}},
	} {
		t.Run(l.ext[1:], func(t *testing.T) {
			all := variants(t, l.ext)
			testenv.Need(t, strings.Fields(l.build)[0])
			var program, calls strings.Builder
			for n, v := range all {
				fmt.Fprintf(&calls, l.call+"\n", n)
				program.WriteString(l.wrap(t, v.source, n))
			}
			fmt.Fprintf(&program, l.main, calls.String())
			dir := t.TempDir()
			write(t, filepath.Join(dir, "all"+l.ext), program.String())
			if out, err := run(t, dir, strings.Fields(l.build)...); err != nil {
				t.Fatalf("%s: %v\n%.4000s", l.build, err, out)
			}
			out, err := run(t, dir, "./all")
			outputs := strings.Split(out, "====\n")
			for n, v := range all {
				if outputs[n] != v.want || n == len(outputs)-1 {
					t.Fatalf("%s (%v):\n%s\nprints\n%.2000s\nwant\n%s", v.label, err, v.source, outputs[n], v.want)
				}
			}
		})
	}
}

func mutateFile(tb testing.TB, name, src string, opts mutate.Options) (string, *mutate.Result) {
	tb.Helper()
	r, err := mutate.File(tb.Context(), name, []byte(src), opts)
	if err != nil {
		tb.Fatal(err)
	}
	return string(r.Files[name]), r
}

func read(tb testing.TB, name string) string {
	tb.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		tb.Fatal(err)
	}
	return string(data)
}

func write(t *testing.T, name, text string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

// run stops a mutant that loops for ever well before the test's own deadline.
func run(t *testing.T, dir string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GIT_CEILING_DIRECTORIES="+filepath.Dir(dir), "ASAN_OPTIONS=detect_leaks=0")
	out, err := cmd.CombinedOutput()
	return string(out), err
}
