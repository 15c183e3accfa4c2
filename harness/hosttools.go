package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// hostTools is a language's toolchain on the host, which often lives in a home folder.
type hostTools struct {
	folders       []string // to show, read-only
	bins          []string // to put first on PATH
	env           []string
	cargoRegistry string
}

func findHostTools(ctx context.Context, language string) (hostTools, error) {
	var t hostTools
	switch language {
	case "go":
		paths, err := askTool(ctx, "go", "env", "GOROOT", "GOMODCACHE")
		if err != nil {
			return t, err
		}
		t.folders, t.bins = paths, []string{filepath.Join(paths[0], "bin")}
		t.env = []string{"GOMODCACHE=" + paths[len(paths)-1]}
	case "rust":
		paths, err := askTool(ctx, "rustc", "--print", "sysroot")
		if err != nil {
			return t, err
		}
		home := os.Getenv("CARGO_HOME")
		if home == "" {
			home = filepath.Join(os.Getenv("HOME"), ".cargo")
		}
		// The rest of Cargo's home holds credentials.
		t.cargoRegistry = filepath.Join(home, "registry")
		t.folders, t.bins = append(paths, t.cargoRegistry), []string{filepath.Join(paths[0], "bin")}
	}
	t.folders = slices.DeleteFunc(t.folders, func(dir string) bool { return !exists(dir) })
	return t, nil
}

// askTool returns the lines that a toolchain's program prints.
func askTool(ctx context.Context, program string, args ...string) ([]string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = "/" // away from any project that pins another version
	out, err := cmd.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return nil, fmt.Errorf("the task needs %s: install it and put it on PATH, or use an image that has it: %w",
			program, err)
	}
	if failure, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w: %s", err, lastLines(failure.Stderr))
	}
	if err != nil {
		return nil, fmt.Errorf("asking %s where it is installed: %w", program, err)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n"), nil
}

// environment prepares the home folder, which commands see at home, and returns their variables.
func (t hostTools) environment(path, hostHome, home string) ([]string, error) {
	if exists(t.cargoRegistry) {
		cargo := filepath.Join(hostHome, ".cargo")
		if err := os.Mkdir(cargo, 0o755); err != nil {
			return nil, err
		}
		if err := os.Symlink(t.cargoRegistry, filepath.Join(cargo, "registry")); err != nil {
			return nil, err
		}
	}
	path = strings.Join(append(slices.Clone(t.bins), path), ":")
	return append([]string{"PATH=" + path, "HOME=" + home, "LANG=C.UTF-8", "TZ=UTC0"}, t.env...), nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
