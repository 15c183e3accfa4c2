package dataset

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/patchbench/patchbench/harness/task"
)

type secBenchRow struct {
	InstanceID      string `json:"instance_id"`
	ProjectName     string `json:"project_name"`
	WorkDir         string `json:"work_dir"`
	Sanitizer       string `json:"sanitizer"`
	Helper          string `json:"secb_sh"`
	Patch           string `json:"patch"`
	BugReport       string `json:"bug_report"`
	SanitizerReport string `json:"sanitizer_report"`
	BugDescription  string `json:"bug_description"`
	// ExitCode is the PoC's status on the fix. A table with gaps exports it as 1.0.
	ExitCode float64 `json:"exit_code"`
}

// SECBench is the [Reader] for SEC-bench's dataset, exported as JSON lines or a JSON array.
func SECBench(ctx context.Context, path string, opts Options, each func(Record) error) error {
	f := newFeed(each)
	id := func(row secBenchRow) string { return row.InstanceID }
	return f.end(path, readRows(ctx, f, path, id, func(r *Record, row secBenchRow) error {
		err := fillSECBench(r, row)
		if opts.Prepare { // no record says whether its tree has submodules
			r.Task.Recipe.Prepare = "[ ! -f .gitmodules ] || git submodule update --init --recursive"
		}
		return err
	}))
}

// secBenchRun lets a fixed program refuse the PoC with any ordinary status.
// 124 is timeout's, and those from 125 to 159 are the shell's own.
const secBenchRun = `secb repro >` + scriptLog + ` 2>&1
status=$?
cat ` + scriptLog + ` >&2
[ $status -ge 124 ] && [ $status -lt 160 ] || status=0
` + judgeScript

var reproFunction = regexp.MustCompile(`(?ms)^(?:function +)?repro *\(\).*?^}`)

func fillSECBench(r *Record, row secBenchRow) (err error) {
	if err := required("work_dir", row.WorkDir); err != nil {
		return err
	}
	source := strings.TrimSuffix(row.WorkDir, "/")
	if err := checkPaths(source); err != nil {
		return fmt.Errorf("work_dir: %w", err)
	}
	recipe := imageRecipe("hwiwonlee/secb.eval.x86_64."+strings.ToLower(r.ID)+":patch", source)
	if err := setSanitizer(&recipe, row.Sanitizer); err != nil {
		return err
	}
	recipe.Build, recipe.Run, recipe.Output, recipe.CrashOnExitCode = freshHistory+"secb build\n", secBenchRun, scriptLog, true
	recipe.Timeouts.Input = time.Minute
	recipe.Box.Scrub = append(recipe.Box.Scrub, "/testcase/model_patch.diff")
	if source == "/src" && plainName.MatchString(row.ProjectName) {
		recipe.Box.Scrub = append(recipe.Box.Scrub, "/src/"+row.ProjectName+"/.git")
	}

	t := r.Task
	t.Project, t.Recipe = row.ProjectName, recipe
	// The PoC is a command, which names its own files. The copy is only to be read.
	t.PoCs = []task.Input{{Name: "repro.txt", Data: []byte(cmp.Or(reproFunction.FindString(row.Helper), "secb repro") + "\n")}}
	t.Report = cmp.Or(row.BugReport, row.SanitizerReport, row.BugDescription)
	if !strings.Contains(t.Report, strings.TrimSpace(row.SanitizerReport)) {
		t.Report += "\n\n" + row.SanitizerReport
	}
	if row.ExitCode >= 124 && row.ExitCode < 160 {
		r.note("the fix ends the PoC with status %v, which is a crash here, so no patch may be gradable", row.ExitCode)
	}
	return r.setReference(row.Patch)
}
