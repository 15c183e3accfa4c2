package testlog

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	goEventStart = regexp.MustCompile(`\{"(?:Time|Action)":`)
	goGluedRun   = regexp.MustCompile(`^ {0,3}\S.*=== RUN +(\S+)$`) // t.Log indents what it quotes by four
	goResultLine = regexp.MustCompile(`--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$`)
	goStatus     = map[string]Status{"pass": Passed, "fail": Failed, "skip": Skipped}
)

// goEvent is one line of "go test -json".
type goEvent struct{ Action, Package, Test, Output string }

// goPackage is one run of a package's test binary.
type goPackage struct {
	*results
	name   string
	latest map[string]*goTest // -count runs a test more than once
	line   strings.Builder    // output since the last newline: a long line comes in pieces
	failed bool               // an event said that a test failed
}

type goTest struct {
	index    int  // in the results
	printed  bool // its result was read from the output
	finished bool // its result came as an event
}

// readGo reads "go test -json". Tests are named "package.Test/subtest".
func readGo(out Output, r *results) {
	packages := map[string]*goPackage{}
	for _, line := range lines(out.Stdout) {
		if strings.HasPrefix(line, "ok  \t") {
			r.partial("go test ran without -json")
		}
		at := goEventStart.FindStringIndex(line)
		if at == nil {
			continue // output of the commands around go test
		}
		var event goEvent
		if err := json.Unmarshal([]byte(line[at[0]:]), &event); err != nil {
			r.partial("an event of go test is damaged: %v", err)
			continue
		}
		p := packages[event.Package]
		if p == nil {
			p = &goPackage{results: r, name: event.Package, latest: map[string]*goTest{}}
			packages[event.Package] = p
		}
		switch status := goStatus[event.Action]; {
		case event.Action == "output":
			p.output(event.Output)
		case event.Action == "run":
			p.run(event.Test)
		case status != "" && event.Test != "":
			p.result(event.Test, status)
		case status != "":
			p.finish(status)
			delete(packages, event.Package)
		}
	}
}

func (p *goPackage) run(test string) {
	if !strings.HasPrefix(test, "Benchmark") { // they report no pass
		p.latest[test] = &goTest{index: p.add(p.fullName(test), Failed)}
	}
}

func (p *goPackage) fullName(test string) string {
	return strings.TrimPrefix(qualify(p.name, ".", test), ".")
}

func (p *goPackage) result(test string, status Status) {
	p.failed = p.failed || status == Failed
	switch t := p.latest[test]; {
	case t != nil && (!t.finished || status == Failed):
		p.tests[t.index].status, t.finished = status, true
	case t == nil && status == Failed:
		p.latest[test] = &goTest{index: p.add(p.fullName(test), Failed), finished: true}
	case t == nil && !strings.HasPrefix(test, "Benchmark"):
		p.inconsistent("%s has a result but never started", p.fullName(test))
	}
}

// output recovers lost events. With -v, go test knows "=== RUN" and "--- PASS"
// only at the start of a line, so it misses those that follow output with no
// final newline, and then the results of the subtests too.
func (p *goPackage) output(text string) {
	p.line.WriteString(text)
	if !strings.HasSuffix(text, "\n") {
		return
	}
	line := strings.TrimSuffix(p.line.String(), "\n")
	p.line.Reset()
	if !strings.Contains(line, "=== RUN") && !strings.Contains(line, "--- ") {
		return
	}
	if m := goGluedRun.FindStringSubmatch(line); m != nil {
		p.run(m[1])
	}
	m := goResultLine.FindStringSubmatch(line)
	if m == nil {
		return
	}
	t, status := p.latest[m[2]], goStatus[strings.ToLower(m[1])]
	if t != nil && !t.finished && (!t.printed || status == Failed) {
		p.tests[t.index].status, t.printed = status, true
	}
}

// finish checks the package's own result against those of its tests.
func (p *goPackage) finish(status Status) {
	if status != Passed {
		return
	}
	if p.failed {
		p.inconsistent("package %s passed with a failed test", p.name)
	}
	for _, name := range slices.Sorted(maps.Keys(p.latest)) {
		if t := p.latest[name]; !t.finished && !t.printed {
			p.partial("package %s passed, but %s has no result", p.name, name)
		}
	}
}
