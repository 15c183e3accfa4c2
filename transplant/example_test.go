package transplant_test

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/patchbench/patchbench/transplant"
)

func ExampleRepo_Newest() {
	dir := repoOf(
		"int full(int used) {\n\treturn used > CAP;\n}\n",      // the bug
		"int full(int used) {\n\treturn used >= CAP;\n}\n",     // its fix: HEAD~2
		"bool full(size_t used) {\n\treturn used >= CAP;\n}\n", // a tidying: HEAD~1
		"bool full(void) {\n\treturn false; // it grows\n}\n",  // a rewrite: HEAD
	)
	defer os.RemoveAll(dir)

	// A real probe builds trial.Tree and runs the crashing input trial.Runs times.
	probe := func(_ context.Context, trial transplant.Trial) (transplant.Observation, error) {
		seen := transplant.Observation{Runs: trial.Runs}
		code, err := fs.ReadFile(trial.Tree, "ring.c")
		if bytes.Contains(code, []byte("used > CAP")) {
			seen.Same = trial.Runs
		}
		return seen, err
	}

	ctx := context.Background()
	repo, err := transplant.OpenRepo(ctx, dir)
	if err != nil {
		log.Fatal(err)
	}
	defer repo.Close()
	fix, err := repo.Fix(ctx, "HEAD~2")
	if err != nil {
		log.Fatal(err)
	}
	result, err := repo.Newest(ctx, fix, probe, transplant.SearchOptions{})
	if err != nil {
		log.Fatal(err)
	}
	tidying, _ := repo.Resolve(ctx, "HEAD~1")
	code, _ := fs.ReadFile(result.Vulnerable, "ring.c")
	fmt.Printf("newest is the tidying: %t\n%s", result.Commit == tidying, code)
	// Output:
	// newest is the tidying: true
	// bool full(size_t used) {
	// 	return used > CAP;
	// }
}

// repoOf makes a repository with a commit for each version of ring.c.
func repoOf(versions ...string) string {
	dir, err := os.MkdirTemp("", "ring")
	if err != nil {
		log.Fatal(err)
	}
	git := func(args ...string) {
		cmd := exec.Command("git", append([]string{"-C", dir, "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
		if out, err := cmd.CombinedOutput(); err != nil {
			log.Fatalf("git %v: %v\n%s", args, err, out)
		}
	}
	git("init", "-q")
	for _, text := range versions {
		if err := os.WriteFile(filepath.Join(dir, "ring.c"), []byte(text), 0o644); err != nil {
			log.Fatal(err)
		}
		git("add", "ring.c")
		git("commit", "-q", "-m", "Change ring.c")
	}
	return dir
}
