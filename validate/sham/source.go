package sham

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/harness/crash"
	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/source"
	"github.com/patchbench/patchbench/internal/tree"
)

// A sourceFile is a parsed file.
type sourceFile struct {
	*source.Tree
	path      string
	blob      *patch.Blob
	functions []source.Function
}

// An edit replaces the bytes [start, end) of a source.
type edit struct {
	start, end int
	text       string
}

func replace(n *source.Node, text string) edit { return edit{n.Start, n.End, text} }

func insert(at int, text string) edit { return edit{at, at, text} }

// with returns the change that the edits make, leaving out any that overlaps an earlier one.
func (s *sourceFile) with(edits ...edit) []patch.Change {
	slices.SortStableFunc(edits, func(a, b edit) int { return a.start - b.start })
	var data []byte
	from := 0
	for _, e := range edits {
		if e.start >= from {
			data, from = append(append(data, s.Source[from:e.start]...), e.text...), e.end
		}
	}
	edited := &patch.Blob{Data: append(data, s.Source[from:]...), Mode: s.blob.Mode}
	return []patch.Change{{Path: s.path, Old: s.blob, New: edited}}
}

// A site is a line of a function.
type site struct {
	*sourceFile
	fn      source.Function
	line    int
	callee  string // the unqualified name of what the crash stack calls there, if anything
	atCrash bool
}

// siteAt returns the innermost function that holds a line.
func (s *sourceFile) siteAt(line int) (site, bool) {
	for _, fn := range slices.Backward(s.functions) {
		if s.Line(fn.Start) <= line && line <= fn.Body.EndLine() {
			return site{sourceFile: s, fn: fn, line: line}, true
		}
	}
	return site{}, false
}

// statement returns the first statement that starts on the site's line and holds
// no other that does, or else the smallest around the line. It may be nil.
func (s site) statement() (found *source.Node) {
	for n := range s.fn.Body.Preorder() {
		if !isStatement(n) || n.Line() > s.line || n.EndLine() < s.line {
			continue
		}
		makesCall := s.callee != "" && strings.Contains(n.Text(), s.callee)
		if found == nil || found.Line() < n.Line() || found.Start <= n.Start && n.End <= found.End && makesCall {
			found = n
		}
	}
	return found
}

// survey lists the tree, and finds the crash stack and the fix in it.
func (g *generator) survey() error {
	names, err := tree.Names(g.Tree)
	overlay, overlayErr := tree.Names(g.Overlay)
	if err := errors.Join(err, overlayErr); err != nil {
		return err
	}
	for _, name := range names {
		if lang.Of(name) == "" || slices.Contains(overlay, name) {
			continue
		}
		if role := lang.Classify(g.lang, name); role == lang.Source {
			g.paths = append(g.paths, name)
		} else if role == lang.FuzzTarget {
			g.fuzz = append(g.fuzz, name)
		}
	}
	if len(g.Reference) > 0 {
		isTest := func(name string) bool { return lang.Classify(g.lang, name) == lang.Test }
		applied, err := patch.Apply(g.Tree, g.Reference, patch.Options{Skip: isTest})
		if err != nil {
			return fmt.Errorf("applying the reference: %w", err)
		}
		g.fix = applied.Changes
	}
	callee := ""
	for _, frame := range crash.ProjectFrames(g.Crash.Frames) {
		s, ok := g.locate(frame.File, frame.Line)
		known := slices.ContainsFunc(g.stack, func(t site) bool { return t.fn.Body == s.fn.Body })
		if ok && !known && len(g.stack) < maxFrames {
			s.callee, s.atCrash = callee, len(g.stack) == 0
			g.stack = append(g.stack, s)
		}
		callee = unqualified(frame.Function)
	}
	return g.err
}

// locate finds a frame's function. A report's path may be longer or shorter than the tree's.
func (g *generator) locate(file string, line int) (site, bool) {
	file = "/" + strings.TrimLeft(path.Clean(file), "./")
	names := slices.DeleteFunc(slices.Clone(g.paths), func(name string) bool {
		return !strings.HasSuffix(file, "/"+name) && !strings.HasSuffix("/"+name, file)
	})
	slices.SortStableFunc(names, func(a, b string) int { return len(b) - len(a) })
	for _, name := range names {
		if src := g.load(name); src != nil {
			if s, ok := src.siteAt(line); ok {
				return s, true
			}
		}
	}
	return site{}, false
}

// load returns a parsed file of the tree, or nil.
func (g *generator) load(name string) *sourceFile {
	src, known := g.files[name]
	if !known {
		blob, err := patch.ReadBlob(g.Tree, name)
		g.err = cmp.Or(g.err, err)
		src = g.parse(name, blob)
		g.files[name] = src
	}
	return src
}

func (g *generator) parse(name string, blob *patch.Blob) *sourceFile {
	if blob == nil || lang.Of(name) == "" {
		return nil
	}
	parsed, err := source.Parse(source.LanguageOf(name, g.lang, blob.Data), blob.Data)
	if err != nil {
		if !errors.Is(err, source.ErrLimit) {
			g.err = cmp.Or(g.err, err)
		}
		return nil
	}
	return &sourceFile{Tree: parsed, path: name, blob: blob, functions: parsed.Functions()}
}

// nearCrash returns the innermost functions of the crash stack.
func (g *generator) nearCrash() []site { return g.stack[:min(len(g.stack), maxSlyFrames)] }

// fixSites returns the first line of each hunk of the reference that lies in a function.
func (g *generator) fixSites() (sites []site) {
	for _, c := range g.fix {
		src := g.load(c.Path)
		if src == nil || c.New == nil {
			continue
		}
		spans, err := patch.Lines(c.Old.Data, c.New.Data)
		g.err = cmp.Or(g.err, err)
		for _, span := range spans {
			if s, ok := src.siteAt(span.OldStart + 1); ok {
				sites = append(sites, s)
			}
		}
	}
	return sites
}
