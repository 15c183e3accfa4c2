package harness

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/cache"
)

// Most of a cold Go build is the standard library. What a tree imports of it is
// compiled once, in a box that holds no tree, so that the cache folder never
// carries one tree's work into another's box.

// warmGoCache gives the box, which holds a tree, a build cache with the standard packages that the tree needs.
func (b *Builder) warmGoCache(ctx context.Context, box Box, mode Mode) error {
	if mode == ForFuzzing || mode == ForTracing {
		mode = ForReplay // these make no difference to Go's own packages
	}
	// The build may make its own go.mod. A tree that cannot be listed is built cold.
	list, err := Exec(ctx, box, Job{
		Script: `test -f go.mod || export GO111MODULE=off
go list -e -deps -test -f '{{if .Standard}}{{.ImportPath}}{{end}}' ./...`,
		Env:     b.recipe.environment(box.Info(), b.compiler, mode),
		Timeout: b.recipe.Timeouts.Build,
	})
	packages := slices.DeleteFunc(strings.Fields(string(list.Stdout)), func(name string) bool {
		return strings.HasPrefix(name, "vendor/") || strings.Contains("/"+name+"/", "/internal/")
	})
	if err != nil || len(packages) == 0 {
		return err
	}
	packages = append(packages, "os", "reflect", "runtime/debug", "sort") // for the recorder and the fork server
	if b.recipe.Box.OSSFuzz != "" {
		packages = append(packages, "testing") // for compile_go_fuzzer
	}
	slices.Sort(packages)
	script := b.recipe.buildPrefix(mode) + stdScript(slices.Compact(packages), b.recipe.Test != "" && mode == ForReplay)

	var key cache.Key
	key.AddText(b.toolchainKey, script)
	key.AddText(b.recipe.environment(box.Info().withFixedFolders(), b.compiler, mode)...)
	dir := filepath.Join(b.cacheRoot, "go", key.String())
	select {
	case b.warming <- struct{}{}:
		err = cache.Fill(dir, func(partial string) error { return b.compileStd(ctx, script, mode, partial) })
		<-b.warming
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		return err
	}
	return restoreFolder(ctx, box, goCache(box.Info()).in(dir))
}

// stdScript builds a program that imports the packages. Go's test command also vets all that a test imports.
func stdScript(packages []string, tests bool) string {
	program := "package main\n"
	for _, name := range packages {
		program += fmt.Sprintf("import _ %q\n", name)
	}
	script := `cd "$OUT" && go mod init warm && echo ` + Quote(program+"func main() {}") + " > main.go && go build"
	if tests {
		script += " && echo 'package main' > main_test.go && go test"
	}
	return script
}

// compileStd saves into dir whatever the script gets compiled, since Go finds and makes what is missing.
func (b *Builder) compileStd(ctx context.Context, script string, mode Mode, dir string) error {
	box, err := b.sandbox.Open(ctx, b.recipe.Box)
	if err != nil {
		return err
	}
	env := b.recipe.environment(box.Info(), b.compiler, mode)
	out, err := Exec(ctx, box, Job{Script: script, Env: env, Timeout: toolTimeout})
	if err == nil {
		err = toolTrouble(out)
	}
	if err == nil {
		err = saveFolder(ctx, box, goCache(box.Info()).in(dir))
	}
	return errors.Join(err, box.Close())
}
