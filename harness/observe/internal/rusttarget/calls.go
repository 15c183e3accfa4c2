package rusttarget

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/source"
)

const (
	module     = "crate::patchbench_observe::"
	enterFirst = "let _patchbench_entry = " + module + "enter(); "
)

var (
	sinkFunction = regexp.MustCompile(`^(?:(?:::)?std::)?(?:io::)?sink$`)
	exitFunction = regexp.MustCompile(`^(?:(?:::)?std::)?(?:process::)?exit$`)
	copyFunction = regexp.MustCompile(`\bio::copy$`)
	readFunction = regexp.MustCompile(`\bRead::read\w*$`)
	entryMacro   = regexp.MustCompile(`^(?:\w+::)?fuzz_target_$`)
	// A library may have methods of these names, but on one of its values they are more likely the standard
	// library's: they make nothing new, or their type is inferred, or they would show a hash map's order.
	standardName = regexp.MustCompile(`^(?:unwrap\w*|expect|ok|err|is_(?:ok|err|some|none)|map\w*|and_then|` +
		`clone|drop|fmt|(?:try_)?into|as_(?:ref|mut)|borrow\w*|deref\w*|collect|sum|take|` +
		`(?:into_)?iter(?:_mut)?|keys|values|drain)$`)
	consumesItems = regexp.MustCompile(`^(?:count|collect|for_each|last)$`)
	writesFile    = regexp.MustCompile(`write|save|dump|export|store`)
)

// visit rewrites one node, and says whether to go on into it.
func (r *rewriter) visit(n *source.Node) bool {
	switch n.Kind {
	case "const_item", "static_item", "attribute_item", "macro_definition":
		return false
	case "function_item":
		return r.rewriteFunction(n)
	case "let_declaration":
		r.rewriteTypedLet(n)
	case "for_expression":
		r.recordItems(n.Child("value"))
	case "call_expression":
		r.rewriteCall(n)
	}
	return true
}

func (r *rewriter) title(name string, n *source.Node) string {
	return fmt.Sprintf("%q", fmt.Sprintf("%s at %s:%d", name, r.file, n.Line()))
}

func (r *rewriter) wrap(n *source.Node, before, after string) {
	r.edits.Wrap(n.Start, n.End, before, after)
}

// A callee is the function of a call expression.
type callee struct {
	name      *source.Node
	path      *source.Node // all of it but type arguments; nil for a method
	receiver  *source.Node // nil but for a method
	typeGiven *source.Node // the arguments after "::<"
}

func calleeOf(call *source.Node) callee {
	var c callee
	f := call.Child("function")
	if f.Kind == "generic_function" {
		f, c.typeGiven = f.Child("function"), f.Child("type_arguments")
	}
	switch f.Kind {
	case "field_expression":
		c.name, c.receiver = f.Child("field"), f.Child("value")
	case "scoped_identifier":
		c.name, c.path = f.Child("name"), f
	case "identifier":
		c.name, c.path = f, f
	}
	return c
}

func (r *rewriter) rewriteCall(call *source.Node) {
	c, args := calleeOf(call), call.Child("arguments").NamedChildren()
	switch path := c.path.Text(); {
	case entryMacro.MatchString(path) && len(args) > 0:
		r.prepend(args[len(args)-1].Child("body"), enterFirst)
	case (path == "assert_" || path == "debug_assert_") && len(args) == 1:
		// The message would quote the rewritten condition.
		condition := strings.Join(strings.Fields(args[0].Text()), " ")
		r.wrap(args[0], "", `, "{}", r####"assertion failed: `+condition+`"####`)
	case exitFunction.MatchString(path) && len(args) == 1:
		r.wrap(args[0], module+"finish(", ")")
	case r.isSink(call):
		r.wrap(call, module+"tee("+r.title("written to io::sink", call)+", ", ")")
	case copyFunction.MatchString(path) && len(args) == 2 && r.fromLibrary(call):
		r.record(call, "copy", "whole", "")
		r.tee(args[1], "argument 2 of copy", true)
	case readFunction.MatchString(path) && len(args) == 2 && r.fromLibrary(args[0]):
		r.recordCall(call, callee{name: c.name, receiver: args[0]}, args[1:])
	case r.callsLibrary(c):
		r.recordCall(call, c, args)
	case consumesItems.MatchString(c.name.Text()) && c.receiver != nil:
		r.recordItems(c.receiver)
	}
}

func (r *rewriter) isSink(n *source.Node) bool {
	return n.Kind == "call_expression" && sinkFunction.MatchString(n.Child("function").Text()) && !r.keepSinks &&
		!r.isImported(n.Child("function"))
}

func (r *rewriter) callsLibrary(c callee) bool {
	name := c.name.Text()
	switch {
	case name == "" || isCapitalized(name):
		return false
	case c.path != nil:
		return r.isImported(c.path) && !r.held[c.path.Text()]
	case name == "parse" && r.fromLibrary(c.typeGiven):
		return true
	}
	return !standardName.MatchString(name) && r.fromLibrary(c.receiver) &&
		slices.ContainsFunc(r.functions[name], func(f function) bool { return f.receiver() != "" })
}

func (r *rewriter) record(call *source.Node, name, shown, looks string) {
	r.calls++
	place := call
	if call.Kind == "call_expression" && calleeOf(call).name != nil {
		place = calleeOf(call).name
	}
	r.wrap(call, fmt.Sprintf("crate::patchbench_call!(%s, %s, ", r.title(name, place), shown), looks+")")
}

// recordCall does what suits every declaration that the call may mean.
func (r *rewriter) recordCall(call *source.Node, c callee, args []*source.Node) {
	name, qualifier := c.name.Text(), lastWord(c.path.Child("path"))
	if !isCapitalized(qualifier) {
		qualifier = ""
	}
	candidates := r.candidates(name, qualifier, c.receiver != nil, len(args))
	all := func(holds func(function) bool) bool {
		return len(candidates) > 0 && !slices.ContainsFunc(candidates, func(f function) bool { return !holds(f) })
	}
	shown := "whole"
	if c.typeGiven == nil && slices.ContainsFunc(candidates, function.resultIsInferred) {
		shown = "variant"
	}
	// Only once the call is over and its result borrows nothing may we look at what it was lent.
	free := all(func(f function) bool { return !r.resultMayBorrow(f) })
	looks := ""
	look := func(how, label string, place *source.Node) {
		looks += fmt.Sprintf(", [%s %q, %s]", how, label, place.Text())
	}
	if free && r.isPlace(c.receiver) && all(fillsReceiver) {
		look("value", "receiver", c.receiver)
	}
	var writers []int
	for i, arg := range args {
		label, lent := fmt.Sprintf("argument %d", i+1), arg
		if arg.Kind == "reference_expression" {
			lent = arg.Child("value")
		}
		declared := func(prefix string) bool {
			return all(func(f function) bool { return strings.HasPrefix(f.parameters()[i], prefix) })
		}
		switch {
		case all(func(f function) bool { return f.takesWriter(i) }):
			writers = append(writers, i)
		case !free || !r.isPlace(lent):
		case declared("&mut [") && !all(returnsNoData):
			look("buffer", label, lent)
		case declared("&mut ") && !all(func(f function) bool { return f.takesAny(i) }):
			look("value", label, lent)
		case writesFile.MatchString(name) && lent != arg && all(func(f function) bool { return f.takesPath(i) }):
			look("file", "the file of "+label, lent)
		}
	}
	r.record(call, name, shown, looks)
	for _, arg := range args {
		if arg.Kind == "closure_expression" {
			r.rewriteCallback(fmt.Sprintf("closure%d", arg.Line()), arg)
		}
	}
	for _, i := range writers {
		byReference := all(func(f function) bool { return mutableReference.MatchString(f.parameters()[i]) })
		// A result that keeps the writer would outlive a temporary, or give back another type.
		if free || !byReference && hasChild(args[i], "mutable_specifier") {
			r.tee(args[i], fmt.Sprintf("argument %d of %s", i+1, name), byReference)
		}
	}
}

func lastWord(n *source.Node) string {
	name, _, _ := strings.Cut(n.Text(), "::<")
	return name[strings.LastIndexByte(name, ':')+1:]
}

// isPlace reports whether e is x, x.y or x[..], which can be named again to no effect.
func (r *rewriter) isPlace(e *source.Node) bool {
	switch {
	case e == nil || strings.ContainsAny(r.written(e), "$\n"):
		return false
	case e.Kind == "field_expression":
		return r.isPlace(e.Child("value"))
	case e.Kind == "index_expression":
		return strings.HasSuffix(e.Text(), "[..]") && r.isPlace(e.Children[0])
	}
	return e.Kind == "identifier"
}

// tee puts a recording writer in the place of an argument.
func (r *rewriter) tee(arg *source.Node, label string, byReference bool) {
	for n := range arg.Preorder() {
		if r.isSink(n) {
			return
		}
	}
	before, after := module+"tee("+r.title("written to "+label, arg)+", ", ")"
	if byReference {
		before, after = "&mut "+before+"&mut *(", "))"
	}
	r.wrap(arg, before, after)
}

// rewriteTypedLet records `let x: T = ...` where only T says which type of the library is wanted.
func (r *rewriter) rewriteTypedLet(let *source.Node) {
	declared, value := let.Child("type"), let.Child("value")
	if declared == nil || value == nil || strings.ContainsAny(declared.Text(), "&\n") {
		return
	}
	for n := range value.Preorder() {
		if n.Kind != "call_expression" || n.Start != value.Start {
			continue
		}
		c := calleeOf(n)
		converts := r.fromLibrary(declared) && (c.name.Text() == "parse" || c.name.Text() == "try_into")
		inferred := r.callsLibrary(c) && slices.ContainsFunc(r.functions[c.name.Text()], function.resultIsInferred)
		if c.typeGiven == nil && (converts || inferred) {
			r.record(value, "let "+c.name.Text(), "whole", "")
			r.wrap(value, "::std::convert::identity::<"+r.written(declared)+">(", ")")
			return
		}
	}
}

// recordItems records what a loop or a consumer gets from an iterator of the library.
func (r *rewriter) recordItems(items *source.Node) {
	isCall := items.Kind == "call_expression" || items.Kind == "try_expression"
	if (isCall || items.Kind == "identifier") && r.fromLibrary(items) && !r.isAdapted(items) {
		r.calls++
		r.wrap(items, "crate::patchbench_items!("+r.title("items of the iterator", items)+", ", ")")
	}
}

// isAdapted reports whether the target's own closure makes the items, whose type may then be inferred later.
func (r *rewriter) isAdapted(items *source.Node) bool {
	return items.Kind == "call_expression" && hasChild(items.Child("arguments"), "closure_expression") &&
		!r.callsLibrary(calleeOf(items))
}
