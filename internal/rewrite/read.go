package rewrite

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"

	"github.com/patchbench/patchbench/internal/lang"
)

// A Shell runs a script in the root of a tree, and returns its output.
type Shell func(ctx context.Context, script string, stdin []byte) ([]byte, error)

// Read returns a project's own sources and manifests, in Go or Rust. The overlay may be nil.
func Read(ctx context.Context, shell Shell, l lang.Language, overlay fs.FS) (Tree, error) {
	tree := Tree{Files: map[string][]byte{}}
	tree.Trusted = func(name string) bool {
		if overlay != nil {
			if _, err := fs.Stat(overlay, name); err == nil {
				return true
			}
		}
		role := lang.Classify(l, name)
		return role == lang.FuzzTarget || role == lang.Test
	}
	wanted := `-name '*.go' -o -name go.mod`
	if l == lang.Rust {
		wanted = `-name '*.rs' -o -name Cargo.toml`
	}
	// Cargo marks its target folder as a cache. tar wants at least one name.
	const foreign = `-name '.?*' -o -name vendor -o -name testdata -o -name target -exec test -e {}/CACHEDIR.TAG ';'`
	find := fmt.Sprintf(`find . -type d \( %s \) -prune -o -type f \( %s \) -print`, foreign, wanted)
	archive, err := shell(ctx, "{ echo /dev/null; "+find+"; } | tar -cf - -T -", nil)
	if err != nil {
		return tree, err
	}
	for files := tar.NewReader(bytes.NewReader(archive)); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return tree, nil
		}
		if err == nil && header.Typeflag == tar.TypeReg {
			var data []byte
			data, err = io.ReadAll(files)
			tree.Files[path.Clean(header.Name)] = bytes.TrimPrefix(data, []byte("\uFEFF"))
		}
		if err != nil {
			return tree, fmt.Errorf("reading the tree's sources: %w", err)
		}
	}
}
