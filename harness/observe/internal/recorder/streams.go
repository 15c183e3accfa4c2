package recorder

import (
	"io"
	"os"
	"reflect"
	"strconv"
)

// A stream sums up bytes, whatever the pieces that they come in.
type stream struct {
	name    string
	head    []byte
	size    int
	hash    uint64
	watched []any    // the writers that feed it
	polls   []func() // each adds what a buffer has gained
	lasts   []func() // run once, at the end
}

const (
	maxHead      = 96 // longer bytes are shown by their head, size and hash
	maxWatched   = 64 // writers for one stream
	bytesPerWork = 16 // hashing or copying so many costs about as much as describing one
)

func (s *stream) add(data []byte) {
	room := maxHead - len(s.head)
	if room > len(data) {
		room = len(data)
	}
	s.head, s.size = append(s.head, data[:room]...), s.size+len(data)
	hash := s.hash
	for _, b := range data {
		hash = (hash ^ uint64(b)) * 0x100000001b3 // FNV-1a
	}
	s.hash = hash
}

func (s *stream) text() string {
	text := strconv.Quote(string(s.head))
	if s.size > len(s.head) {
		text += "… " + strconv.Itoa(s.size) + " bytes #" + strconv.FormatUint(s.hash, 16)
	}
	return text
}

func quote(data []byte) string {
	state.work += len(data) / bytesPerWork
	var s stream
	s.add(data)
	return s.text()
}

func openStream(name string) *stream {
	for _, s := range state.streams {
		if s.name == name {
			return s
		}
	}
	emit("open", name, "")
	s := &stream{name: name}
	state.streams = append(state.streams, s)
	return s
}

func pollStreams() {
	for _, s := range state.streams {
		for _, poll := range s.polls {
			poll()
		}
	}
}

func closeStreams() {
	pollStreams()
	for _, s := range state.streams {
		for _, last := range s.lasts {
			last()
		}
	}
	for _, s := range state.streams {
		emit("close", s.name, s.text())
	}
	state.streams = nil
}

// adopt reports whether the pointer w is new to the stream.
func (s *stream) adopt(w any) bool {
	for _, known := range s.watched {
		if known == w {
			return false
		}
	}
	if len(s.watched) == maxWatched || reflect.ValueOf(w).IsNil() {
		return false
	}
	s.watched = append(s.watched, w)
	return true
}

// Writer returns w or a stand-in for it, and records what is written there from now on.
func Writer(name string, w io.Writer) io.Writer {
	if logPath != "" && w != nil {
		locked(func() { w = watchWriter(name, w) })
	}
	return w
}

// Wrote is called by the Write method of a type of the target.
func Wrote(typeName string, data []byte) {
	if logPath != "" {
		locked(func() {
			if state.calling > 0 {
				openStream("written to " + typeName).add(data)
			}
		})
	}
}

// watchWriter replaces only writers that keep nothing: a library may take another path for another type.
func watchWriter(name string, w io.Writer) io.Writer {
	switch t := reflect.TypeOf(w); t.String() {
	case "io.discard":
		if !ComparesDiscard {
			openStream("written to " + name)
			return &discard{"written to " + name}
		}
	case "*os.File":
		if f := w.(*os.File); f != nil && f.Name() == os.DevNull {
			openStream("written to " + name)
			return nullFile{f, &discard{"written to " + name}}
		}
		watchFile(name, w.(*os.File))
	case "*bytes.Buffer":
		watchGrowth(name, w, func(from int) []byte { return w.(interface{ Bytes() []byte }).Bytes()[from:] })
	case "*strings.Builder":
		watchGrowth(name, w, func(from int) []byte { return []byte(w.(interface{ String() string }).String()[from:]) })
	case "*bufio.Writer":
		watchUnflushed(w)
	default:
		if t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		if TargetWriters[t.Name()] {
			openStream("written to " + t.Name())
		}
	}
	return w
}

func watchGrowth(name string, w io.Writer, tail func(from int) []byte) {
	s, buffer := openStream("written to "+name), w.(interface{ Len() int })
	if !s.adopt(w) {
		return
	}
	seen := buffer.Len()
	s.polls = append(s.polls, func() {
		if buffer.Len() > seen {
			s.add(tail(seen))
		}
		seen = buffer.Len()
	})
}

// watchFile reads a file at the end, through a descriptor that outlives the target's closing or removing it.
func watchFile(name string, f *os.File) {
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() > 0 || f == os.Stdout || f == os.Stderr {
		return
	}
	s := openStream("written to " + name)
	if !s.adopt(f) {
		return
	}
	if own, err := os.Open(f.Name()); err == nil {
		s.lasts = append(s.lasts, func() {
			content, _ := io.ReadAll(own)
			s.add(content)
			_ = own.Close()
		})
	}
}

// watchUnflushed adds what a bufio.Writer around io.Discard still holds at the end, since that depends on the pieces.
func watchUnflushed(w io.Writer) {
	fields := reflect.ValueOf(w).Elem()
	if !fields.IsValid() {
		return
	}
	below := fields.FieldByName("wr").Elem()
	if !below.IsValid() || below.Type() != reflect.TypeOf(&discard{}) {
		return
	}
	if s := openStream(below.Elem().Field(0).String()); s.adopt(w) {
		s.lasts = append(s.lasts, func() { s.add(fields.FieldByName("buf").Bytes()[:fields.FieldByName("n").Int()]) })
	}
}

// A discard stands in for io.Discard, and has the same methods.
type discard struct{ name string }

func (d *discard) Write(data []byte) (int, error) {
	locked(func() { openStream(d.name).add(data) })
	return len(data), nil
}

func (d *discard) WriteString(text string) (int, error) { return d.Write([]byte(text)) }

// ReadFrom reads in the pieces that io.Discard would.
func (d *discard) ReadFrom(r io.Reader) (int64, error) {
	return io.Discard.(io.ReaderFrom).ReadFrom(io.TeeReader(r, d))
}

// A nullFile stands in for an open /dev/null.
type nullFile struct {
	*os.File
	copies *discard
}

func (f nullFile) Write(data []byte) (int, error) {
	n, err := f.File.Write(data)
	_, _ = f.copies.Write(data[:n])
	return n, err
}

func (f nullFile) WriteString(text string) (int, error) { return f.Write([]byte(text)) }

func (f nullFile) ReadFrom(r io.Reader) (int64, error) { return io.Copy(struct{ io.Writer }{f}, r) }
