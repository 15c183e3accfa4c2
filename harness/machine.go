package harness

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/patchbench/patchbench/harness/crash"
)

// The free space, in KiB, below which a disk is full, and may have been while a command ran.
const (
	fullDisk  = 1 << 10 // as in csrc/runner.c
	shortDisk = 1 << 20
)

// machineFault returns an error if the machine is to blame for how a command went.
// Tests may print of a full disk on purpose, so their word is not trusted.
func (t *Target) machineFault(ctx context.Context, out Output, trusted bool) error {
	for _, log := range [][]byte{out.Stderr, out.Stdout} {
		if line := crash.StartupFailure(log); line != "" {
			return fmt.Errorf("the sanitizer could not start: %s", line)
		}
	}
	df, err := t.Exec(ctx, Job{Script: `set -- $(df -Pk . | tail -n 1); test "$2" -gt 0 && echo "$4"`})
	if err != nil {
		return err
	}
	free, unknown := strconv.Atoi(strings.TrimSpace(string(df.Stdout)))
	if unknown == nil && free < fullDisk || mentionsFullDisk(out) && (trusted || free < shortDisk) ||
		mentions(out, "Killed signal terminated program", "unable to execute command: Killed", "isk quota exceeded") {
		return fmt.Errorf("the machine ran out of disk space or memory:\n%s", out.Tail())
	}
	return nil
}

func mentionsFullDisk(out Output) bool { return mentions(out, "o space left on device") }

func mentions(out Output, signs ...string) bool {
	return slices.ContainsFunc(signs, func(sign string) bool {
		return bytes.Contains(out.Stderr, []byte(sign)) || bytes.Contains(out.Stdout, []byte(sign))
	})
}
