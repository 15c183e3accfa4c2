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
	resultName   = regexp.MustCompile(`^[^.]+\.[0-9a-f]{32}(\.retry)?\.json$`)
	manifestName = regexp.MustCompile(`^[0-9a-f]{32}\.manifest$`)
	unsafeRun    = regexp.MustCompile(`[^A-Za-z0-9_-]+`)
)

// slug makes a name safe for a path. Several names may share a slug.
func slug(name string) string {
	s := strings.TrimLeft(unsafeRun.ReplaceAllString(name, "_"), "-")
	return cmp.Or(s[:min(len(s), 80)], "_")
}

// Load reads the results in and below each folder that [Run] wrote, and returns
// the latest for each sample, sorted by task, agent and sample. To hold many in
// little memory it leaves out the evidence; see [Result.WithEvidence].
//
// It returns all that it could read, with an error that names each file that it could not.
func Load(dirs ...string) ([]Result, error) {
	var files []string
	var manifests []manifest
	var problems []error
	for _, dir := range dirs {
		found, lists, err := findResults(dir)
		if err == nil && len(found)+len(lists) == 0 {
			err = fmt.Errorf("%s holds no results", dir)
		}
		files, problems = append(files, found...), append(problems, err)
		for _, file := range lists {
			m, err := readManifest(file)
			manifests, problems = append(manifests, m), append(problems, err)
		}
	}
	results, errs := make([]Result, len(files)), make([]error, len(files))
	inParallel(len(files), func(i int) { results[i], errs[i] = readResult(files[i], false) })
	results = latest(slices.DeleteFunc(results, func(r Result) bool { return r.Format == 0 }))
	if len(files) == 0 && len(manifests) > 0 {
		problems = append(problems, fmt.Errorf("%s holds no results", some(dirs)))
	}
	if len(manifests) > 0 {
		missing := describeMissing(manifests, results)
		for i := range results {
			results[i].missing = missing
		}
	}
	return results, errors.Join(append(problems, errs...)...)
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

func findResults(dir string) (files, manifests []string, problems error) {
	// The separator makes the walk follow dir if it is a link.
	_ = filepath.WalkDir(dir+string(filepath.Separator), func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			problems = errors.Join(problems, err)
		} else if !d.IsDir() && resultName.MatchString(d.Name()) {
			files = append(files, path)
		} else if manifestName.MatchString(d.Name()) {
			manifests = append(manifests, path)
		}
		return nil
	})
	return files, manifests, problems
}

// A file is one JSON object, whose last key has a line of its own. That lets a
// reader pass over the evidence, which is most of the bytes, without parsing it.
const evidenceKey = ",\n\"evidence\":"

func readResult(file string, withEvidence bool) (Result, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return Result{}, err
	}
	head, rest, ok := bytes.Cut(data, []byte(evidenceKey))
	if ok && !withEvidence && bytes.HasSuffix(rest, []byte("}}\n")) {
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

// latest keeps one result for each sample, and sorts them by task, agent and sample: the
// last saved, unless that is a fault in grading what an earlier one graded well.
func latest(results []Result) []Result {
	slices.SortFunc(results, func(a, b Result) int {
		return cmp.Or(cmp.Compare(a.Task, b.Task), cmp.Compare(a.Agent, b.Agent),
			cmp.Compare(a.slot().sample, b.slot().sample), b.Saved.Compare(a.Saved), cmp.Compare(a.Key, b.Key))
	})
	kept := results[:0]
	for start, end := 0, 0; start < len(results); start = end {
		for end < len(results) && results[end].Task == results[start].Task && results[end].Agent == results[start].Agent {
			end++
		}
		kept = append(kept, latestSamples(results[start:end])...)
	}
	return kept
}

// latestSamples is latest for the sorted results of one agent and task. It counts the patches that it loses.
func latestSamples(results []Result) []Result {
	if len(results) == 1 {
		return results
	}
	var kept []Result
	lost := map[string]bool{}
	for _, r := range results {
		if len(kept) == 0 || kept[len(kept)-1].slot() != r.slot() {
			kept = append(kept, r)
			continue
		}
		last := &kept[len(kept)-1]
		sameGrading := last.Key == r.Key && last.Invalid == r.Invalid && sameToolchain(last.Toolchain, r.Toolchain)
		if sameGrading && !last.settled() && r.settled() {
			*last = r
		}
		lost[r.patchDigest()] = true
	}
	for i := 0; i < len(kept) && len(lost) > 0; i++ {
		delete(lost, kept[i].patchDigest())
	}
	kept[0].replaced += len(lost)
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
