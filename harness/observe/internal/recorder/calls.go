package recorder

import (
	"io"
	"os"
	"reflect"
	"runtime"
	"strconv"
)

// maxRevisits is for how many calls from one place we look at the receiver and behind pointers.
// A loop may pass one large value again and again.
const maxRevisits = 32

var (
	errorType  = reflect.TypeOf((*error)(nil)).Elem()
	readerType = reflect.TypeOf((*io.Reader)(nil)).Elem()
	writerType = reflect.TypeOf((*io.Writer)(nil)).Elem()
	bytesType  = reflect.TypeOf([]byte(nil))
)

// A call is a call of the library in progress.
type call struct {
	name, place string
	afterwards  []func(results []reflect.Value) // each records what became of an argument
}

// Call returns f, made to record its calls. The receiver is a pointer to the variable whose method f is, or nil.
func Call[F any](name, place string, f F, receiver any) F {
	if logPath == "" {
		return f
	}
	return intercept(f, func(original reflect.Value, args []reflect.Value) (results []reflect.Value) {
		c := &call{name: name, place: place}
		locked(func() { c.begin(original.Type(), args, receiver) })
		returned := false
		// This does not recover, so a panic goes on as it would have.
		defer locked(func() { c.end(args, results, returned) })
		results, returned = invoke(original, args), true
		return results
	})
}

// Results records the results of a generic function, which cannot be passed to [Call]. It is given pointers to them.
func Results(name, place string, pointers ...any) {
	if logPath == "" {
		return
	}
	c := &call{name: name, place: place}
	locked(func() {
		c.begin(nil, nil, nil)
		c.end(nil, pointees(pointers), true)
	})
}

func pointees(pointers []any) []reflect.Value {
	values := make([]reflect.Value, len(pointers))
	for i, p := range pointers {
		values[i] = reflect.ValueOf(p).Elem()
	}
	return values
}

// Callback records the arguments of a function of the target, if it is the library that calls.
func Callback(name string, args ...any) {
	if logPath == "" {
		return
	}
	values := make([]reflect.Value, len(args))
	for i, arg := range args {
		values[i] = reflect.ValueOf(arg)
	}
	locked(func() { calledBack(name, values) })
}

func calledBack(name string, args []reflect.Value) {
	if state.calling == 0 || exhausted() {
		return
	}
	text := name + "("
	for i, arg := range args {
		described := describe(arg, false)
		if described == masked {
			emit("callback", "", masked)
			return
		}
		if i > 0 {
			text += ", "
		}
		text += described
	}
	emit("callback", "", text+")")
}

func (c *call) title() string { return c.name + " at " + c.place }

func (c *call) begin(signature reflect.Type, args []reflect.Value, receiver any) {
	if state.calling++; exhausted() {
		return
	}
	pollStreams()
	if c.reads(args) {
		openStream("read by " + c.title())
		return
	}
	if state.counts == nil {
		state.counts, state.goroutines = map[string]int{}, runtime.NumGoroutine()
	}
	state.counts[c.title()]++
	revisit := state.counts[c.title()] <= maxRevisits

	emit("begin", c.title(), "")
	for i, arg := range args {
		label, declared := "argument "+strconv.Itoa(i+1), signature.In(i)
		if arg.Kind() == reflect.Interface {
			arg = arg.Elem()
		}
		switch {
		case !arg.IsValid():
		case declared.Kind() == reflect.Interface && declared.Implements(writerType):
			watched := reflect.ValueOf(watchWriter(label+" of "+c.title(), arg.Interface().(io.Writer)))
			if watched.Type().AssignableTo(declared) {
				args[i] = watched
			}
		case declared == reflect.TypeOf(os.Stdout):
			watchFile(label+" of "+c.title(), arg.Interface().(*os.File))
		case declared.Kind() == reflect.Interface && declared.Implements(readerType):
			// How far the library reads ahead is its own affair.
		case arg.Type() == bytesType:
			c.watchBuffer(label, arg.Bytes())
		case arg.Kind() == reflect.String:
			c.watchPath(label, arg.String())
		case revisit && (arg.Kind() == reflect.Pointer || arg.Kind() == reflect.Map || arg.Kind() == reflect.Slice):
			c.watchValue(label, arg, true)
		}
	}
	if receiver != nil && revisit && alone() {
		// A method that returns no data may have filled its receiver.
		fills := !givesData(signature) && !tidies[c.name]
		c.watchValue("receiver", reflect.ValueOf(receiver), fills)
	}
}

var tidies = map[string]bool{"Close": true, "Flush": true, "Free": true, "Release": true, "Reset": true}

// reads reports whether the call is io.Reader's, whose data may come in pieces of any size.
func (c *call) reads(args []reflect.Value) bool {
	return c.name == "Read" && len(args) == 1 && args[0].Type() == bytesType
}

// givesData reports whether a function returns more than whether it succeeded.
func givesData(signature reflect.Type) bool {
	for i := 0; i < signature.NumOut(); i++ {
		if out := signature.Out(i); out.Kind() != reflect.Bool && !out.Implements(errorType) {
			return true
		}
	}
	return false
}

// alone reports whether no goroutine has started since the first call. One could be writing what we read.
func alone() bool { return runtime.NumGoroutine() <= state.goroutines }

func (c *call) watchValue(label string, v reflect.Value, inside bool) {
	emit("before", label, describe(v, inside))
	c.afterwards = append(c.afterwards, func([]reflect.Value) { emit("value", label, describe(v, inside)) })
}

// watchBuffer records as much of a buffer as the call says that it filled.
func (c *call) watchBuffer(label string, buffer []byte) {
	state.work += len(buffer) / bytesPerWork
	before := string(buffer)
	c.afterwards = append(c.afterwards, func(results []reflect.Value) {
		kind, size := "value", len(buffer)
		if n, counted := count(results); counted && n <= size {
			size = n
		} else if len(results) > 0 && results[0].Kind() != reflect.Bool && !results[0].Type().Implements(errorType) {
			kind = "aside" // the data is in the result, so this is room to work in
		}
		if before[:size] == string(buffer[:size]) {
			emit(kind, label, "unchanged")
		} else {
			emit(kind, label, quote(buffer[:size]))
		}
	})
}

func count(results []reflect.Value) (n int, ok bool) {
	if len(results) == 0 || results[0].Kind() != reflect.Int {
		return 0, false
	}
	return int(results[0].Int()), results[0].Int() >= 0
}

// watchPath records a temporary file that the call writes.
func (c *call) watchPath(label, path string) {
	if !hasPrefix(path, os.TempDir()+"/") && !hasPrefix(path, "/tmp/") {
		return
	}
	before, err := os.Stat(path)
	c.afterwards = append(c.afterwards, func([]reflect.Value) {
		text := "unchanged"
		if after, _ := os.Stat(path); after != nil && after.Mode().IsRegular() &&
			(err != nil || after.Size() != before.Size() || !after.ModTime().Equal(before.ModTime())) {
			content, _ := os.ReadFile(path)
			text = quote(content)
		}
		emit("value", "the file of "+label, text)
	})
}

func (c *call) end(args, results []reflect.Value, returned bool) {
	if state.calling--; exhausted() {
		return
	}
	pollStreams()
	if c.reads(args) {
		if n, counted := count(results); counted && n <= args[0].Len() {
			openStream("read by " + c.title()).add(args[0].Bytes()[:n])
		}
		if how := outcome(results); returned && (how == "ok" || how == "eof") {
			return
		}
		emit("begin", c.title(), "")
	}
	if Concurrent {
		emit("resume", c.title(), "")
	}
	if !returned {
		emit("end", "panic", "")
		return
	}
	how := outcome(results)
	for i, result := range results {
		label, last := "result", i == len(results)-1
		if i > 0 {
			label += " " + strconv.Itoa(i+1)
		}
		switch {
		case last && how == "ok":
			emit("status", "error", "nil")
		case last && (how == "error" || how == "eof"):
			emit("status", "error", "non-nil")
			emit("message", "message", describeError(result))
		case last && how != "" && how != "some":
			emit("status", label, describe(result, false))
		case how != "error":
			emit("value", label, describe(result, true))
			results[i] = watchSequence(c.title(), result)
		}
	}
	for _, record := range c.afterwards {
		record(results)
	}
	emit("end", how, "")
}

// outcome says what the last result tells of the call.
func outcome(results []reflect.Value) string {
	if len(results) == 0 {
		return ""
	}
	last := results[len(results)-1]
	nilable := last.Kind() == reflect.Pointer || last.Kind() == reflect.Interface
	switch {
	case nilable && last.Type().Implements(errorType) && last.IsNil():
		return "ok"
	case nilable && last.Type().Implements(errorType) && last.Interface() == any(io.EOF):
		return "eof"
	case nilable && last.Type().Implements(errorType):
		return "error"
	case last.Kind() == reflect.Bool && last.Bool():
		return "true"
	case last.Kind() == reflect.Bool:
		return "none"
	case len(results) > 1:
		return ""
	case last.Kind() == reflect.Pointer && last.IsNil(), last.Kind() == reflect.Int && last.Int() < 0:
		return "none"
	case last.Kind() == reflect.Pointer:
		return "some"
	}
	return ""
}

// watchSequence returns v, made to record what it yields if it is an iterator.
func watchSequence(title string, v reflect.Value) reflect.Value {
	t := v.Type()
	if t.Kind() != reflect.Func || v.IsNil() || t.NumIn() != 1 || t.NumOut() != 0 || t.In(0).Kind() != reflect.Func {
		return v
	}
	return reflect.MakeFunc(t, func(args []reflect.Value) []reflect.Value {
		how := "panic"
		locked(func() {
			state.calling++
			emit("begin", "items of "+title, "")
		})
		defer locked(func() {
			state.calling--
			emit("end", how, "")
		})
		failed := false
		yield := reflect.MakeFunc(t.In(0), func(items []reflect.Value) []reflect.Value {
			failed = failed || outcome(items) == "error"
			locked(func() { calledBack("yield", items) })
			return invoke(args[0], items)
		})
		v.Call([]reflect.Value{yield})
		how = ""
		if failed {
			how = "error"
		}
		return nil
	})
}
