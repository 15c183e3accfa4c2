package testlog

import (
	"encoding/json"
	"strings"
)

// readGo reads "go test -json". Tests are named "package.Test/subtest".
func readGo(out Output, r *results) {
	type key struct{ pkg, test string }
	running, latest := map[key]bool{}, map[key]int{}
	failedTests := map[string]bool{} // by package
	for _, line := range lines(out.Stdout) {
		var event struct{ Action, Package, Test string }
		if i := strings.Index(line, `{"`); i < 0 || json.Unmarshal([]byte(line[i:]), &event) != nil {
			continue // output of the commands around go test
		}
		k, name := key{event.Package, event.Test}, strings.TrimPrefix(event.Package+"."+event.Test, ".")
		status, isResult := map[string]Status{"pass": Passed, "fail": Failed, "skip": Skipped}[event.Action]
		i, known := latest[k]
		switch {
		case event.Test == "":
			if status == Passed && failedTests[event.Package] {
				r.inconsistent("package %s passed with a failed test", event.Package)
			}
			if isResult {
				delete(failedTests, event.Package)
			}
		case strings.HasPrefix(event.Test, "Benchmark") && status != Failed: // they report no pass
		case event.Action == "run":
			latest[k], running[k] = r.add(name, Failed), true
		case running[k] && isResult:
			r.tests[i].status, running[k] = status, false
		case status == Failed && known:
			r.tests[i].status = Failed
		case status == Failed:
			r.add(name, Failed)
		case isResult && !known:
			r.inconsistent("%s has a result but never started", name)
		}
		if event.Test != "" && status == Failed {
			failedTests[event.Package] = true
		}
	}
}
