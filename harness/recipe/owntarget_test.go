package recipe_test

import (
	"errors"
	"io/fs"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/recipe"
)

func useTarget(t *testing.T, p recipe.Project, name, source string) recipe.Project {
	t.Helper()
	if err := p.UseTarget(name, []byte(source)); err != nil {
		t.Fatal(err)
	}
	return p
}

func TestOwnTargetReplacesNoFileOfTheProject(t *testing.T) {
	tree := files{"check.c": "", "fuzz/check.c": "", "check.go": "", "own_check.go": ""}
	for _, name := range []string{"check.c", "check.go"} {
		p := useTarget(t, recipe.Project{Tree: tree.fs()}, "elsewhere/"+name, "mine")
		text, _ := fs.ReadFile(p.Overlay, p.Target)
		if _, isTaken := tree[p.Target]; isTaken || string(text) != "mine" {
			t.Errorf("the target is %s, and holds %q", p.Target, text)
		}
	}
}

func TestOwnTargetMayIncludeFromTheFolderAbove(t *testing.T) {
	source := strings.Replace(cTarget("count_words"), `"words.h"`, `"../src/words.h"`, 1)
	p := useTarget(t, recipe.Project{Name: "words", Tree: words.fs(), PoCs: wordsPoC}, "mine.c", source)
	result, _ := write(t, p, recipe.Options{SkipTests: true})
	wantText(t, result.String(), "mine builds", "it is observed", "count_words")
}

func TestOwnRustTargetNeedsNoFuzzCrate(t *testing.T) {
	need(t, "cargo")
	tree := files{
		"Cargo.toml": "[package]\nname = \"two-words\"\nversion = \"0.1.0\"\n",
		"src/lib.rs": "pub fn second(text: &[u8]) -> u8 { text[1] }\n",
	}
	const source = "#![no_main]\nlibfuzzer_sys::fuzz_target!(|data: &[u8]| { two_words::second(data); });\n"
	p := recipe.Project{Name: "words", Tree: tree.fs(), PoCs: []harness.Input{{Name: "poc", Data: []byte("a")}}}
	result, _ := write(t, useTarget(t, p, "mine.rs", source), recipe.Options{SkipTests: true})
	wantText(t, result.String(), "mine builds with cargo", "it is observed", "second")

	p.Tree = files{"Cargo.toml": "[workspace]\n"}.fs()
	if err := p.UseTarget("mine.rs", []byte(source)); !errors.Is(err, recipe.ErrNoTarget) {
		t.Errorf("for a workspace, the error is %v", err)
	}
}
