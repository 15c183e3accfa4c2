package harness

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/cache"
	"github.com/patchbench/patchbench/internal/git"
	"github.com/patchbench/patchbench/internal/tree"
)

// A Preparer is a [Sandbox] that can run a recipe's Prepare command.
type Preparer interface {
	// Prepare returns a sandbox whose boxes have no network, and start as p.Run left a box that had one.
	// If nothing is kept under p.Key, and the user has not allowed the network, it returns [ErrPrepareNotAllowed].
	// The id changes whenever what is kept does.
	Prepare(ctx context.Context, p Preparation) (prepared Sandbox, id string, err error)
}

// A Preparation is the work that a [Preparer] does once.
type Preparation struct {
	Spec Spec
	// Key covers the command and the files that it sees, but not the sandbox or its image.
	Key string
	// CacheDir is a host folder in which the result may be kept. It need not exist.
	CacheDir string
	// Run fills the box. If it fails, nothing may be kept.
	Run func(Box) error
}

// ErrPrepareNotAllowed is wrapped by the error of a build whose recipe has yet to be prepared.
var ErrPrepareNotAllowed = errors.New("the prepare command needs the network, which has not been allowed")

// A PrepareError says that the recipe's Prepare command failed. No patch is the cause, since it never sees one.
type PrepareError struct{ Output }

func (e *PrepareError) Error() string {
	return fmt.Sprintf("the prepare command failed (%v):\n%s", e.Exit, e.Tail())
}

// Prepare runs the recipe's Prepare command on src without its Edits, unless what that fetched is kept. Every
// build does so too. The id, for cache keys, changes if it is fetched again; it is empty if there is no such command.
func (b *Builder) Prepare(ctx context.Context, src Source) (id string, err error) {
	_, id, err = b.prepared(ctx, src)
	return id, err
}

// open opens a box that holds what the Prepare command fetched for src.
func (b *Builder) open(ctx context.Context, src Source) (Box, error) {
	sandbox, _, err := b.prepared(ctx, src)
	if err != nil {
		return nil, err
	}
	return sandbox.Open(ctx, b.recipe.Box)
}

func (b *Builder) prepared(ctx context.Context, src Source) (Sandbox, string, error) {
	r := b.recipe
	if r.Prepare == "" {
		return b.sandbox, "", nil
	}
	preparer, ok := b.sandbox.(Preparer)
	if !ok {
		return nil, "", fmt.Errorf("the recipe has a prepare command, and the sandbox %T is no harness.Preparer", b.sandbox)
	}
	original := src.Original
	if original == nil {
		original = src.own()
	}
	digest, err := b.Digest(original)
	if err != nil {
		return nil, "", err
	}
	trusted := Source{Tree: original.Tree, Overlay: original.Overlay}
	var key cache.Key
	key.AddText(digest, r.prepareScript(trusted.Tree), r.Box.OSSFuzz, b.survey.value("architecture"))
	key.AddText(r.environment(Info{}, b.compiler, ForReplay)...)
	b.preparing.Lock()
	defer b.preparing.Unlock()
	sandbox, id, err := preparer.Prepare(ctx, Preparation{
		Spec: r.Box, Key: key.String(), CacheDir: b.cacheRoot,
		Run: func(box Box) error { return b.runPrepare(ctx, box, trusted) },
	})
	if errors.Is(err, ErrPrepareNotAllowed) {
		err = fmt.Errorf("%w. It is:\n%s\nnext: if you trust it and the tree, run once with -prepare "+
			"(in Go, set the sandbox's AllowPrepare); what it fetches is kept", err, strings.TrimSpace(r.Prepare))
	}
	return sandbox, id, err
}

// prepareScript is the Prepare command, after what gives git the submodules that the tree lacks.
func (r Recipe) prepareScript(files fs.FS) string {
	commits, script := git.EmptySubmodules(files, r.Submodules), ""
	for _, name := range slices.Sorted(maps.Keys(commits)) {
		if commits[name] != "" {
			script += "git update-index --add --cacheinfo " + Quote("160000,"+commits[name]+","+name) + " || exit\n"
		}
	}
	if files != nil && strings.Contains(r.Prepare, "submodule") || script != "" {
		script = "git -c init.defaultBranch=main init -q --template= || exit\n" + script
	}
	return script + r.Prepare
}

// networkVariables say how this machine reaches the network. Only the Prepare command gets them.
var networkVariables = strings.Fields("http_proxy https_proxy no_proxy HTTP_PROXY HTTPS_PROXY NO_PROXY " +
	"GOPROXY GOSUMDB GONOSUMDB GONOPROXY GOPRIVATE")

// runPrepare leaves in the box what the command added, and none of the tree's own files.
func (b *Builder) runPrepare(ctx context.Context, box Box, src Source) error {
	info, r := box.Info(), b.recipe
	if err := CopyIn(ctx, box, info.Source, src.Tree, src.Overlay); err != nil {
		return err
	}
	if err := b.layOutOSSFuzz(ctx, box, src.Overlay); err != nil {
		return err
	}
	compiler := b.compiler
	if r.Compiler == ImageCompiler {
		compiler = ImageCompiler
	}
	env := append(r.environment(info, compiler, ForReplay), "GOPROXY=", "CARGO_NET_OFFLINE=false", "GIT_TERMINAL_PROMPT=0")
	if r.wantsOSSFuzzEnv(src) {
		env = append(b.ossFuzzEnv(info), env...)
	}
	for _, name := range networkVariables {
		if value := os.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	out, err := Exec(ctx, box, Job{
		Script:  "mkdir -p " + info.workDir() + "\n" + r.prepareScript(src.Tree),
		Env:     slices.Concat(env, r.Env, r.sanitizerEnv(buildOptions, "")),
		Timeout: r.Timeouts.Build,
	})
	if err != nil {
		return err
	} else if !out.OK() {
		return &PrepareError{out}
	}
	if err := mustRun(ctx, box, "tidying up", Command{Script: "rm -rf " + info.commandsDir()}); err != nil {
		return err
	}
	return dropTree(ctx, box, src.Tree)
}

// dropTree removes the tree's own files from a box. Of what is left in its folder, a repository could
// show a fix, so that goes too; and the rest is dated before the tree, so that make builds on none of it.
func dropTree(ctx context.Context, box Box, files fs.FS) error {
	if files == nil {
		return nil // the image holds it
	}
	names, err := tree.Names(files)
	if err != nil {
		return err
	}
	if err := runOnFiles(ctx, box, "rm -rf", names); err != nil {
		return err
	}
	script := fmt.Sprintf("find . -name .git -prune -exec rm -rf {} + && find . -exec touch -h -d @%d {} +",
		treeTime.Unix()-1)
	return mustRun(ctx, box, "tidying up", Command{Script: script})
}
