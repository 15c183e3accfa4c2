package dataset

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/shell"
	"github.com/patchbench/patchbench/internal/testlog"
)

const projectsFile = "patchbench/config/projects.py"

func (d *patchBenchData) readTests() error {
	text, err := readText(filepath.Join(filepath.Dir(d.dir), projectsFile))
	if err != nil {
		return err
	}
	if d.tests, err = readPython(string(text)); err != nil {
		return fmt.Errorf("%s: %w", projectsFile, err)
	}
	return nil
}

var (
	// The commands are stored as they would stand inside double quotes.
	shellEscape = regexp.MustCompile("\\\\([\\\\\"$`])")
	download    = regexp.MustCompile(`\b(?:apt-get|apt|add-apt-repository|wget|curl|pip3?|git +clone|git-sync-deps)\b|(?i:download)`)
)

// noPackages lets a command go on past installing what the image now holds.
const noPackages = "apt() { :; }; apt-get() { :; }; add-apt-repository() { :; }\n"

// A test command does its own build, and works once, on a tree that nothing has
// built. So the build keeps a copy, which stands in for the tree during the tests.
// An agent, which is never root, must not get halfway through that with its work.
const (
	keepUnbuilt = "rm -rf /var/tmp/unbuilt && mkdir -p /var/tmp && cp -a . /var/tmp/unbuilt || exit\n"
	testUnbuilt = `[ "$(id -u)" = 0 ] || { echo 'these tests replace the tree, and run only as root' >&2; exit 1; }
tree=%s
cd /
[ -e /var/tmp/built ] || mv "$tree" /var/tmp/built || exit
rm -rf "$tree" && cp -a /var/tmp/unbuilt "$tree" || exit
(cd "${IMAGE_WORKDIR:-$tree}" && bash -c %s) >/var/tmp/test.out 2>/var/tmp/test.err
status=$?
rm -rf "$tree" && mv /var/tmp/built "$tree"
tail -n 200 /var/tmp/test.err >&2
tr '\r' '\n' </var/tmp/test.out%s
exit $status
`
)

func (d *patchBenchData) addTests(r *Record) {
	if err := d.setTests(r); err != nil {
		r.note("no tests: %v", err)
	}
}

func (d *patchBenchData) setTests(r *Record) error {
	t := r.Task
	project := strings.ToLower(t.Project)
	command := strings.Join(d.tests["unittest_commands"][project], "\n")
	recorded, isRecorded := d.passing[r.ID]
	switch {
	case d.tests == nil:
		return errors.New(projectsFile + " is not beside the data folder")
	case command == "":
		return fmt.Errorf("%s has no command for %s", projectsFile, project)
	case isRecorded && len(recorded.Reference.Pass) == 0:
		return errors.New("by unittest.json, none passes on the reference")
	}
	command = shellEscape.ReplaceAllString(command, "$1")
	var prepare string
	var err error
	switch word := download.FindString(command); {
	case word == "":
	case d.opts.KeepOnlineTests:
		command = noPackages + command
	case d.opts.Prepare:
		if prepare, command, err = splitFetches(project, command); err != nil {
			return err
		}
	default:
		return fmt.Errorf("the command needs the network (%s); import with -prepare to keep it", word)
	}
	form, err := formOf(project, d.tests["unittest_patterns"][project])
	if err != nil {
		return err
	}
	t.Recipe.Prepare = prepare
	filter := ""
	if form.awk != "" {
		filter = " | awk " + shell.Quote(form.awk)
	}
	source := t.Recipe.Box.Source
	// GIT_DIR is only PatchBench's name for the tree; exported, it would mislead git.
	t.Recipe.Test = fmt.Sprintf(testUnbuilt, source, shell.Quote("GIT_DIR="+source+"\n"+command), filter)
	t.Recipe.Build = strings.Replace(t.Recipe.Build, toWorkDir, keepUnbuilt+toWorkDir, 1)
	t.TestFormat, t.TestPattern = form.format, form.pattern
	return nil
}

// A testForm says how to read a suite's output, perhaps after an awk program.
type testForm struct{ format, pattern, awk string }

// These suites print no status for a test that passes. Each program prints
// "pass NAME" and "fail NAME"; a name with both has failed.
var suiteFilters = map[string]string{
	"libxml2": `/^## / { name = substr($0, 4); print "pass " name }
name != "" && /error : | failed$| [1-9][0-9]* errors/ { print "fail " name }`,
	"ffmpeg": `/^TEST[ \t]/ { print "pass " $2 }
/^Test .* failed\./ { print "fail " $2 }`,
	"libredwg": `$1 == "CCLD" { linked[$2] = 1; next }
{ last = $NF; sub(/.*\//, "", last) }
NF == 1 && (last in linked) { name = last; print "pass " name }
name != "" && /^[ \t]*not ok / { print "fail " name }`,
	"wasm3": `/=+ Running [^ ]+ =+/ { name = $(NF - 1) }
name != "" && /'success': *[1-9]/ { print "pass " name }
name != "" && /'(crashed|failed|missing|timeout)': *[1-9]/ { print "fail " name }`,
}

func formOf(project string, patterns []string) (testForm, error) {
	if awk, ok := suiteFilters[project]; ok {
		return testForm{"regex", `^(?P<status>pass|fail) (?P<name>.+)$`, awk}, nil
	}
	if len(patterns) == 0 {
		return testForm{}, fmt.Errorf("%s has no pattern for %s", projectsFile, project)
	}
	pattern := "(?-m)" + strings.Join(patterns, "|")
	re, err := regexp.Compile(pattern)
	if err == nil {
		_, err = testlog.New("regex", pattern)
	}
	if err != nil {
		return testForm{}, fmt.Errorf("the pattern for %s cannot be used: %w", project, err)
	}
	// Where a pattern is for a runner that has a format, the format also checks the totals.
	switch {
	case re.MatchString("\n1/2 Test #1: sample ....   Passed    0.01 sec\n") && strings.Contains(pattern, "#"):
		return testForm{format: "ctest"}, nil
	case re.MatchString("[ RUN      ] A.b\n[       OK ] A.b\n") && strings.Contains(pattern, "RUN"):
		return testForm{format: "gtest"}, nil
	case !slices.Contains(re.SubexpNames(), "status"):
		return testForm{}, fmt.Errorf("the pattern for %s has no status, so it cannot tell a failure", project)
	}
	return testForm{format: "regex", pattern: pattern}, nil
}
