package offstack

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/harness/crash"
	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
)

var (
	// ErrNoStack is wrapped by the error for a crash that names no function of the program.
	ErrNoStack = errors.New("the crash has no stack")
	// ErrUnmapped is wrapped by the error for a patch whose answer depends on [Mapping.Unmapped].
	ErrUnmapped = errors.New("the patch changes code that belongs to no function, macro, type or global")
)

// A Site is a function of the vulnerable tree that a patch affects.
type Site struct {
	Function string `json:"function"`
	File     string `json:"file"`
	Line     int    `json:"line"` // where its definition starts
	// Via lists the changed entities that the function uses, such as "macro MAX_DEPTH".
	// It is empty if the patch changes the function itself.
	Via []string `json:"via,omitempty"`
}

// A Mapping is where a patch takes effect.
type Mapping struct {
	Sites []Site // by file and line
	// Unmapped lists the source files with a change whose effect is unknown,
	// such as one to a macro call that stands outside any function.
	Unmapped []string
}

// Map finds the sites of a patch to tree. Language is c, cpp, go or rust; empty means c.
//
// A changed or removed function is a site. So is each function that uses a
// changed macro, type, field, constant or global, directly or through others of
// those. Layout, comments, tests, fuzz targets and files that are not source do
// not count, and a new function is found through the callers that change with it.
func Map(tree fs.FS, diff []byte, language string) (Mapping, error) {
	p, err := newProject(tree, language)
	if err != nil {
		return Mapping{}, err
	}
	sites, unmapped, err := p.findSites(diff)
	m := Mapping{Unmapped: unmapped}
	for _, s := range sites {
		m.Sites = append(m.Sites, s.Site)
	}
	return m, err
}

// Touches reports whether a site of the patch, as [Map] finds them, is on the
// stack of a symbolized report. Frames are matched by file and name, so the
// report's line numbers may be those of another version.
func Touches(tree fs.FS, diff []byte, language string, report *crash.Report) (bool, error) {
	p, err := newProject(tree, language)
	if err != nil {
		return false, err
	}
	if report == nil {
		return false, fmt.Errorf("%w: there is no sanitizer report or panic", ErrNoStack)
	}
	stack, err := p.locate(report.Frames, false)
	if err != nil {
		return false, err
	}
	if len(stack) == 0 {
		return false, fmt.Errorf("%w: the report of %v names no function of the program", ErrNoStack, report)
	}
	sites, unmapped, err := p.findSites(diff)
	switch {
	case err != nil:
		return false, err
	case slices.ContainsFunc(sites, func(s site) bool { return stack.index(s.function) >= 0 }):
		return true, nil
	}
	return false, unmappedError(unmapped)
}

func unmappedError(files []string) error {
	if len(files) == 0 {
		return nil
	}
	return fmt.Errorf("%w, in %s", ErrUnmapped, strings.Join(files, ", "))
}

type site struct {
	Site
	function *entity
}

func (p *project) findSites(diff []byte) (sites []site, unmapped []string, err error) {
	touched, unmapped, err := p.touchedBy(diff)
	if err != nil {
		return nil, nil, err
	}
	via := map[*entity][]string{}
	for _, e := range touched {
		functions, err := p.affectedBy(e)
		if err != nil {
			return nil, nil, err
		}
		for _, f := range functions {
			via[f] = append(via[f], e.String())
		}
	}
	for f, names := range via {
		if slices.Contains(touched, f) {
			names = nil
		}
		slices.Sort(names)
		sites = append(sites, site{Site{f.name, f.file.path, f.line, slices.Compact(names)}, f})
	}
	slices.SortFunc(sites, func(a, b site) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.function.start-b.function.start)
	})
	return sites, unmapped, nil
}

// affectedBy follows the uses of e until they end in functions.
func (p *project) affectedBy(e *entity) ([]*entity, error) {
	var functions []*entity
	seen := map[*entity]bool{e: true}
	for queue := []*entity{e}; len(queue) > 0; queue = queue[1:] {
		if queue[0].kind == function {
			functions = append(functions, queue[0])
			continue
		}
		users, err := p.users(queue[0])
		if err != nil {
			return nil, err
		}
		// "typedef struct tag {...} name" uses the struct without a word of its own.
		if outer := queue[0].parent; queue[0].kind == typeName && outer.kind != remainder && outer.kind != inert {
			users = append(users, outer)
		}
		for _, user := range users {
			if !seen[user] {
				seen[user] = true
				queue = append(queue, user)
			}
		}
	}
	return functions, nil
}

// touchedBy compares each file's entities before and after the patch, so a pure
// insertion needs no line of its own in the vulnerable tree.
func (p *project) touchedBy(diff []byte) (touched []*entity, unmapped []string, err error) {
	skip := func(name string) bool { return !lang.IsSource(p.language, name) }
	applied, err := patch.Apply(p.tree, diff, patch.Options{Skip: skip})
	if err != nil {
		return nil, nil, err
	}
	before, after := map[string]*outline{}, map[string]*outline{}
	var created, patched []*entity
	for _, c := range applied.Changes {
		if c.Old != nil && c.Old.Mode.IsRegular() {
			if before[c.Path], err = p.outline(c.Path); err != nil {
				return nil, nil, err
			}
		}
		if c.New != nil && c.New.Mode.IsRegular() {
			if after[c.Path], err = readOutline(p.language, c.Path, c.New.Data); err != nil {
				return nil, nil, err
			}
			patched = append(patched, after[c.Path].entities...)
			if before[c.Path] == nil {
				created = append(created, after[c.Path].entities...)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		old, now := before[name], after[name]
		if now == nil { // deleted, or moved to a created file
			touched = append(touched, missing(old.entities, created, (*entity).key)...)
			continue
		}
		touched = append(touched, missing(old.entities, now.entities, (*entity).key)...)
		touched = append(touched, additions(old, now, patched)...)
		touched = append(touched, reordered(old, now)...)
		if !slices.Equal(old.rest.words, now.rest.words) {
			unmapped = append(unmapped, name)
		}
	}
	return touched, unmapped, nil
}

// missing returns the entities of a that have no counterpart in b.
func missing(a, b []*entity, key func(*entity) string) []*entity {
	keys := map[string]bool{}
	for _, e := range b {
		keys[key(e)] = true
	}
	return slices.DeleteFunc(slices.Clone(a), func(e *entity) bool { return e.kind == inert || keys[key(e)] })
}

// additions returns what new entities touch. A new macro may capture a name that
// is already in use, and a field that no code uses is there for its type's size.
func additions(old, now *outline, patched []*entity) []*entity {
	var touched []*entity
	for _, e := range missing(now.entities, old.entities, (*entity).identity) {
		switch {
		case e.kind == macro:
			touched = append(touched, e)
		case e.kind == field && !slices.ContainsFunc(patched, func(user *entity) bool { return user.uses(e) }):
			for _, owner := range old.entities {
				if owner.kind == typeName && owner.identity() == e.parent.identity() {
					touched = append(touched, owner)
				}
			}
		}
	}
	return touched
}

// reordered returns the types whose surviving fields are in another order.
func reordered(old, now *outline) []*entity {
	place := map[string]int{}
	for i, e := range now.entities {
		if _, repeated := place[e.identity()]; repeated {
			i = -1 // in two branches of an #if, or two anonymous structs
		}
		place[e.identity()] = i
	}
	var types []*entity
	last := map[*entity]int{}
	for _, e := range old.entities {
		if i, ok := place[e.identity()]; ok && i >= 0 && e.kind == field && e.parent.kind == typeName {
			if i < last[e.parent] {
				types = append(types, e.parent)
			}
			last[e.parent] = i
		}
	}
	return types
}
