// Package jail runs one command under a small supervisor that enforces limits
// and ends everything the command started, optionally in Linux namespaces.
//
// The supervisor is this same executable, started again. It is a C constructor
// (supervisor_linux.c), so it takes over before the Go runtime starts: the importing
// program needs no hook in main, and its init functions do not run again.
package jail

import (
	"errors"
	"io"
	"os"
)

// ErrNoNamespaces is wrapped by the error of a confined command that the system does not allow.
var ErrNoNamespaces = errors.New("namespaces are not allowed")

// UID is the user and group id of a confined command, as it sees them.
const UID = 1000

// A Mount shows a host path at a path of the new root, where it must exist already.
type Mount struct {
	Host, Path string
	Writable   bool
	// Private keeps what the command writes there from all others, and drops it
	// at the end. Before Linux 5.11 the folder is shared all the same.
	Private bool
}

// A Command is what to run and how.
type Command struct {
	// Root is the host folder that becomes /. Empty means no namespaces at all.
	Root   string
	Mounts []Mount
	// Network leaves a confined command on the host's network.
	Network bool

	Dir       string
	Script    string
	Env       []string
	Memory    int64
	Processes int

	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// An Exit is how the command ended.
type Exit struct {
	Code  int
	Limit string // "memory", "process" or empty
}

// nobody is the host id that confined commands get when the caller is root.
const nobody = 65534

// Grant lets confined commands write to the host folder dir.
func Grant(dir string) error {
	if !canChangeUser() {
		return nil
	}
	return os.Chown(dir, nobody, nobody)
}
