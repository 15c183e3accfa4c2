package code

import (
	"maps"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/source"
)

// A macro sums up every definition of a name, through the macros that it uses.
// Each field says what may be so.
type macro struct {
	function   bool
	words      map[string]bool // free names, keywords and operators of its expansion
	opaque     bool            // it was not seen, or pastes tokens: it may mention anything
	textual    bool            // an argument is used as other than an expression
	open       bool            // it is not one operand
	loose      bool            // it is not one statement either
	exposed    bool            // an argument lands outside any bracket
	declares   bool            // it is, or holds, a declaration outside any bracket
	calls      bool
	variable   bool // it is not a constant
	unbalanced bool
	concrete   bool // it is more than a qualifier such as const or FAR
}

// unseen returns the summary of a name that may be a macro from an unseen header.
func unseen(function bool) *macro {
	return &macro{function: function, opaque: true, textual: true, open: true, loose: true, calls: true, variable: true, concrete: true}
}

const (
	libcCalls = "abort abs atoi atol calloc ceil exit fabs fclose feof ferror fflush fgetc fgets floor fopen fprintf fputc fputs " +
		"fread free fseek ftell fwrite getc isalnum isalpha isdigit isinf islower isnan isprint isspace isupper isxdigit malloc " +
		"memchr memcmp memcpy memmove memset pow printf putc putchar puts qsort realloc snprintf sprintf sqrt sscanf strcat " +
		"strchr strcmp strcpy strdup strlen strncmp strncpy strrchr strstr strtod strtol strtoul tolower toupper va_copy " +
		"va_end va_start vfprintf vsnprintf INT32_C INT64_C UINT32_C UINT64_C S_ISDIR S_ISREG"
	libcConstants = "NULL EOF FILE BUFSIZ CHAR_BIT EINVAL ENOMEM ERANGE EXIT_FAILURE EXIT_SUCCESS INT_MAX INT_MIN LONG_MAX " +
		"LONG_MIN SIZE_MAX UINT_MAX ULONG_MAX UCHAR_MAX SEEK_CUR SEEK_END SEEK_SET"
)

// macroAt returns the summary of the macro that tokens[i] may name, or nil.
func (f *File) macroAt(tokens []Token, i int) *macro {
	t := tokens[i]
	if t.Kind != source.Ident || !f.Lang.IsC() {
		return nil
	}
	called := textAt(tokens, i+1) == "("
	if defs := f.facts.macros[t.Text]; defs != nil {
		m := f.summary(t.Text, defs)
		if literal := called && textAt(tokens, i+3) == ")" && tokens[i+2].Kind != source.Ident; m.exposed && !literal {
			spread := *m
			spread.open, spread.loose, spread.variable = true, true, true
			return &spread
		}
		return m
	}
	alone := oneOf(textAt(tokens, i-1), "; { }") && textAt(tokens, i+1) == ";"
	switch {
	case called && oneOf(t.Text, "assert offsetof va_arg __builtin_offsetof _Generic"):
		return &macro{function: true, textual: t.Text != "va_arg", calls: true, variable: true, concrete: true}
	case !called && !shouts(t.Text), f.facts.outer[t.Text], oneOf(textAt(tokens, i-1), ". -> ::"):
	case !f.facts.missing && (!shouts(t.Text) || !called && !alone):
	case oneOf(t.Text, libcCalls) || oneOf(t.Text, libcConstants):
	default:
		return unseen(called)
	}
	return nil
}

func (f *File) summary(name string, defs []definition) *macro {
	if m := f.macros[name]; m != nil {
		return m
	}
	m := &macro{words: map[string]bool{}}
	// Until it is complete, a macro that leads back to this one sees the worst.
	f.macros[name] = unseen(defs[0].function)
	for _, d := range defs {
		// In a branch where it takes no arguments, it may name a function.
		m.function, m.calls = m.function || d.function, m.calls || d.function != defs[0].function
		f.addDefinition(m, name, d)
	}
	f.macros[name] = m
	return m
}

func (f *File) addDefinition(m *macro, name string, d definition) {
	body := d.body
	statement := len(body) == 0 || body[0].Text == "do" && textAt(body, len(body)-4) == "while"
	depth := 0
	open := len(body) == 0
	for i, t := range body {
		prev, next := textAt(body, i-1), textAt(body, i+1)
		top := depth == 0
		depth += nesting(t.Text)
		m.unbalanced = m.unbalanced || depth < 0
		starts := top && (i == 0 || prev == ";" || prev == "}")
		if name := t.Kind == source.Ident; starts && (name || t.Kind == source.Keyword) && !oneOf(t.Text, "if else for while do switch return goto break continue") {
			inner := f.macroAt(body, i)
			m.declares = m.declares || !name || inner != nil && (inner.declares || inner.opaque) || !oneOf(next, "( [ = += -= |= ++ -- -> . ;")
		}
		qualifier := oneOf(t.Text, "const static register restrict __restrict inline far _far __far near __attribute__") || !top || t.Text == "("
		switch inner := f.macroAt(body, i); {
		case isLiteralAffix(body, i):
			m.textual = true
		case slices.Contains(d.params, t.Text):
			m.textual = m.textual || next == "(" || oneOf(prev, "# . -> :: goto struct union enum")
			m.variable, m.exposed = true, m.exposed || top
		case inner != nil && t.Text != name:
			maps.Copy(m.words, inner.words)
			m.words[t.Text] = true
			m.opaque, m.textual, m.calls = m.opaque || inner.opaque, m.textual || inner.textual, m.calls || inner.calls
			m.variable, m.unbalanced = m.variable || inner.variable, m.unbalanced || inner.unbalanced
			if top && i == 0 && !inner.loose && (len(body) == 1 || next == "(" && closing(body, 1) == len(body)-1) {
				statement = true
			}
			m.function = m.function || inner.function && i == len(body)-1
			open, qualifier = open || top && inner.open, qualifier || !inner.concrete
		case t.Kind == source.Ident:
			if prev != "." && prev != "->" {
				m.words[t.Text] = true
			}
			m.calls = m.calls || next == "(" // also of the macro's own name
			m.variable = m.variable || !shouts(t.Text) && f.typeClass(t.Text, 0) == Unknown
		default:
			m.words[t.Text] = true
			m.opaque, m.textual = m.opaque || t.Text == "##", m.textual || t.Text == "##"
			m.calls = m.calls || f.opensCall(body, i)
			sign := i == 0 && oneOf(t.Text, "- ~ !")
			open = open || top && !sign && (t.Kind == source.Keyword && t.Text != "sizeof" || t.Kind == source.Operator && !oneOf(t.Text, "( [ . ->"))
		}
		m.concrete = m.concrete || !qualifier || d.function || i == 0 && t.Text == "("
	}
	m.concrete = m.concrete || d.function
	m.unbalanced = m.unbalanced || depth != 0
	m.open, m.loose = m.open || open, m.loose || open && !statement
	m.variable = m.variable || m.calls || m.open
}

// isLiteralAffix reports whether body[i] is the L or the ## of L##x, x##UL and the like.
func isLiteralAffix(body []Token, i int) bool {
	prefix := func(i int) bool { return oneOf(textAt(body, i), "L u8") && textAt(body, i+1) == "##" }
	suffix := func(i int) bool { return oneOf(textAt(body, i), "U L UL LL ULL") && textAt(body, i-1) == "##" }
	return prefix(i) || prefix(i-1) || suffix(i) || suffix(i+1)
}

// opensCall reports whether tokens[i] may open the arguments of a function, and not of a macro.
func (f *File) opensCall(tokens []Token, i int) bool {
	if i == 0 || tokens[i].Text != "(" {
		return false
	}
	if prev := tokens[i-1]; prev.Kind != source.Ident {
		return prev.Text == "]" || prev.Text == ")" && !f.isCast(tokens, i-1)
	}
	m := f.macroAt(tokens, i-1)
	return m == nil || !m.function
}

// isCast reports whether the bracket tokens[end] closes a type.
func (f *File) isCast(tokens []Token, end int) bool {
	last := textAt(tokens, end-1)
	return last == "*" || f.typeClass(last, 0) != Unknown
}

// may reports whether the expansion may hold one of the words, separated by spaces.
func (m *macro) may(words string) bool {
	for w := range strings.SplitSeq(words, " ") {
		if m.words[w] {
			return true
		}
	}
	return m.opaque
}
