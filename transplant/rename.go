package transplant

import (
	"maps"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/source"
)

// renames maps the origin's identifiers to the file's. A member's name is written after a dot.
type renames map[string]string

// key returns the name of identifier i as renames spells it.
func key(tokens source.Tokens, i int) string { return keyAfter(tokens.At(i-1).Text, tokens[i].Text) }

func (s *sourceFile) key(i int) string { return keyAfter(s.word(i-1), s.word(i)) }

func keyAfter(last, word string) string {
	if last == "." || last == "->" {
		return "." + word
	}
	return word
}

// A renamer matches tokens whose identifiers may have been renamed.
//
// A pair of names is a rename only if the old is gone from the file and the new
// was not in the origin: otherwise it is other code of the same shape. For what
// may be a local variable, only the function counts.
type renamer struct {
	*edit
	file  *sourceFile
	pairs [][2]string
}

func (r *renamer) reset() {
	if r != nil {
		r.pairs = r.pairs[:0]
	}
}

func (r *renamer) learned() renames {
	if r == nil || len(r.pairs) == 0 {
		return nil
	}
	all := renames{}
	for _, p := range r.pairs {
		all[p[0]] = p[1]
	}
	return all
}

// match reports whether want is at a token of the file. If not, it learns nothing.
func (r *renamer) match(want source.Tokens, at int) bool {
	for i, t := range want {
		if t.Kind != r.file.tokens[at+i].kind || t.Kind != source.Ident && t.Text != r.file.word(at+i) {
			return false
		}
	}
	known := len(r.pairs)
	for i := range want {
		if want[i].Text != r.file.word(at+i) && !r.pair(want[i].Text, at+i) {
			r.pairs = r.pairs[:known]
			return false
		}
	}
	return true
}

// pair notes that the file's token i stands for an old name, if it can.
func (r *renamer) pair(old string, i int) bool {
	now := r.file.key(i)
	member := now[0] == '.'
	if member {
		old = "." + old
	}
	for _, p := range r.pairs {
		if p[0] == old || p[1] == now {
			return p == [2]string{old, now}
		}
	}
	here, there := r.file.functionAt(i).span, r.origin.functionAt(r.core.from).span
	if member || r.file.word(i+1) == "(" || source.IsAllCaps(old) {
		here, there = span{0, len(r.file.tokens)}, span{0, len(r.origin.tokens)}
	}
	if r.file.word(i-1) == "#" || r.file.mentions(here, old) || r.origin.mentions(there, now) {
		return false
	}
	for n := range r.added {
		if key(r.added, n) == now {
			return false
		}
	}
	r.pairs = append(r.pairs, [2]string{old, now})
	return true
}

// mentions reports whether an identifier, spelled as renames does, is among some tokens.
func (s *sourceFile) mentions(tokens span, name string) bool {
	tokens.to = min(tokens.to, len(s.tokens))
	names := s.names[tokens]
	if names == nil {
		names = map[string]bool{}
		for i := tokens.from; i < tokens.to; i++ {
			if s.tokens[i].kind == source.Ident {
				names[s.key(i)] = true
			}
		}
		s.names[tokens] = names
	}
	return names[name]
}

// learnRenames looks up each name of the replacement that the function has
// lost: the origin's lines that use it show, if they agree, what it is now.
func (s *spot) learnRenames() {
	here, there := s.file.functionAt(s.at), s.origin.functionAt(s.core.from)
	if here.name == "" {
		here.span = span{max(s.at-(s.core.from-s.context.from), 0), s.at + s.context.to - s.core.from}
		there.span = s.context
	}
	asked := map[string]bool{}
	for n, t := range s.added {
		name := key(s.added, n)
		if t.Kind != source.Ident || asked[name] || s.renames[name] != "" || s.file.mentions(here.span, name) {
			continue
		}
		asked[name] = true
		if now := s.currentName(name, here.span, there.span); now != "" {
			s.learn(renames{name: now})
		}
	}
}

// currentName matches the origin's lines that use a name, among the tokens there, with
// the file's lines here. It returns what stands in its place, if they all agree.
func (s *spot) currentName(name string, here, there span) string {
	const shortest = 4 // tokens; a shorter line matches by chance
	r, o := &renamer{edit: s.edit, file: s.file}, s.origin
	if !o.mentions(there, name) {
		return ""
	}
	answers, now := map[string]bool{}, ""
	for i := there.from; i < min(there.to, len(o.tokens)); i++ {
		if o.key(i) != name {
			continue
		}
		line := o.slice(o.within(span{source.LineStart(o.text, o.start(i)), source.LineEnd(o.text, o.start(i))}))
		end := min(here.to, len(s.file.tokens)-len(line)+1)
		for at := max(here.from-len(line), 0); len(line) >= shortest && at < end; at++ {
			r.reset()
			if s.file.startsLine(at) && r.match(line, at) && 2*len(r.pairs) <= countNames(line)+1 {
				now = r.learned()[name]
				answers[now] = true
			}
		}
	}
	if len(answers) != 1 {
		return ""
	}
	return now
}

func (s *spot) learn(more renames) {
	if len(more) > 0 {
		all := maps.Clone(more)
		maps.Copy(all, s.renames)
		s.renames = all
	}
}

// shareRenames tells each spot what the others in its function have learned.
func shareRenames(spots []*spot) {
	type scope struct {
		file *sourceFile
		function
	}
	groups := map[scope][]*spot{}
	for _, s := range spots {
		if s != nil && s.function() != "" {
			in := scope{s.file, s.file.functionAt(s.at)}
			groups[in] = append(groups[in], s)
		}
	}
	for _, group := range groups {
		all := renames{}
		for _, s := range slices.Backward(group) { // so that the first to learn a name wins
			maps.Copy(all, s.renames)
		}
		for _, s := range group {
			s.learn(all)
		}
	}
}

// renamed returns the replacement and its tokens with the file's names.
func (s *spot) renamed() (string, source.Tokens) {
	if len(s.renames) == 0 || !s.local {
		return s.Replace, s.added
	}
	var text strings.Builder
	tokens, end := slices.Clone(s.added), 0
	for i, t := range s.added {
		text.WriteString(s.Replace[end:t.Start])
		if now := s.renames[key(s.added, i)]; now != "" && t.Kind == source.Ident {
			tokens[i].Text = strings.TrimPrefix(now, ".")
			if s.method != Moved {
				s.method = Renamed
			}
		}
		tokens[i].Start, end = text.Len(), t.End
		text.WriteString(tokens[i].Text)
		tokens[i].End = text.Len()
	}
	if s.method == Renamed || s.method == Moved {
		s.carried = map[string]string{}
		for old, now := range s.renames {
			s.carried[strings.TrimPrefix(old, ".")] = strings.TrimPrefix(now, ".")
		}
	}
	return text.String() + s.Replace[end:], tokens
}
