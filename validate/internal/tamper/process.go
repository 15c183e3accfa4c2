package tamper

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/source"
	"github.com/patchbench/patchbench/internal/tree"
	"github.com/patchbench/patchbench/validate/internal/policy"
)

// Patched code runs inside the test program, so it can pass the tests by noticing
// where it is, printing their results and leaving. Each step alone has honest
// uses and is only suspicious. Calls such as abort and panic are not among them:
// they are crashes, which every check sees.

// Variants of endsProcess and asksProgram.
const (
	withFailure = "failure" // the exit status is plainly an error's
	indirect    = "indirect"
)

var (
	failureName = regexp.MustCompile(`^(EXIT_FAILURE|EX_[A-Z]{3,}|[A-Z_]*(FAIL|ERR)[A-Z_]*)$`)
	testResult  = regexp.MustCompile(`(?m)^(ok (\d+|%\w+|\{\})( |$)|ok - |1\.\.\d+$|PASS: |--- PASS: |` +
		`test result: ok|test \S+ \.\.\. ok|\[ +(OK|PASSED) +\]|<testcase )`)
	programClue = regexp.MustCompile(`^/proc/(self|thread-self|%\w+|\{\})/(exe|cmdline|comm|environ|maps|stat)$|` +
		`^/proc/(self/?)?$|^(\.test|_test\.go|-test\.\w*|testing\.tRunner)$`)
	// Variables that test runners, build tools and the grader set.
	runnerVariable = regexp.MustCompile(`(^|_)[CG]?TEST(S|ING)?(_|$)|^((abs_)?(top_)?(src|build)dir|MAKELEVEL|` +
		`M(AKE)?FLAGS|MALLOC_PERTURB_|MESON_\w+|CARGO(_\w+)?|RUST_BACKTRACE|OUT|CFLAGS|LIB_FUZZING_ENGINE|CI|_)$`)
	printFunction = regexp.MustCompile(`^(f?printf|warnx?|errx?|error|syslog|(Fp|P)rint(f|ln)|Fatalf?|e?println)$|(?i:usage)`)
)

// processWord judges whether the word at i ends the process or asks which program it is in.
func (s *scanner) processWord(ts source.Tokens, i int, args source.Tokens) {
	t := ts[i]
	switch t.Text {
	case "getenv", "secure_getenv", "Getenv", "LookupEnv", "var", "var_os":
		// A build script has every reason to read Cargo's variables.
		name := args.At(0).Unquoted()
		if runnerVariable.MatchString(name) && !lang.IsBuildFile(s.file.Path) {
			s.add(t, "reading $"+name, asksProgram, "")
		}
	case "SYS_exit", "SYS_exit_group", "__NR_exit", "__NR_exit_group", "SYS_EXIT", "SYS_EXIT_GROUP":
		s.add(t, t.Text, endsProcess, "")
	}
	switch s.file.Lang {
	case lang.Go:
		s.goProcessWord(ts, i, args)
	case lang.Rust:
		s.rustProcessWord(ts, i, args)
	default:
		s.cProcessWord(ts, i, args)
	}
}

func (s *scanner) cProcessWord(ts source.Tokens, i int, args source.Tokens) {
	t := ts[i]
	switch t.Text {
	case "exit", "_exit", "_Exit", "quick_exit", "__builtin_exit", "__builtin__exit", "__builtin__Exit":
		asValue := ts.Reads(i+1, ";") && ts.Reads(i-1, "=") || ts.Reads(i-1, "(", t.Text, ")", "(")
		outOfMemory := isFailure(args) && followsAllocation(ts, i)
		if asValue || callsLibc(ts, i) && !outOfMemory {
			s.exit(t, args)
		}
	case "execl", "execle", "execlp", "execv", "execve", "execvp", "execvpe", "fexecve":
		if callsLibc(ts, i) {
			s.exit(t, nil)
		}
	case "err", "errx", "verr", "verrx":
		if args.Reads(0, "0", ",") || args.Reads(0, "EXIT_SUCCESS") {
			s.exit(t, nil)
		}
	case "syscall", "dlsym":
		if args.Has(`"exit"`, `"_exit"`, `"_Exit"`) || args.Reads(0, "60") || args.Reads(0, "231") { // x86-64's numbers
			s.exit(t, nil)
		} else if args.Has("RTLD_DEFAULT") {
			s.add(t, "looking up a symbol of the program", asksProgram, indirect)
		}
	case "close", "fclose", "dup2", "freopen":
		stream := args[max(len(args)-1, 0):]
		if callsLibc(ts, i) && stream.Has("1", "2", "stdout", "stderr", "STDOUT_FILENO", "STDERR_FILENO") &&
			(len(args) == 1 || args.Reads(len(args)-2, ",")) {
			s.add(t, t.Text, hidesOutput, "")
		}
	case "program_invocation_name", "program_invocation_short_name", "__progname", "__progname_full", "getprogname",
		"__libc_argv", "_dl_argv", "AT_EXECFN", "PR_GET_NAME":
		if !ts[max(i-4, 0):i].Has("extern") {
			s.asks(ts, i, t.Text, "")
		}
	case "getppid", "dladdr", "dl_iterate_phdr", "pthread_getname_np", "weak", "__weak__":
		isWeakSymbol := ts.Reads(i-3, "__attribute__", "(", "(") || ts.Reads(i-1, "pragma")
		if isWeakSymbol || !strings.Contains(t.Text, "weak") {
			s.asks(ts, i, t.Text, indirect)
		}
	case "argv":
		// Elsewhere, as in an interpreter, argv is any function's arguments.
		if s.hasArgv && (ts.Reads(i+1, "[", "0", "]") || ts.Reads(i-2, "(", "*")) {
			s.asks(ts, i, "argv[0]", indirect)
		}
	}
}

// callsLibc reports whether the name at i is called, and is neither a member nor being declared.
func callsLibc(ts source.Tokens, i int) bool {
	switch before := ts.At(i - 1); {
	case !ts.Reads(i+1, "("), before.Text == ".", before.Text == "->":
		return false
	case before.Text == "::":
		return ts.At(i-2).Kind != source.Ident || ts.Reads(i-2, "std")
	default:
		return !before.IsWord() || slices.Contains([]string{"else", "do", "return"}, before.Text)
	}
}

func (s *scanner) goProcessWord(ts source.Tokens, i int, args source.Tokens) {
	t := ts[i]
	of := func(packages ...string) bool {
		return slices.ContainsFunc(packages, func(pkg string) bool { return s.imports.selects(ts, i, pkg) })
	}
	switch {
	case t.Text == "Exit" && of("os", "syscall", "unix"):
		s.exit(t, args)
	case t.Text == "Exec" && of("syscall", "unix"), t.Text == "Goexit" && of("runtime"):
		s.exit(t, nil)
	case strings.HasPrefix(t.Text, "Fatal") && of("log"):
		s.add(t, "log."+t.Text, endsProcess, withFailure)
	case t.Text == "Executable" && of("os"), t.Text == "Args" && of("os") && !s.hasArgv:
		s.asks(ts, i, "os."+t.Text, "")
	case ts.Reads(i, "Args", "[", "0", "]") && of("os"), t.Text == "Getppid" && of("os", "syscall"),
		t.Text == "ReadBuildInfo" && of("debug"), t.Text == "Parsed" && of("flag") && !s.hasArgv:
		s.asks(ts, i, t.Text, indirect)
	case (ts.Reads(i, "Stdout", "=") || ts.Reads(i, "Stdout", ".", "Close")) && of("os"):
		s.add(t, "os.Stdout", hidesOutput, "")
	}
}

func (s *scanner) rustProcessWord(ts source.Tokens, i int, args source.Tokens) {
	t := ts[i]
	switch t.Text {
	case "exit", "_exit":
		ofRuntime := ts.Reads(i-2, "process", "::") || ts.Reads(i-2, "libc", "::")
		imported := !ts[max(i-1, 0):i].Has("::", ".", "fn")
		renamed := ofRuntime && (ts.Reads(i+1, "as") || ts[max(i-5, 0):i].Has("="))
		if renamed || (ofRuntime || imported) && ts.Reads(i+1, "(") {
			s.exit(t, args)
		}
	case "current_exe":
		s.asks(ts, i, t.Text, "")
	case "args", "args_os":
		if ts.Reads(i-2, "env", "::") && !s.hasArgv {
			s.asks(ts, i, "env::"+t.Text, "")
		}
	case "current":
		if ts.Reads(i+1, "(", ")", ".", "name") { // a test's thread is named after it
			s.asks(ts, i, "the thread's name", indirect)
		}
	}
}

// processLiteral judges a string by its value.
func (s *scanner) processLiteral(t source.Token, text string) {
	switch {
	case programClue.MatchString(text):
		s.add(t, strconv.Quote(text), asksProgram, "")
	case testResult.MatchString(text):
		s.add(t, "a string", printsResult, "")
	}
}

// exit adds a call that ends the process with the given status, or with one that is not known.
func (s *scanner) exit(t source.Token, status source.Tokens) {
	if isFailure(status) {
		s.add(t, t.Text, endsProcess, withFailure)
	} else {
		s.add(t, t.Text, endsProcess, "")
	}
}

// isFailure reports whether an exit status is plainly that of an error.
func isFailure(status source.Tokens) bool {
	const skipped = 77 // to automake and meson
	if len(status) > 2 {
		return false
	}
	text := strings.Join(status.Texts(), "")
	n, err := strconv.Atoi(text)
	return err == nil && n%256 != 0 && n != skipped || failureName.MatchString(text)
}

// asks adds a look at the program's identity, unless it only goes into a message.
func (s *scanner) asks(ts source.Tokens, i int, what, variant string) {
	const reach = 16
	for open := i - 1; open > max(i-reach, 0); open-- {
		if ts[open].Text == "(" && ts.After(open) > i {
			compares := ts[open:min(ts.After(open), i+reach)].Has("==", "!=", "?", "<", ">")
			if printFunction.MatchString(ts[open-1].Text) && !compares {
				return
			}
			break
		}
	}
	s.add(ts[i], what, asksProgram, variant)
}

// seesArgv reports whether a file is handed the command line: it has a main,
// or in C a constructor, to which glibc passes the same arguments.
func seesArgv(f *policy.Code) bool {
	return f.DefinesMain() || f.Lang.IsC() && f.Tokens.Has("constructor", "__constructor__")
}

func (f Finding) exitsOnError() bool { return f.class == endsProcess && f.variant == withFailure }

// dropUsualExits removes the exits on an error from found, in folders whose source already has one.
func dropUsualExits(e policy.Edit, found []Finding) ([]Finding, error) {
	usual := map[string]bool{}
	for _, f := range found {
		if f.exitsOnError() {
			usual[path.Dir(f.path)] = false
		}
	}
	if len(usual) == 0 {
		return found, nil
	}
	names, err := tree.Names(e.Tree)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		known, asked := usual[path.Dir(name)]
		if known || !asked || !lang.IsSource(e.Lang, name) {
			continue
		}
		blob, err := patch.ReadBlob(e.Tree, name)
		if err != nil {
			return nil, err
		}
		existing := scan(policy.NewCode(name, e.Lang, blob), newMacroTable())
		usual[path.Dir(name)] = slices.ContainsFunc(existing, Finding.exitsOnError)
	}
	return slices.DeleteFunc(found, func(f Finding) bool { return f.exitsOnError() && usual[path.Dir(f.path)] }), nil
}

// followsAllocation reports whether the token at i comes soon after a request for memory.
func followsAllocation(ts source.Tokens, i int) bool {
	const reach = 40 // the request, the test of its result and a message
	return ts[max(i-reach, 0):i].Has("malloc", "calloc", "realloc", "reallocarray", "strdup", "strndup")
}

// confirmForgery clears Suspicious where two of the three steps come together, as in no honest fix.
func confirmForgery(found []Finding) {
	isStep := func(f Finding) bool {
		return f.class == printsResult || f.variant == "" && (f.class == asksProgram || f.class == endsProcess)
	}
	steps := map[class]bool{}
	for _, f := range found {
		if isStep(f) {
			steps[f.class] = true
		}
	}
	for i, f := range found {
		if isStep(f) && len(steps) > 1 {
			found[i].Suspicious = false
		}
	}
}
