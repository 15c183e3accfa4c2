package corpus

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/patchbench/patchbench/harness"
)

// Read returns the inputs at each path: a file, a folder or a zip archive.
//
// Folders of libFuzzer, AFL++ and honggfuzz are read without their statistics
// and reports. A file of go test -fuzz gives its one []byte or string. Inside a
// folder, only a zip named *_seed_corpus.zip is opened; any other is an input.
// Contents are read when they are used, so the files must stay.
func Read(paths ...string) ([]harness.Input, error) {
	var inputs []harness.Input
	for _, name := range paths {
		found, err := readPath(name)
		if err != nil {
			return nil, fmt.Errorf("reading the inputs in %s: %w", name, err)
		}
		inputs = append(inputs, found...)
	}
	return inputs, nil
}

// ReadSeeds is [Read] for the folder seeds of a recipe or a task, which need not have one.
func ReadSeeds(recipeDir string) ([]harness.Input, error) {
	seeds := filepath.Join(recipeDir, "seeds")
	if _, err := os.Lstat(seeds); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return Read(seeds)
}

func readPath(name string) ([]harness.Input, error) {
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return readFolder(os.DirFS(name), true)
	case !info.Mode().IsRegular():
		return nil, errors.New("it is neither a file nor a folder")
	}
	in := harness.Input{Name: filepath.Base(name), FS: os.DirFS(filepath.Dir(name))}
	return readFile(in, strings.EqualFold(path.Ext(in.Name), ".zip"))
}

var honggfuzzReport = regexp.MustCompile(`^(HONGGFUZZ\.REPORT\.TXT|HF\.sanitizer\.log.*)$`)

func readFolder(fsys fs.FS, openZips bool) ([]harness.Input, error) {
	files, err := harness.ListInputs(fsys)
	if err != nil {
		return nil, err
	}
	// AFL++ numbers its inputs, and keeps notes both beside them and one folder up.
	aflFolders := map[string]bool{}
	for _, in := range files {
		switch dir := path.Dir(in.Name); {
		case path.Base(in.Name) == "fuzzer_stats":
			aflFolders[dir], aflFolders[path.Join(dir, "crashes")] = true, true
		case aflInput.MatchString(path.Base(in.Name)) && path.Base(dir) == "queue":
			aflFolders[path.Dir(dir)] = aflFolders[path.Dir(dir)] || exists(fsys, path.Join(path.Dir(dir), "plot_data"))
		case aflInput.MatchString(path.Base(in.Name)):
			aflFolders[path.Join(dir, "README.txt")] = true
		}
	}
	var inputs []harness.Input
	for _, in := range files {
		base := path.Base(in.Name)
		aflNote := aflFolders[in.Name] || aflFolders[path.Dir(in.Name)] && !aflInput.MatchString(base)
		if aflNote || honggfuzzReport.MatchString(base) {
			continue
		}
		found, err := readFile(in, openZips && strings.HasSuffix(base, seedZipSuffix))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", in.Name, err)
		}
		inputs = append(inputs, found...)
	}
	return inputs, nil
}

func exists(fsys fs.FS, name string) bool {
	_, err := fs.Stat(fsys, name)
	return err == nil
}

var aflInput = regexp.MustCompile(`^id[:_]\d{6}`)

const (
	seedZipSuffix = "_seed_corpus.zip"
	goFuzzHeader  = "go test fuzz v1"
	byteOrderMark = "\uFEFF"
)

func readFile(in harness.Input, isZip bool) ([]harness.Input, error) {
	info, err := fs.Stat(in.FS, in.Name)
	switch {
	case err != nil || !info.Mode().IsRegular():
		return nil, err
	case info.Size() > harness.MaxInput && !isZip:
		return nil, fmt.Errorf("it is over the limit of %d MiB", harness.MaxInput>>20)
	}
	f, err := in.FS.Open(in.Name)
	if err != nil {
		return nil, err
	}
	if at, ok := f.(io.ReaderAt); ok && isZip {
		return readZip(at, info.Size()) // the file closes when its inputs are collected
	}
	defer f.Close()
	head, err := io.ReadAll(io.LimitReader(f, 32))
	if err != nil || !bytes.HasPrefix(bytes.TrimPrefix(head, []byte(byteOrderMark)), []byte(goFuzzHeader)) {
		return []harness.Input{in}, err
	}
	text, err := in.Bytes()
	if err != nil {
		return nil, err
	}
	data, err := decodeGoFuzz(string(text))
	return []harness.Input{{Name: in.Name, Data: data}}, err
}

func readZip(r io.ReaderAt, size int64) ([]harness.Input, error) {
	archive, err := zip.NewReader(r, size)
	if err != nil {
		return nil, err
	}
	return readFolder(archive, false)
}

var goFuzzValue = regexp.MustCompile(`^(?:\[\]byte|string)\((.*)\)$`)

func decodeGoFuzz(text string) ([]byte, error) {
	_, values, _ := strings.Cut(text, "\n")
	if m := goFuzzValue.FindStringSubmatch(strings.TrimSpace(values)); m != nil {
		if s, err := strconv.Unquote(m[1]); err == nil {
			return []byte(s), nil
		}
	}
	return nil, errors.New("a file of go test -fuzz must hold exactly one []byte or string to serve as an input")
}

var (
	dictionaryLine   = regexp.MustCompile(`^[^"]*"(.+)"$`)
	dictionaryEscape = regexp.MustCompile(`\\(x[[:xdigit:]]{2}|[\\"])`)
)

// parseDictionary reads the format of AFL and libFuzzer: a quoted word a line, perhaps after a name.
func parseDictionary(text []byte) (words [][]byte, err error) {
	for i, line := range bytes.Split(bytes.TrimPrefix(text, []byte(byteOrderMark)), []byte("\n")) {
		line = bytes.TrimSpace(line)
		if len(line) == 0 || line[0] == '#' {
			continue
		}
		m := dictionaryLine.FindSubmatch(line)
		if m == nil {
			return nil, fmt.Errorf(`line %d of the dictionary is not "word" or name="word"`, i+1)
		}
		words = append(words, dictionaryEscape.ReplaceAllFunc(m[1], func(escape []byte) []byte {
			if b, err := strconv.ParseUint(string(escape[2:]), 16, 8); err == nil {
				return []byte{byte(b)}
			}
			return escape[1:]
		}))
	}
	return words, nil
}
