package corpus

import (
	"context"
	"slices"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/crash"
)

// A standIn takes the place of a missing reference. It is the vulnerable build, except that where that crashes as
// a PoC does, it ends cleanly and shows nothing.
type standIn struct {
	vulnerable harness.Runner
	bugs       []*crash.Report // symbolized
	pocHangs   bool
	isBug      map[string]bool // by signature, since naming frames is slow
}

func newStandIn(ctx context.Context, vulnerable harness.Runner, pocs []harness.Input) (*standIn, error) {
	s := &standIn{vulnerable: vulnerable, isBug: map[string]bool{}}
	for _, poc := range pocs {
		r, err := harness.RunUntil(ctx, vulnerable, poc, func(r harness.Result) bool { return !r.Clean() })
		if err != nil {
			return nil, err
		}
		if s.pocHangs = s.pocHangs || r.Limit != ""; r.Crash != nil {
			s.bugs = append(s.bugs, r.Crash)
		}
	}
	return s, symbolize(ctx, vulnerable, s.bugs...)
}

func (s *standIn) Replay(ctx context.Context, inputs []harness.Input, each func(int, harness.Result) error) error {
	return s.vulnerable.Replay(ctx, inputs, func(i int, r harness.Result) error {
		isBug, err := s.showsBug(ctx, r)
		switch {
		case err != nil:
			return err
		case isBug && r.Crash.IsLeak():
			r.Crash = nil
		case isBug:
			r = harness.Result{}
		}
		return each(i, r)
	})
}

// showsBug asks for the PoC's very line, since one function may have two bugs.
func (s *standIn) showsBug(ctx context.Context, r harness.Result) (bool, error) {
	if r.Crash == nil {
		return r.Limit != "" && s.pocHangs, nil
	}
	signature := r.Crash.Signature()
	if known, ok := s.isBug[signature]; ok {
		return known, nil
	}
	named := &crash.Report{Tool: r.Crash.Tool, Kind: r.Crash.Kind, Access: r.Crash.Access, Frames: r.Crash.Frames}
	if err := symbolize(ctx, s.vulnerable, named); err != nil {
		return false, err
	}
	s.isBug[signature] = slices.ContainsFunc(s.bugs, func(bug *crash.Report) bool {
		return crash.SameBug(bug, named) && (bug.Kind == crash.KindStackOverflow || crashLine(bug) == crashLine(named))
	})
	return s.isBug[signature], nil
}

func crashLine(r *crash.Report) int {
	if frames := crash.ProjectFrames(r.Frames); len(frames) > 0 {
		return frames[0].Line
	}
	return 0
}
