// Package code finds the functions of a file and works out what a rewrite must
// know about one: its tree, its variables, its macros and its expressions' effects.
//
// A file is read once. After that each function is analysed on its own text, so
// the cost of a rewrite does not depend on the size of the file.
package code

import (
	"fmt"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
)

// A File is a source file with what it and its headers declare.
type File struct {
	Lang   lang.Language
	Path   string
	Source string
	Defs   []*Def // outermost functions, in order
	Style  Style

	project *Project
	facts   facts
	macros  map[string]*macro // summaries, made on first use
	goFile  *goPackage
}

// A Def is where a function lies in its file.
type Def struct {
	Name       string // qualified as in a stack trace: "f", "Box::get", "ring.Buffer.Put"
	Start, End int    // from the start of its first line, if it is first on that line
	Lead       int    // where the comments directly above it start
	Member     bool   // defined inside a C++ class
	Test       bool   // a Rust test, or part of a test module
}

// Short returns the name without its qualifiers.
func (d *Def) Short() string { return d.Name[strings.LastIndexAny(d.Name, ".:")+1:] }

// Load reads src as the file name of the project.
func (p *Project) Load(name string, src []byte) (*File, error) {
	l := lang.Of(name)
	if !l.Valid() {
		return nil, fmt.Errorf("%s: not named like a C, C++, Go or Rust file", name)
	}
	if len(src) > source.MaxSize {
		return nil, fmt.Errorf("%s: over the limit of %d MiB", name, source.MaxSize>>20)
	}
	f := &File{Lang: l, Path: name, Source: string(src), project: p, macros: map[string]*macro{}}
	all, comments := scan(l, f.Source)
	if l == lang.C && lang.IsHeader(name) && slices.ContainsFunc(all, onlyInCPP) {
		f.Lang = lang.CPP
		all, comments = scan(f.Lang, f.Source)
	}
	f.Style = readStyle(f.Lang, f.Source, all)
	if l.IsC() {
		f.Defs = findCDefs(all)
		f.facts = p.withHeaders(name, readFacts(name, all, f.Defs))
	} else {
		tree, err := source.Parse(l, src)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		f.Defs = findDefs(tree)
		f.facts = readFacts(name, all, f.Defs)
	}
	for _, d := range f.Defs {
		d.Lead = leadStart(f.Source, comments, d.Start)
		if StartsLine(f.Source, d.Start) {
			d.Start = LineStart(f.Source, d.Start)
		}
	}
	return f, nil
}

func onlyInCPP(t Token) bool {
	return t.Text == "::" || t.Text == "namespace" || t.Text == "template" || t.Text == "class"
}

// findDefs lists the outermost functions of a Go or Rust file.
func findDefs(tree *source.Tree) (defs []*Def) {
	attributes := map[*source.Node][]*source.Node{}
	tree.Root.Walk(func(n *source.Node) bool {
		var above []*source.Node
		for _, c := range n.NamedChildren() {
			if c.Kind == "attribute_item" {
				above = append(above, c)
			} else if above != nil {
				attributes[c], above = above, nil
			}
		}
		return n.Kind != "block"
	})
	end := 0
	for _, fn := range tree.Functions() {
		if fn.Start < end {
			continue
		}
		d := &Def{Name: fn.Name, Start: fn.Start, End: fn.End}
		if above := attributes[fn.Node]; above != nil {
			d.Start = above[0].Start
		}
		for n := fn.Node; n != nil; n = n.Parent {
			for _, a := range attributes[n] {
				d.Test = d.Test || strings.HasSuffix(a.Text(), "test]") || a.Text() == "#[cfg(test)]"
			}
		}
		defs, end = append(defs, d), fn.End
	}
	return defs
}

// Declares reports whether name means something outside the file's functions.
func (f *File) Declares(name string) bool {
	return f.facts.outer[name] || f.facts.macros[name] != nil || source.IsKeyword(f.Lang, name) ||
		f.Lang.IsC() && source.IsKeyword(lang.CPP, name)
}

// InPackage reports whether another Go file in the same folder contains name.
func (f *File) InPackage(name string) bool {
	return f.Lang == lang.Go && f.project.goNames(f.Path)[name]
}
