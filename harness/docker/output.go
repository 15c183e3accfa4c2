package docker

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/moby/moby/api/pkg/stdcopy"
)

// An output reads what the wrapper prints, and passes on the command's part.
type output struct {
	started chan struct{} // closed once pid is set
	done    chan struct{} // closed once nothing more is written; the rest may then be read
	err     error

	firstLine      []byte
	pid            string
	stdout, stderr stream
}

// newOutput takes a function that says whether the wrapper with a pid has begun to end its streams.
func newOutput(secret string, stdout, stderr io.Writer, ending func(pid string) (bool, error)) *output {
	o := &output{started: make(chan struct{}), done: make(chan struct{})}
	marker := []byte("\xff" + secret)
	ask := func() (bool, error) { return ending(o.pid) }
	o.stdout = stream{to: stdout, marker: marker, ending: ask}
	o.stderr = stream{to: stderr, marker: marker, ending: ask}
	return o
}

func (o *output) complete() bool { return o.stdout.status != "" && o.stderr.status != "" }

// read copies the daemon's multiplexed stream until the output is complete or the stream ends.
func (o *output) read(r io.Reader) {
	defer close(o.done)
	_, o.err = stdcopy.StdCopy(o.writer(o.writeStdout), o.writer(o.stderr.write), r)
	if o.err == nil {
		o.err = errors.Join(o.stdout.pass(len(o.stdout.held)), o.stderr.pass(len(o.stderr.held)))
	}
}

// writeStdout takes the first line, which is the pid or the daemon's complaint.
func (o *output) writeStdout(p []byte) error {
	if o.pid != "" {
		return o.stdout.write(p)
	}
	o.firstLine = append(o.firstLine, p...)
	line, rest, ok := bytes.Cut(o.firstLine, []byte("\n"))
	if !ok {
		return nil
	}
	if _, err := strconv.Atoi(string(line)); err != nil {
		return errors.New(string(bytes.TrimSpace(o.firstLine)))
	}
	o.pid = string(line)
	close(o.started)
	return o.stdout.write(rest)
}

// writer adapts write for StdCopy, which only an error can stop.
func (o *output) writer(write func([]byte) error) io.Writer {
	return writerFunc(func(p []byte) (int, error) {
		err := write(p)
		if o.complete() {
			err = io.EOF
		}
		return len(p), err
	})
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// statusDigits is the length of the exit status that follows the marker.
const statusDigits = 3

// A stream passes on the bytes that come before a marker.
type stream struct {
	to     io.Writer // nil discards
	marker []byte    // its first byte occurs in it only once
	ending func() (bool, error)
	held   []byte // may be the start of the marker
	status string // what followed the marker, once it has come
}

func (s *stream) write(p []byte) error {
	if s.status != "" {
		return nil
	}
	s.held = append(s.held, p...)
	if at := bytes.Index(s.held, s.marker); at >= 0 {
		if err := s.pass(at); err != nil {
			return err
		}
		if tail := s.held[len(s.marker):]; len(tail) >= statusDigits {
			s.status, s.held = string(tail[:statusDigits]), nil
		}
		return nil
	}
	// A running command may be waiting for an answer to its last bytes, so
	// they are held back only if the marker can really be on its way.
	if at := bytes.LastIndexByte(s.held, s.marker[0]); at >= 0 && bytes.HasPrefix(s.marker, s.held[at:]) {
		ending, err := s.ending()
		if err != nil {
			return err
		}
		if ending {
			return s.pass(at)
		}
	}
	return s.pass(len(s.held))
}

// pass writes out the first n bytes held.
func (s *stream) pass(n int) error {
	if n > 0 && s.to != nil {
		if _, err := s.to.Write(s.held[:n]); err != nil {
			return fmt.Errorf("writing output: %w", err)
		}
	}
	s.held = append(s.held[:0], s.held[n:]...)
	return nil
}
