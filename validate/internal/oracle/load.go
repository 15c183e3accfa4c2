package oracle

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/cache"
	"github.com/patchbench/patchbench/internal/tree"
)

// Options adjust [Load].
type Options struct {
	// Once says that the oracle serves one grader, and is not kept in the cache.
	Once bool
	// Progress is called as each step of a recording begins.
	Progress func(step string)
}

// Load opens the oracle of a subject whose toolchain is found, and records it first if the cache has none that can
// be read. The caller must close it.
func Load(ctx context.Context, s *Subject, opts Options) (o *Oracle, err error) {
	root, err := cache.Root(s.opts.CacheDir)
	if err != nil {
		return nil, err
	}
	family, ids, err := s.key()
	if err != nil {
		return nil, fmt.Errorf("reading the task: %w", err)
	}
	var whole cache.Key
	whole.AddText(append([]string{family}, ids...)...)
	key, parent := whole.String(), filepath.Join(root, "oracles")
	newest := filepath.Join(root, "newest-oracles", family, "key")
	record := func(dir string) error {
		r := recorder{Subject: s, progress: opts.Progress, oracle: Oracle{IDs: ids}}
		if name, err := os.ReadFile(newest); err == nil {
			if done, err := r.extend(ctx, filepath.Join(parent, string(name)), dir); done || err != nil {
				return err
			}
		}
		return r.recordWhole(ctx, dir)
	}
	if !opts.Once {
		return fill(s, filepath.Join(parent, key), func(dir string) error {
			if err := record(dir); err != nil {
				return err
			}
			return tree.WriteFile(newest, []byte(key))
		})
	}
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, err
	}
	temp, err := tree.NewTemp(parent, ".passing-")
	if err != nil {
		return nil, err
	}
	if o, err = fill(s, filepath.Join(temp.Dir, key), record); err != nil {
		return nil, errors.Join(err, temp.Close())
	}
	o.temp = temp
	return o, nil
}

// fill records the oracle into dir unless it is there, and once more if what is there is damaged.
func fill(s *Subject, dir string, record func(dir string) error) (*Oracle, error) {
	for retried := false; ; retried = true {
		if err := cache.Fill(dir, record); err != nil {
			return nil, err
		}
		o, err := open(s, dir)
		if err == nil || retried {
			return o, err
		}
		if err := os.RemoveAll(dir); err != nil {
			return nil, err
		}
	}
}

func open(s *Subject, dir string) (*Oracle, error) {
	data, err := os.ReadFile(filepath.Join(dir, oracleFile))
	if err != nil {
		return nil, err
	}
	o := &Oracle{subject: s, dir: dir}
	if err := json.Unmarshal(data, o); err != nil {
		return nil, err
	}
	if len(o.Main) != len(o.IDs) || len(o.IDs) == 0 {
		return nil, errors.New("the cached oracle is incomplete")
	}
	o.store, err = openStore(filepath.Join(dir, storeFile), slices.Concat(o.Main, o.Second))
	return o, err
}

// Touch tells the cache that the oracle is still in use.
func (o *Oracle) Touch() { cache.Touch(o.dir) }

// Close frees the oracle.
func (o *Oracle) Close() error {
	err := o.store.file.Close()
	if o.temp != nil {
		err = errors.Join(err, o.temp.Close())
	}
	return err
}

// version changes whenever a cached oracle would be read or judged differently.
const version = "5"

// key digests everything that the oracle depends on: each input by itself, and all but the corpora as the family.
func (s *Subject) key() (family string, ids []string, err error) {
	t := *s.Task
	t.ID, t.Project, t.Report, t.Labels, t.PoCs = "", "", "", nil, s.PoCs
	t.Tree, t.Overlay, t.Crashing, t.Benign = nil, nil, nil, nil
	t.Controls = s.passControls()
	rest, err := t.Digest()
	if err != nil {
		return "", nil, err
	}
	files, err := s.Main.Builder.Digest(s.base)
	if err != nil {
		return "", nil, err
	}
	for corpus, inputs := range [][]harness.Input{s.PoCs, s.Crashing, s.Benign} {
		for _, in := range inputs {
			data, err := in.Bytes()
			if err != nil {
				return "", nil, err
			}
			var key cache.Key
			key.Add(fmt.Append(nil, corpus, in.Fresh, in.Timeout), []byte(in.Name), data)
			ids = append(ids, key.String())
		}
	}
	var key cache.Key
	key.AddText(version, cache.LibraryVersion(), s.Main.Builder.Fingerprint()+s.prepared, rest, files, strconv.FormatBool(s.clean))
	return key.String(), ids, nil
}

func (s *Subject) passControls() []task.Control {
	return slices.DeleteFunc(slices.Clone(s.Controls), func(c task.Control) bool { return !c.MustPass() })
}
