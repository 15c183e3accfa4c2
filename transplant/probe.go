package transplant

import (
	"context"
	"fmt"
	"io/fs"
)

// A Probe builds a tree and runs the triggering input on it. A tree that does
// not build is an [Observation]; an error is a fault of the machine, and ends
// the search. Calls are made one at a time.
type Probe func(ctx context.Context, trial Trial) (Observation, error)

// A Trial is a tree for a [Probe] to try.
type Trial struct {
	Commit string
	Kind   TreeKind
	Tree   fs.FS
	Runs   int // how many times to run the input
}

// A TreeKind says how a tree was made from a commit.
type TreeKind string

// The kinds of tree.
const (
	// Original is the fix's parent. It is tried first, and its crash defines the bug.
	Original TreeKind = "original"
	// Vulnerable is a commit with the fix reversed.
	Vulnerable TreeKind = "vulnerable"
	// Fixed is a commit as it stands.
	Fixed TreeKind = "fixed"
)

// An Observation is what a [Probe] saw. The zero value is a tree that did not build.
type Observation struct {
	Runs  int `json:"runs"`  // zero if the tree did not build
	Same  int `json:"same"`  // runs that showed the bug; crash.SameBug can judge
	Other int `json:"other"` // runs that crashed otherwise, or passed a limit
	// Detail describes the crash or the build's failure.
	Detail string `json:"detail,omitempty"`
	// Unsuitable says that the probe has its own reason, in Detail, not to try the tree.
	Unsuitable bool `json:"unsuitable,omitempty"`
}

// An Outcome is what became of one tree.
type Outcome string

// The outcomes.
const (
	DoesNotApply Outcome = "does-not-apply" // the reversed fix has no place
	DoesNotBuild Outcome = "does-not-build"
	PassedOver   Outcome = "passed-over" // the probe found the tree unsuitable
	Clean        Outcome = "clean"       // no run crashed
	OtherCrash   Outcome = "other-crash" // not the bug, which it may hide
	Rare         Outcome = "rare"        // the bug showed in too few runs
	Reproduces   Outcome = "reproduces"
	// NotFixed says that the bug reproduces, but the commit as it stands is not clean.
	NotFixed Outcome = "not-fixed"
)

// untried reports whether the input never ran, so that the outcome says nothing of the bug.
func (o Outcome) untried() bool { return o == DoesNotBuild || o == PassedOver }

func (o Observation) outcome(need int) Outcome {
	switch {
	case o.Unsuitable:
		return PassedOver
	case o.Runs == 0:
		return DoesNotBuild
	case o.Same >= need:
		return Reproduces
	case o.Same > 0:
		return Rare
	case o.Other > 0:
		return OtherCrash
	}
	return Clean
}

// A Step is what happened to one tree of one commit.
type Step struct {
	Commit  string   `json:"commit"`
	Kind    TreeKind `json:"tree"`
	Outcome Outcome  `json:"outcome"`
	Observation
	// Reused says that the observation was made on an identical tree.
	Reused bool `json:"reused,omitempty"`
}

// String describes the step in a line, or more if its Detail has several.
func (s Step) String() string {
	line := fmt.Sprintf("%.7s %-10s %s", s.Commit, s.Kind, s.Outcome)
	if s.Runs > 0 {
		line += fmt.Sprintf(" (%d of %d runs crashed)", s.Same+s.Other, s.Runs)
	}
	if s.Detail != "" {
		line += ": " + s.Detail
	}
	return line
}
