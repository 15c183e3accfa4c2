package harness

import (
	"context"
	"io/fs"
	"math/bits"
)

// A Series builds one version of a project after another, as a search of its history does. Each build skips what an
// earlier version's has done already. It is not safe for concurrent use.
type Series struct {
	Builder *Builder
	Overlay fs.FS // laid over every version; may be nil

	bases map[Mode]*Base
	poor  int // builds of which a base saved too little
}

// minSkipped is the least share of a build that a base must save. Below it, the next version becomes the base: but ever
// more rarely, since no base helps where one file that always changes takes most of the time.
const minSkipped = 0.25

// Build builds a version in a new box. The caller must close the target.
func (s *Series) Build(ctx context.Context, tree fs.FS, mode Mode) (*Target, error) {
	src := Source{Tree: tree, Overlay: s.Overlay, Base: s.bases[mode]}
	if src.Base == nil {
		src = Source{Base: &Base{Tree: tree, Overlay: s.Overlay}}
	}
	target, err := s.Builder.Build(ctx, src, mode)
	if err != nil {
		return nil, err
	}
	if s.bases == nil {
		s.bases = map[Mode]*Base{}
	}
	s.bases[mode] = src.Base
	if share, whyNone := target.Skipped(); !src.isBase() && share < minSkipped && whyNone == "" {
		if s.poor++; bits.OnesCount(uint(s.poor)) == 1 {
			delete(s.bases, mode)
		}
	}
	return target, nil
}
