package steps

import (
	"bytes"
	"encoding/binary"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A header is the struct entry of csrc/steps.h.
type header struct {
	Kind, Type   uint8
	Mode         uint16
	PID          int32
	Time         int64
	Offset, Size int64
	NameSize     int64
}

const headerSize = 40

// An entry is an event of a trace, or an input or an output of a step. For a use
// of a file, the name is its path, and the header its state just before.
type entry struct {
	header
	name string
	by   *process
}

// The kinds of entry.
const (
	exists, stats, reads, lists = 'e', 's', 'r', 'l'
	replaces, modifies          = 'w', 'm'
	writesOpenFile, left        = 'u', 'f'
	prints, usesStream          = 'o', 'i'
	forks, starts, exits        = 'N', 'X', 'E'
	givesUp, disturbs, ends     = 'G', 'D', 'Z'
	endsStep                    = 'z'
)

// The types of file.
const absent, regular, folder, link, other = '-', 'f', 'd', 'l', '?'

// lastFixedDate is as in csrc/steps.h.
const lastFixedDate = 1577836800 * int64(time.Second)

// A process is one program that was started. It stands for its forks too, until they start programs of their own.
type process struct {
	parent      *process
	key         string
	isBuilt     bool // the program lies in a watched folder
	in, out, er string
	temporaries []string
	words       []string

	first, last int // its entries; last is 0 if it did not end in the trace
	running     int // threads of it and below it
	spoiled     bool
	began       int64
	wall, cpu   time.Duration
}

// within reports whether p is ancestor, or was started below it.
func (p *process) within(ancestor *process) bool {
	for p != nil && p.first > ancestor.first {
		p = p.parent
	}
	return p == ancestor
}

// name is the program's, or that of the script which it interprets.
func (p *process) name() string {
	name := path.Base(p.words[0])
	isInterpreter := slices.Contains([]string{"sh", "bash", "dash", "perl"}, name) || strings.HasPrefix(name, "python")
	if isInterpreter && len(p.words) > 1 && !strings.HasPrefix(p.words[1], "-") {
		return path.Base(p.words[1])
	}
	return name
}

// A Trace is what the recorder saw.
type Trace struct {
	// Incomplete says why later steps are missing, if they are.
	Incomplete string
	// Disturbed says why the command may have gone differently for being recorded, if so.
	Disturbed string
	// Wall and CPU are the times that the command took.
	Wall, CPU time.Duration

	entries   []entry
	processes []*process
	byPath    map[string][]int
}

// Read parses a trace. One that is cut short has no steps.
func Read(data []byte) *Trace {
	t := &Trace{byPath: map[string][]int{}}
	current, started := map[int32]*process{}, map[int32][]*process{}
	for {
		var e entry
		if e, data = cutEntry(data); e.Kind == 0 {
			return &Trace{Incomplete: "the recorder does not work in this sandbox"}
		}
		e.by = current[e.PID]
		switch e.Kind {
		case ends:
			return t
		case givesUp:
			t.Incomplete = e.name
		case disturbs:
			t.Disturbed = e.name
		case forks:
			current[e.PID] = current[int32(e.Offset)]
			current[e.PID].eachUp(func(p *process) { p.running++ })
		case starts:
			p := newProcess(e, len(t.entries))
			current[e.PID], started[e.PID] = p, append(started[e.PID], p)
			t.processes = append(t.processes, p)
		case exits:
			t.exit(e, started[e.PID])
			delete(started, e.PID)
		}
		if strings.HasPrefix(e.name, "/") && e.Kind != usesStream {
			t.byPath[e.name] = append(t.byPath[e.name], len(t.entries))
		}
		t.entries = append(t.entries, e)
	}
}

// cutEntry returns an entry of kind 0 if data holds no whole one.
func cutEntry(data []byte) (e entry, rest []byte) {
	if len(data) < headerSize {
		return entry{}, nil
	}
	order := binary.LittleEndian
	number := func(at int) int64 { return int64(order.Uint64(data[at:])) }
	e.header = header{
		data[0], data[1], order.Uint16(data[2:]), int32(order.Uint32(data[4:])), number(8), number(16), number(24), number(32),
	}
	if rest = data[headerSize:]; e.NameSize < 0 || e.NameSize >= int64(len(rest)) {
		return entry{}, nil
	}
	e.name = string(rest[:e.NameSize])
	if e.Kind == starts && bytes.Count(rest[:e.NameSize], []byte{0}) < commandFields+int(e.Type) {
		return entry{}, nil
	}
	return e, rest[e.NameSize+1:]
}

// commandFields is how many fields come before a command's temporary files and words.
const commandFields = 5

func newProcess(e entry, index int) *process {
	f := strings.Split(e.name, "\x00")
	words := commandFields + int(e.Type)
	return &process{
		parent: e.by, key: f[0], isBuilt: f[1] != "", in: f[2], out: f[3], er: f[4],
		temporaries: f[commandFields:words], words: f[words:],
		first: index, running: 1, began: e.Time,
		spoiled: e.Mode != 0, // it has other descriptors, whose use is not traced
	}
}

func (p *process) eachUp(visit func(*process)) {
	for ; p != nil; p = p.parent {
		visit(p)
	}
}

// exit ends a thread, and the programs that it started one after another.
func (t *Trace) exit(e entry, programs []*process) {
	status := syscall.WaitStatus(e.Mode)
	// What a script makes of a step that was killed from outside must not last.
	killed := status.Signaled() && !slices.Contains(
		[]syscall.Signal{syscall.SIGPIPE, syscall.SIGABRT, syscall.SIGSEGV, syscall.SIGILL}, status.Signal())
	e.by.eachUp(func(p *process) {
		p.running--
		p.spoiled = p.spoiled || killed
	})
	for _, p := range programs {
		p.last, p.wall, p.cpu = len(t.entries), time.Duration(e.Time-p.began), time.Duration(e.Size)
		p.spoiled = p.spoiled || status != 0 || p.running > 0 || t.Incomplete != ""
		if p.parent == nil {
			t.Wall, t.CPU = p.wall, p.cpu
		}
	}
}

// stateAfter returns the state of a file just after the entry at index, from its next use.
func (t *Trace) stateAfter(name string, index int) header {
	uses := t.byPath[name]
	at, _ := slices.BinarySearch(uses, index)
	if at == len(uses) || t.entries[uses[at]].Kind == prints {
		return header{Type: other}
	}
	return t.entries[uses[at]].header
}
