package patchbench

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// A listing is a page's block of Go, and the block of text that follows it, if any.
type listing struct{ code, stdout string }

func (l listing) isProgram() bool { return strings.HasPrefix(l.code, "package main") }

var fenced = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

func listings(t *testing.T, page string) (all []listing) {
	text, err := os.ReadFile(page)
	must(t, err)
	previous := ""
	for _, block := range fenced.FindAllStringSubmatch(string(text), -1) {
		if block[1] == "go" {
			all = append(all, listing{code: block[2]})
		} else if block[1] == "text" && previous == "go" {
			all[len(all)-1].stdout = block[2]
		}
		if block[1] == "go" || block[1] == "text" {
			previous = block[1]
		}
	}
	return all
}

func programs(t *testing.T, page string) (all []listing) {
	for _, l := range listings(t, page) {
		if l.isProgram() {
			all = append(all, l)
		}
	}
	if len(all) == 0 {
		t.Fatalf("%s has no block of Go that starts with package main", page)
	}
	return all
}

// The programs of docs/guide-NAME.md run in order, in a folder that docs/guides/NAME.sh prepares.
func TestGuides(t *testing.T) {
	t.Parallel()
	pages, err := filepath.Glob("docs/guide-*.md")
	if len(pages) == 0 {
		t.Fatal("found no guide:", err)
	}
	for _, page := range pages {
		name := strings.TrimSuffix(strings.TrimPrefix(page, "docs/guide-"), ".md")
		t.Run(name, func(t *testing.T) {
			root, user := checkout(t).dir, workspace(t)
			desk := shell{t: t, dir: t.TempDir(), env: []string{"REPO=" + root}}
			desk.run("sh", "-e", filepath.Join(root, "docs", "guides", name+".sh"))
			for i, p := range programs(t, page) {
				program := fmt.Sprint("program", i+1)
				user.write(program+"/main.go", p.code)
				user.run("go", "build", "-ldflags=-s -w", "-o", "bin/", "./"+program)
				if diff := cmp.Diff(p.stdout, desk.run(filepath.Join(user.dir, "bin", program))); diff != "" {
					t.Errorf("%s, %s (-page +stdout):\n%s", page, program, diff)
				}
			}
		})
	}
}

func TestAnAgentLoopTakesUnder30Lines(t *testing.T) {
	if n := strings.Count(programs(t, "docs/guide-agent-loop.md")[0].code, "\n"); n >= 30 {
		t.Errorf("the guide's program has %d lines", n)
	}
}

// A fragment may use ctx and diff, and may leave its variables unused.
func TestTheReadmesGoCompiles(t *testing.T) {
	user, all := workspace(t), listings(t, "README.md")
	if len(all) == 0 {
		t.Fatal("found no block of Go")
	}
	packages := strings.Fields("fmt log os time " + checkout(t).run("go", "list", "./..."))
	for _, l := range all {
		code := l.code
		if !l.isProgram() {
			code = "package fragment\nimport \"context\"\n"
			for _, p := range packages {
				if !strings.Contains(p, "/examples/") && !strings.Contains(p, "/internal/") && strings.Contains(l.code, path.Base(p)+".") {
					code += fmt.Sprintf("import %q\n", p)
				}
			}
			code += "var ctx context.Context\nvar diff []byte\nfunc _() {\n" + l.code + "}\n"
		}
		user.write("readme.go", code)
		out, err := user.command("go", "build", "-gcflags=-e", "-o", os.DevNull, ".").CombinedOutput()
		rest := regexp.MustCompile(`(?m)^(#|.* and not used).*\n`).ReplaceAll(out, nil)
		if err != nil && (l.isProgram() || len(rest) > 0 || len(out) == 0) {
			t.Errorf("%v\n%s\n%s", err, out, code)
		}
	}
}

func TestTheTextPackagesCompileNoDockerClient(t *testing.T) {
	user := workspace(t)
	clients := func(imports ...string) []string {
		code := "package main\n"
		for _, p := range imports {
			code += fmt.Sprintf("import _ %q\n", module+p)
		}
		user.write("main.go", code+"func main() {}\n")
		return regexp.MustCompile(`.*(docker|moby|containerd|testcontainers).*`).FindAllString(user.run("go", "list", "-deps", "."), -1)
	}
	if found := clients("diffbleu", "mutate", "transplant"); len(found) > 0 {
		t.Errorf("they compile %v", found)
	}
	if found := clients("harness/docker"); len(found) < 2 {
		t.Errorf("of the Docker sandbox's client, the test sees only %v", found)
	}
}
