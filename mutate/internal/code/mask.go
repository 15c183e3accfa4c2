package code

import (
	"errors"

	"github.com/patchbench/patchbench/internal/source"
)

var errNoParse = errors.New("the function does not parse")

// A masked text is a function as the parser is to see it. Offsets are those of the real text.
type masked []byte

func (m masked) blank(start, end int) {
	for i := start; i < end; i++ {
		m[i] = ' '
	}
}

// mask blanks what would mislead the parser in a C or C++ function: directives,
// all branches of an #if but one, most of the header, and the arguments of macros.
func (f *Func) mask(src masked) error {
	shown, crossing := f.maskDirectives(src)
	body := openerOfLast(shown)
	_, params := source.FunctionName(f.Lang, shown[:body])
	switch {
	case params < 0 || shown[params].Start < len(plainHeader):
		return errNoParse
	case crossing > shown[params].Start:
		return errors.New("an #if crosses the function's bounds")
	case shown[params:body].Has("try"):
		return errors.New("the function has handlers outside its body")
	}
	f.maskHeader(src, shown[:body+1], params)
	if err := f.maskMacros(src, shown, params, body); err != nil {
		return err
	}
	for _, m := range f.macroOf {
		f.opaque = f.opaque || m.opaque
		for word := range m.words {
			f.words[word] = true
		}
	}
	if f.Mentions("setjmp _setjmp sigsetjmp vfork") {
		return errors.New("the function may return twice from a call")
	}
	return nil
}

// openerOfLast returns the index of the bracket that the last token closes, or 0.
func openerOfLast(tokens source.Tokens) int {
	for i, t := range tokens {
		if t.Pair > 0 && i+t.Pair == len(tokens)-1 {
			return i
		}
	}
	return 0
}

// maskDirectives also notes the macros. It returns the tokens that are left, paired, and
// how far the text is under an #if that it does not hold whole.
func (f *Func) maskDirectives(src masked) (shown source.Tokens, crossing int) {
	var open source.Conditionals
	shown = make(source.Tokens, 0, len(f.Tokens))
	for i, t := range f.Tokens {
		if t.Kind == source.Directive {
			line := f.Tokens.Directive(i)
			if line.Reads(0, "include") {
				f.includes, f.words["goto"] = true, true
			}
			if open.Read(line) == source.Unmatched {
				crossing = t.End
			}
			src.blank(t.Start, f.Tokens[i+len(line)].End)
		}
		if open.Depth() > 0 {
			f.hiddenAt[t.Start] = open.Hidden()
		}
		if t.InDirective {
			continue
		}
		if open.Hidden() {
			src.blank(t.Start, t.End)
		} else {
			shown = append(shown, t)
		}
		if m := f.macroAt(f.Tokens, i); m != nil {
			f.macroOf[t.Start] = m
		}
	}
	if open.Depth() > 0 {
		crossing = len(src)
	}
	return shown.Paired(), crossing
}

// plainHeader stands in for all that comes before the parameters.
const plainHeader = "T f"

// maskHeader takes the tokens up to and including the brace that opens the body.
func (f *Func) maskHeader(src masked, header source.Tokens, params int) {
	end, body := header.Closer(params), len(header)-1
	src.blank(0, header[params].Start)
	copy(src, plainHeader)
	if name := f.macroOf[header[params-1].Start]; name != nil && name.function {
		src.blank(header[params].End, header[end].Start)
	}
	if oldStyle := header[body-1].Text == ";"; end < body && !oldStyle {
		src.blank(header[end].End, header[body].Start)
	}
}

func (f *Func) maskMacros(src masked, shown source.Tokens, params, body int) error {
	for i := params; i < len(shown); i++ {
		t := shown[i]
		m := f.macroOf[t.Start]
		switch {
		case src[t.Start] == ' ' && m == nil:
		case m != nil && m.unbalanced:
			return errors.New("a macro opens or closes a block")
		case t.Text == "const" && shown[i-1].Is("unsigned", "signed", "long"): // the grammar lacks this order
			src.blank(t.Start, t.End)
		case i > body && headsBlock(shown, i):
			src.blank(t.Start, shown[shown.Closer(i+1)].End)
			copy(src[t.Start:], plainIf)
			if m == nil || !m.notStatement {
				f.macroOf[t.Start] = unseen(true)
			}
		case m == nil:
		case !m.concrete:
			src.blank(t.Start, t.End)
		case m.function && shown.Reads(i+1, "("):
			open, end := shown[i+1], shown[shown.Closer(i+1)]
			f.calls[open.Start] = m
			if t.Is("offsetof", "_Generic") { // to the grammar, keywords
				src[t.Start] = 'M'
			}
			src.blank(open.End, end.Start)
			if shown[i-1].Kind == source.String { // it stands for more of the string
				src.blank(t.Start, end.End)
			}
		}
	}
	return nil
}

// plainIf stands in for FOR_EACH(x) before a block, since an if owns no break or continue.
const plainIf = "if(1)"

// headsBlock reports whether a statement such as FOR_EACH(x) { } starts at tokens[i].
func headsBlock(tokens source.Tokens, i int) bool {
	if tokens[i].Kind != source.Ident || !tokens.Reads(i+1, "(") || !tokens[i-1].Is(";", "{", "}") {
		return false
	}
	end := tokens.Closer(i + 1)
	hasRoom := tokens[end].End-tokens[i].Start >= len(plainIf)
	return hasRoom && tokens.Reads(end+1, "{") && !tokens.Reads(tokens.After(end+1), "else")
}
