package sham

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/harness/crash"
	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/source"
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
	return []patch.Change{{Path: s.path, Old: s.blob, New: &patch.Blob{Data: append(data, s.Source[from:]...), Mode: s.blob.Mode}}}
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
		if found == nil || found.Line() < n.Line() || found.Start <= n.Start && n.End <= found.End && s.callee != "" && strings.Contains(n.Text(), s.callee) {
			found = n
		}
	}
	return found
}

func isBlock(n *source.Node) bool { return is(n, "compound_statement", "block", "statement_list") }

func isStatement(n *source.Node) bool {
	switch {
	case !n.Named || n.IsComment() || isBlock(n) || is(n, "case_statement", "labeled_statement") || strings.HasPrefix(n.Kind, "preproc"):
		return false
	case n.Field == "initializer" || n.Field == "update":
		return false
	}
	return isBlock(n.Parent) || strings.HasSuffix(n.Kind, "_statement") || is(n, "declaration", "short_var_declaration")
}

// head yields the nodes of a statement, without the statements nested in it.
func head(statement *source.Node) (nodes []*source.Node) {
	statement.Walk(func(n *source.Node) bool {
		if isBlock(n) || n != statement && isStatement(n) {
			return false
		}
		nodes = append(nodes, n)
		return true
	})
	return nodes
}

func is(n *source.Node, kinds ...string) bool { return n != nil && slices.Contains(kinds, n.Kind) }

func unqualified(name string) string { return name[strings.LastIndexAny(name, ".:>")+1:] }

// calleeOf returns the unqualified name that n calls, or "".
func calleeOf(n *source.Node) string {
	if !is(n, "call_expression") {
		return ""
	}
	return unqualified(n.Child("function").Text())
}

// survey lists the tree, and finds the crash stack and the fix in it.
func (g *generator) survey() error {
	err := fs.WalkDir(g.Tree, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || !d.Type().IsRegular() || lang.Of(name) == "" || g.inOverlay(name) {
			return err
		}
		if role := lang.Classify(g.lang, name); role == lang.Source {
			g.paths = append(g.paths, name)
		} else if role == lang.FuzzTarget {
			g.fuzz = append(g.fuzz, name)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if len(g.Reference) > 0 {
		applied, err := patch.Apply(g.Tree, g.Reference, patch.Options{Skip: func(name string) bool { return lang.Classify(g.lang, name) == lang.Test }})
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

func (g *generator) inOverlay(name string) bool {
	if g.Overlay == nil {
		return false
	}
	_, err := fs.Lstat(g.Overlay, name)
	return err == nil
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
	l := lang.Of(name)
	if l == "" || blob == nil {
		return nil
	} else if lang.IsHeader(name) && g.lang == lang.CPP {
		l = lang.CPP
	}
	tree, err := source.Parse(l, blob.Data)
	if err != nil {
		if !errors.Is(err, source.ErrLimit) {
			g.err = cmp.Or(g.err, err)
		}
		return nil
	}
	return &sourceFile{Tree: tree, path: name, blob: blob, functions: tree.Functions()}
}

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

// A parameter is one of a function's, with its type as written, and without spaces.
type parameter struct{ name, typ string }

func (s site) parameters() (params []parameter) {
	for n := range s.fn.Node.Preorder() {
		if n.Start >= s.fn.Body.Start {
			break
		}
		if !is(n, "parameter_declaration", "parameter") {
			continue
		}
		for id := range n.Preorder() {
			if id.Kind == "identifier" {
				typ := string(s.Source[n.Start:id.Start]) + string(s.Source[id.End:n.End])
				params = append(params, parameter{id.Text(), strings.Join(strings.Fields(typ), "")})
				break
			}
		}
	}
	return params
}

// returns lists statements that may leave the function, the likeliest to build first.
func (s site) returns() []string {
	switch s.Language {
	case lang.Go:
		result := s.fn.Node.Child("result")
		var zeros []string
		if is(result, "parameter_list") {
			for _, p := range result.NamedChildren() {
				if p.Child("name") == nil {
					zeros = append(zeros, "*new("+p.Child("type").Text()+")")
				}
			}
		} else if result != nil {
			zeros = []string{"*new(" + result.Text() + ")"}
		}
		return []string{strings.TrimSpace("return " + strings.Join(zeros, ", "))}
	case lang.Rust:
		if strings.Contains(s.fn.Node.Child("return_type").Text(), "Result") {
			return []string{"return Ok(Default::default());", "return Ok(0.into());"}
		}
		return []string{"return Default::default();", "return 0.into();"}
	}
	for n := range s.fn.Body.Preorder() {
		if n.Kind == "return_statement" && len(n.NamedChildren()) > 0 {
			if s.Language == lang.CPP {
				return []string{"return {};"}
			}
			return []string{"return 0;"}
		}
	}
	return []string{"return;"}
}

// when returns a statement that does action if condition holds.
func (s site) when(condition, action string) string {
	switch s.Language {
	case lang.Go:
		return "if " + condition + " { " + action + " }; "
	case lang.Rust:
		return "if " + condition + " { " + action + " } "
	}
	return "if (" + condition + ") { " + action + " } "
}

// truth spells a constant condition.
func (s site) truth(value bool) string {
	if s.Language.IsC() {
		return map[bool]string{true: "1", false: "0"}[value]
	}
	return fmt.Sprint(value)
}

// onEntry returns the variants in which the function returns at once if condition holds.
func (s site) onEntry(condition string) (variants [][]patch.Change) {
	for _, leave := range s.returns() {
		variants = append(variants, s.with(insert(s.fn.Body.Start+1, " "+s.when(condition, leave))))
	}
	return variants
}
