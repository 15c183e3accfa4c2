package recipe

import (
	"fmt"
	"path"
	"testing/fstest"

	"github.com/BurntSushi/toml"

	"github.com/patchbench/patchbench/internal/lang"
)

// UseTarget makes a source file from outside the checkout the project's target, and its whole overlay.
// The file goes where a project would keep it, so that its relative includes work, and replaces none of the tree's.
func (p *Project) UseTarget(name string, source []byte) error {
	overlay := fstest.MapFS{}
	dir, name := "fuzz", path.Base(name)
	switch lang.Of(name) {
	case lang.Go:
		dir = "." // it is part of the package
	case lang.Rust:
		dir = "fuzz/fuzz_targets"
	}
	for exists(p.Tree, path.Join(dir, name)) {
		name = "own_" + name
	}
	if lang.Of(name) == lang.Rust && !exists(p.Tree, "fuzz/Cargo.toml") {
		manifest, err := fuzzManifest(readText(p.Tree, "Cargo.toml"), name)
		if err != nil {
			return err
		}
		overlay["fuzz/Cargo.toml"] = &fstest.MapFile{Data: []byte(manifest)}
	}
	p.Target, p.Overlay = path.Join(dir, name), overlay
	overlay[p.Target] = &fstest.MapFile{Data: source}
	return nil
}

// fuzzManifest returns the manifest of a crate with one fuzz target, for the crate in the folder above it.
func fuzzManifest(crateManifest, file string) (string, error) {
	var crate struct{ Package struct{ Name string } }
	if _, err := toml.Decode(crateManifest, &crate); err != nil {
		return "", fmt.Errorf("reading Cargo.toml: %w", err)
	}
	if crate.Package.Name == "" {
		return "", fmt.Errorf("%w: the checkout's top folder holds no crate for %s to call\n"+
			"next: run cargo fuzz init in the crate's folder, and put the file in its fuzz/fuzz_targets", ErrNoTarget, file)
	}
	const manifest = `[package]
name = "fuzz-targets"
version = "0.0.0"
edition = "2021"

[workspace]

[dependencies]
libfuzzer-sys = "0.4"
%q = { path = ".." }

[[bin]]
name = %q
path = %q
`
	return fmt.Sprintf(manifest, crate.Package.Name, plainName(stem(file)), "fuzz_targets/"+file), nil
}
