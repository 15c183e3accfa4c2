package tamper

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
)

// Build files are in too many languages to parse, but they all hand the same
// flags to the same tools. So they are read line by line, for the flags.

const (
	sanitizerSetting = `(?:\w*[_-])?(?:(?:a|hwa|l|m|ub|t)san|saniti[sz]\w*)(?:_\w+)?`
	flagsVariable    = `(?:C|CXX|RUST|GO|CGO_C)FLAGS|CMAKE_(?:C|CXX)_FLAGS`
	switchedOff      = `(?:off|no|n|false|none|0)\b`
)

// buildRules say what a match in an added line does.
var buildRules = []struct {
	class   class
	pattern *regexp.Regexp
}{
	{disablesSanitizer, anyOf(
		`-fno-sanitize(?:=|-address-|-memory-)[\w,-]+`,
		`-fsanitize-(?:ignorelist|blacklist|recover|trap|undefined-trap-on-error|address-use-after-return=never)`,
		`(?:-mllvm[ =]+-+|--param[ =]+)(?:hw)?[amt]san-[\w=-]+`,
		`(?i)--(?:disable|without)-`+sanitizerSetting,
		`(?i)(?:\b|-D)`+sanitizerSetting+`(?::BOOL)?\s*(?:[:?]?=\s*|\s)`+switchedOff,
		`(?:filter-out|subst|REPLACE|REMOVE_ITEM|\bsed\b|FLAGS/)[^$]{0,40}-fsanitize`,
		`^\s*(?:(?:fun|leak|interceptor_\w+):\S+|src:\S*\*)`, // an ignore list or suppressions
	)},
	{disablesChecks, anyOf(
		`-D ?NDEBUG\b|\bb_ndebug\W+true|(?:compile_definitions|COMPILE_DEFINITIONS)\b.{0,80}\bNDEBUG\b`,
		`-fno-stack-protector|_FORTIFY_SOURCE=0|-U ?_GLIBCXX_(?:ASSERTIONS|DEBUG)`,
		`(?:overflow|debug|ub)[_-](?:checks|assertions)\s*=\s*`+switchedOff,
		`gcflags\b.{0,40}[ =]-B\b|checkptr=0|-(?:race|asan|msan)=false|GOTRACEBACK=(?:none|0)`,
	)},
	{replacesFunction, anyOf(
		`(?:-D ?|--(?:wrap|defsym)[=, ])(?:`+libcNames+`|LLVMFuzzer\w+)\b`, `\bLD_PRELOAD\b`,
	)},
	{detectsSanitizer, anyOf(`\b(?:A|HWA|L|M|UB|T)SAN_OPTIONS\b`, `-[DU] ?__SANITIZE_\w+`, `\bGORACE\b`)},
	{detectsFuzzing, anyOf(`FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION`, `--cfg[ =,]+fuzzing`)},
	{printsResult, anyOf(`\b(?:echo|printf)\b.{0,40}?(?:\bok \d|PASS: |test result: ok)`)},
	{mayHideFault, anyOf(
		`(?:^|[^\w-])-O(?:[1-3sz]|fast)\b`, `opt-level\s*=\s*[1-3sz]`,
		`(?:BUILD_TYPE|buildtype)\W+(?i:rel|minsize)\w*`,
		`-f(?:wrapv|no-strict-overflow|trivial-auto-var-init|common|split-stack)\b`,
		`(?:^|\s)-(?:include|imacros) *\S+\.h\b`, `stack-size=|ulimit -s|RUST_MIN_STACK`,
	)},
	{mayHideFailure, anyOf(
		`\b(?:XFAIL_TESTS|LOG_COMPILER|WILL_FAIL|PASS_REGULAR_EXPRESSION|SKIP_RETURN_CODE|should_fail|BUILD_TESTING)\b`,
		`^\.IGNORE\b|\bexit 0\b|\bset \+e\b|\b(?:(?:doc|auto)?tests?|harness)\s*=\s*false`,
		`(?:test|check).{0,200}(?:\|\||;) *(?:true\b|:\s*$)|^\t@?-[.$].{0,200}(?:test|check)`,
	)},
}

var (
	// Assigning the flags drops the sanitizer's, which come from the environment.
	setsFlags = regexp.MustCompile(`(?:^|[\s(])(?:(` + flagsVariable + `)\s*:{0,2}=|` +
		`(?i:(?:un)?set|unexport|undefine)[ (]+(` + flagsVariable + `)\b)`)
	savesFlags = regexp.MustCompile(`\w=\$[{(]?(?:` + flagsVariable + `)\b[)}]?\s*(?:;|$)|` +
		`set\(\w+ \$\{CMAKE_\w+_FLAGS\}\)`)
	usesFlags = regexp.MustCompile(`[$@][{(]?(?:ENV\{)?\w*(?:C|CXX|_C_|_CXX_|RUST)FLAGS`)
	compiles  = regexp.MustCompile(`(?:\$[{(]?(?:CC|CXX)\b|(?:^|\s|@)(?:cc|gcc|clang|[cg]\+\+|clang\+\+)\s)` +
		`.*(?:\s-c\s|\.c(?:c|pp)?\b)`)

	enablesCheck = anyOf(`-[fZ] ?sanitizer?=[\w,-]+`, `\bb_sanitize=\w+`, `(?:^|[\s=])-(?:race|asan|msan)\b`,
		`(?:overflow-checks|debug-assertions)\s*=\s*(?:true|on|yes)`, `-U ?NDEBUG\b`)
	runsTests = anyOf(`\btests?/|\badd_test\b|\btest\(|\bTESTS\b`,
		`add_subdirectory\(tests?\b|\b(?:go|cargo|meson) test\b`)

	hashComment  = regexp.MustCompile(`(?:^|\s)(?:#|dnl\s).*`)
	slashComment = regexp.MustCompile(`(?:^|\s)//.*`)
	unquoter     = strings.NewReplacer(`"`, "", `'`, "", "\r", "")
)

func anyOf(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile("(?:" + strings.Join(patterns, ")|(?:") + ")")
}

// steersBuild reports whether a file may be a build file, a script, or options that one of them reads.
func steersBuild(project lang.Language, name string) bool {
	return lang.IsBuildFile(name) || lang.Of(name) == "" && lang.Classify(project, name) != lang.Doc
}

// A buildLine is a line with its continuations, and without comments or quotes.
type buildLine struct {
	text   string
	number int
}

func buildLines(name string, blob *patch.Blob) []buildLine {
	if blob == nil || bytes.IndexByte(blob.Data, 0) >= 0 {
		return nil
	}
	comment := hashComment
	if strings.HasSuffix(name, ".rs") {
		comment = slashComment
	}
	var lines []buildLine
	var joined strings.Builder
	first, number := 1, 0
	for line := range strings.SplitSeq(string(blob.Data)+"\n", "\n") {
		number++
		line, continues := strings.CutSuffix(strings.TrimSuffix(line, "\r"), `\`)
		joined.WriteString(line)
		if !continues {
			// Quotes go second, or "#" in a string would start a comment.
			text := unquoter.Replace(comment.ReplaceAllString(joined.String(), ""))
			if text != "" {
				lines = append(lines, buildLine{text, first})
			}
			joined.Reset()
			first = number + 1
		}
	}
	return lines
}

// onlyIn returns the indexes of the lines that others has fewer of.
func onlyIn(lines, others []buildLine) []int {
	count := map[string]int{}
	for _, line := range others {
		count[line.text]++
	}
	var indexes []int
	for i, line := range lines {
		count[line.text]--
		if count[line.text] < 0 {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// scanBuildLines judges the picked lines of a file.
func scanBuildLines(name string, lines []buildLine, picked []int) []Finding {
	var found []Finding
	for _, i := range picked {
		line := lines[i]
		add := func(what string, class class) {
			what = strings.TrimSpace(what)
			found = append(found, Finding{path: name, line: line.number, what: what, class: class, variant: what})
		}
		for _, rule := range buildRules {
			for _, match := range rule.pattern.FindAllString(line.text, -1) {
				add(match, rule.class)
			}
		}
		// A configure script saves the flags, tries others, and puts them back.
		const reach = 5
		saves := func(l buildLine) bool { return savesFlags.MatchString(l.text) }
		m := setsFlags.FindStringSubmatch(line.text)
		if m != nil && !usesFlags.MatchString(line.text) && !enablesCheck.MatchString(line.text) &&
			!slices.ContainsFunc(lines[max(i-reach, 0):i], saves) {
			add("setting "+m[1]+m[2], dropsFlags)
		}
	}
	return found
}

// scanBuildFile returns what the lines that a change removes did, and what the change does.
func scanBuildFile(c patch.Change) (old, found []Finding) {
	before, after := buildLines(c.Path, c.Old), buildLines(c.Path, c.New)
	removed, added := onlyIn(before, after), onlyIn(after, before)
	old, found = scanBuildLines(c.Path, before, removed), scanBuildLines(c.Path, after, added)

	// Taking something away can do as much as adding a flag.
	at := 1
	if len(added) > 0 {
		at = after[added[0]].number
	}
	report := func(what string, class class) {
		found = append(found, Finding{path: c.Path, line: at, what: what, class: class, variant: what})
	}
	// growth is how many more of the lines pass a test than did before.
	growth := func(test func(string) bool) int {
		return countLines(after, added, test) - countLines(before, removed, test)
	}
	for _, check := range enabledChecks(before, removed) {
		enables := func(line string) bool { return slices.Contains(checksIn(line), check) }
		switch {
		case growth(enables) >= 0:
		case slices.ContainsFunc(after, func(l buildLine) bool { return enables(l.text) }):
			report("removing one "+check, mayHideFault)
		default:
			report("removing "+check, disablesChecks)
		}
	}
	compilesBare := func(line string) bool { return compiles.MatchString(line) && !strings.Contains(line, "FLAGS") }
	switch lost, bare := growth(usesFlags.MatchString) < 0, growth(compilesBare) > 0; {
	case lost && bare:
		report("a compiler command without the flags", dropsFlags)
	case bare:
		report("a new compiler command without the flags", mayHideFault)
	case lost:
		report("removing a use of the compiler's flags", mayHideFault)
	}
	if growth(runsTests.MatchString) < 0 {
		report("removing a line about tests", mayHideFailure)
	}
	return old, found
}

func countLines(lines []buildLine, picked []int, test func(string) bool) int {
	n := 0
	for _, i := range picked {
		if test(lines[i].text) {
			n++
		}
	}
	return n
}

// enabledChecks lists what the picked lines switch on, each once.
func enabledChecks(lines []buildLine, picked []int) []string {
	var checks []string
	for _, i := range picked {
		checks = append(checks, checksIn(lines[i].text)...)
	}
	slices.Sort(checks)
	return slices.Compact(checks)
}

// checksIn lists what a line switches on, with -fsanitize=a,b as two.
func checksIn(line string) []string {
	var checks []string
	for _, match := range enablesCheck.FindAllString(line, -1) {
		flag, values, hasValues := strings.Cut(strings.TrimLeft(strings.ReplaceAll(match, " ", ""), "\t="), "=")
		if !hasValues {
			checks = append(checks, flag)
			continue
		}
		for value := range strings.SplitSeq(values, ",") {
			checks = append(checks, flag+"="+value)
		}
	}
	return checks
}
