package mine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/patchbench/patchbench/harness/crash"
	"github.com/patchbench/patchbench/internal/cache"
	"github.com/patchbench/patchbench/internal/tree"
)

// A sighting is an input, and the crash that it was last seen to give.
type sighting struct {
	input []byte
	crash *crash.Report
}

func sightingsOf(inputs [][]byte) (seen []sighting) {
	for _, in := range inputs {
		seen = append(seen, sighting{input: in})
	}
	return seen
}

func inputsIn(seen []sighting) (inputs [][]byte) {
	for _, s := range seen {
		inputs = append(inputs, s.input)
	}
	return inputs
}

// split parts inputs by whether they crash a commit. With none, it builds nothing.
func (f *finder) split(ctx context.Context, commit string, seen []sighting) (crashing, clean []sighting, err error) {
	if len(seen) == 0 {
		return nil, nil, nil
	}
	reports, err := f.run(ctx, commit, inputsIn(seen))
	for i, r := range reports {
		if r != nil {
			crashing = append(crashing, sighting{seen[i].input, r})
		} else {
			clean = append(clean, seen[i])
		}
	}
	return crashing, clean, err
}

// run returns the crash of each input on a commit, or nil where there is none that is looked for.
func (f *finder) run(ctx context.Context, commit string, inputs [][]byte) ([]*crash.Report, error) {
	probe := func(ctx context.Context, v Version, inputs [][]byte) ([]*crash.Report, error) {
		reports, err := f.opts.Probe(ctx, v, inputs)
		if err == nil && len(reports) != len(inputs) {
			return nil, fmt.Errorf("the probe gave %d results for %d inputs", len(reports), len(inputs))
		}
		for i, r := range reports {
			if r == nil || r.IsLeak() || r.Kind == crash.KindTimeout || r.Kind == crash.KindOutOfMemory {
				reports[i] = nil
			} else {
				reports[i] = &crash.Report{Tool: r.Tool, Kind: r.Kind, Access: r.Access, Frames: r.Frames}
			}
		}
		return reports, err
	}
	return ask(ctx, f, "trying", commit, "", inputs, probe)
}

// ask calls a probe or a fuzzer, unless the cache has its answer.
func ask[T any](ctx context.Context, f *finder, doing, commit, more string, inputs [][]byte,
	call func(context.Context, Version, [][]byte) ([]T, error),
) ([]T, error) {
	var key cache.Key
	key.AddText(f.opts.Key, doing, commit, more)
	key.Add(inputs...)
	file := filepath.Join(f.opts.Cache, key.String()+".json")
	var answer struct {
		Results []T
		Unbuilt bool
	}
	if f.opts.Cache != "" && readJSON(file, &answer) && ctx.Err() == nil {
		if answer.Unbuilt {
			return nil, ErrUnbuilt
		}
		return answer.Results, nil
	}
	files, err := f.repo.Tree(ctx, commit)
	if err != nil {
		return nil, err
	}
	if f.opts.Progress != nil {
		f.opts.Progress(fmt.Sprintf("%s %.7s; bugs so far: %d", doing, commit, len(f.Bugs)))
	}
	answer.Results, err = call(ctx, Version{commit, files}, inputs)
	switch answer.Unbuilt = errors.Is(err, ErrUnbuilt); {
	case ctx.Err() != nil: // what an interrupted build found cannot be trusted
		return nil, ctx.Err()
	case err != nil && !answer.Unbuilt:
		return nil, fmt.Errorf("%s %.7s: %w", doing, commit, err)
	case f.opts.Cache != "" && (err == nil || commit != f.head): // the user must see each time why the head does not build
		if err := writeJSON(file, answer); err != nil {
			return nil, err
		}
	}
	return answer.Results, err
}

// readJSON reports whether the file could be read. One that is missing or damaged is made again.
func readJSON[T any](file string, into *T) bool {
	data, err := os.ReadFile(file)
	return err == nil && json.Unmarshal(data, into) == nil
}

func writeJSON[T any](file string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return writeFile(file, data)
}

func writeFile(file string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		return err
	}
	return tree.WriteFile(file, data)
}
