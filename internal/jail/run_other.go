//go:build !linux || !cgo

package jail

import (
	"context"
	"errors"
)

// Run reports that commands cannot be supervised on this system.
func Run(context.Context, Command) (Exit, error) {
	return Exit{}, errors.New("running commands on the host needs Linux and a build with cgo")
}

func canChangeUser() bool { return false }
