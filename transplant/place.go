package transplant

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

// How many distinct names and literals must match where less than the whole block does.
const (
	enoughInFunction = 2
	enoughInFile     = 3
	enoughInTree     = 4
)

// A placer finds the one place for each edit.
type placer struct {
	tree, base *sources
	skip       func(path string) bool // files that code must not be followed into; may be nil
	paths      []string               // the tree's files; listed on demand
}

var errApplied = errors.New("is already applied")

// place returns no spot for an edit that is dropped.
func (p *placer) place(e *edit) (*spot, error) {
	base, err := p.base.read(e.Path, "")
	if err != nil {
		return nil, err
	}
	e.prepare(base)
	f, err := p.tree.read(e.Path, "")
	if err != nil {
		return nil, err
	}
	var found []*spot
	if f != nil {
		if e.Before+e.Search+e.After == "" && f.text != "" {
			return nil, e.refuse("has no text to search for: give it context")
		}
		found, err = e.inFile(f)
	} else if _, err := fs.Lstat(p.tree.tree, e.Path); err == nil {
		return nil, e.refuse("is for a regular file, and this is not one")
	}
	functionGone := f != nil && !e.cosmetic && len(f.named(e.Function)) == 0
	if len(found) == 0 && (f == nil || functionGone) {
		found, err = p.elsewhere(e, f == nil)
	} else if len(found) > 0 && functionGone && e.Function != "" && found[0].method != Exact {
		// The function itself, in another file, wins over a look-alike in this one.
		there, thereErr := p.elsewhere(e, false)
		if len(there) == 0 && thereErr != nil || len(there) > 0 && there[0].function() == e.Function {
			found, err = there, thereErr
		}
	}
	switch {
	case errors.Is(err, errApplied):
		return nil, e.refuse(err.Error(), placesOf(found)...)
	case err != nil:
		return nil, err
	case len(found) == 1:
		if !found[0].cosmetic && found[0].local {
			found[0].learnRenames()
		}
		if e.relocated {
			label(found, Moved)
		}
		return found[0], nil
	case e.cosmetic && (f != nil || e.origin.lang != ""):
		return nil, nil
	case len(found) > 1:
		return nil, e.refuse(fmt.Sprintf("fits %d places", len(found)), placesOf(found)...)
	case f == nil:
		return nil, e.refuse("is for a file that is gone, and fits no other")
	}
	near := e.nearest(f, f.named(e.Function))
	if near == nil {
		near = e.nearest(f, f.all())
	}
	if near == nil {
		return nil, e.refuse("fits nowhere")
	}
	return nil, e.refuse("fits nowhere; the nearest place is shown", near...)
}

func (s *sourceFile) all() []span { return []span{{0, len(s.tokens) + 1}} }

// inFile returns the edit's place in a file, its rival places, or none.
func (e *edit) inFile(f *sourceFile) ([]*spot, error) {
	own, copies := f.named(e.Function), e.exact(f, e.Before, e.After)
	onLine := e.onItsLine(copies)
	if s := onLine; s != nil {
		if e.inBase && f.text == e.origin.text {
			return []*spot{s}, nil
		}
		if name := s.function(); !e.inBase && (len(own) == 0 || name == e.Function || name == "") {
			return []*spot{s}, e.unlessApplied(s)
		}
	}
	if e.cosmetic {
		return e.cosmeticIn(f), nil
	}
	if len(own) > 0 {
		if found, err := e.inSpans(f, copies, own, enoughInFunction, func(*spot) bool { return true }); len(found) > 0 {
			return found, err
		}
	}
	found, err := e.inSpans(f, copies, f.all(), enoughInFile, func(s *spot) bool {
		return s == onLine && !e.inBase || s.isNoLookAlike(own)
	})
	for _, s := range found {
		if name := s.function(); name != "" && e.Function != "" && name != e.Function && s.method != Renamed {
			s.method = Moved
		}
	}
	return found, err
}

// isNoLookAlike judges a spot that may be outside the block's own functions, where similar code is common.
func (s *spot) isNoLookAlike(own []span) bool {
	name := s.function()
	switch {
	case s.inBase && name == s.Function:
		return true
	case s.inBase:
		isNew := name != "" && len(s.origin.named(name)) == 0
		return s.distinct(s.origin.all()) && (s.whole() && len(s.renames) == 0 || isNew && s.left+s.right > 0)
	case name == "":
		return true
	case s.Function == "":
		return s.hasContext()
	}
	// The function must be gone, or have handed its work to this one.
	calls := func(body span) bool { return s.file.mentions(body, name) || s.file.mentions(body, "."+name) }
	if len(own) > 0 && !slices.ContainsFunc(own, calls) {
		return false
	}
	return s.whole() || s.left > 0 && s.right > 0 && countNames(s.origin.slice(s.matched())) >= enoughInTree
}

// inSpans tries each method in turn, on the spots in the spans that are allowed.
// The copies are the exact matches in the whole file.
func (e *edit) inSpans(f *sourceFile, copies []*spot, spans []span, enough int, allowed func(*spot) bool) ([]*spot, error) {
	exact := keep(copies, func(s *spot) bool {
		return anyHolds(spans, s.at) && !s.commentedOut() && allowed(s)
	})
	if len(exact) > 1 && !e.inBase {
		exact = e.narrow(exact)
	}
	if !e.local || e.Before+e.Search+e.After == "" {
		return e.narrow(exact), nil
	}
	core, home := e.origin.slice(e.core), e.origin.all()
	if e.inBase && len(f.named(e.Function)) > 0 {
		home = e.origin.named(e.Function)
	}
	if len(exact) == 1 && (!e.inBase || exact[0].distinct(home)) {
		return exact, e.unlessApplied(exact[0])
	}
	// The base has more context to tell copies apart by.
	context := e.context
	if e.inBase {
		const reach = 400
		context = span{max(e.core.from-reach, 0), min(e.core.to+reach, len(e.origin.tokens))}
	}
	all := e.scan(f, spans, core, context, nil)
	if whole := keep(all, func(s *spot) bool { return s.whole() && s.sameEdges() && allowed(s) }); len(whole) > 0 {
		if len(whole) > 1 && e.inBase {
			whole = bestOf(whole)
		}
		if len(whole) > 1 || !e.inBase || whole[0].distinct(home) {
			if i := slices.IndexFunc(exact, func(s *spot) bool { return s.at == whole[0].at }); i >= 0 && len(whole) == 1 {
				return exact[i : i+1], nil
			}
			return label(whole, Tokens), e.unlessApplied(whole[0])
		}
	}
	if len(exact) > 1 {
		return exact, nil
	}
	done := keep(e.scan(f, spans, e.added, context, nil), func(s *spot) bool { return s.left+s.right > 0 })
	if whole := keep(done, func(s *spot) bool { return s.whole() && allowed(s) }); len(whole) > 0 && countNames(e.origin.slice(e.context)) > countNames(core) {
		return whole, errApplied
	}
	sound := func(s *spot) bool {
		return countNames(e.origin.slice(s.matched())) >= enough+len(s.renames)/2 && s.sameEdges() && s.distinct(home) && allowed(s)
	}
	fewer := label(bestOf(all), LessContext)
	if len(fewer) != 1 || !sound(fewer[0]) {
		renamed := bestOf(e.scan(f, spans, core, context, &renamer{edit: e, file: f}))
		if len(renamed) > 0 && len(renamed[0].renames) > 0 && renamed[0].hasContext() {
			fewer = label(renamed, Renamed)
		}
	}
	switch {
	case !slices.ContainsFunc(fewer, sound):
		return nil, nil
	case len(fewer) > 1:
		return fewer, nil
	}
	s := fewer[0]
	if done = keep(done, func(d *spot) bool {
		return len(e.added) > 0 && (d.beats(s) || !s.beats(d) && len(e.added) > len(core) && d.left+d.right >= s.left+s.right)
	}); len(done) > 0 {
		return done, errApplied
	}
	return fewer, nil
}

// unlessApplied catches an addition that is there already, though the context matches, as it will at the end of a file.
func (e *edit) unlessApplied(s *spot) error {
	if len(e.added) <= e.core.len() || e.context.from < e.core.from && e.core.to < e.context.to || e.context == e.core {
		return nil
	}
	at := s.at
	if e.context.from == e.core.from {
		at -= len(e.added) - e.core.len()
	}
	if at >= 0 && countNames(e.added) > 0 && slices.ContainsFunc(e.scan(s.file, []span{{at, at + 1}}, e.added, e.context, nil), (*spot).whole) {
		return errApplied
	}
	return nil
}

// commentedOut reports whether code was found as the text of a comment.
func (s *spot) commentedOut() bool {
	looksLikeCode := s.inBase || strings.ContainsAny(s.Search+s.Replace, ";{}=") || !s.wholeLines
	inside := s.file.inComment(s.bytes.from) || s.bytes.len() > 0 && len(s.file.commentsIn(span{s.bytes.from, s.bytes.from + 1})) > 0 && s.file.within(s.bytes).len() < s.core.len()
	return inside && looksLikeCode && !s.origin.inComment(s.search.from) && s.core.len()+len(s.added) > 0
}

// cosmeticIn finds the very text that a change of layout or comments is for.
func (e *edit) cosmeticIn(f *sourceFile) []*spot {
	own := f.named(e.Function)
	for i, context := range [][2]string{{e.Before, e.After}, {lastLines(e.Before, 2), firstLines(e.After, 2)}, {lastLines(e.Before, 1), firstLines(e.After, 1)}, {}} {
		found := keep(e.exact(f, context[0], context[1]), func(s *spot) bool {
			// What looks like layout in a fragment may not be, so a whole match is never dropped.
			guessed := !e.inBase && i == 0
			return guessed || (len(own) == 0 || anyHolds(own, s.at)) &&
				f.rewrite(s.bytes, e.Replace).cosmetic
		})
		if i == 0 {
			found = e.narrow(found)
		} else if len(strings.Fields(context[0]+e.Search+context[1])) < enoughInFile {
			break
		} else {
			label(found, LessContext)
		}
		if len(found) > 0 {
			return found
		}
	}
	return nil
}

func keep(spots []*spot, ok func(*spot) bool) []*spot {
	var kept []*spot
	for _, s := range spots {
		if ok(s) {
			kept = append(kept, s)
		}
	}
	return kept
}

func label(spots []*spot, method Method) []*spot {
	for _, s := range spots {
		s.method = method
	}
	return spots
}
