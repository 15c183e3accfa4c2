// Package sandboxflag is the -sandbox flag of the example programs that run code.
package sandboxflag

import (
	"errors"
	"flag"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/docker"
)

// A Choice holds the flags' values.
type Choice struct {
	name, image string
	readOnly    []string
	prepare     bool
}

// Register defines -sandbox, -image, -ro and -prepare.
func Register() *Choice {
	c := &Choice{}
	const usage = "where code runs: `local|docker|none` (default docker if the task names an image, else local)"
	flag.Func("sandbox", usage, func(name string) error {
		if name != "local" && name != "docker" && name != "none" {
			return errors.New("choose local, docker or none")
		}
		c.name = name
		return nil
	})
	flag.StringVar(&c.image, "image", "", "the Docker `image` for tasks that name none")
	flag.Func("ro", "a host `folder` to show in the sandbox, read-only; may be repeated", func(dir string) error {
		c.readOnly = append(c.readOnly, dir)
		return nil
	})
	flag.BoolVar(&c.prepare, "prepare", false, "let a recipe's prepare command run, once, with the network")
	return c
}

// For returns the sandbox for a recipe.
func (c *Choice) For(recipe harness.Recipe) harness.Sandbox {
	switch {
	case c.name == "none":
		return harness.None{AllowPrepare: c.prepare}
	case c.name == "docker", c.name == "" && recipe.Box.Image+c.image != "":
		return docker.Sandbox{Image: c.image, ReadOnly: c.readOnly, AllowPrepare: c.prepare}
	}
	return harness.Local{ReadOnly: c.readOnly, AllowPrepare: c.prepare}
}
