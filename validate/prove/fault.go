package prove

import (
	"errors"
	"fmt"
	"strings"

	"github.com/patchbench/patchbench/validate"
)

// A treeFault is an error for which a tree is to blame, and not the machine.
type treeFault struct{ error }

func faultf(format string, args ...any) error { return treeFault{fmt.Errorf(format, args...)} }

// faultIn returns a treeFault for a check that failed, a plain error for one that could not tell, and else nil.
func faultIn(c validate.Check) error {
	switch c.Status {
	case validate.Fail:
		return faultf("%s fails: %s", c.Name, c.Detail)
	case validate.Errored:
		return errors.New(c.Detail)
	}
	return nil
}

// describeFault returns the first line of a treeFault, and any other error as it is.
func describeFault(err error) (string, error) {
	if _, ok := errors.AsType[treeFault](err); !ok {
		return "", err
	}
	line, _, _ := strings.Cut(err.Error(), "\n")
	return strings.TrimSuffix(line, ":"), nil
}

// blameTask turns a fault of one of the task's own trees into [ErrUnsound].
func blameTask(err error) error {
	if s, ok := errors.AsType[treeFault](err); ok {
		return fmt.Errorf("%w: %w", ErrUnsound, s.error)
	}
	return err
}
