package oracle

import (
	"errors"
	"io"
	"os"

	"github.com/patchbench/patchbench/validate/internal/judge"
)

// MaxStoredOutput is how much of an output an oracle keeps, to show a difference. A digest covers the rest.
const MaxStoredOutput = 64 << 10

// A store keeps outputs and records in a file, so that memory does not grow with the corpus.
type store struct {
	file      *os.File
	size      int64
	maxOutput int
}

// A stored is a behaviour whose output, followed by its record, is in a store.
type stored struct {
	Digest                 string
	Code                   int  `json:",omitempty"`
	NoOutput               bool `json:",omitempty"`
	AnyOutput              bool `json:",omitempty"`
	Offset                 int64
	OutputSize, RecordSize int
}

// openStore opens the store that the entries point into.
func openStore(name string, entries []Entry) (*store, error) {
	info, err := os.Stat(name)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		if e.Want != nil && e.Want.Offset+int64(e.Want.OutputSize+e.Want.RecordSize) > info.Size() {
			return nil, errors.New("the cached oracle's outputs are cut short")
		}
	}
	file, err := os.Open(name)
	return &store{file: file}, err
}

func (s *store) put(b judge.Behaviour) (*stored, error) {
	output := b.Output[:min(len(b.Output), s.maxOutput)]
	at := &stored{
		Digest: b.Sum(), Code: b.Code, NoOutput: b.NoOutput, AnyOutput: b.AnyOutput,
		Offset: s.size, OutputSize: len(output), RecordSize: len(b.Record),
	}
	n, err := s.file.WriteAt(append(output[:len(output):len(output)], b.Record...), s.size)
	s.size += int64(n)
	return at, err
}

func (s *store) load(at stored) (judge.Behaviour, error) {
	data := make([]byte, at.OutputSize+at.RecordSize)
	_, err := s.file.ReadAt(data, at.Offset)
	b := judge.Behaviour{
		Code: at.Code, NoOutput: at.NoOutput, AnyOutput: at.AnyOutput,
		Digest: at.Digest, Output: data[:at.OutputSize:at.OutputSize],
	}
	if at.RecordSize > 0 {
		b.Record = data[at.OutputSize:]
	}
	return b, err
}

// copyFrom moves a behaviour here from another store.
func (s *store) copyFrom(other *store, at stored) (*stored, error) {
	data := io.NewSectionReader(other.file, at.Offset, int64(at.OutputSize+at.RecordSize))
	n, err := io.Copy(io.NewOffsetWriter(s.file, s.size), data)
	at.Offset, s.size = s.size, s.size+n
	return &at, err
}
