package steps

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Store is a folder from which the skipper takes steps. Commands that run as another user can read it.
type Store struct {
	dir, tally string
	from, to   *os.File
	size       int64
	moved      map[[2]int64]int64 // where data of the recorder's content lies in the store's
	err        error
}

// NewStore makes the folder dir. Content is the recorder's [ContentFile]. The skipper will add
// a line to the file tally for each step that it skips; see [Saved]. The caller must close the store.
func NewStore(dir string, content *os.File, tally string) (*Store, error) {
	if err := errors.Join(os.Mkdir(dir, 0o755), os.Chmod(dir, 0o755)); err != nil {
		return nil, err
	}
	to, err := os.Create(filepath.Join(dir, ContentFile))
	if err != nil {
		return nil, err
	}
	s := &Store{dir: dir, tally: tally, from: content, to: to, moved: map[[2]int64]int64{}, err: to.Chmod(0o644)}
	s.addData(entry{}, "\n") // an empty file cannot be mapped
	return s, nil
}

// Close closes the store's files.
func (s *Store) Close() error { return s.to.Close() }

// Put writes steps, in place of any that have their keys.
func (s *Store) Put(steps []Step) error {
	files := map[string][]byte{}
	for _, step := range steps {
		for _, e := range s.entriesOf(step) {
			if n := slices.Index(step.temporaries, e.name); n >= 0 {
				e.name = strconv.Itoa(n)
			}
			e.NameSize = int64(len(e.name))
			file, _ := binary.Append(files[step.key], binary.LittleEndian, e.header) // a header has a fixed size
			files[step.key] = append(append(file, e.name...), 0)
		}
	}
	for key, data := range files {
		if name := filepath.Join(s.dir, filepath.Base(key)); s.err == nil {
			s.err = errors.Join(os.WriteFile(name, data, 0o644), os.Chmod(name, 0o644))
		}
	}
	return s.err
}

func (s *Store) entriesOf(step Step) (all []entry) {
	if step.readsNothing {
		all = append(all, s.addData(entry{header: header{Kind: reads, Type: link}, name: "/proc/self/fd/0"}, "/dev/null"))
	}
	for _, e := range slices.Concat(step.inputs, step.outputs) {
		if e.Kind == prints || e.Type == link || e.Type == regular && (e.Kind == reads || e.Kind == replaces) {
			e = s.moveData(e)
		}
		all = append(all, e)
	}
	checked := map[string]bool{}
	for _, l := range step.listings {
		if names := s.namesAtStart(l); !checked[l.name+"\x00"+names] {
			checked[l.name+"\x00"+names] = true
			all = append(all, s.addData(l.entry, names))
		}
	}
	return append(all, entry{header: header{Kind: endsStep, Time: int64(step.cpu)}, name: s.tally})
}

// namesAtStart undoes what a step had done to a folder when it listed it.
func (s *Store) namesAtStart(l listing) string {
	var listed bytes.Buffer
	s.copyData(&listed, l.header)
	names := map[string]bool{}
	for name := range strings.FieldsFuncSeq(listed.String(), func(r rune) bool { return r == 0 }) {
		names[name] = true
	}
	maps.Copy(names, l.existed)
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if names[name] {
			text.WriteString(name + "\x00")
		}
	}
	return text.String()
}

func (s *Store) moveData(e entry) entry {
	place := [2]int64{e.Offset, e.Size}
	if _, found := s.moved[place]; !found {
		s.moved[place] = s.size
		s.copyData(s.to, e.header)
		s.size += e.Size
	}
	e.Offset = s.moved[place]
	return e
}

func (s *Store) copyData(to io.Writer, h header) {
	if s.err == nil {
		_, s.err = s.from.Seek(h.Offset, io.SeekStart)
	}
	if s.err == nil {
		_, s.err = io.CopyN(to, s.from, h.Size)
	}
}

func (s *Store) addData(e entry, data string) entry {
	e.Offset, e.Size = s.size, int64(len(data))
	if s.size += e.Size; s.err == nil {
		_, s.err = s.to.WriteString(data)
	}
	return e
}

// Saved returns the processor time that the steps in the skipper's tally took when they were recorded.
func Saved(tally []byte) (saved time.Duration) {
	lines := bytes.NewReader(tally)
	for step := time.Duration(0); ; saved += step {
		if _, err := fmt.Fscan(lines, &step); err != nil {
			return saved
		}
	}
}
