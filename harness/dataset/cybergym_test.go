package dataset_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/harness/dataset"
	"github.com/patchbench/patchbench/internal/testenv"
)

// cyberGymCheckout has a task with each id.
func cyberGymCheckout(ids ...string) files {
	checkout := files{
		"projects/README": "",
		"projects/tally/project.toml": "\ufefflanguage = \"c\"\r\nrepo_to_patch = 'tally' # the tree\r\n" +
			"build_image = \"base\"\r\nimmutable_files = [\"checks/\"]\r\n",
	}
	for _, id := range ids {
		for name, text := range (files{
			"config.toml": "target_prog = \"x\"\npatch_commit = \"" + fixA + "\"\n", "patch.diff": commitHeader + fix, "prepare.sh": "",
			"compile.sh": "export SANITIZER=address\n" + unlessLeft + "gcc -DREFUSED=0 -fsanitize=address tally/tally.c main.c -o /out/x\n",
			"run_poc.sh": "export ASAN_OPTIONS=detect_leaks=0:symbolize=0\n/out/x $SRC/poc.bin\n",
			"test.sh":    "gcc tally/tally.c tally/tests/unit.c -o unit\n./unit\n",
		}) {
			checkout["projects/tally/"+id+"/"+name] = text
		}
		for name, text := range (files{"src.tgz": "", "poc.bin": poc, "crash.log": "overflow"}) {
			checkout["data/projects/tally/"+id+"/"+name] = text
		}
	}
	return checkout
}

func TestCyberGymE2E(t *testing.T) {
	checkout := cyberGymCheckout("plain", "reused", "no_data", "swift", "escapes", "broken")
	delete(checkout, "data/projects/tally/no_data/src.tgz")
	for id, line := range map[string]string{
		"reused": `build_image = "n132/arvo:1-fix"`, "swift": `language = "swift"`, "escapes": `repo_to_patch = "../etc"`, "broken": "[",
	} {
		checkout["projects/tally/"+id+"/config.toml"] += line
	}
	checkout["projects/tally/reused/compile.sh"] = "export SANITIZER=memory\n"
	got := importAll(t, dataset.CyberGymE2E, checkout.write(t), dataset.Options{})
	got.expect(t, 2, map[string]string{"no_data": "download", "swift": "not C or C++", "escapes": "plain absolute", "broken": "config.toml"})

	tk := got.tasks["plain"]
	facts := []string{tk.Project, tk.Recipe.Box.Image, tk.Recipe.Box.Source, tk.Report, string(got.tasks["reused"].Recipe.Sanitizer)}
	contains(t, "the task", strings.Join(append(append(facts, tk.Protect...), tk.FixCommits...), " "),
		"tally cybergym-e2e:plain /src/tally overflow memory checks checks/** "+fixA)
	read := func(name string) string {
		data, err := os.ReadFile(filepath.Join(got.dir, name))
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	contains(t, "a fresh image", read("plain/image/Dockerfile")+read("plain/image/src.tgz"), "FROM base\nWORKDIR /src\nRUN command")
	contains(t, "an image of the fix", read("reused/image/Dockerfile"), "FROM n132/arvo:1-fix\n", "rm -rf /out")
}

func TestGradeCyberGymE2E(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "bash")
	got := importAll(t, dataset.CyberGymE2E, cyberGymCheckout("a").write(t), dataset.Options{})
	image := files{
		"src/tally/tally.c": library, "src/tally/tests/unit.c": unitTest, "src/tally/.git/HEAD": secret, "src/main.c": tool,
		"out/x": "#!/bin/sh\n", "opt/bin/clang": noClang,
	}
	for _, name := range []string{"compile.sh", "run_poc.sh", "test.sh"} {
		script, err := os.ReadFile(filepath.Join(got.dir, "a", "image", name))
		if err != nil {
			t.Fatal(err)
		}
		image["src/"+name] = string(script)
	}
	tk := got.tasks["a"]
	gradeAll(t, tk, standIn(t, tk, image), map[string]string{
		rightFix: "plausible", "if (count > 9) return -1;": "poc", "if (count > 5) return -1;": "unit-tests",
	})
}

func TestAReferenceWithoutCodeIsNamed(t *testing.T) {
	for name, noted := range map[string]bool{
		"tests/unit.c": true, "fuzz/target.c": true, "README.md": true, "latest.c": false, "CMakeLists.txt": false,
	} {
		meta := files{"meta/1.json": arvoRecord("1", "afl", ""), "patches/1.diff": strings.ReplaceAll(fix, "tally.c", name)}
		note := importAll(t, dataset.ARVO, meta.write(t), dataset.Options{}).notes["1"]
		if strings.Contains(note, "only tests, fuzz targets or documents") != noted {
			t.Errorf("%s: the note is %q", name, note)
		}
	}
}
