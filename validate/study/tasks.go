package study

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/patchbench/patchbench/harness/task"
)

// Tasks returns the task with an id, or an error that wraps [ErrUnknownTask] if
// there is none. It is called from several goroutines.
type Tasks func(id string) (*task.Task, error)

// ErrUnknownTask says that no task has the id that a prediction gives.
var ErrUnknownTask = errors.New("unknown task")

// OpenTasks finds the task folders in dir, or dir itself if it is one. A task is
// known by the id in its task.yaml, and is loaded only when it is asked for.
func OpenTasks(dir string) (Tasks, error) {
	_, names, err := list(dir)
	if err != nil {
		return nil, fmt.Errorf("opening the tasks: %w", err)
	}
	folders := map[string][]string{}
	for _, name := range append([]string{"."}, names...) {
		folder := filepath.Join(dir, name)
		settings, err := os.ReadFile(filepath.Join(folder, "task.yaml"))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		// A broken task goes by its folder's name, and loading it will say what is wrong.
		var head struct{ ID string }
		_ = yaml.Unmarshal(settings, &head)
		id := cmp.Or(head.ID, filepath.Base(folder))
		folders[id] = append(folders[id], folder)
		if name == "." {
			break
		}
	}
	if len(folders) == 0 {
		return nil, fmt.Errorf("%s holds no task: neither it nor a folder in it has a task.yaml", dir)
	}
	return func(id string) (*task.Task, error) {
		switch found := folders[id]; len(found) {
		case 0:
			return nil, fmt.Errorf("%w %q: no task.yaml in %s has that id", ErrUnknownTask, id, dir)
		case 1:
			return task.Load(found[0])
		default:
			return nil, fmt.Errorf("several tasks have the id %q: %s", id, strings.Join(found, ", "))
		}
	}, nil
}
