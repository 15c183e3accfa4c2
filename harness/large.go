package harness

import (
	"archive/tar"
	"context"
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/cache"
	"github.com/patchbench/patchbench/internal/jail"
	"github.com/patchbench/patchbench/internal/tree"
)

// largeTreeKey identifies the tree of src if that is a base's and is large. Otherwise it is empty.
func (b *Builder) largeTreeKey(src Source) (string, error) {
	if src.Base == nil || src.hasOwnTree() {
		return "", nil
	}
	digest, err := b.Digest(src.Base)
	if err != nil || src.Base.files < tree.Large {
		return "", err
	}
	var key cache.Key
	key.AddText(digest, b.recipe.Box.OSSFuzz)
	return key.String(), nil
}

// copyTree puts the tree and the overlay into a new box. A local box takes over the copy of a large tree that an
// earlier one left in the cache, once all that was changed there is undone.
func (b *Builder) copyTree(ctx context.Context, box Box, src Source, largeKey string) error {
	root := box.Info().Source
	host, isLocal := box.(*hostBox)
	if largeKey == "" || !isLocal || b.foldersVary || b.recipe.Prepare != "" {
		return CopyIn(ctx, box, root, src.Tree, src.Overlay)
	}
	stale, isNew, err := host.takeOverCopy(filepath.Join(b.cacheRoot, "trees", largeKey))
	if err != nil {
		return CopyIn(ctx, box, root, src.Tree, src.Overlay) // which only takes longer
	}
	if inner := filepath.Join(host.reused.Dir, b.recipe.Box.OSSFuzz); !exists(inner) { // commands start there
		if err := errors.Join(makeFolder(inner), jail.Grant(inner)); err != nil {
			return err
		}
	}
	if isNew {
		err = CopyIn(ctx, box, root, src.Tree)
	} else {
		err = sendArchive(ctx, box, tarIn(root, "-xof -"), func(w *tar.Writer) error {
			for _, name := range stale {
				if name, inTree := strings.CutPrefix(path.Join(sourceMount, name), root+"/"); inTree {
					if err := tree.Visit(src.Tree, name, func(f tree.File) error { return archiveFile(w, f) }); err != nil {
						return err
					}
				}
			}
			return nil
		})
	}
	if err == nil {
		err = host.reused.Seal()
	}
	if err != nil || src.Overlay == nil {
		return err
	}
	return CopyIn(ctx, box, root, src.Overlay)
}

// sourceMount is the tree of a local box, or holds it.
const sourceMount = "/src"

// takeOverCopy makes a copy from an entry of the cache the box's sourceMount; see [tree.Reusable.Undo].
func (b *hostBox) takeOverCopy(entry string) (stale []string, isNew bool, err error) {
	if err := errors.Join(cache.Fill(entry, func(string) error { return nil }), jail.CheckFolder(entry)); err != nil {
		return nil, false, err
	}
	if b.reused, err = tree.Reuse(entry); err != nil {
		return nil, false, err
	}
	stale, isNew, err = b.reused.Undo()
	if err := errors.Join(err, jail.Grant(b.reused.Dir)); err != nil {
		return nil, false, err
	}
	mounts := b.template.Mounts
	mounts[slices.IndexFunc(mounts, func(m jail.Mount) bool { return m.Path == sourceMount })].Host = b.reused.Dir
	return stale, isNew, nil
}
