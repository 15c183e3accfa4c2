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
	own, onLine := f.named(e.Function), e.onItsLine(f)
	if len(onLine) == 1 {
		if e.inBase && f.equals(e.origin) {
			return onLine, nil
		}
		if name := onLine[0].function(); !e.inBase && (len(own) == 0 || name == e.Function || name == "") {
			return onLine, onLine[0].unlessApplied()
		}
	}
	if e.cosmetic {
		return e.cosmeticIn(f), nil
	}
	if len(own) > 0 {
		if found, err := e.inSpans(f, own, enoughInFunction, func(*spot) bool { return true }); len(found) > 0 {
			return found, err
		}
	}
	found, err := e.inSpans(f, f.all(), enoughInFile, func(s *spot) bool {
		return !e.inBase && len(onLine) == 1 && s.byText && s.bytes == onLine[0].bytes || s.isNoLookAlike(own)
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
// Where less than the whole block matches, it must have enough names and literals.
func (e *edit) inSpans(f *sourceFile, spans []span, enough int, allowed func(*spot) bool) ([]*spot, error) {
	exact := keep(e.exactIn(f, e.Before, e.After, spans), func(s *spot) bool { return !s.commentedOut() && allowed(s) })
	if !e.inBase || !e.local {
		exact = e.narrow(exact)
	}
	if !e.local || e.Before+e.Search+e.After == "" {
		return exact, nil
	}
	// With a base, a match counts only if the base had no other like it, in the same function or else at all.
	rivals := e.origin.all()
	if e.inBase && len(f.named(e.Function)) > 0 {
		rivals = e.origin.named(e.Function)
	}
	if len(exact) == 1 && (!e.inBase || exact[0].distinct(rivals)) {
		return exact, exact[0].unlessApplied()
	}
	q := query{edit: e, file: f, spans: spans, want: e.origin.slice(e.core), widest: e.context}
	if e.inBase {
		const reach = 400 // tokens of the base's own context, to tell copies apart by
		q.widest.from = min(e.context.from, max(e.core.from-reach, 0))
		q.widest.to = max(e.context.to, min(e.core.to+reach, len(e.origin.tokens)))
	}
	whole := keep(q.find(e.context), func(s *spot) bool { return s.sameEdges() && allowed(s) })
	if e.inBase {
		whole = bestOf(whole)
	}
	if len(whole) > 1 || len(whole) == 1 && (!e.inBase || whole[0].distinct(rivals)) {
		sameText := keep(exact, func(s *spot) bool { return s.at == whole[0].at })
		if len(whole) == 1 && len(sameText) > 0 {
			return sameText[:1], nil
		}
		return label(whole, Tokens), whole[0].unlessApplied()
	}
	if len(exact) > 1 {
		return exact, nil
	}
	return q.inPart(allowed, func(s *spot) bool {
		names := countNames(e.origin.slice(s.matched()))
		return names >= enough+len(s.renames)/2 && s.sameEdges() && s.distinct(rivals) && allowed(s)
	})
}

// inPart places an edit whose whole text is not there: by less context, or with
// renames. First, and again at the end, it looks whether the edit has been made already.
func (q query) inPart(allowed, sound func(*spot) bool) ([]*spot, error) {
	made := q
	made.want = q.added
	inContext := func(s *spot) bool { return s.left+s.right > 0 }
	if countNames(q.origin.slice(q.context)) > countNames(q.want) {
		done := keep(made.find(q.context), func(s *spot) bool { return inContext(s) && allowed(s) })
		if len(done) > 0 {
			return done, errApplied
		}
	}
	found := label(bestOf(q.contenders()), LessContext)
	if len(found) != 1 || !sound(found[0]) {
		q.renamer = &renamer{edit: q.edit, file: q.file}
		renamed := bestOf(q.contenders())
		if len(renamed) > 0 && len(renamed[0].renames) > 0 && renamed[0].hasContext() {
			found = label(renamed, Renamed)
		}
	}
	if !slices.ContainsFunc(found, sound) {
		return nil, nil
	}
	if len(found) > 1 || len(q.added) == 0 {
		return found, nil
	}
	s := found[0]
	done := keep(made.contenders(), func(d *spot) bool {
		asGood := !s.beats(d) && len(q.added) > len(q.want) && d.left+d.right >= s.left+s.right
		return inContext(d) && (d.beats(s) || asGood)
	})
	if len(done) > 0 {
		return done, errApplied
	}
	return found, nil
}

// unlessApplied catches an addition that is there already, though the context
// matches. That can be when all the context is on one side, as at the end of a file.
func (s *spot) unlessApplied() error {
	oneSided := (s.context.from < s.core.from) != (s.core.to < s.context.to)
	if len(s.added) <= s.core.len() || !oneSided || countNames(s.added) == 0 {
		return nil
	}
	at := s.at
	if s.context.from == s.core.from {
		at -= len(s.added) - s.core.len()
	}
	q := query{edit: s.edit, file: s.file, spans: []span{{at, at + 1}}, want: s.added, widest: s.context}
	if len(q.find(s.context)) > 0 {
		return errApplied
	}
	return nil
}

// commentedOut reports whether code was found as the text of a comment.
func (s *spot) commentedOut() bool {
	f := s.file
	looksLikeCode := s.inBase || strings.ContainsAny(s.Search+s.Replace, ";{}=") || !s.wholeLines
	startsComment := s.bytes.len() > 0 && anyHolds(f.comments, s.bytes.from) && f.within(s.bytes).len() < s.core.len()
	inside := f.inComment(s.bytes.from) || startsComment
	return inside && looksLikeCode && !s.origin.inComment(s.search.from) && s.core.len()+len(s.added) > 0
}

// cosmeticIn finds the very text that a change of layout or comments is for.
func (e *edit) cosmeticIn(f *sourceFile) []*spot {
	spans := f.named(e.Function)
	if len(spans) == 0 {
		spans = f.all()
	}
	cosmetic := func(s *spot) bool { return f.rewrite(s.bytes, e.Replace).cosmetic }
	var found []*spot
	if e.inBase {
		found = e.narrow(keep(e.exactIn(f, e.Before, e.After, spans), cosmetic))
	} else { // what looks like layout in a fragment may not be, so a whole match is never dropped
		found = e.narrow(e.exactIn(f, e.Before, e.After, f.all()))
	}
	for lines := 2; lines >= 0 && len(found) == 0; lines-- {
		before, after := lastLines(e.Before, lines), firstLines(e.After, lines)
		if len(strings.Fields(before+e.Search+after)) < enoughInFile {
			break
		}
		found = label(keep(e.exactIn(f, before, after, spans), cosmetic), LessContext)
	}
	return found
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
