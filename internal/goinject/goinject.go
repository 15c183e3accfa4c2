// Package goinject holds the code that the harness adds to a Go program: a fork server and
// a tracer. Both follow harness/csrc/protocol.h, and compile under any version in go.mod.
package goinject

import (
	_ "embed"
	"strings"
)

//go:embed serve.go.txt
var serve string

// An Addition is code for a file that already exists. It moves none of that file's lines.
type Addition struct {
	Imports      string // goes just after the package's name
	Declarations string // goes at the end
}

// Server returns the function Serve and what it needs, with prefix before every name.
func Server(prefix string) Addition { return addition(serve, prefix) }

// addition splits a Go file whose names, those of its imports too, begin with "patchbench".
func addition(file, prefix string) Addition {
	_, rest, _ := strings.Cut(strings.ReplaceAll(file, "patchbench", prefix), "import (\n")
	imports, declarations, _ := strings.Cut(rest, "\n)\n")
	return Addition{"; import (" + strings.ReplaceAll(imports, "\n", ";") + ")", declarations}
}
