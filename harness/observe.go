package harness

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"github.com/patchbench/patchbench/harness/observe"
)

// A Record is what crossed between a fuzz target and its library in one run.
type Record = observe.Record

// A Difference is one way in which a [Record] departs from the reference's.
type Difference = observe.Difference

// Observe says whether the results of a target have a [Record].
type Observe string

// The choices. Only builds [ForReplay] and [ForTracing] are ever observed.
const (
	ObserveAuto Observe = ""   // where that is possible; see [Target.Unobserved]
	ObserveOn   Observe = "on" // and a build that cannot be observed is an error
	ObserveOff  Observe = "off"
)

// ErrUnobserved is wrapped by the error of a build that [ObserveOn] wants observed, and that cannot be.
var ErrUnobserved = errors.New("the target cannot be observed")

// An observation is what a target knows of its records. Views of the target share it.
type observation struct {
	mode     Mode
	overlay  fs.FS
	cacheDir string
	treeKey  string

	mu         sync.Mutex
	edited     []string
	unobserved string
}

func (o *observation) noteEdits(edits []Edit) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, e := range edits {
		o.edited = append(o.edited, e.Path)
	}
}

func (o *observation) setUnobserved(reason string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.unobserved = reason
}

// Unobserved says why the target's results have no [Record]. It is empty if they have one.
func (t *Target) Unobserved() string {
	t.observation.mu.Lock()
	defer t.observation.mu.Unlock()
	return t.observation.unobserved
}

// Build runs the recipe's build command on the target's tree as it is now.
// A tree that builds only without observation is built without it.
func (t *Target) Build(ctx context.Context) error {
	if err := t.addGoTracer(ctx); err != nil {
		return err
	}
	if reason := t.whyNotObserve(); reason != "" {
		t.observation.setUnobserved(reason)
		return t.runBuild(ctx, t.recipe.Build)
	}
	built, err := t.buildObserved(ctx)
	refusal, refused := errors.AsType[*observe.Refusal](err)
	if !refused {
		t.observation.setUnobserved("")
		return err
	}
	t.observation.setUnobserved(refusal.Reason)
	if !built {
		if err := t.runBuild(ctx, t.recipe.Build); err != nil {
			return err
		}
	}
	if t.recipe.Observe == ObserveOn {
		return fmt.Errorf("%w: %s", ErrUnobserved, refusal.Reason)
	}
	return nil
}

func (t *Target) whyNotObserve() string {
	switch mode := t.observation.mode; {
	case t.recipe.Observe == ObserveOff:
		return "observation is turned off"
	case mode != ForReplay && mode != ForTracing:
		return "a build for fuzzing or debugging is not observed"
	case t.recipe.LibFuzzer && t.recipe.Observe != ObserveOn:
		return "a prebuilt libFuzzer target would need a process for each input; set observe to on to pay for that"
	}
	return ""
}

// buildObserved builds with the observer. With an [*observe.Refusal],
// built says whether the target is there all the same.
func (t *Target) buildObserved(ctx context.Context) (built bool, err error) {
	observer, err := observe.Prepare(ctx, t.recipe.widenToSRC(t.workspace()))
	if err != nil {
		return false, err
	}
	err = t.runBuild(ctx, observer.Command())
	failure, failed := errors.AsType[*BuildError](err)
	if err == nil {
		return true, observer.Finish(ctx)
	} else if !failed {
		return false, err
	}
	suspected, err := observer.Abandon(ctx, slices.Concat(failure.Stdout, failure.Stderr))
	switch {
	case err != nil:
		return false, err
	case suspected:
		return false, &observe.Refusal{Reason: "the target does not build when observed:\n" + failure.Tail()}
	}
	return false, failure
}

func (t *Target) workspace() observe.Workspace {
	t.observation.mu.Lock()
	defer t.observation.mu.Unlock()
	return observe.Workspace{
		Language: t.recipe.Language, Build: t.recipe.Build, Run: t.recipe.Run,
		Overlay: t.observation.overlay, Edited: slices.Clone(t.observation.edited), TreeKey: t.observation.treeKey,
		Dir: t.box.Info().Scratch + "/observe", CacheDir: t.observation.cacheDir, Shell: t.observerShell,
	}
}

// maxObserverOutput bounds what the observer reads out of a box, such as a program with its debug information.
const maxObserverOutput = 1 << 30

func (t *Target) observerShell(ctx context.Context, script string, stdin []byte) ([]byte, error) {
	out, err := t.Exec(ctx, Job{
		Script: script, Stdin: bytes.NewReader(stdin), Timeout: toolTimeout, MaxOutput: maxObserverOutput,
	})
	if err == nil {
		err = toolTrouble(out)
	}
	if err != nil || out.OK() {
		return out.Stdout, err
	}
	reason := fmt.Sprintf("a step of the observer failed (%v): %s", out.Exit, lastLines(out.Stderr))
	return nil, &observe.Refusal{Reason: reason}
}

// recordEnv has an observed program write its record to the runner's RECORD_FD.
func (t *Target) recordEnv() []string {
	if t.Unobserved() != "" {
		return nil
	}
	return []string{observe.RecordEnv + "=/proc/self/fd/194"}
}

// runUnrecorded runs an input with the recorder off, so that no crash or limit is the recorder's doing.
func (w *worker) runUnrecorded(ctx context.Context, in Input) (Result, error) {
	w.stop()
	view := *w.target
	view.observation = &observation{unobserved: "the recorder was interrupted"}
	plain := worker{target: &view, slot: w.slot, options: w.options}
	defer plain.stop()
	return plain.run(ctx, in)
}
