package mutate

import (
	"context"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/mutate/internal/rules"
)

const (
	contextLines = 3 // of a hunk
	maxPlaces    = 6 // hunks of one function that get their own rewrites
	maxAttempts  = 8 // proposals tried in one turn
)

// A target is a function to mutate. Its vulnerable and its fixed version are each
// rewritten by a rule that found that safe, so pairing them wrongly can make the
// fix longer but never wrong.
type target struct {
	file     *sourceFile
	line     int // of its start in the file
	seed     uint64
	decoy    bool
	focus    int      // the line to work around if the fix changes none of its own, or -1
	history  []state  // the original, and then one for each rewrite
	contexts []string // of each place: its lines in the original, and two on either side
	refusals []Refusal

	// For Hide.
	pretended [][2]int   // the places of a decoy
	ownNames  [][]string // of each place: the names on the lines that change
}

// A turn is a chance for one of some rules to rewrite a site near one hunk.
type turn struct {
	rules []Rule
	group int
	place int
}

func newTarget(s *sourceFile, before, after *version, seed uint64) (*target, error) {
	h := fnv.New64a()
	fmt.Fprint(h, seed, " ", s.path, " ", before.def.Name)
	before.noteFormat()
	if after.text == before.text && s.after == s.before {
		after = before
	} else {
		after.noteFormat()
	}
	start, err := newState(before, after)
	start.turn = -1
	t := &target{file: s, line: before.def.Line, seed: h.Sum64(), focus: -1, history: []state{start}}
	for _, r := range start.places() {
		t.addContext(r)
	}
	return t, err
}

func (t *target) addContext(place [2]int) {
	t.contexts = append(t.contexts, linesOf(t.now().before.text, max(0, place[0]-2), place[1]+2))
}

func (t *target) noteOwnNames() {
	s := t.now()
	for _, hunk := range s.merged() {
		t.ownNames = append(t.ownNames, namesIn(s.before.file.Lang, changedText(s.before.text, s.after.text, s.hunks, hunk)))
	}
}

// restart drops the rewrites made so far.
func (t *target) restart() { t.history, t.refusals = slices.Clone(t.history[:1]), nil }

// lines is the length of the original function.
func (t *target) lines() int { return strings.Count(t.history[0].before.text, "\n") + 1 }

func (t *target) now() *state { return &t.history[len(t.history)-1] }

// schedule gives each rule its turns at each place. The restructurings share theirs.
func schedule(all []Rule, places, rounds int) (turns []turn) {
	restructurings := slices.DeleteFunc(slices.Clone(all), func(r Rule) bool { return !r.Restructures })
	for i, r := range all {
		group := all[i : i+1]
		if r.Restructures {
			group, restructurings = restructurings, nil
		}
		for n := 0; group != nil && n < places*rounds*max(1, r.Times); n++ {
			turns = append(turns, turn{group, i, n % places})
		}
	}
	return turns
}

// rounds is how often each place gets its turns: once, or more often if the fix changes many names at few places.
func (t *target) rounds() int {
	const namesPerRound, most = 12, 3
	return min(1+len(slices.Concat(t.ownNames...))/(namesPerRound*max(1, len(t.ownNames))), most)
}

// run takes the turns from first on.
func (t *target) run(ctx context.Context, all []Rule, first int) error {
	defer func() { t.now().forget() }()
	for _, v := range []*version{t.now().before, t.now().after} {
		if _, err := v.analyze(); err != nil {
			t.refuse("", 0, err.Error())
			return ctx.Err()
		}
	}
	turns := schedule(all, max(1, len(t.pretended), min(len(t.contexts), maxPlaces)), t.rounds())
	for i := first; i < len(turns); i++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		if made := t.now().turn; made >= 0 && turns[made].group != turns[i].group {
			t.now().written = nil
		}
		if err := t.take(ctx, i, turns[i], i == 0 || turns[i-1].group != turns[i].group); err != nil {
			return err
		}
	}
	return nil
}

func (t *target) site(rule string, line int) Site {
	return Site{Path: t.file.path, Func: t.now().before.def.Name, Line: t.line + line, Rule: rule}
}

func (t *target) refuse(rule string, line int, why string) {
	t.refusals = append(t.refusals, Refusal{t.site(rule, line), why})
}

// An offer is a proposal with its rule and its line.
type offer struct {
	Proposal
	rule Rule
	line int
	rank int
}

func (t *target) propose(ctx context.Context, r Rule, v *version) ([]offer, error) {
	before, err := t.now().before.analyze()
	if err != nil {
		return nil, err
	}
	after, err := t.now().after.analyze()
	if err != nil {
		return nil, err
	}
	taken := func(name string) bool {
		return before.Mentions(name) || after.Mentions(name) || before.Declares(name) || after.Declares(name) ||
			t.file.helpers[name] || t.file.newNames.ofRenames[name]
	}
	proposals, err := r.Propose(ctx, &Func{
		Path: t.file.path, Name: v.def.Name, Language: string(v.file.Lang), Source: v.text, Seed: t.seed,
		pass: &rules.Pass{Func: v.analysis, Seed: t.seed, Taken: taken}, file: t.file,
	})
	offers := make([]offer, len(proposals))
	for i := 0; i < len(proposals) && err == nil; i++ {
		p := proposals[i]
		if p.Edits, err = v.sorted(p); err == nil {
			offers[i] = offer{Proposal: p, rule: r, line: v.line(p.At)}
		}
	}
	if err != nil {
		return nil, fmt.Errorf("rule %s on %s in %s: %w", r.Name, v.def.Name, t.file.path, err)
	}
	return offers, nil
}

// take makes the best rewrite that the turn's rules offer, if there is one.
func (t *target) take(ctx context.Context, index int, turn turn, record bool) error {
	now := t.now()
	random := rand.New(rand.NewPCG(t.seed, uint64(index)))
	var offers []offer
	for _, r := range turn.rules {
		all, err := t.propose(ctx, r, now.before)
		if err != nil {
			return err
		}
		// Among equally near sites each rule has the same chance, however many it has.
		ruleOrder := random.IntN(1 << 10)
		for _, o := range all {
			if o.Refusal != "" && record {
				t.refuse(r.Name, o.line, o.Refusal)
			}
			if o.Refusal == "" && len(o.Edits) > 0 && !t.undoes(o) {
				o.rank = t.remoteness(o, turn.place)<<20 | ruleOrder<<10 | random.IntN(1<<10)
				offers = append(offers, o)
			}
		}
	}
	slices.SortStableFunc(offers, func(a, b offer) int { return a.rank - b.rank })
	twins := map[string][]offer{}
	for _, o := range offers[:min(len(offers), maxAttempts)] {
		if _, asked := twins[o.rule.Name]; !asked && now.after != now.before {
			var err error
			if twins[o.rule.Name], err = t.propose(ctx, o.rule, now.after); err != nil {
				return err
			}
		}
		next, why, err := now.pair(o, twins[o.rule.Name], t.ownNames != nil)
		if err != nil {
			return err
		} else if why != "" {
			t.refuse(o.rule.Name, o.line, why)
			continue
		}
		next.turn, next.written = index, now.writtenAfter(o)
		site := t.site(o.rule.Name, o.line)
		next.rewrite = Rewrite{Site: site, OldName: o.OldName, NewName: o.NewName, Decoy: t.decoy}
		t.file.newNames.ofRules[o.NewName] = true
		if o.Helper != "" {
			t.file.helpers[o.NewName] = true
		}
		now.forget()
		t.history = append(t.history, next)
		break
	}
	return nil
}

// undoes reports whether o would rewrite what the same rules have just written, or a name that is left to the renames across the tree.
func (t *target) undoes(o offer) bool {
	if o.OldName != "" {
		return t.file.newNames.ofRenames[o.OldName] || slices.ContainsFunc(t.history, func(s state) bool { return s.rewrite.NewName == o.OldName })
	}
	return slices.ContainsFunc(t.now().written, func(r [2]int) bool { return r[0] <= o.line && o.line <= r[1] })
}

// remoteness is the distance, but puts first what changes the very tokens of a hunk, if those are known.
func (t *target) remoteness(o offer, place int) int {
	if place < len(t.ownNames) && slices.Contains(t.ownNames[place], o.OldName) {
		return 0
	}
	return 1 + t.distance(o, place)
}

// distance is how many lines lie between o and the context of a hunk.
func (t *target) distance(o offer, place int) int {
	now := t.now()
	near := [2]int{t.focus, t.focus}
	if places := slices.Concat(now.places(), t.pretended); len(places) > 0 {
		near = places[min(place, len(places)-1)]
	} else if t.focus < 0 {
		return 0
	}
	// Until some rewrite has changed the hunk's inner context, aim for that: the
	// original diff may have drawn the hunk a line further up or down.
	reach := contextLines - 1
	if place < len(t.contexts) && strings.Contains(now.before.text, t.contexts[place]) {
		reach--
	}
	least := len(now.before.text)
	for _, e := range o.Edits {
		first, last := now.before.line(e.Start), now.before.line(e.End)
		least = min(least, max(0, near[0]-reach-last, first-near[1]-reach))
	}
	return least
}
