package recipe_test

import (
	"testing"

	"github.com/patchbench/patchbench/harness/recipe"
)

func TestRecipeOfTestsAloneTakesTheProjectsScript(t *testing.T) {
	need(t, "cmake", "bash")
	tree := words.with(files{
		"CMakeLists.txt":       "cmake_minimum_required(VERSION 3.10)\nproject(words C)\nadd_executable(t tests/test_words.c src/words.c)\n",
		"scripts/run-tests.sh": "./t && printf 'ok 1 - words\\n1..1\\n'\n",
	})
	result, made := write(t, recipe.Project{Name: "words", Tree: tree.fs(), Target: "tests"}, recipe.Options{})
	wantText(t, made.Recipe.Test, "scripts/run-tests.sh")
	if made.Recipe.Run != made.Recipe.Test || !made.Recipe.CrashOnExitCode || made.TestFormat != "tap" {
		t.Errorf("%+v\n%v", made.Recipe, result)
	}
}
