//go:build !linux || !cgo

package jail

import (
	"context"
	"fmt"
)

// Run reports that commands cannot be supervised on this system.
func Run(context.Context, Command) (Exit, error) {
	return Exit{}, fmt.Errorf("%w: running commands on the host needs Linux and a build with cgo", ErrNoNamespaces)
}

func canChangeUser() bool { return false }

// CheckFolder has nothing to check on this system.
func CheckFolder(string) error { return nil }
