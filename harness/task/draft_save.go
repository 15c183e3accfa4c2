package task

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"

	"github.com/patchbench/patchbench/internal/cache"
	"github.com/patchbench/patchbench/internal/tree"
)

// A snapshot tells what a step has changed.
type snapshot struct {
	fields     map[string]string // a digest of each field of the task
	provenance members
	remarks    remarks
}

func (d *Draft[P]) snapshot() (s snapshot, err error) {
	s.fields, s.remarks = map[string]string{}, d.remarks
	for field, value := range reflect.ValueOf(*d.Task).Fields() {
		var key cache.Key
		err = errors.Join(err, digest(&key, field.Name, value))
		s.fields[field.Name] = key.String()
	}
	if err == nil {
		s.provenance, err = membersOf(d.Provenance)
	}
	return s, err
}

// save keeps what has changed since before as the work of the next step.
func (d *Draft[P]) save(step savedStep, before snapshot) error {
	after, err := d.snapshot()
	if err != nil {
		return err
	}
	step.Fields = changed(before.fields, after.fields)
	step.Provenance, step.Remarks = members{}, d.remarks.since(before.remarks)
	for _, name := range changed(before.provenance, after.provenance) {
		step.Provenance[name] = after.provenance[name]
	}
	var outdated []savedStep
	if n := len(d.steps); n < len(d.saved.Steps) {
		outdated, d.saved.Steps[n] = append(outdated, d.saved.Steps[n]), step
	} else {
		d.saved.Steps = append(d.saved.Steps, step)
	}
	record, err := json.Marshal(d.saved)
	if err != nil {
		return err
	}
	part := fromSettings(d.settings())
	copyFields(part, d.Task, step.Fields)
	if err := d.journal.Save(step.Key, part.write, record); err != nil {
		return err
	}
	for _, old := range outdated {
		if err := os.RemoveAll(d.journal.Folder(old.Key)); err != nil {
			return err
		}
	}
	// The next step's key must be the same whether this one was done or taken up.
	d.steps = append(d.steps, step.Step)
	return d.readFields(step)
}

// resume makes the changes that a step made in an earlier run.
func (d *Draft[P]) resume(step savedStep) (Step, error) {
	all, err := membersOf(d.Provenance)
	if err != nil {
		return Step{}, err
	}
	maps.Copy(all, step.Provenance)
	var provenance P
	if err := errors.Join(all.decode(&provenance), d.readFields(step)); err != nil {
		return Step{}, fmt.Errorf("resuming from %s, which can be removed to start again: %w", d.journal.Dir, err)
	}
	step.Resumed = true
	d.Provenance, d.steps, d.remarks = provenance, append(d.steps, step.Step), d.remarks.with(step.Remarks)
	return step.Step, nil
}

func (d *Draft[P]) readFields(step savedStep) error {
	part, err := read(tree.Dir(d.journal.Folder(step.Key)))
	if err != nil {
		return err
	}
	part.Recipe.Box.Hide, part.Recipe.InputExtension = d.Recipe.Box.Hide, d.Recipe.InputExtension
	copyFields(d.Task, part, step.Fields)
	return nil
}

func copyFields(to, from *Task, names []string) {
	for field, value := range reflect.ValueOf(*from).Fields() {
		if slices.Contains(names, field.Name) {
			reflect.ValueOf(to).Elem().FieldByIndex(field.Index).Set(value)
		}
	}
}

// changed returns the keys under which two maps differ. A missing value is an empty one.
func changed(before, after map[string]string) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), func(key string) bool { return before[key] == after[key] })
}

// members holds the JSON of each member of an object, or of any other value under the name "".
type members map[string]string

func membersOf[P any](value P) (members, error) {
	data, err := json.Marshal(value)
	var object map[string]json.RawMessage
	if err != nil || json.Unmarshal(data, &object) != nil {
		return members{"": string(data)}, err
	}
	m := members{}
	for name, raw := range object {
		m[name] = string(raw)
	}
	return m, nil
}

func (m members) decode(into any) error {
	if whole := m[""]; whole != "" {
		return json.Unmarshal([]byte(whole), into)
	}
	object := map[string]json.RawMessage{}
	for name, text := range m {
		if text != "" {
			object[name] = json.RawMessage(text)
		}
	}
	data, err := json.Marshal(object)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}
