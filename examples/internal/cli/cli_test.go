package cli_test

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/patchbench/patchbench/examples/internal/cli"
)

func TestASecondInterruptEndsAProgramThatIsStuck(t *testing.T) {
	if os.Getenv("TEST_STUCK") != "" {
		cli.Main("stuck", func(ctx context.Context) (int, error) {
			fmt.Println("started")
			<-ctx.Done()
			fmt.Println("interrupted")
			time.Sleep(time.Hour)
			return cli.Success, nil
		})
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), "TEST_STUCK=1")
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if err := cmd.Process.Signal(os.Interrupt); err != nil {
			t.Fatal(err)
		}
	}
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != cli.Trouble {
		t.Errorf("it ended with %v", err)
	}
}
