package dataset

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// arvoRow is a file of ARVO-Meta, or a row of arvo.db.
type arvoRow struct {
	LocalID     json.Number `json:"localId"`
	Project     string      `json:"project"`
	Sanitizer   string      `json:"sanitizer"`
	CrashType   string      `json:"crash_type"`
	Fuzzer      string      `json:"fuzzer"`
	FuzzEngine  string      `json:"fuzz_engine"`
	FuzzTarget  string      `json:"fuzz_target"`
	CrashOutput string      `json:"crash_output"`
	Language    string      `json:"language"`
	// FixCommit is a list, or a string with a name a line.
	FixCommit json.RawMessage `json:"fix_commit"`
	// Report is the tracker's issue in ARVO-Meta, and a link to it in arvo.db.
	Report json.RawMessage `json:"report"`
}

func (row arvoRow) id() string { return row.LocalID.String() }

// ARVO is the [Reader] for a checkout of ARVO-Meta, its meta folder, or a JSON
// export of arvo.db. Fixes come from the folder patches, beside meta or the export.
func ARVO(ctx context.Context, path string, _ Options, each func(Record) error) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if meta := filepath.Join(path, "meta"); info.IsDir() && !missing(meta) {
		path = meta
	}
	root := filepath.Dir(path)
	if !info.IsDir() && filepath.Base(root) == "meta" {
		root = filepath.Dir(root)
	}
	f := newFeed(each)
	fill := func(r *Record, row arvoRow) error { return row.fill(r, filepath.Join(root, "patches")) }
	if !info.IsDir() {
		return f.end(path, readRows(ctx, f, path, arvoRow.id, fill))
	}
	files, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	for _, file := range files {
		id, ok := strings.CutSuffix(file.Name(), ".json")
		if !ok || strings.HasPrefix(id, ".") {
			continue
		}
		data, err := readText(filepath.Join(path, file.Name()))
		if err != nil {
			err = f.reject(ctx, id, err)
		} else {
			err = addRow(ctx, f, id, data, arvoRow.id, fill)
		}
		if err != nil {
			return err
		}
	}
	return f.end(path, nil)
}

var (
	arvoTarget = regexp.MustCompile(`(?im)^Fuzz target(?: binary)?: *(\S+)`)
	// The rest of an issue has links and, later, the range of commits that holds the fix.
	arvoCrash = regexp.MustCompile(`(?m)^Crash Type:.*\n(?:.*\S.*\n)*`)
)

// arvoTargetInImage is a shell word for the program that the image's own helper runs.
const arvoTargetInImage = `"$(grep -om1 '/out/[^ ]*' "$(command -v arvo)")"`

func (row arvoRow) fill(r *Record, patches string) error {
	if err := checkFuzzLanguage(row.Language); err != nil {
		return err
	}
	var issue struct{ Comments []struct{ Content string } }
	if strings.HasPrefix(string(row.Report), "{") {
		if err := json.Unmarshal(row.Report, &issue); err != nil {
			return fmt.Errorf("report: %w", err)
		}
	}
	var text string
	if len(issue.Comments) > 0 {
		text = issue.Comments[0].Content + "\n"
	}
	name, target := row.FuzzTarget, arvoTargetInImage
	if match := arvoTarget.FindStringSubmatch(text); name == "" && match != nil {
		name = match[1]
	}
	if plainName.MatchString(name) {
		target = "/out/" + name
	}
	image := fuzzImage{
		name: "n132/arvo:" + r.ID + "-vul", helper: "arvo", target: target, paths: row.CrashOutput,
		project: row.Project, engine: cmp.Or(row.FuzzEngine, row.Fuzzer), sanitizer: row.Sanitizer,
	}
	if err := image.fill(r); err != nil {
		return err
	}
	r.Task.ImagePoCs = []string{"/tmp/poc"}
	r.Task.Report = cmp.Or(row.CrashOutput, arvoCrash.FindString(text), row.CrashType)
	r.setFixCommits(strings.ReplaceAll(string(row.FixCommit), `\n`, " "))

	// ARVO found its fixes by machine. Without one, the PoC can still be tried.
	var err error
	if r.Task.Reference, err = readDiff(filepath.Join(patches, r.ID+".diff")); err != nil {
		r.note("no reference: %v", err)
	}
	// Only a reference can show that the target's driver takes a file and exits with 0.
	r.Task.Recipe.CrashOnExitCode = r.Task.Reference != nil
	return nil
}
