package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"

	"github.com/sergi/go-diff/diffmatchpatch"
	"go.yaml.in/yaml/v3"
)

const maxSettingsSize = 1 << 20

// Decode reads task.yaml. Its errors name the line where there is one.
func Decode(data []byte) (Settings, error) {
	var s Settings
	if len(data) > maxSettingsSize {
		return s, errors.New("it is over the limit of 1 MiB")
	}
	var doc, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
		return s, errors.New("it is empty")
	} else if err != nil {
		return s, fmt.Errorf("%w (save it as UTF-8, indent with spaces, "+
			"and quote a command that holds \": \" or \" #\")", err)
	}
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) && (err != nil || second.Content[0].Tag != "!!null") {
		return s, errors.New("it holds more than one YAML document; keep one task in a folder")
	}
	root := doc.Content[0]
	if root.Kind != yaml.MappingNode {
		return s, fmt.Errorf("line %d: want keys and values, beginning with \"format: %d\"", root.Line, Version)
	}
	// A later format may have keys that this one does not know.
	if node := find(root, "format"); node != nil && node.Value != strconv.Itoa(Version) {
		return s, fmt.Errorf("line %d: format %q is not known to this version, which reads format %d",
			node.Line, node.Value, Version)
	}
	if err := checkKeys(root, reflect.TypeFor[Settings]()); err != nil {
		return s, err
	}
	if err := root.Decode(&s); err != nil {
		return s, err
	}
	for _, key := range []string{"format", "id", "language"} {
		if node := find(root, key); node == nil || node.Value == "" || node.Tag == "!!null" {
			return s, fmt.Errorf("the key %q is required", key)
		}
	}
	err := s.Validate()
	if blamed, ok := errors.AsType[*keyError](err); ok {
		if node := find(root, blamed.key); node != nil {
			return s, fmt.Errorf("line %d: %w", node.Line, blamed)
		}
	}
	return s, err
}

func find(mapping *yaml.Node, key string) *yaml.Node {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	return nil
}

// checkKeys rejects a key that the struct has no field for, or a value of the wrong shape.
func checkKeys(mapping *yaml.Node, structure reflect.Type) error {
	var known []string
	types := map[string]reflect.Type{}
	for field := range structure.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		known, types[name] = append(known, name), field.Type
	}
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key, value := mapping.Content[i], mapping.Content[i+1]
		fieldType, ok := types[key.Value]
		if !ok {
			return fmt.Errorf("line %d: unknown key %q; did you mean %q?",
				key.Line, key.Value, nearest(key.Value, known))
		}
		kind, shape := yaml.ScalarNode, "a single value; quote it if it begins with { or ["
		switch fieldType.Kind() {
		case reflect.Struct, reflect.Map:
			kind, shape = yaml.MappingNode, "keys and values, such as {name: value}"
		case reflect.Slice:
			kind, shape = yaml.SequenceNode, "a list, such as [a, b]"
		}
		if value.Kind != kind && value.Kind != yaml.AliasNode && value.Tag != "!!null" {
			return fmt.Errorf("line %d: %s takes %s", key.Line, key.Value, shape)
		}
		if fieldType.Kind() == reflect.Struct {
			if err := checkKeys(value, fieldType); err != nil {
				return err
			}
		}
	}
	return nil
}

// nearest returns the known key that shares the most letters, in order, with key.
func nearest(key string, known []string) string {
	key = strings.ToLower(key[:min(len(key), 64)])
	best, bestShare := known[0], 0.0
	for _, candidate := range known {
		common := 0
		for _, d := range diffmatchpatch.New().DiffMain(key, candidate, false) {
			if d.Type == diffmatchpatch.DiffEqual {
				common += len(d.Text)
			}
		}
		if share := float64(common) / float64(len(key)+len(candidate)); share > bestShare {
			best, bestShare = candidate, share
		}
	}
	return best
}
