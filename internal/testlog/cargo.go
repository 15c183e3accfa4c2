package testlog

import (
	"regexp"
	"strings"
)

var (
	cargoBinary = regexp.MustCompile(`^ +Running (?:unittests )?(?:(.+) \()?(?:.*/)?([\w-]+)-[0-9a-f]{16}\)?$`)
	cargoBegin  = regexp.MustCompile(`^running \d+ tests?$`)
	cargoTest   = regexp.MustCompile(`test (\S+|\S+ - .*?\(line \d+\))` +
		`(?: - (?:should panic|compile fail|compile))? \.\.\.(?: (.*))?$`)
	cargoLine  = regexp.MustCompile(` ?\(line \d+\)`)
	cargoTotal = regexp.MustCompile(`^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored`)
)

// cargoSuite is the output of one test binary.
type cargoSuite struct {
	binary  string
	garbled []int // tests whose result was lost in other output
	start   int   // index of its first result
	pending int   // the test whose result is still to come, or -1
	quoting bool  // inside the captured output of finished tests
	open    bool

	saidFailed bool // of the pending test
}

// readCargo names tests "crate path: test". Cargo names the binaries on stderr, in
// the order in which their results come on stdout. Doctests come last, and their
// names hold their file already.
//
// A binary with its own harness prints no suite and shifts the pairing, but does
// so in every run, and also when a later binary is never reached.
func readCargo(out Output, r *results) {
	var binaries []string
	for _, line := range lines(out.Stderr) {
		if name := cargoBinaryName(line); name != "" {
			binaries = append(binaries, name)
		}
	}
	var s cargoSuite
	for _, line := range lines(out.Stdout) {
		switch name := cargoBinaryName(line); {
		case name != "" && !s.quoting: // the streams were merged
			binaries = []string{name}
		case cargoBegin.MatchString(line) && !s.quoting:
			s.abandon(r)
			s = cargoSuite{start: len(r.tests), pending: -1, open: true}
			if len(binaries) > 0 {
				s.binary, binaries = binaries[0], binaries[1:]
			}
		case s.open:
			s.line(line, r)
		}
	}
	s.abandon(r)
}

// abandon marks a suite that printed no totals. On several threads, the test that
// killed it has not even been named.
func (s *cargoSuite) abandon(r *results) {
	if s.open && r.count(s.start, Failed) == 0 {
		r.add(s.binary+unfinished, Failed)
	}
}

func (s *cargoSuite) line(line string, r *results) {
	if m := cargoTotal.FindStringSubmatch(line); m != nil {
		s.settle(r, number(m[2]))
		r.checkRead("passed tests", number(m[1]), r.count(s.start, Passed))
		r.checkTotal("failed tests", number(m[2]), r.count(s.start, Failed))
		r.checkTotal("ignored tests", number(m[3]), r.count(s.start, Skipped))
		*s = cargoSuite{}
		return
	}
	s.quoting = s.quoting || line == "failures:" || line == "successes:"
	if s.quoting {
		return
	}
	if m := cargoTest.FindStringSubmatch(line); m != nil {
		name := qualify(s.binary, "", m[1])
		if cargoLine.MatchString(m[1]) {
			name = cargoLine.ReplaceAllString(m[1], "")
		}
		s.pending, s.saidFailed, line = r.add(name, Failed), false, m[2]
		s.garbled = append(s.garbled, s.pending)
	}
	// On one thread, a test's output comes between its name and its result, so
	// the last word before the next test is the one that counts.
	word, _, _ := strings.Cut(line, " <") // --report-time
	word, _, _ = strings.Cut(word, ", ")  // the reason for ignoring
	status, ok := map[string]Status{"ok": Passed, "ignored": Skipped, "FAILED": Failed}[word]
	if strings.HasSuffix(line, "FAILED") {
		status, ok = Failed, true
	}
	if !ok || s.pending < 0 {
		return
	}
	s.saidFailed = s.saidFailed || status == Failed
	if n := len(s.garbled); n > 0 && s.garbled[n-1] == s.pending {
		s.garbled = s.garbled[:n-1]
	}
	if s.saidFailed && status != Failed { // either word may be noise: the totals decide
		s.garbled, status = append(s.garbled, s.pending), Failed
	}
	r.tests[s.pending].status = status
}

// settle passes the garbled tests if the others account for every failure.
func (s *cargoSuite) settle(r *results, failed int) {
	if r.count(s.start, Failed)-len(s.garbled) == failed {
		for _, i := range s.garbled {
			r.tests[i].status = Passed
		}
	}
}

func cargoBinaryName(line string) string {
	m := cargoBinary.FindStringSubmatch(line)
	if m == nil {
		return ""
	}
	return strings.TrimSpace(m[2]+" "+m[1]) + ": "
}
