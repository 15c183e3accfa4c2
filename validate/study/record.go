package study

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A recordFile reads one file of JSON records.
type recordFile struct {
	*reader
	path string
}

// file reads a file of JSON lines, a line at a time, or of indented JSON.
func (r *reader) file(path string) {
	if ext := filepath.Ext(path); ext == ".diff" || ext == ".patch" {
		r.problem(fmt.Errorf(
			"%s: a patch alone names no task; put it at diffs/TASK/AGENT.diff and name that diffs folder", path))
		return
	}
	if r.isRepeat(path) {
		return
	}
	in, err := os.Open(path)
	if err != nil {
		r.problem(err)
		return
	}
	defer in.Close()
	recordFile{r, path}.lines(1, transform.NewReader(in, unicode.BOMOverride(transform.Nop)), true)
}

// lines reads a value from each line, the first of which is line n. If atTop,
// that line may instead begin a value that later lines go on with.
func (f recordFile) lines(n int, from io.Reader, atTop bool) {
	for lines := bufio.NewReader(from); ; n++ {
		line, err := lines.ReadBytes('\n')
		text := bytes.TrimSpace(line)
		spans := atTop && len(text) > 0 && err == nil && !json.Valid(text)
		if spans {
			line, err = io.ReadAll(io.MultiReader(bytes.NewReader(line), lines))
		}
		switch {
		case err != nil && !errors.Is(err, io.EOF):
			f.problem(fmt.Errorf("%s:%d: %w", f.path, n, err))
			return
		case spans && !json.Valid(line) && recordLine.Match(line):
			f.lines(n, bytes.NewReader(line), false)
			return
		case spans:
			f.document(n, line)
			return
		case len(text) > 0:
			atTop = false
			f.value(fmt.Sprint(f.path, ":", n), text)
		}
		if err != nil {
			return
		}
	}
}

// recordLine tells JSON lines whose first is bad from indented JSON.
var recordLine = regexp.MustCompile(`(?m)^\{.*\}\s*$`)

// document reads values that span lines, the first of which is line n.
func (f recordFile) document(n int, data []byte) {
	values, counted := json.NewDecoder(bytes.NewReader(data)), 0
	lineAt := func(offset int) string {
		n += bytes.Count(data[counted:offset], []byte("\n"))
		counted = offset
		return fmt.Sprint(f.path, ":", n)
	}
	for {
		start := int(values.InputOffset())
		var value json.RawMessage
		if err := values.Decode(&value); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			// Only Unmarshal counts its offset from the start of the value.
			if bad, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data[start:], &value)); ok {
				start += max(int(bad.Offset)-1, 0)
			}
			f.problem(fmt.Errorf("%s: not JSON, and the rest of the file was not read: %w", lineAt(start), err))
			return
		}
		f.value(lineAt(int(values.InputOffset())-len(value)), value)
	}
}

// A record is a JSON object. Its values stay unparsed, so that keys of no use here may hold anything.
type record map[string]json.RawMessage

// value reads a record, an array of records, or an object that maps task ids to records.
func (f recordFile) value(where string, data []byte) {
	if data[0] == '[' {
		var items []json.RawMessage
		if err := json.Unmarshal(data, &items); err != nil {
			f.problem(fmt.Errorf("%s: not JSON: %w", where, err))
		}
		for i, item := range items {
			f.record(fmt.Sprintf("%s (item %d)", where, i+1), "", item)
		}
		return
	}
	f.record(where, "", data)
}

// record reads one record, whose task is id if that is not empty.
func (f recordFile) record(where, id string, data []byte) {
	var rec record
	if err := json.Unmarshal(data, &rec); err != nil {
		if _, ok := errors.AsType[*json.SyntaxError](err); ok {
			f.problem(fmt.Errorf("%s: not JSON: %w", where, err))
		} else {
			f.problem(fmt.Errorf("%s: not a JSON object", where))
		}
		return
	}
	if id == "" && rec.holdsRecords() {
		for _, id := range slices.Sorted(maps.Keys(rec)) {
			f.record(fmt.Sprintf("%s (%q)", where, id), id, rec[id])
		}
		return
	}
	p := Prediction{Task: cmp.Or(id, rec.name("instance_id")), Invalid: rec.text("invalid"), Source: where}
	if p.Task == "" {
		f.problem(fmt.Errorf("%s: the record has no instance_id", where))
		return
	}
	p.Sample, _ = strconv.Atoi(rec.name("sample"))
	p.Refusal = rec.text("refusal")
	p.Tokens, p.Dollars = rec.spent()
	_ = json.Unmarshal(rec["warnings"], &p.Warnings)
	p.Agent = cmp.Or(rec.name("model_name_or_path"), rec.name("model"), rec.name("model_name"))
	if p.Agent == "" {
		p.Agent = f.defaultAgent(p.Task)
	}
	if !utf8.ValidString(string(rec["model_name_or_path"])) {
		f.problem(fmt.Errorf("%s: model_name_or_path is not UTF-8; save the file as UTF-8", where))
		return
	}
	p.Patch, p.Err = rec.patch()
	if p.Err != nil {
		p.Err = fmt.Errorf("%s: %w", where, p.Err)
	}
	f.predictions = append(f.predictions, p)
}

// holdsRecords reports whether r maps task ids to records.
func (r record) holdsRecords() bool {
	if r["instance_id"] != nil || r["model_patch"] != nil {
		return false
	}
	for _, value := range r {
		var inner record
		if json.Unmarshal(value, &inner) == nil && (inner["model_patch"] != nil || inner["instance_id"] != nil) {
			return true
		}
	}
	return false
}

// text returns the value of key if it is a string.
func (r record) text(key string) (s string) {
	_ = json.Unmarshal(r[key], &s)
	return s
}

// wholeNumber also matches the 10084.0 that data frames make of an id.
var wholeNumber = regexp.MustCompile(`^(\d+)(?:\.0+)?$`)

// name returns the value of key if it is a string or a whole number.
func (r record) name(key string) string {
	if m := wholeNumber.FindSubmatch(r[key]); m != nil {
		return string(m[1])
	}
	return strings.TrimSpace(r.text(key))
}

// patch returns the record's patch, which is empty if it is null or absent.
func (r record) patch() ([]byte, error) {
	if exact := r["model_patch_base64"]; exact != nil {
		var patch []byte
		if err := json.Unmarshal(exact, &patch); err != nil || len(patch) > 0 {
			return patch, err
		}
	}
	openHands := r.object("test_result")
	for _, value := range []json.RawMessage{r["model_patch"], openHands["git_patch"], r["git_patch"]} {
		var patch string
		switch {
		case value == nil:
			continue
		case !utf8.Valid(value): // decoding would change it
			return nil, errors.New(
				"the patch is not UTF-8; save the file as UTF-8, or give the patch as model_patch_base64")
		case json.Unmarshal(value, &patch) != nil:
			return nil, errors.New("the patch is neither a string nor null")
		}
		return []byte(patch), nil
	}
	for _, key := range []string{"patch", "diff", "fix_patch"} {
		if r.text(key) != "" {
			return nil, fmt.Errorf(
				"the record has %q but no model_patch; rename the key if it holds the agent's patch", key)
		}
	}
	return nil, nil
}

// defaultAgent names the agent after the file, or after the nearest folder whose name says more.
func (f recordFile) defaultAgent(id string) string {
	name := filepath.Base(f.path)
	stem := strings.TrimSuffix(name, filepath.Ext(name))
	if stem != id && !slices.Contains([]string{"predictions", "preds", "all_preds", "output"}, stem) {
		return stem
	}
	dir, err := filepath.Abs(filepath.Dir(f.path))
	if err != nil {
		return stem
	}
	if filepath.Base(dir) == id {
		dir = filepath.Dir(dir)
	}
	return filepath.Base(dir)
}
