package offstack

import (
	"maps"
	"slices"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
)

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

// additions returns what new entities touch. A new macro may capture a name that is
// already in use or redefine one, and a field that no code uses is there for its type's size.
func additions(old, now *outline, patched []*entity) []*entity {
	changed := missing(now.entities, old.entities, (*entity).key)
	touched := slices.DeleteFunc(changed, func(e *entity) bool { return e.kind != macro })
	for _, e := range missing(now.entities, old.entities, (*entity).identity) {
		if e.kind != field || slices.ContainsFunc(patched, func(user *entity) bool { return user.uses(e) }) {
			continue
		}
		for _, owner := range old.entities {
			if owner.kind == typeName && owner.identity() == e.parent.identity() {
				touched = append(touched, owner)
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
