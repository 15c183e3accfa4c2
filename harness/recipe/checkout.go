package recipe

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/shell"
)

// candidates returns the targets that may be the one wanted. A later commit's file
// can break a Go package or a crate, so those count only if the tree has none.
func (x *index) candidates() []target {
	isOwn := func(t target) bool { return exists(x.Tree, t.source) || exists(x.Overlay, t.source) }
	hasOwn := slices.ContainsFunc(x.targets, isOwn)
	isRisky := func(t target) bool { return hasOwn && !isOwn(t) && !t.language().IsC() }
	return slices.DeleteFunc(slices.Clone(x.targets), isRisky)
}

// wanted returns the targets to build.
func (x *index) wanted() ([]target, error) {
	if len(x.targets) == 0 {
		return x.fileReaders()
	}
	if x.Target == "" {
		return x.candidates(), nil
	}
	if found := x.named(x.Target); len(found) > 0 {
		return found, nil
	}
	return nil, fmt.Errorf("%w named %s; there are %s", ErrNoTarget, x.Target, list(targetNames(x.targets)))
}

// maxPrograms is the most programs of a project that a PoC is tried on.
const maxPrograms = 16

// fileReaders returns the programs that may stand in for a fuzz target. Only a PoC can tell which one does.
func (x *index) fileReaders() ([]target, error) {
	var programs []target
	var sources []string
	for _, name := range x.names {
		if !cSource.MatchString(name) || foreign.MatchString(name) {
			continue
		}
		if text := x.read(name); cMain.MatchString(text) && strings.Contains(text, "argv[") {
			programs = append(programs, target{name: plainName(strings.TrimSuffix(name, path.Ext(name))), source: name})
			sources = append(sources, name)
		}
	}
	if len(programs) > 0 && len(programs) <= maxPrograms && len(x.PoCs) > 0 && x.Target == "" {
		return programs, nil
	}
	next := "name the project's OSS-Fuzz folder, or a target of your own, or the target tests to make tasks from failing tests"
	if len(programs) > 0 {
		next += ", or as the target a program that reads a file: " + list(sources)
	}
	return nil, fmt.Errorf("%w: no file defines LLVMFuzzerTestOneInput, a Go FuzzXxx or a fuzz_target!\nnext: %s",
		ErrNoTarget, next)
}

// planCheckout returns a plan for each of the tree's own build systems, likeliest first.
func (x *index) planCheckout(overlay fstest.MapFS) ([]plan, error) {
	targets, err := x.wanted()
	if err != nil {
		return nil, err
	}
	var languages []lang.Language
	for _, t := range targets {
		languages = append(languages, t.language())
		if t.language().IsC() {
			languages = append(languages, lang.C, lang.CPP)
		}
	}
	language := x.language(languages...)
	targets = slices.DeleteFunc(targets, func(t target) bool {
		return t.language() != language && (!t.language().IsC() || !language.IsC())
	})

	var plans []plan
	for _, s := range x.systems(language, buildDir) {
		p := plan{how: s.name, language: language, folder: plainName(x.Name), tests: s.tests, targets: targetNames(targets)}
		p.ownMain = language.IsC() && slices.ContainsFunc(targets, func(t target) bool { return !cEntry.MatchString(x.read(t.source)) })
		p.fetches = append(x.submoduleFetches(), x.packageFetches(language)...)
		p.build = func(name string) (string, fstest.MapFS) {
			lines := slices.Concat([]string{"set -e"}, x.versionStep(language), s.build)
			var built []target
			for _, t := range targets {
				switch name {
				case "":
					built, lines = append(built, t), append(lines, "( "+x.command(t, s)+" ) || true")
				case t.name:
					built, lines = append(built, t), slices.Concat(lines, []string{x.command(t, s)}, x.dictionaryStep(t))
				}
			}
			script := strings.Join(lines, "\n") + "\n"
			return script, x.carry(overlay, built, script)
		}
		plans = append(plans, p)
	}
	return plans, nil
}

func targetNames(targets []target) (names []string) {
	for _, t := range targets {
		names = append(names, t.name)
	}
	return names
}

var goConstraint = regexp.MustCompile(`(?m)^//(?:go:build| \+build) (\w*fuzz\w*)`)

// command returns the command that makes a target's program in $OUT, once the system has built the library.
func (x *index) command(t target, s system) string {
	switch t.language() {
	case lang.Go:
		module := x.nearest("go.mod", t.source)
		words := []string{"compile_go_fuzzer", "./" + path.Dir(strings.TrimPrefix(t.source, module+"/")), t.function, t.name}
		words[1] = strings.TrimSuffix(words[1], "/.")
		if m := goConstraint.FindStringSubmatch(x.read(t.source)); m != nil && m[1] != "gofuzz" {
			words = append(words, m[1])
		}
		if module != "." {
			return fmt.Sprintf("(cd %s && %s)", shell.Quote(module), shell.Join(words))
		}
		return shell.Join(words)
	case lang.Rust:
		crate := shell.Quote(x.nearest("Cargo.toml", t.source))
		return fmt.Sprintf("cargo fuzz build --fuzz-dir %s --target-dir $WORK/cargo %s\n", crate, t.name) +
			fmt.Sprintf("cp $WORK/cargo/*/release/%s $OUT/", t.name)
	}
	return shell.Join(slices.Concat([]string{"link_fuzz_target", t.name, t.source}, s.sources))
}

var asksGit = regexp.MustCompile(`(?i)git\S* +(describe|rev-parse|log)|git-version-gen|vcs_tag`)

// versionStep gives the build a repository if it asks one for a version.
func (x *index) versionStep(language lang.Language) []string {
	asks := func(name string) bool { return lang.IsBuildFile(name) && asksGit.MatchString(x.read(name)) }
	if language.IsC() && slices.ContainsFunc(x.names, asks) {
		return []string{"git_stand_in"}
	}
	return nil
}

// dictionaryStep puts the dictionary that is named for the target, or the only one beside it, where fuzzing looks.
func (x *index) dictionaryStep(t target) []string {
	var found []string
	for _, name := range slices.Concat(x.names, x.others) {
		if path.Ext(name) == ".dict" && path.Dir(name) == path.Dir(t.source) {
			found = append(found, name)
		}
	}
	if len(found) > 1 {
		found = slices.DeleteFunc(found, func(name string) bool { return !slices.Contains(x.named(stem(name)), t) })
	}
	if len(found) != 1 {
		return nil
	}
	return []string{fmt.Sprintf("cp %s $OUT/%s.dict", shell.Quote(found[0]), t.name)}
}
