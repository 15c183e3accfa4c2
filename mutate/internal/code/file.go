// Package code finds the functions of a file and works out what a rewrite must
// know about one: its tree, its variables, its macros and its expressions' effects.
//
// A file is read once. After that each function is analysed on its own text, so
// the cost of a rewrite does not depend on the size of the file.
package code

import (
	"fmt"
	"slices"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/rust"
	"github.com/patchbench/patchbench/internal/source"
)

// A File is a source file with what it and its headers declare.
type File struct {
	Lang   lang.Language
	Path   string
	Source string
	Defs   []*Def // outermost functions, in order
	Style  Style

	project  *Project
	facts    facts
	macros   map[string]*macro // summaries, made on first use
	goFile   *goPackage        // made on first use
	goSource masked            // without the bulk of its tables
}

// A Def is where a function lies in its file. If it is first on its line, it starts with the line.
type Def struct {
	source.Definition
	Line        int  // of Start, from 1
	Lead        int  // where the comments directly above it start, or -1
	Test        bool // a Rust test, or part of a test module
	UnderPragma bool // of OpenMP or OpenACC
}

// Load reads src as the file name of the project.
func (p *Project) Load(name string, src []byte) (*File, error) {
	if lang.Of(name) == "" {
		return nil, fmt.Errorf("%s: not named like a C, C++, Go or Rust file", name)
	}
	if len(src) > source.MaxSize {
		return nil, fmt.Errorf("%s: over the limit of %d MiB", name, source.MaxSize>>20)
	}
	l := source.LanguageOf(name, "", src)
	f := &File{Lang: l, Path: name, Source: string(src), project: p, macros: map[string]*macro{}}
	tokens, comments, short := scan(l, f.Source)
	defs := definitions(l, f.Source, tokens)
	f.Style = readStyle(l, f.Source, tokens.Paired())
	f.facts = readFacts(name, tokens, defs)
	if l.IsC() {
		f.facts = p.withHeaders(name, f.facts)
	}
	if l == lang.Go {
		f.goSource = short
	}
	var tests [][2]int
	if l == lang.Rust {
		tests = rust.Parse(short).TestSpans()
	}
	lines := source.NewLines(f.Source)
	for _, found := range defs {
		d := &Def{Definition: found, Line: lines.At(found.Start), Lead: leadStart(f.Source, comments, found.Start)}
		d.Test = slices.ContainsFunc(tests, func(span [2]int) bool { return span[0] <= d.Start && d.Start < span[1] })
		d.UnderPragma = followsPragma(tokens, tokens.From(d.Start))
		if d.Lead >= 0 {
			d.Start = source.LineStart(f.Source, d.Start)
		}
		f.Defs = append(f.Defs, d)
	}
	return f, nil
}

// definitions lists the outermost functions.
func definitions(l lang.Language, text string, tokens source.Tokens) []source.Definition {
	finder := source.NewFinder(l, text)
	for _, t := range tokens {
		finder.Read(t.Lexeme)
	}
	return slices.DeleteFunc(finder.Definitions(), func(d source.Definition) bool { return d.Nested })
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
