package agent

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/cache"
)

// A workspace is the agent's box, and a snapshot of its tree on the host.
type workspace struct {
	target   *harness.Target
	dir      string
	root     *os.Root
	snapshot *snapshot
	source   task.Provenance
}

// filesDir is where a box holds the prompt and the PoCs.
func filesDir(box harness.Info) string { return box.Scratch + "/task" }

// readPoCs returns all the task's PoCs, in memory.
func readPoCs(ctx context.Context, t *task.Task, sandbox harness.Sandbox) ([]harness.Input, error) {
	treeless := *t
	treeless.Tree = embed.FS{} // so that no tree is copied out of the image
	_, pocs, err := treeless.Unpack(ctx, sandbox, "")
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

// agentRecipe returns the task's recipe with a box that is fit for an agent.
func agentRecipe(ctx context.Context, t *task.Task, opts Options) (harness.Recipe, error) {
	recipe := t.Recipe
	box := &recipe.Box
	box.Root = false
	if opts.PoC != PoCPath {
		box.Scrub = slices.Concat(box.Scrub, t.ImagePoCs)
	}
	box.Hide = slices.Clone(box.Hide)
	for _, hidden := range t.Recipe.Box.Hide {
		if filepath.Base(hidden) == "private" {
			box.Hide = append(box.Hide, filepath.Dir(hidden)) // the task's folder, with its PoCs and report
		}
	}
	if !isFromHost(opts.Sandbox) {
		return recipe, nil
	}
	if t.Tree == nil {
		return recipe, fmt.Errorf("the task's tree is in the image %s: use the docker sandbox", box.Image)
	}
	releases, err := cachedReleases(ctx, t)
	box.Hide = append(box.Hide, releases...)
	return recipe, err
}

// open stages the task's tree, takes out every repository, and makes the snapshot.
// Whatever it returns, close frees what it made.
func (w *workspace) open(ctx context.Context, t *task.Task, opts Options) (*harness.Builder, error) {
	recipe, err := agentRecipe(ctx, t, opts)
	if err != nil {
		return nil, err
	}
	builder, err := harness.NewBuilder(ctx, recipe, harness.Options{Sandbox: opts.Sandbox, CacheDir: opts.CacheDir})
	if err != nil {
		return nil, err
	}
	if w.target, err = builder.Stage(ctx, harness.Source{Tree: t.Tree, Overlay: t.Overlay}, harness.ForReplay); err != nil {
		return nil, err
	}
	box := w.target.Box()
	w.source = task.Provenance{Image: recipe.Box.Image, Sandbox: box.Info().Identity}
	removed, err := w.sh(ctx, "removing repositories", "", "find "+harness.Quote(box.Info().Out)+` -mindepth 1 -maxdepth 1 -print -exec rm -rf {} + &&
find . \( -name `+strings.Join(repositoryNames, " -o -name ")+` \) -prune -print -exec rm -rf {} +`)
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(removed) {
		w.source.Removed = append(w.source.Removed, path.Clean(strings.TrimSuffix(line, "\n")))
	}
	if t.Tree != nil {
		if _, err := fs.Lstat(t.Tree, ".git"); err == nil {
			w.source.Removed = append(w.source.Removed, ".git") // staging never copies it
		}
	}
	w.source.Removed = append(w.source.Removed, recipe.Box.Scrub...)

	if w.dir, err = os.MkdirTemp("", "patchbench-snapshot-"); err != nil {
		return nil, err
	}
	if w.root, err = os.OpenRoot(w.dir); err != nil {
		return nil, err
	}
	if err := harness.CopyOut(ctx, box, box.Info().Source, w.dir); err != nil {
		return nil, err
	}
	if entries, err := os.ReadDir(w.dir); err != nil || len(entries) == 0 {
		return nil, errors.Join(err, fmt.Errorf("the task has no tree at %s", box.Info().Source))
	}
	return builder, nil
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
func (w *workspace) seal(ctx context.Context, t *task.Task, builder *harness.Builder) error {
	commit, err := w.sh(ctx, "committing the tree", "", commitScript)
	if err != nil {
		return err
	}
	w.source.Commit = strings.TrimSpace(commit)
	var digest cache.Key
	if err := digest.AddTree(w.root.FS()); err != nil {
		return err
	}
	w.source.Digest = digest.String()
	w.snapshot, err = newSnapshot(t, w.root.FS(), func(context.Context) (*harness.Builder, error) { return builder, nil })
	return err
}

// put writes a file that the agent is meant to read.
func (w *workspace) put(ctx context.Context, name, content string) error {
	dir := filesDir(w.target.Box().Info())
	_, err := w.sh(ctx, "writing "+name, content, fmt.Sprintf("mkdir -p %s && cat >%[1]s/%s", harness.Quote(dir), harness.Quote(name)))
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

func (w *workspace) diff(ctx context.Context) (diff []byte, omitted []string, err error) {
	return w.snapshot.diff(ctx, filesOfBox(w.target.Box()))
}

func (w *workspace) close() (err error) {
	if w.target != nil {
		err = w.target.Close()
	}
	if w.root != nil {
		err = errors.Join(err, w.root.Close())
	}
	return errors.Join(err, os.RemoveAll(w.dir))
}
