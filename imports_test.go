package patchbench

import (
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/patchbench/patchbench/"

// What each public package may import from this module. Its own internal folder is always allowed.
var allowed = map[string][]string{
	"diffbleu":            {"internal"},
	"mutate":              {"internal"},
	"transplant":          {"internal"},
	"transplant/curate":   {"internal"},
	"transplant/offstack": {"internal", "harness", "harness/crash"},
	"transplant/mine":     {"internal", "transplant", "harness/crash"},
	"transplant/probe":    {"internal", "transplant", "harness", "harness/crash", "harness/task"},
	"corpus":              {"harness", "harness/crash"},
	"validate":            {"internal", "harness", "harness/crash", "harness/task"},
	"validate/sham":       {"internal", "harness/crash"},
	"validate/prove":      {"validate", "validate/sham", "internal", "harness", "harness/crash", "harness/task"},
	"validate/feedback":   {"validate", "internal", "harness/agent", "harness/task"},
	"validate/study":      {"validate", "internal", "harness", "harness/crash", "harness/task"},
	"harness":             {"internal", "harness/crash", "harness/observe"},
	"harness/observe":     {"internal"},
	"harness/recipe":      {"internal", "harness", "harness/task"},
	"harness/docker":      {"internal", "harness"},
	"harness/crash":       {},
	"harness/task":        {"internal", "harness"},
	"harness/dataset":     {"internal", "harness/task"},
	"harness/agent":       {"internal", "harness", "harness/task"},
	"harness/sandboxtest": {"internal", "harness"},
}

// What each part of validate may import of the others.
var partsOfValidate = map[string][]string{
	"policy": {}, "tamper": {"policy"}, "judge": {}, "oracle": {"judge", "policy"},
	"differential": {"judge"},
}

func mayImport(importer, imported string) bool {
	if part, ok := strings.CutPrefix(imported, "validate/internal/"); ok && strings.HasPrefix(importer, "validate/internal/") {
		return slices.Contains(partsOfValidate[path.Base(importer)], part)
	}
	inExamples, isInternal := strings.HasPrefix(importer, "examples/"), strings.HasPrefix(imported, "internal/")
	owner, _, _ := strings.Cut(importer, "/internal/")
	switch {
	case inExamples:
		return !isInternal
	case strings.HasPrefix(importer, "internal/"):
		return isInternal
	case isInternal:
		imported = "internal"
	}
	return strings.HasPrefix(imported, owner+"/internal/") || slices.Contains(allowed[owner], imported)
}

func TestPackagesStayIndependent(t *testing.T) {
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(string(out), module+"validate ") {
		t.Fatalf("go list did not list this module:\n%s", out)
	}
	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		importer := strings.TrimPrefix(paths[0], module)
		for _, full := range paths[1:] {
			if imported, ours := strings.CutPrefix(full, module); ours && !mayImport(importer, imported) {
				t.Errorf("%s imports %s", importer, imported)
			}
			if strings.Contains(full, "testcontainers") && importer != "harness/docker" {
				t.Errorf("%s imports %s", importer, full)
			}
		}
	}
}
