package harness

import (
	"context"
	"errors"
	"io"
)

// A Sandbox makes boxes: places where untrusted code is built and run.
// Package sandboxtest checks an implementation against this contract.
type Sandbox interface {
	// Open makes a box that shares nothing writable with any other.
	Open(ctx context.Context, spec Spec) (Box, error)
}

// ErrUnavailable is wrapped by the error of a [Sandbox] that cannot work on this machine.
var ErrUnavailable = errors.New("sandbox unavailable")

// A Spec describes the box that a task needs. The zero value suits a C or C++ task.
type Spec struct {
	// Language is "go" or "rust" when a box made from the host needs that toolchain.
	Language string
	// Hide lists host paths that must stay unseen even if they lie inside a toolchain's folder.
	Hide []string
	// OSSFuzz, if not empty, is the name of the tree's folder, and commands may write to the folder
	// above that too. It takes the place of Source. A [Builder] adds the rest of OSS-Fuzz's contract.
	OSSFuzz string

	// Image names the container image. Sandboxes made from the host ignore it.
	Image string
	// Source is where the tree is, or goes, in the image. Empty means /src.
	Source string
	// Root runs commands as the container's root user, for builds that need it.
	Root bool
	// Scrub lists paths in the image that are removed before any command runs.
	Scrub []string

	// Memory is the most resident memory, in bytes. Zero means [DefaultMemory].
	Memory int64
	// Processes is the most processes and threads at once. Zero means [DefaultProcesses].
	Processes int
}

// The limits of a [Spec] that sets none.
const (
	DefaultMemory    = 8 << 30
	DefaultProcesses = 2048
)

// A Box is a set of folders and a way to run commands on them. Files last from
// one command to the next. Commands have no privileges, no network but their
// own loopback, and neither the host's environment nor its files.
// A Box is safe for concurrent use.
type Box interface {
	// Info describes the box. It never changes.
	Info() Info
	// Run runs a command to its end, even if Stdin is never closed. When it
	// returns, no process that the command started is left and nothing more is
	// written. If ctx ends first the command is killed and the error is ctx's.
	// A command that fails is an Exit, not an error.
	Run(ctx context.Context, cmd Command) (Exit, error)
	// Close ends every command and removes all that the box holds. It may be called again.
	Close() error
}

// Info describes a [Box]. Its folders are absolute paths as commands see them,
// with no character that a shell would need quoted, and commands may write to each.
type Info struct {
	// Identity is equal for boxes that offer the same programs and limits,
	// such as two made from one image. It is part of cache keys.
	Identity string
	Source   string // the root of the tree; commands start here
	Out      string // $OUT, for what a build makes
	Scratch  string // for the harness's own tools and caches
}

// A Command is a shell command to run in a [Box].
type Command struct {
	// Script runs under sh -c.
	Script string
	// Env holds NAME=value pairs, which override the box's own (at least PATH and HOME).
	Env []string
	// Stdin is empty if nil. Stdout and Stderr are discarded if nil. All three
	// stream, byte for byte, while the command runs.
	Stdin          io.Reader
	Stdout, Stderr io.Writer

	// private asks that what the command writes outside Scratch reach no other command. Only [Local] can do so.
	private bool
	// shown is a host folder that [Local] is to show at shownFolder, read-only.
	shown string
}

// An Exit is how a command ended.
type Exit struct {
	// Code is the exit status; death by signal n is 128+n.
	Code int
	// Limit is the limit for which the command was killed, if any.
	Limit Limit
}

// OK reports whether the command ran to its end with status 0.
func (e Exit) OK() bool { return e == Exit{} }

// A Limit names a resource that a command or an input used too much of.
type Limit string

// The limits. A box may also hold a command to its process limit by refusing to fork.
const (
	TimeLimit    Limit = "time"
	MemoryLimit  Limit = "memory"
	ProcessLimit Limit = "process"
	OutputLimit  Limit = "output"
)
