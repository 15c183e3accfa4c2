package study

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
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
	_, tasks, err := ListTasks(dir)
	return tasks, err
}

// ListTasks is [OpenTasks] for several folders, and also returns the ids, sorted.
func ListTasks(dirs ...string) ([]string, Tasks, error) {
	folders := map[string][]string{}
	for _, dir := range dirs {
		if err := findTasks(dir, folders); err != nil {
			return nil, nil, err
		}
	}
	return slices.Sorted(maps.Keys(folders)), func(id string) (*task.Task, error) {
		switch found := folders[id]; len(found) {
		case 0:
			return nil, fmt.Errorf("%w %q: no task.yaml in %s has that id", ErrUnknownTask, id, some(dirs))
		case 1:
			return task.Load(found[0])
		default:
			return nil, fmt.Errorf("several tasks have the id %q: %s", id, strings.Join(found, ", "))
		}
	}, nil
}

// findTasks adds the task folders of dir to those of each id.
func findTasks(dir string, folders map[string][]string) error {
	_, names, err := list(dir)
	if err != nil {
		return fmt.Errorf("opening the tasks: %w", err)
	}
	found := false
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
		folders[id], found = append(folders[id], folder), true
		if name == "." {
			break
		}
	}
	if !found {
		return fmt.Errorf("%s holds no task: neither it nor a folder in it has a task.yaml", dir)
	}
	return nil
}
