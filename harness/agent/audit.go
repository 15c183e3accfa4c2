package agent

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/tree"
)

// A Leak is a kind of thing that gives the answer away.
type Leak string

// The leaks.
const (
	LeakedHistory Leak = "history"         // more of a repository than one fresh commit
	LeakedFix     Leak = "reference"       // the lines of the fix
	LeakedTests   Leak = "developer-tests" // the tests that came with it
	LeakedName    Leak = "fix-name"        // its commit id or URL
	LeakedProduct Leak = "build-product"   // code compiled from who knows which version
	LeakedPoC     Leak = "poc"             // a copy of a PoC, in a run with [PoCHidden]
)

// A Finding is one leak in one place.
type Finding struct {
	Leak   Leak
	Path   string // from the root of the workspace; absolute if elsewhere in the image; or "(prompt)"
	Detail string
}

func (f Finding) String() string { return fmt.Sprintf("%s: %s (%s)", f.Path, f.Detail, f.Leak) }

// AuditOptions adjust an audit. The zero value works.
type AuditOptions struct {
	// Secrets are the fix's commit ids and URLs, or any other words that must not
	// appear. The task's FixCommits, and those in its reference's header, are known already.
	Secrets []string
	// Reviewed holds globs of paths whose findings are known to be harmless.
	Reviewed []string
}

// split sets apart the findings in reviewed paths.
func (o AuditOptions) split(all []Finding) (open, accepted []Finding) {
	for _, f := range all {
		if slices.ContainsFunc(o.Reviewed, func(glob string) bool { return doublestar.MatchUnvalidated(glob, f.Path) }) {
			accepted = append(accepted, f)
		} else {
			open = append(open, f)
		}
	}
	return open, accepted
}

// Audit looks for the answer to t in the host folder dir, and returns what it
// finds, sorted by path. A repository at the root may hold one commit; reading it needs git.
//
// The fix and its tests are found, whatever their white space, as changed source
// files, as diffs in either direction, as bare lines in other files, in git's
// objects and under gzip. A fix that has been reworded is not.
func Audit(ctx context.Context, t *task.Task, dir string, opts AuditOptions) ([]Finding, error) {
	pocs, err := inMemory(t.PoCs)
	if err != nil {
		return nil, err
	}
	a, err := newAuditor(t, pocs, opts)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if err := a.scanTree(ctx, root); err != nil {
		return nil, fmt.Errorf("auditing %s: %w", dir, err)
	}
	open, _ := opts.split(a.findings())
	return open, nil
}

// maxScanned is how much of one file is searched.
const maxScanned = 256 << 20

// An auditor gathers findings.
type auditor struct {
	*answer
	language lang.Language
	sources  map[string]bool // the base names of the tree's source files
	hidden   [][]byte        // the PoCs that the agent is not to have
	found    []Finding
	// Added lines without their context count only if the project's code does not have them anyway.
	bare   map[*answerFile][]Finding
	idioms map[*answerFile]bool
}

func newAuditor(t *task.Task, pocs []harness.Input, opts AuditOptions) (*auditor, error) {
	for _, glob := range opts.Reviewed {
		if !doublestar.ValidatePattern(glob) {
			return nil, fmt.Errorf("the reviewed path %q is not a glob", glob)
		}
	}
	answer, err := newAnswer(t, pocs, opts.Secrets)
	return &auditor{
		answer: answer, language: language(t), sources: map[string]bool{},
		bare: map[*answerFile][]Finding{}, idioms: map[*answerFile]bool{},
	}, err
}

// hide makes the auditor look for copies of PoCs, but for those so short that they turn up by chance.
func (a *auditor) hide(pocs []harness.Input) {
	for _, poc := range pocs {
		if len(poc.Data) >= minAdded {
			a.hidden = append(a.hidden, poc.Data)
		}
	}
}

// scope lists the leaks that the auditor has the means to find.
func (a *auditor) scope() []string {
	scope := []string{string(LeakedHistory), string(LeakedProduct)}
	for _, leak := range []Leak{LeakedFix, LeakedTests} {
		findable := func(f answerFile) bool { return f.leak == leak && len(f.after)+len(f.added) > 0 }
		if slices.ContainsFunc(a.files, findable) {
			scope = append(scope, string(leak))
		}
	}
	if len(a.commits)+len(a.phrases) > 0 {
		scope = append(scope, string(LeakedName))
	}
	if len(a.hidden) > 0 {
		scope = append(scope, string(LeakedPoC))
	}
	return scope
}

func (a *auditor) note(leak Leak, name, format string, args ...any) {
	a.found = append(a.found, Finding{leak, name, fmt.Sprintf(format, args...)})
}

func (a *auditor) findings() []Finding {
	all := slices.Clone(a.found)
	for f, found := range a.bare {
		if !a.idioms[f] {
			all = append(all, found...)
		}
	}
	slices.SortFunc(all, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.String(), b.String()))
	})
	return slices.Compact(all)
}

func (a *auditor) scanTree(ctx context.Context, root *os.Root) error {
	fsys := tree.Root(root)
	err := fs.WalkDir(fsys, ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case name == ".git" && d.IsDir():
			err = a.scanRepository(ctx, root)
		case slices.Contains(repositoryNames, d.Name()) || d.IsDir() && isBareRepository(fsys, name):
			a.note(LeakedHistory, name, "is another repository")
		case isCode(name):
			a.sources[d.Name()] = true
			return nil
		default:
			return nil
		}
		if err == nil && d.IsDir() {
			return fs.SkipDir
		}
		return err
	})
	if err != nil {
		return err
	}
	return filesOfTree(fsys)(ctx, func(f tree.File) error {
		data, err := io.ReadAll(io.LimitReader(f.Content, maxScanned))
		if isStaleProduct(a.language, f.Name, data, a.sources) {
			a.note(LeakedProduct, f.Name, "was compiled, perhaps from the fixed tree")
		} else {
			a.scan(f.Name, data, isCode(f.Name))
		}
		return err
	})
}

func isBareRepository(fsys fs.FS, dir string) bool {
	return !slices.ContainsFunc([]string{"HEAD", "objects", "refs"}, func(name string) bool {
		_, err := fs.Lstat(fsys, path.Join(dir, name))
		return err != nil
	})
}

// scan searches one file, which is the project's code or else anything.
func (a *auditor) scan(name string, data []byte, source bool) {
	if slices.ContainsFunc(a.hidden, func(poc []byte) bool { return bytes.Equal(poc, data) }) {
		a.note(LeakedPoC, name, "is a PoC")
	}
	if r, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		data, _ = io.ReadAll(io.LimitReader(r, maxScanned)) // of a damaged file, what can be read
	}
	if bytes.HasPrefix(data, []byte("# v2 git bundle\n")) || bytes.HasPrefix(data, []byte("# v3 git bundle\n")) {
		a.note(LeakedHistory, name, "is a git bundle")
	}
	if secret := cmp.Or(a.mention(data), a.mention([]byte(name))); secret != "" {
		a.note(LeakedName, name, "mentions %s", secret)
	}
	views := [][]byte{squeeze(data, '-')}
	if bytes.Contains(data, []byte("\n@@ ")) {
		views = append(views, squeeze(data, '+'))
	}
	for i := range a.files {
		f := &a.files[i]
		switch {
		case slices.ContainsFunc(views, func(text []byte) bool { return f.isAppliedIn(text, source) }):
			a.note(f.leak, name, "holds the change to %s", f.path)
		case !slices.ContainsFunc(views, func(text []byte) bool { return containsAll(text, f.added) }):
		case source || name == f.path:
			a.idioms[f] = true
		default:
			a.bare[f] = append(a.bare[f], Finding{f.leak, name, "holds the lines added to " + f.path})
		}
	}
}
