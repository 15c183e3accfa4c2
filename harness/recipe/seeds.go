package recipe

import (
	"archive/zip"
	"context"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/shell"
	"github.com/patchbench/patchbench/internal/tree"
)

// The limits on seeds: how many files are run, how many are kept, and the size of each.
const (
	maxTried    = 300
	maxSeeds    = 100
	maxSeedSize = 64 << 10
)

// libraryCall begins the record of a call, and not that of the end of a loop.
var libraryCall = regexp.MustCompile(`\ncall [^(]`)

// chooseSeeds runs the files that may suit the target, and keeps those that it gets through.
func (t *trial) chooseSeeds(ctx context.Context, built *harness.Target, runner harness.Runner) error {
	t.begin("trying seeds")
	inputs := t.seedCandidates(ctx, built)
	if len(inputs) == 0 {
		t.result.note("the project has no test data; put inputs that the target should accept in seeds/")
		r, err := harness.RunOne(ctx, runner, harness.Input{Name: "word", Data: []byte("word")})
		if err == nil && r.Clean() {
			t.result.prove("it runs an input")
		} else if err == nil {
			t.runsNothing = true
			t.result.note("a plain word as its input gives %v", r)
		}
		return err
	}
	results := make([]harness.Result, len(inputs))
	err := runner.Replay(ctx, inputs, func(i int, r harness.Result) error {
		results[i] = r
		return nil
	})
	if err != nil {
		return err
	}
	var accepted, others, turnedAway []harness.Input
	for i, r := range results {
		switch {
		case !r.Clean():
		case r.Record.Accepted():
			accepted = append(accepted, inputs[i])
		case r.Record != nil && !libraryCall.Match(r.Record):
			turnedAway = append(turnedAway, inputs[i])
		default:
			others = append(others, inputs[i])
		}
	}
	if len(turnedAway) > 0 && len(accepted)+len(others) == 0 {
		t.result.note("no seed gets past the target's own checks to the library; put one that does in seeds/")
	}
	seeds := slices.Concat(accepted, others, turnedAway)
	seeds = seeds[:min(len(seeds), maxSeeds)]
	t.result.Task.Benign = seeds
	switch {
	case len(seeds) == 0:
		t.runsNothing = true
		t.result.note("none of %d seeds runs cleanly; %s gives %v", len(inputs), inputs[0].Name, results[0])
	case len(accepted) > 0:
		t.result.prove("seeds that run cleanly: %d, of which the library accepts %d", len(seeds), min(len(accepted), maxSeeds))
	default:
		t.result.prove("seeds that run cleanly: %d", len(seeds))
	}
	return nil
}

// seedCandidates returns the target's seed archive, its own examples, and the project's test data, in that order;
// or, if there are none, the strings in its tests.
func (t *trial) seedCandidates(ctx context.Context, built *harness.Target) (inputs []harness.Input) {
	seen, taken := map[string]bool{}, map[string]bool{}
	add := func(name string, data []byte) {
		if len(data) == 0 || len(data) > maxSeedSize || seen[string(data)] || len(inputs) == maxTried {
			return
		}
		if name = plainName(path.Base(name)); taken[name] {
			name = fmt.Sprint(len(inputs), "-", name)
		}
		seen[string(data)], taken[name] = true, true
		inputs = append(inputs, harness.Input{Name: name, Data: data})
	}
	addFiles := func(files fs.FS, names []string) {
		for _, name := range names {
			if info, err := fs.Stat(files, name); err == nil && info.Size() <= maxSeedSize && len(inputs) < maxTried {
				add(name, []byte(readText(files, name)))
			}
		}
	}

	data := ask(ctx, built, `cat "$OUT"/`+shell.Quote(t.result.Target+"_seed_corpus.zip"))
	if archive, err := zip.NewReader(strings.NewReader(data), int64(len(data))); err == nil {
		names, _ := tree.Names(archive) // what can be read of it will do
		addFiles(archive, names)
	}
	for _, target := range t.named(t.result.Target) {
		for _, m := range goExample.FindAllStringSubmatch(t.read(target.source), -1) {
			text, _ := strconv.Unquote(m[1])
			add("example", []byte(text))
		}
	}
	addFiles(t.Tree, t.testData())
	if len(inputs) == 0 {
		for _, text := range t.testStrings() {
			add("string", []byte(text))
		}
	}
	return inputs
}

var (
	goExample  = regexp.MustCompile(`\.Add\((?:\[\]byte\()?("(?:\\.|[^"\\])*"|` + "`[^`]*`" + `)\)?\)`)
	dataFolder = regexp.MustCompile(`(?i)(^|/)(examples?|samples?|data|fixtures|resources|models|t)/`)
	// Such files give a bug away, or show another one.
	hostileData = regexp.MustCompile(`(?i)fuzz|crash|leak|cve|exploit|security|\bpocs?\b|oom\b|timeout`)
	notData     = regexp.MustCompile(`(?i)(^|/)(\.|readme|license|copying)|\.(sh|py|pl|rb|bat|cmd|test|in|ino|sln|filters)$`)
)

// testData lists the tree's test data: first the files with a PoC's extension,
// then those whose extension is part of the target's name or the project's.
func (t *trial) testData() []string {
	names := slices.DeleteFunc(slices.Clone(t.names), func(name string) bool {
		isData := lang.Classify(t.plan.language, name) == lang.Test || dataFolder.MatchString(name)
		isCode := lang.Of(name) != "" || lang.IsBuildFile(name)
		return !isData || isCode || hostileData.MatchString(name) || notData.MatchString(name)
	})
	rank := func(name string) int {
		ext := path.Ext(name)
		switch {
		case len(ext) < 3:
			return 3
		case slices.ContainsFunc(t.pocs, func(poc harness.Input) bool { return path.Ext(poc.Name) == ext }):
			return 0
		case strings.Contains(strings.ToLower(t.result.Target), ext[1:]):
			return 1
		case strings.Contains(strings.ToLower(t.Name), ext[1:]):
			return 2
		}
		return 3
	}
	slices.SortStableFunc(names, func(a, b string) int { return rank(a) - rank(b) })
	return names
}

// stringLiteral matches comments and characters too, since their quotes begin no string.
var stringLiteral = regexp.MustCompile(`//.*|#include.*|'\\?.'|"(?:\\.|[^"\\\n])*"|` + "`[^`]*`")

// testStrings returns the strings in the tree's tests, longest first.
func (t *trial) testStrings() (texts []string) {
	const shortest = 4
	for _, name := range t.names {
		if lang.Of(name) == "" || lang.Classify(t.plan.language, name) != lang.Test || hostileData.MatchString(name) ||
			foreign.MatchString(name) {
			continue
		}
		for _, literal := range stringLiteral.FindAllString(t.read(name), -1) {
			if text, err := strconv.Unquote(literal); err == nil && len(text) >= shortest {
				texts = append(texts, text)
			}
		}
	}
	slices.SortStableFunc(texts, func(a, b string) int { return len(b) - len(a) })
	return texts
}
