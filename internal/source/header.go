package source

import (
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
)

// A block is what an opening brace starts, as told from the header before it.
type block struct {
	kind      blockKind
	name      string // with the qualifiers that the header itself has
	nameStart int
}

type blockKind int

const (
	otherBlock    blockKind = iota // an initializer, an enumeration, a macro's input
	inHeader                       // the header goes on after it
	namespaceBody                  // also of extern "C", and of a Rust module, trait or impl
	classBody
	functionBody
)

// classify takes a header whose brackets are paired.
func classify(l lang.Language, header Tokens) block {
	last := header.At(len(header) - 1)
	switch {
	case last.Kind == String && header.Reads(len(header)-2, "extern"):
		return block{kind: namespaceBody}
	case l == lang.Go && last.Is("struct", "interface"), l == lang.Rust && last.Text == "<": // Foo<{N}>
		return block{kind: inHeader}
	case l.IsC():
		return classifyC(header)
	}
	at, _ := FunctionName(l, header)
	if at < 0 {
		return classifyRust(header)
	}
	name := header[at].Text
	if l == lang.Go && at > 1 {
		name = goReceiverType(header.Inside(1)) + "." + name
	}
	return block{functionBody, name, header[at].Start}
}

// FunctionName returns the index of the name in a function's header, or -1 if it is
// no such header. For C and C++ it also returns the index of the bracket that opens
// the parameters. Brackets must be paired, but the header may be cut short.
func FunctionName(l lang.Language, header Tokens) (name, params int) {
	if l.IsC() {
		return cFunctionName(header)
	}
	for i := 0; i < len(header); i = header.After(i) {
		introduced := l == lang.Go && header[0].Text == "func" || l == lang.Rust && header.Reads(i-1, "fn")
		if introduced && header[i].Kind == Ident {
			return i, -1
		}
	}
	return -1, -1
}

func goReceiverType(receiver Tokens) (name string) {
	for _, t := range receiver {
		if t.Text == "[" {
			break
		} else if t.Kind == Ident {
			name = t.Text
		}
	}
	return name
}

// classifyRust tells what a header that is not a function's opens.
func classifyRust(header Tokens) block {
	for i := 0; i < len(header); i = header.After(i) {
		switch t := header[i]; {
		case t.Is("mod", "trait"):
			return block{kind: namespaceBody, name: header.At(i + 1).Text}
		case t.Text == "impl":
			return block{kind: namespaceBody, name: implName(header[i+1:])}
		}
	}
	return block{}
}

// implName returns the name of the type that an impl is for or, if that is built in, of its trait.
func implName(header Tokens) (name string) {
	angles, wanted := 0, true
	for i, t := range header {
		angles += angleNesting(t)
		switch {
		case angles > 0:
		case t.Text == "where":
			return name
		case t.Text == "for":
			wanted = true
		case wanted && t.Kind == Ident && !header.Reads(i+1, "::") && !t.Is(rustPrimitives...):
			name, wanted = t.Text, false
		}
	}
	return name
}

var rustPrimitives = strings.Fields("u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64 bool char str")

func angleNesting(t Token) int {
	switch t.Text {
	case "<":
		return 1
	case ">", ">>":
		return -len(t.Text)
	}
	return 0
}

func classifyC(header Tokens) block {
	at, params := cFunctionName(header)
	if at >= 0 && decoratesType(header, params) {
		header = slices.Concat(header[:at], header[header.Closer(params)+1:])
		at = -1
	}
	rest := header
	if at >= 0 {
		rest = header[header.Closer(params)+1:]
	}
	if b := cContainer(rest); b.kind != otherBlock || at < 0 {
		return b
	}
	if last := header[len(header)-1]; (last.Kind == Ident || last.Text == ">") && rest.Has(":") {
		return block{kind: inHeader} // T() : x{1}
	}
	return block{functionBody, qualifiedName(header, at, params), header[at].Start}
}

// decoratesType reports whether the bracket at open belongs to a macro in the header
// of a type or a namespace, as in struct ALIGNED(8) s.
func decoratesType(header Tokens, open int) bool {
	return header.At(open-2).Is("struct", "class", "union", "enum") || header[:open].Has("namespace", "typedef", ":")
}

// cContainer reads the header of a namespace or a class.
func cContainer(header Tokens) (b block) {
	for i, t := range slices.Backward(header) {
		switch {
		case t.Is("=", "enum") || header.Reads(i-1, "enum"):
			return block{}
		case t.Text == "namespace":
			b.kind = namespaceBody
		case t.Is("class", "struct", "union"):
			b.kind = classBody
		default:
			continue
		}
		b.name = containerName(header[i+1:])
		break
	}
	return b
}

// containerName reads what follows a keyword such as class. Export macros may come before the name.
func containerName(header Tokens) (name string) {
	angles := 0
	for i, t := range header {
		angles += angleNesting(t)
		switch {
		case angles > 0 || t.Is(">", ">>", "::"):
		case t.Kind != Ident || t.Text == "final":
			return name
		case header.Reads(i-1, "::"):
			name += "::" + t.Text
		default:
			name = t.Text
		}
	}
	return name
}

// cFunctionName takes the last name before a bracket, since macros with arguments
// may come first. One that comes after the parameters is told by its capitals.
func cFunctionName(header Tokens) (name, params int) {
	name, params = -1, -1
	angles := 0
	for i := 0; i < len(header); i++ {
		t := header[i]
		angles += angleNesting(t)
		switch {
		case t.Text == "operator":
			return operatorName(header, i)
		case t.Text == "=" && angles <= 0:
			return -1, -1
		case name >= 0 && t.Is(":", "->", "noexcept", "throw"):
			return name, params
		case t.Text == "(" && name < 0 && header.Reads(i+1, "*") && header.Reads(i+3, "("):
			// A function that returns a pointer to one: int (*f(void))(int).
		case t.Nesting() > 0:
			at := nameBefore(header, i)
			isName := t.Text == "(" && angles <= 0 && header.At(at).Kind == Ident
			isName = isName && !strings.HasPrefix(header[at].Text, "__attr")
			if isName && (name < 0 || IsAllCaps(header[name].Text) || !IsAllCaps(header[at].Text)) {
				name, params = at, i
			}
			i = header.Closer(i)
		}
	}
	return name, params
}

func operatorName(header Tokens, at int) (name, params int) {
	for i := at + 2; i < len(header); i++ { // the first may be that of operator()
		if header[i].Text == "(" {
			return at, i
		}
	}
	return -1, -1
}

// nameBefore returns where the name before header[i] would be: in f, (f) or f<T>.
func nameBefore(header Tokens, i int) int {
	if header.Reads(i-3, "(") && header.Reads(i-1, ")") {
		return i - 2
	}
	for angles := 0; i > 0; i-- {
		angles += angleNesting(header[i-1])
		if angles >= 0 && header[i-1].Text != "<" {
			break
		}
	}
	return i - 1
}

// qualifiedName spells the name at header[at] with the scopes written before it,
// and without layout or template arguments.
func qualifiedName(header Tokens, at, params int) string {
	name := header[at].Text
	if name == "operator" {
		if header[at+1].IsWord() {
			name += " "
		}
		name += strings.Join(header[at+1:params].Texts(), "")
	}
	if header.Reads(at-1, "~") {
		name, at = "~"+name, at-1
	}
	for header.Reads(at-1, "::") {
		at = nameBefore(header, at-1)
		if header.At(at).Kind != Ident {
			break
		}
		name = header[at].Text + "::" + name
	}
	return name
}

// hasOldStyleParams reports whether header is like f(a, b) int a.
func hasOldStyleParams(header Tokens) bool {
	name, open := cFunctionName(header)
	if name < 0 || header.After(open)+1 >= len(header) {
		return false
	}
	params := header.Inside(open).Split()
	hasType := func(param Tokens) bool { return len(param) != 1 || param[0].Kind != Ident }
	return len(params) > 0 && !slices.ContainsFunc(params, hasType)
}
