// Package recorder is the part of the observer that runs inside a Go fuzz target.
//
// Nothing calls it here. The observer appends its [Source] to the target's file, with a prefix
// on every top-level name, and reads the events that it writes. So it keeps to Go 1.18 and to
// few imports, and no field or method shares its name with a top-level declaration.
package recorder

import (
	"os"
	"reflect"
	"sync"
	"syscall"
)

// maxWork bounds the bytes that one run describes, and with them its time and the size of its log.
const maxWork = 12 << 20

var logPath = os.Getenv("PATCHBENCH_RECORD")

// state is locked while the recorder works, and never while the target or the library does.
var state struct {
	sync.Mutex
	fd      int    // of the log, once it is open
	pending []byte // events that are not in the log yet
	work    int
	entered int // entry functions in progress
	calling int // library calls in progress
	counts  map[string]int
	streams []*stream

	goroutines int // how many there were at the first call
}

func locked(do func()) {
	state.Lock()
	defer state.Unlock()
	do()
}

func exhausted() bool { return state.work > maxWork }

func emit(kind, label, text string) {
	if exhausted() {
		return
	}
	line := kind + "\t" + label + "\t" + text + "\n"
	state.pending = append(state.pending, line...)
	state.work += len(line)
}

// appendLog has nobody to tell of an error: the run then has no record.
func appendLog(text []byte) {
	if state.fd <= 0 {
		state.fd, _ = syscall.Open(logPath, syscall.O_WRONLY|syscall.O_APPEND|syscall.O_CREAT|syscall.O_CLOEXEC, 0o644)
	}
	_, _ = syscall.Write(state.fd, text)
}

// Enter is called first in main or a fuzz function, which defers the result.
func Enter() (leave func()) {
	if logPath == "" {
		return func() {}
	}
	locked(func() {
		if state.entered++; state.entered == 1 {
			appendLog([]byte("start\t\t\n"))
		}
		if HasCallbacks {
			emit("listening", "", "")
		}
	})
	return func() {
		locked(func() {
			if state.entered--; state.entered == 0 {
				finish()
			}
		})
	}
}

// Exit returns f, which ends the process, made to finish the log first.
func Exit[F any](f F) F {
	if logPath == "" {
		return f
	}
	return intercept(f, func(original reflect.Value, args []reflect.Value) []reflect.Value {
		locked(finish)
		return invoke(original, args)
	})
}

func finish() {
	closeStreams()
	if exhausted() {
		state.pending = append(state.pending, "full\t\t\n"...)
	}
	appendLog(append(state.pending, "finish\t\t\n"...))
	state.pending = nil
}

// intercept returns a function of f's type that hands its arguments to body.
func intercept[F any](f F, body func(original reflect.Value, args []reflect.Value) []reflect.Value) F {
	original := reflect.ValueOf(f)
	if original.Kind() != reflect.Func || original.IsNil() {
		return f
	}
	made := reflect.MakeFunc(original.Type(), func(args []reflect.Value) []reflect.Value {
		return body(original, args)
	})
	return made.Interface().(F)
}

func invoke(f reflect.Value, args []reflect.Value) []reflect.Value {
	if f.Type().IsVariadic() {
		return f.CallSlice(args)
	}
	return f.Call(args)
}
