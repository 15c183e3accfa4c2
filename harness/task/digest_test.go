package task_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"testing/fstest"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
)

func digestOf(t *testing.T, of *task.Task) string {
	t.Helper()
	digest, err := of.Digest()
	if err != nil {
		t.Fatal(err)
	}
	return digest
}

// varyFields gives each field in and below v two values in turn, and calls visit for each.
func varyFields(t *testing.T, path string, v reflect.Value, visit func(path string)) {
	defer v.SetZero()
	switch v.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.Type == reflect.TypeFor[fs.FS]() && v.Type() == reflect.TypeFor[harness.Input]() {
				continue // another place for Data
			}
			varyFields(t, path+"."+field.Name, value, visit)
		}
		return
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		varyFields(t, path+"[0]", v.Index(0), visit)
		return
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		varyFields(t, path, v.Elem(), visit)
		return
	case reflect.Bool:
		v.SetBool(true)
		visit(path)
		return
	}
	for _, text := range []string{"a", "b"} {
		var value reflect.Value
		switch v.Kind() {
		case reflect.Interface:
			value = reflect.ValueOf(fstest.MapFS{"file": {Data: []byte(text)}})
		case reflect.Map:
			value = reflect.ValueOf(map[string]string{"name": text})
		case reflect.String:
			value = reflect.ValueOf(text)
		default:
			value = reflect.ValueOf(text[0])
		}
		if !value.CanConvert(v.Type()) {
			t.Fatalf("%s is a %s: teach Digest and this test to read one", path, v.Type())
		}
		v.Set(value.Convert(v.Type()))
		visit(path)
	}
}

func TestDigestCoversEveryField(t *testing.T) {
	var subject task.Task
	empty := digestOf(t, &subject)
	seen := map[string]string{empty: "the empty task"}
	varyFields(t, "Task", reflect.ValueOf(&subject).Elem(), func(path string) {
		digest := digestOf(t, &subject)
		if path == "Task.Recipe.Box.Hide[0]" {
			if digest != empty {
				t.Errorf("%s changes the digest", path)
			}
			return
		}
		if other, ok := seen[digest]; ok {
			t.Errorf("setting %s gives the same digest as %s", path, other)
		}
		seen[digest] = path
	})
	for _, differs := range []task.Task{{Reference: []byte{}}, {Outputs: fstest.MapFS{}}, {OutputState: &task.OutputState{}}} {
		if digestOf(t, &differs) == empty {
			t.Errorf("%+v has the digest of the empty task", differs)
		}
	}
}

func TestDigestFollowsContentNotPlace(t *testing.T) {
	files := os.DirFS("../../examples/quickstart/task")
	embedded, err := task.LoadFS(files)
	if err != nil {
		t.Fatal(err)
	}
	want := digestOf(t, embedded)

	dir := t.TempDir()
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	copied, err := task.Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	if got := digestOf(t, copied); got != want {
		t.Errorf("a copy has the digest %s, want %s", got, want)
	}

	input := filepath.Join(dir, task.BenignDir, copied.Benign[0].Name)
	if err := os.WriteFile(input, []byte("changed"), 0o600); err != nil {
		t.Fatal(err)
	}
	if digestOf(t, copied) == want {
		t.Error("changing an input left the digest as it was")
	}
	if err := os.Remove(input); err != nil {
		t.Fatal(err)
	}
	if _, err := copied.Digest(); err == nil {
		t.Error("a task with an unreadable input has a digest")
	}
}
