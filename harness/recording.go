package harness

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/patchbench/patchbench/harness/internal/steps"
	"github.com/patchbench/patchbench/internal/cache"
	"github.com/patchbench/patchbench/internal/tree"
)

// A recording is an entry of the cache: the steps of a base's build or of its tests, or why there are none.
type recording struct {
	dir     string        // empty if there is no recording
	Refused string        // why it has no steps
	Unsound bool          // skipping steps was seen to change the build
	CPU     time.Duration // of the whole command
}

const (
	recordingFile = "recording.json"
	stepsFolder   = "steps"
)

func (r recording) hasSteps() bool { return r.dir != "" && r.Refused == "" }

func openRecording(dir string) (r recording) {
	data, err := os.ReadFile(filepath.Join(dir, recordingFile))
	if err != nil || json.Unmarshal(data, &r) != nil {
		return recording{Refused: "the cache has no recording"}
	}
	cache.Touch(dir)
	r.dir = dir
	return r
}

func (r recording) save() error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return tree.WriteFile(filepath.Join(r.dir, recordingFile), data)
}

// Shortcuts are how a target's build and tests use its base.
type shortcuts struct {
	build                      recording
	testsDir                   string // where the recording of the tests is, or goes
	recordsBuild, recordsTests bool

	skipped float64
	whyNone string
}

// Skipped returns how much of its [Base]'s build, from 0 to 1 by processor time, the target's build did not have to
// repeat. If that is nothing for a reason besides the edits, whyNone gives the reason.
func (t *Target) Skipped() (share float64, whyNone string) {
	return t.shortcuts.skipped, t.shortcuts.whyNone
}

func (i Info) traceDir() string  { return i.Scratch + "/trace" }
func (i Info) tallyFile() string { return i.Scratch + "/skipped" }

// ownFolders are where a build is expected to write.
func (t *Target) ownFolders() []string {
	info := t.box.Info()
	root := info.Source
	if t.recipe.Box.OSSFuzz != "" || path.Dir(root) == sourceMount {
		root = path.Dir(root) // $SRC
	}
	return []string{root, info.Out, info.Scratch}
}

// recorded returns a job that runs script under the recorder.
func (t *Target) recorded(script string) Job {
	info := t.box.Info()
	return Job{Script: steps.Recording(script, info.toolsDir(), info.traceDir(), t.ownFolders()...)}
}

// skipping returns a job that runs script without the steps of r whose inputs are unchanged.
func (t *Target) skipping(ctx context.Context, script string, r recording) (Job, error) {
	if !r.hasSteps() {
		return Job{Script: script}, nil
	}
	info, hostDir := t.box.Info(), filepath.Join(r.dir, stepsFolder)
	if _, isLocal := t.box.(*hostBox); isLocal {
		return Job{Script: steps.Skipping(script, info.toolsDir(), shownFolder, t.ownFolders()...), shown: hostDir}, nil
	}
	dir := path.Join(info.Scratch, "steps", filepath.Base(r.dir))
	found, err := t.runTool(ctx, Job{Script: "test -d " + dir})
	if err == nil && !found.OK() {
		err = CopyIn(ctx, t.box, dir, tree.Dir(hostDir))
	}
	return Job{Script: steps.Skipping(script, info.toolsDir(), dir, t.ownFolders()...)}, err
}

// buildJob returns how to run the build command.
func (t *Target) buildJob(ctx context.Context, script string) (Job, error) {
	if t.shortcuts.recordsBuild {
		return t.recorded(script), nil
	}
	return t.skipping(ctx, script, t.shortcuts.build)
}

// countSkipped follows a build that succeeded.
func (t *Target) countSkipped(ctx context.Context) error {
	s := &t.shortcuts
	if s.recordsBuild = false; !s.build.hasSteps() {
		return nil
	}
	tally, err := t.runTool(ctx, Job{Script: "cat " + t.box.Info().tallyFile()})
	s.skipped = min(1, steps.Saved(tally.Stdout).Seconds()/max(s.build.CPU, time.Millisecond).Seconds())
	return err
}

// runTests runs the test command. The first run on a base that is unchanged is recorded, for the tests' own build.
func (t *Target) runTests(ctx context.Context) (Output, jobReport, error) {
	script, limit, s := t.recipe.Test, t.recipe.Timeouts.Test, t.shortcuts
	var r recording
	if s.testsDir != "" {
		r = openRecording(s.testsDir)
	}
	if isFirst := !t.touched.Swap(true); !isFirst || !s.recordsTests || r.dir != "" {
		job, err := t.skipping(ctx, script, r)
		if err != nil {
			return Output{}, jobReport{}, err
		}
		out, report, err := t.runJob(ctx, job, limit)
		if err == nil && r.hasSteps() && out.mentions(steps.LoaderFailure) {
			return t.runJob(ctx, Job{Script: script}, limit)
		}
		return out, report, err
	}
	out, report, err := t.runJob(ctx, t.recorded(script), limit)
	if err != nil {
		return out, report, err
	}
	trace, err := t.readTrace(ctx)
	if err == nil && out.Limit == "" && out.cause() == "" {
		err = cache.Fill(s.testsDir, func(partial string) error { return t.keepRecording(ctx, partial, trace, true, nil) })
	}
	if err == nil && (trace.Disturbed != "" || out.Limit == TimeLimit) {
		return t.runJob(ctx, Job{Script: script}, limit)
	}
	return out, report, err
}

// maxTrace bounds the memory that reading a trace takes. A build of an hour writes about this much.
const maxTrace = 512 << 20

func (t *Target) readTrace(ctx context.Context) (*steps.Trace, error) {
	out, err := t.Exec(ctx, Job{Script: "cat " + t.box.Info().traceDir() + "/" + steps.TraceFile, MaxOutput: maxTrace})
	if out.Limit == OutputLimit {
		return &steps.Trace{Incomplete: "it uses too many files"}, err
	} else if err == nil {
		err = toolTrouble(out)
	}
	return steps.Read(out.Stdout), err
}

// worthRecording reports whether skipping can repay a recording and its proof.
var worthRecording = func(trace *steps.Trace) bool { return trace.CPU >= time.Second || trace.Wall >= 3*time.Second }

// keepRecording writes the steps of a trace into dir. If prove is not nil, it tries them first.
func (t *Target) keepRecording(ctx context.Context, dir string, trace *steps.Trace, ofTests bool,
	prove func(recording) (fault string, err error),
) (err error) {
	r := recording{dir: dir, CPU: trace.CPU}
	var all []steps.Step
	if worthRecording(trace) {
		all = trace.Steps(ofTests)
	}
	switch {
	case len(all) > 0:
		r.Refused, err = t.storeSteps(ctx, r, all, prove)
		r.Unsound = r.Refused != ""
	case trace.Incomplete != "":
		r.Refused = "the build cannot be recorded: " + trace.Incomplete
	default:
		r.Refused = "the build has no command that is worth skipping"
	}
	if err == nil && r.Unsound {
		err = os.RemoveAll(filepath.Join(dir, stepsFolder))
	}
	if err != nil {
		return err
	}
	_, err = t.runTool(ctx, Job{Script: "rm -rf " + t.box.Info().traceDir()})
	return errors.Join(err, r.save())
}

func (t *Target) storeSteps(ctx context.Context, r recording, all []steps.Step, prove func(recording) (string, error),
) (fault string, err error) {
	content, err := os.CreateTemp(r.dir, "content-")
	if err != nil {
		return "", err
	}
	defer content.Close()
	if err := os.Remove(content.Name()); err != nil {
		return "", err
	}
	info, out := t.box.Info(), &firstErrorWriter{w: content}
	err = mustRun(ctx, t.box, "saving the recording", Command{Script: "cat " + info.traceDir() + "/" + steps.ContentFile, Stdout: out})
	if err := errors.Join(out.err, err); err != nil {
		return "", err
	}
	store, err := steps.NewStore(filepath.Join(r.dir, stepsFolder), content, info.tallyFile())
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	if prove != nil {
		if err := store.Put(steps.WithoutOneCompilation(all)); err != nil {
			return "", err
		}
		if fault, err = prove(r); fault != "" || err != nil {
			return fault, err
		}
	}
	return "", store.Put(all)
}
