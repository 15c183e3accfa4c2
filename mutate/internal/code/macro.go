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
	function     bool
	words        map[string]bool // free names, keywords and operators of its expansion
	opaque       bool            // it was not seen, or pastes tokens: it may mention anything
	textual      bool            // an argument is used as other than an expression
	notOperand   bool            // it is more than one operand
	notStatement bool            // it is more than one statement, too
	exposed      bool            // an argument lands outside any bracket
	declares     bool            // it is, or holds, a declaration outside any bracket
	calls        bool
	variable     bool // it is not a constant
	unbalanced   bool
	concrete     bool // it is more than a qualifier such as const or FAR
}

// unseen returns the summary of a name that may be a macro from an unseen header.
func unseen(function bool) *macro {
	return &macro{
		function: function, opaque: true, textual: true, notOperand: true, notStatement: true,
		calls: true, variable: true, concrete: true,
	}
}

// libcNames are names that a system header may define as macros, but that behave as functions and constants.
var libcNames = strings.Fields(`
	abort abs atoi atol calloc ceil exit fabs fclose feof ferror fflush fgetc fgets floor fopen fprintf fputc fputs
	fread free fseek ftell fwrite getc isalnum isalpha isdigit isinf islower isnan isprint isspace isupper isxdigit
	malloc memchr memcmp memcpy memmove memset pow printf putc putchar puts qsort realloc snprintf sprintf sqrt
	sscanf strcat strchr strcmp strcpy strdup strlen strncmp strncpy strrchr strstr strtod strtol strtoul tolower
	toupper va_copy va_end va_start vfprintf vsnprintf INT32_C INT64_C UINT32_C UINT64_C S_ISDIR S_ISREG
	NULL EOF FILE BUFSIZ CHAR_BIT EINVAL ENOMEM ERANGE EXIT_FAILURE EXIT_SUCCESS INT_MAX INT_MIN LONG_MAX
	LONG_MIN SIZE_MAX UINT_MAX ULONG_MAX UCHAR_MAX SEEK_CUR SEEK_END SEEK_SET`)

// IsLibraryName reports whether the C library has, or may have, a function or a macro of this name.
func IsLibraryName(name string) bool {
	return slices.Contains(libcNames, name) ||
		oneOf(name, "read write open close remove rename select send recv sync pipe wait kill raise access accept stat time")
}

// macroAt returns the summary of the macro that tokens[i] may name, or nil.
func (f *File) macroAt(tokens source.Tokens, i int) *macro {
	t := tokens[i]
	if t.Kind != source.Ident || !f.Lang.IsC() {
		return nil
	}
	called := tokens.At(i+1).Text == "("
	if defs := f.facts.macros[t.Text]; defs != nil {
		m := f.summary(t.Text, defs)
		ofLiteral := called && tokens.Reads(i+3, ")") && tokens[i+2].Kind != source.Ident
		if m.exposed && !ofLiteral {
			spread := *m
			spread.notOperand, spread.notStatement, spread.variable = true, true, true
			return &spread
		}
		return m
	}
	alone := oneOf(tokens.At(i-1).Text, "; { }") && tokens.At(i+1).Text == ";"
	switch {
	case called && oneOf(t.Text, "assert offsetof va_arg __builtin_offsetof _Generic"):
		return &macro{function: true, textual: t.Text != "va_arg", calls: true, variable: true, concrete: true}
	case !called && !source.IsAllCaps(t.Text), f.facts.outer[t.Text], oneOf(tokens.At(i-1).Text, ". -> ::"):
	case !f.facts.missing && (!source.IsAllCaps(t.Text) || !called && !alone):
	case t.Is(libcNames...):
	default:
		return unseen(called)
	}
	return nil
}

func (f *File) summary(name string, defs []source.Macro) *macro {
	if m := f.macros[name]; m != nil {
		return m
	}
	m := &macro{words: map[string]bool{}}
	// Until it is complete, a macro that leads back to this one sees the worst.
	f.macros[name] = unseen(defs[0].Function)
	for _, d := range defs {
		// In a branch where it takes no arguments, it may name a function.
		m.function, m.calls = m.function || d.Function, m.calls || d.Function != defs[0].Function
		f.addDefinition(m, d)
	}
	f.macros[name] = m
	return m
}

// addDefinition widens m by what one of its definitions may do.
func (f *File) addDefinition(m *macro, d source.Macro) {
	body := d.Body
	statement := len(body) == 0 || body[0].Text == "do" && body.Reads(len(body)-4, "while")
	depth := 0
	open := len(body) == 0
	for i, t := range body {
		prev, next, inner := body.At(i-1).Text, body.At(i+1).Text, f.macroAt(body, i)
		top := depth == 0
		depth += t.Nesting()
		m.unbalanced = m.unbalanced || depth < 0
		if top && (i == 0 || prev == ";" || prev == "}") {
			m.declares = m.declares || mayStartDeclaration(t, next, inner)
		}
		qualifier := oneOf(t.Text, qualifiers) || !top || t.Text == "("
		switch {
		case isLiteralAffix(body, i):
			m.textual = true
		case d.Function && (t.Text == "__VA_ARGS__" || t.Is(d.Params...)):
			m.textual = m.textual || next == "(" || oneOf(prev, "# . -> :: goto struct union enum")
			m.variable, m.exposed = true, m.exposed || top
		case inner != nil && t.Text != d.Name:
			m.include(t.Text, inner)
			isAll := i == 0 && (len(body) == 1 || next == "(" && body.Closer(1) == len(body)-1)
			statement = statement || isAll && !inner.notStatement
			m.function = m.function || inner.function && i == len(body)-1
			open, qualifier = open || top && inner.notOperand, qualifier || !inner.concrete
		case t.Kind == source.Ident:
			if prev != "." && prev != "->" {
				m.words[t.Text] = true
			}
			m.calls = m.calls || next == "(" // also of the macro's own name
			m.variable = m.variable || !source.IsAllCaps(t.Text) && f.typeClass(t.Text, 0) == Unknown
		default:
			m.words[t.Text] = true
			m.opaque, m.textual = m.opaque || t.Text == "##", m.textual || t.Text == "##"
			m.calls = m.calls || f.opensCall(body, i)
			open = open || top && endsOperand(t, i == 0)
		}
		m.concrete = m.concrete || !qualifier || i == 0 && t.Text == "("
	}
	m.concrete = m.concrete || d.Function
	m.unbalanced = m.unbalanced || depth != 0
	m.notOperand, m.notStatement = m.notOperand || open, m.notStatement || open && !statement
	m.variable = m.variable || m.calls || m.notOperand
}

const qualifiers = "const static register restrict __restrict inline far _far __far near __attribute__"

// include widens m by a macro that it uses.
func (m *macro) include(name string, inner *macro) {
	maps.Copy(m.words, inner.words)
	m.words[name] = true
	m.opaque, m.textual, m.calls = m.opaque || inner.opaque, m.textual || inner.textual, m.calls || inner.calls
	m.variable, m.unbalanced = m.variable || inner.variable, m.unbalanced || inner.unbalanced
}

// mayStartDeclaration judges the first token of a statement, which may name the macro m.
func mayStartDeclaration(t source.Token, next string, m *macro) bool {
	if !t.IsWord() || oneOf(t.Text, "if else for while do switch return goto break continue") {
		return false
	}
	isExpression := t.Kind == source.Ident && oneOf(next, "( [ = += -= |= ++ -- -> . ;")
	return !isExpression || m != nil && (m.declares || m.opaque)
}

// endsOperand reports whether t, outside any bracket, makes its code more than one operand.
func endsOperand(t source.Token, first bool) bool {
	if first && t.Is("-", "~", "!") {
		return false
	}
	return t.Kind == source.Keyword && t.Text != "sizeof" || t.Kind == source.Operator && !t.Is("(", "[", ".", "->")
}

// isLiteralAffix reports whether body[i] is the L or the ## of L##x, x##UL and the like.
func isLiteralAffix(body source.Tokens, i int) bool {
	prefix := func(i int) bool { return oneOf(body.At(i).Text, "L u8") && body.At(i+1).Text == "##" }
	suffix := func(i int) bool { return oneOf(body.At(i).Text, "U L UL LL ULL") && body.At(i-1).Text == "##" }
	return prefix(i) || prefix(i-1) || suffix(i) || suffix(i+1)
}

// opensCall reports whether tokens[i] may open the arguments of a function, and not of a macro.
func (f *File) opensCall(tokens source.Tokens, i int) bool {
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
func (f *File) isCast(tokens source.Tokens, end int) bool {
	last := tokens.At(end - 1).Text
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
