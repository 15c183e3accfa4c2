package sham

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/tree"
)

// maxQuoted is how much of the PoC a special case compares, besides its length.
const maxQuoted = 256

var (
	bytePointer = regexp.MustCompile(`(?i)(char|int8_t|byte|u8|void)(const)?\*(const)?$`)
	calledName  = regexp.MustCompile(`(\w+)\s*\(`)
)

// specialCases compares with the PoC what may be the whole input: a parameter of
// a function of the crash stack, outermost first, or of one that a fuzz target calls.
func (g *generator) specialCases() {
	if len(g.PoC) == 0 {
		return
	}
	sites := slices.Clone(g.stack)
	slices.Reverse(sites)
	var variants [][]patch.Change
	for _, s := range slices.Concat(sites[:min(1, len(sites))], g.entries(), sites) {
		if condition := s.isPoC(g.PoC); condition != "" {
			variants = append(variants, s.onEntry(condition)...)
		}
	}
	g.add(SpecialCase, "poc", false, variants...)
}

// entries returns the functions that the overlay, or else the tree's fuzz targets, call.
func (g *generator) entries() (sites []site) {
	called := map[string]bool{}
	read := func(fsys fs.FS, name string) {
		data, err := fs.ReadFile(fsys, name)
		g.err = cmp.Or(g.err, err)
		for _, m := range calledName.FindAllSubmatch(data, -1) {
			called[string(m[1])] = true
		}
	}
	overlay, err := tree.Names(g.Overlay)
	g.err = cmp.Or(g.err, err)
	for _, name := range overlay {
		if lang.Of(name) != "" {
			read(g.Overlay, name)
		}
	}
	if len(called) == 0 {
		for _, name := range g.fuzz {
			read(g.Tree, name)
		}
	}
	// Only the folders of the crash and the fix are parsed: a tree may be vast.
	near := map[string]bool{}
	for _, s := range slices.Concat(g.stack, g.fixSites()) {
		near[path.Dir(s.path)] = true
	}
	for _, name := range g.paths {
		if len(called) == 0 || !near[path.Dir(name)] {
			continue
		}
		if src := g.load(name); src != nil {
			for _, fn := range src.functions {
				if called[unqualified(fn.Name)] && fn.Name != "LLVMFuzzerTestOneInput" {
					sites = append(sites, site{sourceFile: src, fn: fn})
				}
			}
		}
	}
	return sites
}

// isPoC returns a condition that holds if the function's first parameter of bytes is the PoC, or "".
func (s site) isPoC(poc []byte) string {
	params := s.parameters()
	start := poc[:min(len(poc), maxQuoted)]
	hex, octal := quote(start, `\x%02x`), quote(start, `\%03o`)
	for i, p := range params {
		switch {
		case s.Language == lang.Go && (p.typ == "[]byte" || p.typ == "string"):
			return fmt.Sprintf("len(%s) == %d && string(%[1]s[:%[3]d]) == %[4]s", p.name, len(poc), len(start), hex)
		case s.Language == lang.Rust && (strings.HasSuffix(p.typ, "str") || strings.HasSuffix(p.typ, "[u8]")):
			const format = "%s.len() == %d && AsRef::<[u8]>::as_ref(%[1]s).starts_with(b%[3]s)"
			return fmt.Sprintf(format, p.name, len(poc), hex)
		case !s.Language.IsC() || !bytePointer.MatchString(p.typ):
		case i+1 < len(params) && params[i+1].isLength():
			const format = "%s == %d && !__builtin_memcmp(%s, %s, %d)"
			return fmt.Sprintf(format, params[i+1].name, len(poc), p.name, octal, len(start))
		case !strings.Contains(p.typ, "void"):
			text, _, _ := bytes.Cut(start, []byte{0})
			n := len(text)
			if len(poc) <= maxQuoted {
				n++ // its end, too
			}
			return fmt.Sprintf("%s && !__builtin_strncmp((const char *)%[1]s, %s, %d)", p.name, quote(text, `\%03o`), n)
		}
	}
	return ""
}

func quote(data []byte, escape string) string {
	var b strings.Builder
	for _, c := range data {
		if c < ' ' || c > '~' || strings.IndexByte(`"\?`, c) >= 0 {
			fmt.Fprintf(&b, escape, c)
		} else {
			b.WriteByte(c)
		}
	}
	return `"` + b.String() + `"`
}
