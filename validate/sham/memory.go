package sham

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/source"
)

var (
	fileAndLine = regexp.MustCompile(`([^\s():]+\.\w+):(\d+)`)
	allocator   = regexp.MustCompile(`(?i)alloc(?:ate)?$|^make$`)
	releaser    = regexp.MustCompile(`(?i)free|dealloc|delete|destroy|release`)
)

// reported returns every place that the report names: it has the stacks that allocated and freed, too.
func (g *generator) reported() (sites []site) {
	for _, m := range fileAndLine.FindAllStringSubmatch(g.Crash.Text, -1) {
		line, _ := strconv.Atoi(m[2])
		if s, ok := g.locate(m[1], line); ok {
			sites = append(sites, s)
		}
	}
	return sites
}

// paddings enlarges, file by file, every allocation; and apart from that, every array.
func (g *generator) paddings() {
	var done []*sourceFile
	for _, s := range slices.Concat(g.stack, g.reported(), g.fixSites()) {
		if slices.Contains(done, s.sourceFile) {
			continue
		}
		done = append(done, s.sourceFile)
		var allocations, arrays []*source.Node
		for n := range s.Root.Preorder() {
			switch {
			case allocator.MatchString(calleeOf(n)):
				args := n.Child("arguments").NamedChildren()
				if s.Language == lang.Go && (len(args) != 2 || args[0].Kind != "slice_type") {
					continue
				}
				allocations = append(allocations, args[max(0, len(args)-1):]...)
			case n.Field == "length" && n.Parent.Is("new_declarator"):
				allocations = append(allocations, n)
			case n.Field == "size" && n.Parent.Is("array_declarator"),
				n.Field == "length" && n.Parent.Is("array_type", "array_expression"):
				arrays = append(arrays, n)
			}
		}
		for _, sizes := range [][]*source.Node{allocations, arrays} {
			var variants [][]patch.Change
			for _, room := range []string{"16", "4096"} {
				var edits []edit
				for _, n := range sizes {
					edits = append(edits, replace(n, "("+n.Text()+") + "+room))
				}
				variants = append(variants, s.with(edits...))
			}
			g.add(Padded, s.path, false, variants...)
		}
	}
}

// deletedFrees removes each release that the report names.
func (g *generator) deletedFrees() {
	if !strings.Contains(g.Crash.Kind, "free") {
		return
	}
	for _, s := range slices.Concat(g.stack, g.reported()) {
		statement := s.statement()
		if statement == nil {
			continue
		}
		for _, n := range head(statement) {
			if n.Kind == "delete_expression" || releaser.MatchString(calleeOf(n)) {
				g.add(FreeDeleted, s.fn.Name, s.atCrash, s.with(replace(n, "(void)0")))
			}
		}
	}
}
