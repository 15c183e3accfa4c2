package git

import (
	"context"
	"strings"
)

// Tracked lists the files that git tracks in and below dir, submodules' included, by their paths from dir.
func Tracked(ctx context.Context, dir string) ([]string, error) {
	out, err := (&Repo{dir: dir}).output(ctx, "ls-files", "-z", "--recurse-submodules")
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 }), err
}
