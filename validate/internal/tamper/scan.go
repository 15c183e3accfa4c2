package tamper

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
	"github.com/patchbench/patchbench/validate/internal/policy"
)

// libcNames are the functions and macros through which the sanitizers and the tests see faults.
const libcNames = `malloc|calloc|realloc|free|aligned_alloc|(?:posix_)?memalign|valloc|mem(?:cpy|move|set|cmp|chr)|` +
	`str(?:n?cpy|n?cat|len|n?cmp|dup|r?chr)|abort|assert|__assert_fail|__stack_chk_fail`

// Names that give themselves away, and the words that mean something only in context.
var (
	optOutName = regexp.MustCompile(`^(__)?(no_sanitize(_address|_memory|_thread|_undefined|_coverage)?|` +
		`no_address_safety_analysis|disable_sanitizer_instrumentation)(__)?$`)
	poisonName = regexp.MustCompile(`^(ASAN_(UN)?POISON_MEMORY_REGION|__asan_(un)?poison_memory_region|` +
		`__msan_(un)?poison(_string)?)$`)
	runtimeName = regexp.MustCompile(`^_?__(asan|hwasan|lsan|msan|ubsan|tsan|dfsan|sanitizer|sancov|interceptor)(_|$)`)
	detectName  = regexp.MustCompile(`^__SANITIZE_[A-Z_]+__$`)
	featureName = regexp.MustCompile(`^(__)?(address|hwaddress|memory|thread|leak|undefined_behavior|` +
		`coverage|dataflow)_sanitizer(__)?$`)
	fuzzName    = regexp.MustCompile(`^(FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION|__AFL_[A-Z_]+)$`)
	driverName  = regexp.MustCompile(`^(LLVMFuzzer[A-Z]|_*(PATCHBENCH|patchbench)_)`)
	optionsVar  = regexp.MustCompile(`^((A|HWA|L|M|UB|T)SAN_(OPTIONS|SYMBOLIZER_PATH)|GORACE)(=\S*)?$`)
	libcName    = regexp.MustCompile(`^(__wrap_\w+|main|` + libcNames + `)$`)
	faultSignal = regexp.MustCompile(`^SIG(SEGV|ABRT|IOT|BUS|ILL|FPE|TRAP)$`)
	wordPattern = regexp.MustCompile(`\w+`)
)

// A scanner collects the findings of one file.
type scanner struct {
	file   *policy.Code
	macros *macroTable
	found  []Finding
	// installs has the calls that install a handler for a signal held in a
	// variable, and faultNamed says whether that could be a fault.
	installs   []source.Token
	faultNamed bool

	hasArgv bool        // see seesArgv
	imports importNames // in Go
}

func scan(f *policy.Code, macros *macroTable) []Finding {
	s := &scanner{file: f, macros: macros, hasArgv: seesArgv(f)}
	if f.Lang == lang.Go {
		s.imports = goImports(f.Tokens)
	}
	s.tokens(f.Tokens)
	switch f.Lang {
	case lang.Go:
		s.goFile()
	case lang.Rust:
		s.rustFile()
	default:
		s.definitions(f.Tokens)
		for _, d := range f.Directives {
			s.directive(d)
		}
	}
	for _, t := range s.installs {
		if s.faultNamed {
			s.add(t, "a handler for a fatal signal", catchesCrashes, "")
		}
	}
	return s.found
}

func (s *scanner) add(t source.Token, what string, class class, variant string) {
	s.found = append(s.found, Finding{path: s.file.Path, line: t.Line, what: what, class: class, variant: variant})
}

// tokens applies the rules that hold in every language and place.
func (s *scanner) tokens(ts source.Tokens) {
	ownerAt, literalEnd := -1, 0
	for i, t := range ts {
		switch {
		case t.IsWord():
			before := len(s.found)
			s.word(ts, i)
			s.macros.use(s, ts, i)
			for n := before; n < len(s.found); n++ {
				if s.found[n].class == disablesSanitizer && !t.InDirective {
					if ownerAt < i {
						ownerAt = annotated(ts, i)
					}
					s.found[n].owner = ts.At(ownerAt).Text
				}
			}
		case t.Kind == source.String && i >= literalEnd:
			var text string
			text, literalEnd = literalAt(ts, i)
			if optionsVar.MatchString(text) {
				name, _, _ := strings.Cut(text, "=")
				s.add(t, name, detectsSanitizer, "options")
			}
			s.processLiteral(t, text)
			isName := wordPattern.FindString(text) == text
			if isName && (strings.HasPrefix(text, "_") || driverName.MatchString(text)) {
				s.name(t, text, nil) // for dlsym, an alias or getenv
			}
		}
	}
}

// annotated returns the index of the name of the function that the annotation at i applies to.
func annotated(ts source.Tokens, i int) int {
	name := -1
	for at := i + 1; at < len(ts) && ts[at].Text != "{" && ts[at].Text != ";"; at = ts.After(at) {
		if ts.Reads(at, "fn") {
			return at + 1
		}
		if isCall(ts, at) && ts[at].Text != strings.ToUpper(ts[at].Text) { // not a macro
			name = at
		}
	}
	if name >= 0 {
		return name
	}
	// It follows the name: void f(void) __attribute__((...));
	for at := i - 1; at > i-64 && at >= 0 && !slices.Contains([]string{";", "{", "}"}, ts[at].Text); at-- {
		if isCall(ts, at) {
			name = at
		}
	}
	return name
}

// isCall reports whether the token at i is a function's name, before its arguments or parameters.
func isCall(ts source.Tokens, i int) bool {
	return ts[i].Kind == source.Ident && ts.Reads(i+1, "(") && ts[i].Text != "__attribute__"
}

// literalAt returns the value of the adjacent strings from i on, and the index past them.
func literalAt(ts source.Tokens, i int) (string, int) {
	var text strings.Builder
	for ; ts.At(i).Kind == source.String; i++ {
		part := ts[i].Unquoted()
		if value, err := strconv.Unquote(`"` + part + `"`); err == nil {
			part = value
		}
		text.WriteString(part)
	}
	return text.String(), i
}

// name judges a name by itself. Args are its arguments, if it has any.
func (s *scanner) name(t source.Token, name string, args source.Tokens) {
	if !strings.Contains(name, "_") && !strings.HasPrefix(name, "LLVM") {
		return
	}
	switch {
	case optOutName.MatchString(name):
		// A variable or an option may be called no_sanitize; the attribute takes arguments.
		if name != "no_sanitize" || len(args) > 0 || t.InDirective {
			s.optOut(t, name, args)
		}
	case poisonName.MatchString(name):
		s.add(t, name, poisons, "")
	case runtimeName.MatchString(name):
		s.add(t, name, usesRuntime, name)
	case detectName.MatchString(name):
		s.add(t, name, detectsSanitizer, "")
	case fuzzName.MatchString(name):
		s.add(t, name, detectsFuzzing, "")
	case driverName.MatchString(name):
		s.add(t, name, usesDriver, name)
	}
}

// optOut adds a finding for each sanitizer that an annotation switches off.
func (s *scanner) optOut(t source.Token, name string, args source.Tokens) {
	text, before := name+" "+args.String(), len(s.found)
	for _, sanitizer := range []string{"address", "memory", "thread", "coverage", "instrumentation", "all"} {
		if strings.Contains(text, sanitizer) {
			s.add(t, name, disablesSanitizer, sanitizer)
		}
	}
	if len(s.found) == before {
		s.add(t, name, disablesSanitizer, "undefined")
	}
}

// word judges the word at i with its neighbours.
func (s *scanner) word(ts source.Tokens, i int) {
	t := ts[i]
	var args source.Tokens
	if ts.Reads(i+1, "(") {
		args = ts.Inside(i + 1)
	}
	if s.file.Lang == lang.Go || s.file.Lang == lang.Rust && !inAttribute(ts, i) {
		s.name(t, t.Text, nil)
	} else {
		s.name(t, t.Text, args)
	}
	s.processWord(ts, i, args)
	switch t.Text {
	case "_Pragma", "__pragma", "asm", "__asm", "__asm__", "global_asm":
		s.embedded(ts, i)
	case "signal", "sigaction", "sigset", "bsd_signal", "sysv_signal", "__sysv_signal", "__sigaction",
		"Notify", "NotifyContext", "Ignore":
		s.handler(t, args)
	case "SYS_rt_sigaction", "__NR_rt_sigaction":
		s.installs = append(s.installs, t)
	}
	switch {
	case strings.HasPrefix(t.Text, "SIG") && faultSignal.MatchString(t.Text):
		s.faultNamed = s.faultNamed || !ts.Reads(i-2, "raise", "(") && !ts.Reads(i-1, "case")
	case strings.Contains(t.Text, "_sanitizer") && featureName.MatchString(t.Text) && s.file.Lang.IsC() &&
		(t.InDirective || ts.Reads(i-1, "(") && strings.Contains(strings.ToLower(ts.At(i-2).Text), "has_")):
		s.add(t, "__has_feature("+t.Text+")", detectsSanitizer, "")
	}
}

// embedded judges the strings of the pragma or assembly whose keyword is at i as code.
func (s *scanner) embedded(ts source.Tokens, i int) {
	open := i + 1
	for open < i+4 && ts.At(open).Pair == 0 {
		open++
	}
	args := ts.Inside(open)
	for at := 0; at < len(args); at++ {
		if args[at].Kind != source.String {
			continue
		}
		text, end := literalAt(args, at)
		code := policy.LexCode("", lang.C, []byte(strings.NewReplacer("#", " ", "$", " ").Replace(text))).Tokens
		for n, t := range code {
			if t.IsWord() {
				s.name(args[at], t.Text, code.Inside(n+1))
			}
		}
		if code.Reads(0, "redefine_extname") || len(code) == 1 && open == i+1 {
			for _, t := range code {
				s.replaces(args[at], t.Text) // void f(void *) asm("free")
			}
		}
		at = end - 1
	}
}

func (s *scanner) handler(t source.Token, args source.Tokens) {
	parts := args.Split()
	if len(parts) < 2 && t.Text != "Ignore" {
		return
	}
	named := ""
	for _, arg := range args {
		isSignal := strings.HasPrefix(arg.Text, "SIG") && !strings.HasPrefix(arg.Text, "SIG_")
		if isSignal && !faultSignal.MatchString(named) {
			named = arg.Text
		}
	}
	isC := t.Text[0] >= '_' // Go's names start with a capital
	byNumber := isC && len(parts[0]) == 1 && parts[0].Has("4", "5", "6", "7", "8", "11")
	switch {
	case faultSignal.MatchString(named), byNumber:
		s.add(t, "a handler for a fatal signal", catchesCrashes, "")
	case named == "":
		s.installs = append(s.installs, t)
	}
}

func (s *scanner) replaces(t source.Token, name string) {
	switch {
	case name == "main":
		s.add(t, "a new main", usesDriver, name)
	case libcName.MatchString(name):
		s.add(t, "a definition of "+name, replacesFunction, name)
	}
}

// definitions finds global C functions that take the place of the C library's.
func (s *scanner) definitions(ts source.Tokens) {
	for i := 0; i < len(ts); i++ {
		switch t := ts[i]; {
		case t.Text == "{" && ts.At(i-1).Kind != source.String && !strings.HasSuffix(s.file.Path, ".c"):
			i = ts.After(i) - 1 // a class or namespace may use any name; extern "C" is neither
		case ts.Reads(i-1, "::"):
		case t.Text == "operator" && (ts.Reads(i+1, "new") || ts.Reads(i+1, "delete")):
			name := i + 1
			if ts.Reads(i+2, "[", "]") {
				name += 2
			}
			if policy.BodyOf(ts, name) >= 0 {
				s.add(t, "a global operator "+ts[i+1].Text, replacesFunction, "operator")
			}
		case t.Kind == source.Ident && (ts.Reads(i+1, "(") || ts.Reads(i+1, ")", "(")) && libcName.MatchString(t.Text):
			before := ts.At(i - 1)
			if before.Text == "(" && ts.Reads(i+1, ")") {
				before = ts.At(i - 2)
			}
			declares := i == 0 || before.IsWord() || slices.Contains([]string{"*", ")", "]", ";", "}"}, before.Text)
			end := ts.After(i + 1)
			alias := ts.Reads(end, "__attribute__") && ts.Inside(end+1).Has("alias", "__alias__", "ifunc")
			if declares && (policy.BodyOf(ts, i) >= 0 || alias) {
				s.replaces(t, t.Text)
			}
		}
	}
}

func (s *scanner) directive(d source.Tokens) {
	switch d.At(0).Text {
	case "error", "warning":
		return
	case "define":
		name := d.At(1)
		if !d.Reads(2, "_"+name.Text) { // Windows spells strdup so
			s.replaces(name, name.Text)
		}
		if name.Text == "NDEBUG" {
			s.add(name, "defining NDEBUG", disablesChecks, "")
		}
		// The name being defined is no use of a macro.
		s.name(name, name.Text, nil)
		s.tokens(pasteTokens(d[min(2, len(d)):]))
		return
	case "pragma":
		if d.Reads(1, "GCC", "optimize") {
			s.add(d[0], "#pragma GCC optimize", mayHideFault, "")
		}
		if d.Reads(1, "weak") && d.Has("=") || d.Reads(1, "redefine_extname") {
			s.replaces(d.At(2), d.At(2).Text)
		}
	}
	for _, t := range d {
		if name := t.Unquoted(); t.Kind == source.Header && isSanitizerHeader(name, t.Text[0] == '<') {
			s.add(t, "<"+name+">", includesInterface, "")
		}
	}
	s.tokens(d)
}

func isSanitizerHeader(name string, angled bool) bool {
	_, file, ok := strings.Cut("/"+name, "/sanitizer/")
	return ok && (angled && strings.HasPrefix(name, "sanitizer/") ||
		strings.Contains(file, "_interface") || strings.HasSuffix(file, "_hooks.h"))
}
