package docker_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/docker"
)

// This needs a daemon that already holds the image.
func Example() {
	ctx := context.Background()
	box, err := docker.Sandbox{Image: "gcc:14"}.Open(ctx, harness.Spec{Memory: 1 << 30})
	if err != nil {
		log.Print(err)
		return
	}
	defer box.Close()
	exit, err := box.Run(ctx, harness.Command{Script: "gcc --version", Stdout: os.Stdout})
	fmt.Println(exit.OK(), err)
}

func ExampleSandbox_Open_noImage() {
	_, err := docker.Sandbox{}.Open(context.Background(), harness.Spec{})
	fmt.Println(err)
	// Output: docker: no image: name one in the task or in Sandbox.Image, or choose the local sandbox
}
