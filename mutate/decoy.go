package mutate

import (
	"cmp"
	"context"
	"io/fs"
	"math/rand/v2"
	"path"
	"slices"

	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/source"
	"github.com/patchbench/patchbench/mutate/internal/code"
)

const (
	minDecoyLines  = 6 // so that no accessor is one
	maxDecoyPlaces = 2 * maxPlaces
	// maxAhead is the most decoys that are made to look busier than the fix's functions.
	maxAhead = 24
)

// sets is how many sets of decoys, and of variants, a fix gets for its functions.
func sets(functions int) int { return min(max(1, functions), 3) }

// addDecoys picks decoys among spare and the functions of files beside the fix's.
func (j *job) addDecoys(before, after *code.Project, spare []*target) error {
	random := rand.New(rand.NewPCG(j.Seed, 0))
	var beside []string
	for _, s := range j.sources {
		entries, err := fs.ReadDir(j.tree, path.Dir(s.path))
		if err != nil {
			return err
		}
		for _, e := range entries {
			name := path.Join(path.Dir(s.path), e.Name())
			if path.Ext(name) == path.Ext(s.path) && !slices.Contains(beside, name) &&
				!slices.ContainsFunc(j.fix, func(c patch.Change) bool { return c.Path == name }) {
				beside = append(beside, name)
			}
		}
	}
	random.Shuffle(len(beside), func(a, b int) { beside[a], beside[b] = beside[b], beside[a] })
	for _, name := range beside[:min(len(beside), j.Decoys)] {
		content, err := patch.ReadBlob(j.tree, name)
		if err != nil {
			return err
		}
		if isSource(name, content) && len(content.Data) <= MaxFileSize {
			others, err := j.add(before, after, patch.Change{Path: name, Old: content, New: content})
			if err != nil {
				return err
			}
			spare = append(spare, others...)
		}
	}
	random.Shuffle(len(spare), func(a, b int) { spare[a], spare[b] = spare[b], spare[a] })
	decoys := j.Decoys
	if j.hiding {
		decoys *= sets(len(j.targets()))
		lot := map[*target]float64{}
		for _, t := range spare { // a function's chance of holding a bug goes with its length
			lot[t] = random.ExpFloat64() / float64(t.lines())
		}
		slices.SortFunc(spare, func(a, b *target) int { return cmp.Compare(lot[a], lot[b]) })
	}
	for _, t := range spare[:min(len(spare), decoys)] {
		t.decoy, t.file.targets = true, append(t.file.targets, t)
	}
	for _, s := range j.sources {
		slices.SortStableFunc(s.targets, func(a, b *target) int { return a.line - b.line })
	}
	return nil
}

// pretend gives a decoy more places, of the number and size that the model has, and returns its renames for them.
func (h *hider) pretend(t, model *target) (renames []rename) {
	like := []patch.Span{{OldEnd: 1}}
	if model != nil {
		if spans := model.history[0].merged(); len(spans) > 0 {
			like = spans[:min(len(spans), maxPlaces)]
		}
	}
	t.restart()
	before := t.now().before
	// A line's chance goes with its names, since no fix is of a brace or a comment.
	tokens, _ := source.Tokenize(before.file.Lang, before.text)
	tokens = slices.DeleteFunc(tokens, func(t source.Token) bool {
		return t.Kind != source.Ident || t.Start < before.def.BodyStart-before.def.Start
	})
	for _, span := range like {
		start := max(0, tokens.At(h.random.IntN(max(1, len(tokens)))).Line-1)
		text := linesOf(before.text, start, start+max(span.OldEnd-span.OldStart, span.NewEnd-span.NewStart))
		t.pretended = append(t.pretended, [2]int{start, start + span.OldEnd - span.OldStart})
		t.addContext(t.pretended[len(t.pretended)-1])
		t.ownNames = append(t.ownNames, namesIn(before.file.Lang, text))
		renames = append(renames, someOf(h.random, h.renameable(t.file, t, t.line+start, text))...)
	}
	t.now().forget()
	return renames
}

// outdo keeps the busiest function of the fix from standing out. It draws a rank for it by lot,
// and gives the longest decoys more places until that many have more rewrites.
func (h *hider) outdo(ctx context.Context, own, decoys []*target) error {
	if len(own) == 0 {
		return nil
	}
	var most traces
	for _, t := range own {
		its := h.tracesIn(t)
		most = traces{max(most.all, its.all), max(most.reshaped, its.reshaped)}
	}
	model := slices.MaxFunc(own, func(a, b *target) int { return h.tracesIn(a).all - h.tracesIn(b).all })
	isAhead := func(t *target) bool { its := h.tracesIn(t); return its.all > most.all && its.reshaped > most.reshaped }
	behind := slices.DeleteFunc(slices.Clone(decoys), isAhead)
	slices.SortStableFunc(behind, func(a, b *target) int { return b.lines() - a.lines() })
	lacking := h.random.IntN(maxAhead) - (len(decoys) - len(behind))
	for _, t := range behind[:min(len(behind), maxAhead)] {
		for stuck := false; lacking > 0 && !stuck && len(t.pretended) < maxDecoyPlaces; {
			had := h.tracesIn(t).all
			h.addRenames(h.pretend(t, model))
			if err := t.run(ctx, h.Rules, 0); err != nil {
				return err
			}
			if stuck = h.tracesIn(t).all <= had; isAhead(t) {
				lacking--
				break
			}
		}
	}
	return nil
}

// traces counts the rewrites in a function, and those of them that are no renames.
type traces struct{ all, reshaped int }

func (h *hider) tracesIn(t *target) traces {
	n := traces{all: len(t.history) - 1}
	for _, s := range t.history[1:] {
		if s.rewrite.OldName == "" {
			n.reshaped++
		}
	}
	for _, r := range h.renames {
		if r.rewrite.Path == t.file.path && r.rewrite.Func == t.history[0].before.def.Name {
			n.all++
		}
	}
	return n
}
