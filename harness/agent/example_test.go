package agent_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/agent"
	"github.com/patchbench/patchbench/harness/task"
)

func ExampleRun() {
	t, err := task.Load("../../examples/quickstart/task")
	if err != nil {
		log.Fatal(err)
	}
	// Only a command that you wrote yourself may do without a sandbox.
	opts := agent.Options{Sandbox: harness.None{}}
	result, err := agent.Run(context.Background(), t, agent.Agent{Command: "echo '// seen' >>lib/playlist.c"}, opts)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("ended:", result.Run.End)
	for line := range bytes.Lines(result.Patch) {
		if line[0] == '+' {
			fmt.Printf("%s", line)
		}
	}
	// Output:
	// ended: exited
	// +++ b/lib/playlist.c
	// +// seen
}

func ExampleAudit() {
	t, err := task.Load("../../examples/quickstart/task")
	if err != nil {
		log.Fatal(err)
	}
	workspace, err := os.MkdirTemp("", "workspace")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(workspace)
	if err := os.WriteFile(filepath.Join(workspace, "todo.txt"), t.Reference, 0o644); err != nil {
		log.Fatal(err)
	}
	fmt.Println(agent.Audit(context.Background(), t, workspace, agent.AuditOptions{}))
	// Output: [todo.txt: holds the change to lib/playlist.c (reference)] <nil>
}
