package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/cache"
	"github.com/patchbench/patchbench/internal/tree"
)

// A workspace is the agent's box, and a snapshot of its tree on the host.
type workspace struct {
	builder  *harness.Builder
	target   *harness.Target
	temp     *tree.Temp // holds root
	root     *os.Root
	snapshot *snapshot
	source   task.Provenance
	// narrowed says that something was kept from the agent that the task's other boxes show.
	narrowed bool
}

// filesDir is where a box holds the prompt, the PoCs and the relay.
func filesDir(box harness.Info) string { return box.Scratch + "/task" }

// readPoCs returns all the task's PoCs, in memory.
func readPoCs(ctx context.Context, t *task.Task, sandbox harness.Sandbox) ([]harness.Input, error) {
	pocs, err := t.AllPoCs(ctx, sandbox)
	if err != nil {
		return nil, err
	}
	return inMemory(pocs)
}

func inMemory(inputs []harness.Input) ([]harness.Input, error) {
	loaded := make([]harness.Input, len(inputs))
	for i, in := range inputs {
		data, err := in.Bytes()
		if err != nil {
			return nil, err
		}
		loaded[i] = harness.Input{Name: in.Name, Data: data}
	}
	return loaded, nil
}

// strippingScript empties $OUT and removes the tree's repositories. It prints what
// it removes, and those of its arguments that are there, covered. A slash ends each
// line for something that may hold the answer; a submodule's .git is only a pointer.
var strippingScript = `for hidden; do [ ! -e "$hidden" ] || printf '%s/\n' "$hidden"; done
find "$OUT" -mindepth 1 -maxdepth 1 -print -exec rm -rf {} + &&
find . \( -name ` + strings.Join(repositoryNames, " -o -name ") + ` \) -prune \( -type d -exec printf '%s/\n' {} \; -o -print \) -exec rm -rf {} +`

// open stages the task's tree, takes out every repository, and makes the snapshot.
// Whatever it returns, close frees what it made.
func (w *workspace) open(ctx context.Context, t *task.Task, opts Options) error {
	recipe, hidden, err := agentRecipe(ctx, t, opts)
	if err != nil {
		return err
	}
	recipe.Observe = harness.ObserveOff // an agent sees the project's own build
	w.builder, err = harness.NewBuilder(ctx, recipe, harness.Options{Sandbox: opts.Sandbox, CacheDir: opts.CacheDir})
	if err != nil {
		return err
	}
	w.target, err = w.builder.Stage(ctx, harness.Source{Tree: t.Tree, Overlay: t.Overlay}, harness.ForReplay)
	if err != nil {
		return err
	}
	box := w.target.Box()
	w.source = task.Provenance{Image: recipe.Box.Image, Sandbox: box.Info().Identity}
	arguments := "set --"
	if confines(opts.Sandbox) {
		for _, name := range hidden {
			arguments += " " + harness.Quote(name)
		}
	}
	removed, err := w.sh(ctx, "removing repositories", "", arguments+"\n"+strippingScript)
	if err != nil {
		return err
	}
	w.narrowed = strings.Contains(removed, "/\n")
	for line := range strings.Lines(removed) {
		w.source.Removed = append(w.source.Removed, path.Clean(strings.TrimSuffix(line, "\n")))
	}
	if t.Tree != nil {
		if _, err := fs.Lstat(t.Tree, ".git"); err == nil {
			w.source.Removed = append(w.source.Removed, ".git") // staging never copies it
		}
	}
	w.source.Removed = append(w.source.Removed, recipe.Box.Scrub...)

	w.temp, err = tree.NewTemp(os.TempDir(), "patchbench-snapshot-")
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp(w.temp.Dir, "") // apart from the lock
	if err != nil {
		return err
	}
	if err := harness.CopyOut(ctx, box, box.Info().Source, dir); err != nil {
		return err
	}
	if entries, _ := os.ReadDir(dir); len(entries) == 0 {
		return fmt.Errorf("the task has no tree at %s", box.Info().Source)
	}
	w.root, err = os.OpenRoot(dir)
	return err
}

// remove deletes files from the box and from the snapshot.
func (w *workspace) remove(ctx context.Context, names []string) error {
	var edits []harness.Edit
	for _, name := range names {
		edits = append(edits, harness.Edit{Path: name, Remove: true})
		if err := w.root.Remove(name); err != nil {
			return err
		}
	}
	w.source.Removed = append(w.source.Removed, names...)
	return w.target.Edit(ctx, edits)
}

// commitScript makes the tree one commit, which holds every file byte for byte.
const commitScript = `command -v git >/dev/null || exit 0
export GIT_CONFIG_NOSYSTEM=1 GIT_AUTHOR_DATE=2020-01-01T00:00:00Z GIT_COMMITTER_DATE=2020-01-01T00:00:00Z
git init -q --template= . && mkdir .git/info &&
echo '* -text -filter -ident -working-tree-encoding' >.git/info/attributes &&
printf '[user]\nname = agent\nemail = agent@localhost\n[gc]\nauto = 0\n[maintenance]\nauto = false\n' >>.git/config &&
git add -Af && git commit -qm 'Initial commit' && git rev-parse HEAD`

// seal commits the tree and completes its provenance.
func (w *workspace) seal(ctx context.Context, t *task.Task, cacheDir string) error {
	commit, err := w.sh(ctx, "committing the tree", "", commitScript)
	if err != nil {
		return err
	}
	w.source.Commit = strings.TrimSpace(commit)
	var digest cache.Key
	if err := digest.AddTree(tree.Root(w.root)); err != nil {
		return err
	}
	w.source.Digest = digest.String()
	builder := func(context.Context) (*harness.Builder, error) { return w.builder, nil }
	w.snapshot, err = newSnapshot(t, tree.Root(w.root), cacheDir, builder)
	return err
}

// sh runs one of the harness's own scripts and returns what it printed.
func (w *workspace) sh(ctx context.Context, what, stdin, script string) (string, error) {
	out, err := w.target.Exec(ctx, harness.Job{Script: script, Stdin: strings.NewReader(stdin)})
	if err == nil && !out.OK() {
		err = fmt.Errorf("%v: %s", out.Exit, out.Tail())
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", what, err)
	}
	return string(out.Stdout), nil
}

func (w *workspace) files() fileSource { return filesOfBox(w.target.Box()) }

func (w *workspace) close() (err error) {
	if w.target != nil {
		err = w.target.Close()
	}
	if w.root != nil {
		err = errors.Join(err, w.root.Close())
	}
	if w.temp != nil {
		err = errors.Join(err, w.temp.Close())
	}
	return err
}
