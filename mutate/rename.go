package mutate

import (
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/source"
	"github.com/patchbench/patchbench/mutate/internal/code"
	"github.com/patchbench/patchbench/mutate/internal/private"
	"github.com/patchbench/patchbench/mutate/internal/rules"
)

const (
	renamePrivate   = "rename-private" // in a [Rewrite]
	renamesPerPlace = 3
)

// A rename gives a private name another spelling, throughout its scope.
type rename struct {
	private.Rename
	rewrite Rewrite
}

// A hider is a job of [Hide].
type hider struct {
	*job
	score     Scorer
	random    *rand.Rand
	hunks     [][]rename // for each hunk of the fix, those of its names that can be renamed
	forDecoys []rename
	chosen    map[private.Rename]string // the new name for a scope and an old one; "" if there is none
}

func newHider(j *job, score Scorer) (h *hider, err error) {
	h = &hider{job: j, score: score, random: rand.New(rand.NewPCG(j.Seed, 1)), chosen: map[private.Rename]string{}}
	if j.names, err = private.Read(j.tree, j.fix, isSource); err != nil {
		return nil, err
	}
	for _, s := range j.sources {
		spans, err := patch.Lines([]byte(s.before.Source), []byte(s.after.Source))
		if err != nil {
			return nil, err
		}
		for _, span := range (&state{hunks: spans}).merged() {
			var in *target
			for _, t := range s.targets {
				if t.line-1 <= span.OldStart && span.OldStart < t.line-1+t.lines() {
					in = t
				}
			}
			h.hunks = append(h.hunks, h.renameable(s, in, span.OldStart+1, changedText(s.before.Source, s.after.Source, spans, span)))
		}
	}
	return h, nil
}

// changedText returns the lines that those of the spans within a hunk remove and add.
func changedText(before, after string, spans []patch.Span, hunk patch.Span) (text string) {
	for _, s := range spans {
		if hunk.OldStart <= s.OldStart && s.OldEnd <= hunk.OldEnd {
			text += linesOf(before, s.OldStart, s.OldEnd) + linesOf(after, s.NewStart, s.NewEnd)
		}
	}
	return text
}

func linesOf(text string, start, end int) string {
	lines := strings.SplitAfter(text, "\n")
	return strings.Join(lines[min(start, len(lines)):min(end, len(lines))], "")
}

// namesIn lists the distinct identifiers of some lines.
func namesIn(l lang.Language, text string) (names []string) {
	tokens, _ := source.Tokenize(l, text)
	for _, t := range tokens {
		if t.Kind == source.Ident && !slices.Contains(names, t.Text) {
			names = append(names, t.Text)
		}
	}
	return names
}

// renameable proposes a rename for each private name in text, which is at a line of s, in the function t if that is not nil.
func (h *hider) renameable(s *sourceFile, t *target, line int, text string) (all []rename) {
	site, locals := Site{Path: s.path, Line: line, Rule: renamePrivate}, []*code.Var(nil)
	if t != nil {
		site.Func = t.now().before.def.Name
		if f, err := t.now().before.analyze(); err == nil {
			locals = f.Vars
		}
	}
	for _, name := range namesIn(s.before.Lang, text) {
		isLocal := slices.ContainsFunc(locals, func(v *code.Var) bool { return v.Name == name })
		scope, ok := h.names.Scope(s.path, name, isLocal)
		if !ok {
			continue
		}
		r := private.Rename{Scope: scope, Old: name}
		if r.New = h.newName(r, s); r.New != "" {
			all = append(all, rename{r, Rewrite{Site: site, OldName: name, NewName: r.New, Decoy: t != nil && t.decoy}})
		}
	}
	return all
}

// newName picks a name once, and keeps the rules from using it or the old one.
func (h *hider) newName(r private.Rename, s *sourceFile) string {
	name, known := h.chosen[r]
	if !known && !h.newNames.ofRules[r.Old] {
		taken := func(name string) bool {
			return h.names.Clashes(private.Rename{Scope: r.Scope, Old: r.Old, New: name}) || s.before.Declares(name) || code.IsLibraryName(name) ||
				h.newNames.ofRules[name] || h.newNames.ofRenames[name]
		}
		if pkg, typ := h.names.Convention(r.Scope, r.Old); rules.IsShortFor(r.Old, typ) {
			name = rules.ShortName(pkg, typ, h.Seed, taken)
		} else {
			name = rules.Respelled(r.Old, h.names.IsFunction(r.Scope, r.Old), h.Seed, taken)
		}
		h.chosen[r] = name
		if name != "" {
			h.newNames.ofRenames[r.Old], h.newNames.ofRenames[name] = true, true
		}
	}
	return name
}

// someOf draws the renames for a place: three, or most of them if it has many names.
func someOf(random *rand.Rand, all []rename) []rename {
	all = slices.Clone(all)
	random.Shuffle(len(all), func(a, b int) { all[a], all[b] = all[b], all[a] })
	return all[:max(min(len(all), renamesPerPlace), 3*len(all)/4)]
}

// renameForFix sets the job's renames to the decoys', and a choice of the fix's: all, once several tries have failed.
func (h *hider) renameForFix(try uint64) {
	h.renames = nil
	h.addRenames(h.forDecoys)
	random := rand.New(rand.NewPCG(h.Seed, 2+try))
	for _, names := range h.hunks {
		if try < plainTries {
			names = someOf(random, names)
		}
		h.addRenames(names)
	}
}

func (h *hider) addRenames(all []rename) {
	for _, r := range all {
		if !slices.ContainsFunc(h.renames, func(other rename) bool { return other.Rename == r.Rename }) {
			h.renames = append(h.renames, r)
		}
	}
}

// renamed makes the first n renames in the mutation and in the fix that follows it.
func (j *job) renamed(n int, mutation, fix []patch.Change) (_, _ []patch.Change, err error) {
	if n == 0 {
		return mutation, fix, nil
	}
	var renames []private.Rename
	for _, r := range j.renames[:n] {
		renames = append(renames, r.Rename)
	}
	for _, name := range j.names.Paths(renames) {
		apply := func(b *patch.Blob) *patch.Blob {
			if b == nil {
				return nil
			}
			return &patch.Blob{Data: j.names.Apply(name, b.Data, renames), Mode: b.Mode}
		}
		here := func(c patch.Change) bool { return c.Path == name }
		if i := slices.IndexFunc(fix, here); i >= 0 {
			fix[i].Old, fix[i].New = apply(fix[i].Old), apply(fix[i].New)
			if fix[i].Old == nil {
				continue
			}
		}
		if i := slices.IndexFunc(mutation, here); i >= 0 {
			mutation[i].New = apply(mutation[i].New)
		} else if original, err := patch.ReadBlob(j.tree, name); err != nil {
			return nil, nil, err
		} else {
			mutation = append(mutation, patch.Change{Path: name, Old: original, New: apply(original)})
		}
	}
	return mutation, fix, nil
}
