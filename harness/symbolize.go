package harness

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/patchbench/patchbench/harness/crash"
)

// Symbolize gives names and lines to the frames of this target's reports, with
// one run of addr2line for each module however many reports there are.
// Frames that it cannot name stay as they are. Nil reports are passed over.
func (t *Target) Symbolize(ctx context.Context, reports ...*crash.Report) error {
	var stacks []*[]crash.Frame
	for _, r := range reports {
		if r == nil {
			continue
		}
		stacks = append(stacks, &r.Frames)
		for i := range r.Related {
			stacks = append(stacks, &r.Related[i].Frames)
		}
	}
	named := map[string]map[uint64][]crash.Frame{} // by module and offset
	for _, stack := range stacks {
		for _, f := range *stack {
			// The system's libraries are slow to read, and never the project's.
			isSystem := strings.Contains(f.Module, "/libc.so") || strings.Contains(f.Module, "/libasan.so")
			if f.Function != "" || f.Module == "" || isSystem {
				continue
			}
			if named[f.Module] == nil {
				named[f.Module] = map[uint64][]crash.Frame{}
			}
			named[f.Module][f.Offset] = nil
		}
	}
	for module, offsets := range named {
		if err := t.lookUp(ctx, module, offsets); err != nil {
			return err
		}
	}
	for _, stack := range stacks {
		var frames []crash.Frame
		for _, f := range *stack {
			if found := named[f.Module][f.Offset]; len(found) > 0 && f.Function == "" {
				frames = append(frames, found...)
			} else {
				frames = append(frames, f)
			}
		}
		*stack = frames
	}
	return nil
}

var fileAndLine = regexp.MustCompile(`^(.*):(\d+)`)

// lookUp fills in the frames at each offset, inlined ones first.
func (t *Target) lookUp(ctx context.Context, module string, offsets map[uint64][]crash.Frame) error {
	var addresses strings.Builder
	for offset := range offsets {
		fmt.Fprintf(&addresses, "%#x\n", offset)
	}
	job := Job{Script: "addr2line -afiCe " + Quote(module), Stdin: strings.NewReader(addresses.String())}
	out, err := t.runTool(ctx, job)
	if err != nil {
		return err
	}
	// Each address is followed by pairs of lines: a function, then its file and line.
	var offset uint64
	for lines := strings.Split(string(out.Stdout), "\n"); len(lines) > 1; lines = lines[1:] {
		if address, err := strconv.ParseUint(lines[0], 0, 64); err == nil {
			offset = address
			continue
		}
		f := crash.Frame{Function: lines[0], Module: module, Offset: offset}
		lines = lines[1:]
		if m := fileAndLine.FindStringSubmatch(lines[0]); m != nil && m[1] != "??" {
			f.File = m[1]
			f.Line, _ = strconv.Atoi(m[2])
		}
		if f.Function != "??" {
			offsets[offset] = append(offsets[offset], f)
		}
	}
	return nil
}
