package study

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/patchbench/patchbench/internal/tree"
)

// A result's file is TASK/AGENT.DIGEST.json. One that is not settled has a name
// of its own, so that copying it over another folder cannot replace a verdict.
const (
	settledSuffix = ".json"
	retrySuffix   = ".retry.json"
)

var (
	resultName = regexp.MustCompile(`^[^.]+\.[0-9a-f]{32}(\.retry)?\.json$`)
	unsafeRun  = regexp.MustCompile(`[^A-Za-z0-9_-]+`)
)

// slug makes a name safe for a path. Several names may share a slug.
func slug(name string) string {
	s := strings.TrimLeft(unsafeRun.ReplaceAllString(name, "_"), "-")
	return cmp.Or(s[:min(len(s), 80)], "_")
}

// Load reads the results in and below each folder that [Run] wrote, and returns
// each agent's latest for each task, sorted by task and agent. To hold many in
// little memory it leaves out the evidence; see [Result.WithEvidence].
//
// It returns all that it could read, with an error that names each file that it could not.
func Load(dirs ...string) ([]Result, error) {
	var files []string
	var problems []error
	for _, dir := range dirs {
		found, err := findResults(dir)
		if err == nil && len(found) == 0 {
			err = fmt.Errorf("%s holds no results", dir)
		}
		files, problems = append(files, found...), append(problems, err)
	}
	results, errs := make([]Result, len(files)), make([]error, len(files))
	inParallel(len(files), func(i int) { results[i], errs[i] = readResult(files[i], false) })
	results = slices.DeleteFunc(results, func(r Result) bool { return r.Format == 0 })
	return latest(results), errors.Join(append(problems, errs...)...)
}

// inParallel calls f with each number below n, on as many goroutines as there are cores.
func inParallel(n int, f func(int)) {
	var pool errgroup.Group
	pool.SetLimit(runtime.GOMAXPROCS(0))
	for i := range n {
		pool.Go(func() error {
			f(i)
			return nil
		})
	}
	_ = pool.Wait()
}

func findResults(dir string) (files []string, problems error) {
	// The separator makes the walk follow dir if it is a link.
	_ = filepath.WalkDir(dir+string(filepath.Separator), func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			problems = errors.Join(problems, err)
		} else if !d.IsDir() && resultName.MatchString(d.Name()) {
			files = append(files, path)
		}
		return nil
	})
	return files, problems
}

// A file is one JSON object, whose last key has a line of its own. That lets a
// reader pass over the evidence, which is most of the bytes, without parsing it.
const evidenceKey = ",\n\"evidence\":"

func readResult(file string, withEvidence bool) (Result, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return Result{}, err
	}
	if head, rest, ok := bytes.Cut(data, []byte(evidenceKey)); ok && !withEvidence && bytes.HasSuffix(rest, []byte("}}\n")) {
		data = append(head, '}')
	}
	var stored struct {
		Result
		Evidence *evidence
	}
	err = json.Unmarshal(data, &stored)
	r := stored.Result
	if !withEvidence {
		r.file = file
	} else if stored.Evidence != nil {
		r.join(*stored.Evidence)
	}
	switch {
	case r.Format > ResultFormat:
		return Result{}, fmt.Errorf("%s has format %d; this version reads format %d", file, r.Format, ResultFormat)
	case err == nil && (r.Format != ResultFormat || r.Key == "" || r.Verdict.Outcome == ""):
		err = errors.New("it holds no verdict")
	}
	if err != nil {
		return Result{}, fmt.Errorf("%s is damaged; delete it and run the study again: %w", file, err)
	}
	return r, nil
}

// latest keeps one result for each task and agent, and sorts them: the last
// saved, unless that is a fault in grading what an earlier one graded well.
func latest(results []Result) []Result {
	slices.SortFunc(results, func(a, b Result) int {
		return cmp.Or(cmp.Compare(a.Task, b.Task), cmp.Compare(a.Agent, b.Agent), b.Saved.Compare(a.Saved), cmp.Compare(a.Key, b.Key))
	})
	kept := results[:0]
	for _, r := range results {
		if len(kept) == 0 {
			kept = append(kept, r)
		} else if last := &kept[len(kept)-1]; last.Task != r.Task || last.Agent != r.Agent {
			kept = append(kept, r)
		} else if last.Key == r.Key && last.Invalid == r.Invalid && !last.settled() && r.settled() {
			*last = r
		}
	}
	return kept
}

// saveResult writes r at stem plus its suffix, whole or not at all.
func saveResult(stem string, r *Result) error {
	light, e := r.split()
	head, err := json.Marshal(light)
	if err != nil {
		return err
	}
	tail, err := json.Marshal(e)
	if err != nil {
		return err
	}
	data := fmt.Appendf(head[:len(head)-1], "%s%s}\n", evidenceKey, tail)
	if !r.settled() {
		return tree.WriteFile(stem+retrySuffix, data)
	}
	if err := tree.WriteFile(stem+settledSuffix, data); err != nil {
		return err
	}
	_ = os.Remove(stem + retrySuffix) // if it stays, Load passes over it
	return nil
}
