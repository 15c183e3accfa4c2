package prove

import (
	"errors"
	"fmt"
	"strings"

	"github.com/patchbench/patchbench/validate"
)

// A shortfall is an error for which a tree is to blame, and not the machine.
type shortfall struct{ error }

func object(format string, args ...any) error { return shortfall{fmt.Errorf(format, args...)} }

// faultIn returns a shortfall for a check that failed, a plain error for one that could not tell, and else nil.
func faultIn(c validate.Check) error {
	switch c.Status {
	case validate.Fail:
		return object("%s fails: %s", c.Name, c.Detail)
	case validate.Errored:
		return errors.New(c.Detail)
	}
	return nil
}

// objectionOf turns the shortfall of a tree under trial into a line.
func objectionOf(err error) (string, error) {
	if _, ok := errors.AsType[shortfall](err); !ok {
		return "", err
	}
	line, _, _ := strings.Cut(err.Error(), "\n")
	return strings.TrimSuffix(line, ":"), nil
}

// unsound turns the shortfall of one of the task's own trees into [ErrUnsound].
func unsound(err error) error {
	if s, ok := errors.AsType[shortfall](err); ok {
		return fmt.Errorf("%w: %w", ErrUnsound, s.error)
	}
	return err
}
