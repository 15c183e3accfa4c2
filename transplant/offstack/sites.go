package offstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/harness/crash"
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
	sites, unmapped, err := p.findSites(context.Background(), diff)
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
	sites, unmapped, err := p.findSites(context.Background(), diff)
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

func (p *project) findSites(ctx context.Context, diff []byte) (sites []site, unmapped []string, err error) {
	touched, unmapped, err := p.touchedBy(diff)
	if err != nil {
		return nil, nil, err
	}
	via := map[*entity][]string{}
	for _, e := range touched {
		functions, err := p.affectedBy(ctx, e)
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
func (p *project) affectedBy(ctx context.Context, e *entity) ([]*entity, error) {
	var functions []*entity
	seen := map[*entity]bool{e: true}
	for queue := []*entity{e}; len(queue) > 0; queue = queue[1:] {
		if queue[0].kind == function {
			functions = append(functions, queue[0])
			continue
		}
		users, err := p.users(ctx, queue[0])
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
