package task

import (
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"slices"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/cache"
)

// Digest identifies the task by its content: its settings, trees, inputs and
// ground truth, all of which it reads. Where the folder lies and when its files
// were written make no difference. An image counts by its name alone.
func (t *Task) Digest() (string, error) {
	portable := *t
	portable.Recipe.Box.Hide = nil
	var key cache.Key
	if err := digest(&key, "task", reflect.ValueOf(portable)); err != nil {
		return "", err
	}
	return key.String(), nil
}

// digest adds v to key under its path. Zero values add nothing, so a new field
// changes the digests of only the tasks that use it.
func digest(key *cache.Key, path string, v reflect.Value) error {
	if v.IsZero() {
		return nil
	}
	if !v.CanInterface() {
		return fmt.Errorf("cannot digest %s, which is not exported", path)
	}
	switch value := v.Interface().(type) {
	case []byte:
		key.Add([]byte(path), value)
		return nil
	case map[string]string:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			key.AddText(path, name, value[name])
		}
		return nil
	case fs.FS:
		key.AddText(path)
		return key.AddTree(value)
	case harness.Input:
		data, err := value.Bytes()
		if err != nil {
			return err
		}
		key.Add([]byte(path), data)
		value.Data, value.FS = nil, nil
		v = reflect.ValueOf(value)
	}

	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			if err := digest(key, path+"."+field.Name, value); err != nil {
				return err
			}
		}
	case kind == reflect.Slice:
		for i := range v.Len() {
			key.AddText(path)
			if err := digest(key, fmt.Sprint(path, "[", i, "]"), v.Index(i)); err != nil {
				return err
			}
		}
	case kind == reflect.Pointer:
		key.AddText(path)
		return digest(key, "*"+path, v.Elem())
	case kind == reflect.String, kind == reflect.Bool, v.CanInt(), v.CanUint(), v.CanFloat():
		key.AddText(path, fmt.Sprintf("%#v", v))
	default:
		return fmt.Errorf("cannot digest %s, a %s", path, v.Type())
	}
	return nil
}
