// Package names holds every guess that the C and C++ observer makes from an identifier.
// The language itself does not say whether an int is a length, a capacity or a status.
package names

import (
	"regexp"
	"slices"
	"strings"
)

var word = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+|[0-9]+`)

// acronymEnd finds where "XMLNode" divides.
var acronymEnd = regexp.MustCompile(`([A-Z])([A-Z][a-z])`)

// Words splits an identifier, in snake case or camel case, into lower-case words.
func Words(name string) []string {
	words := word.FindAllString(acronymEnd.ReplaceAllString(name, "${1}_$2"), -1)
	for i, w := range words {
		words[i] = strings.ToLower(w)
	}
	return words
}

// A Set is the words that suggest one meaning.
type Set []string

func set(words string) Set { return strings.Fields(words) }

// In reports whether any word of name is in the set.
func (s Set) In(name string) bool { return slices.ContainsFunc(Words(name), s.Has) }

// Ends reports whether the last word of name is in the set, apart from a suffix such as "_t".
func (s Set) Ends(name string) bool {
	words := Words(name)
	for len(words) > 1 && typeSuffix.Has(words[len(words)-1]) {
		words = words[:len(words)-1]
	}
	return len(words) > 0 && s.Has(words[len(words)-1])
}

// Has reports whether the word is in the set.
func (s Set) Has(word string) bool { return slices.Contains(s, word) }

var typeSuffix = set("t s st struct type")

// Of functions.
var (
	// Query functions answer with null, false or a negative number without having failed.
	Query = set(`is has can contains exists empty equal equals eq match matches find search lookup get peek
		next prev previous first last begin end eof good child parent sibling attribute at as compare cmp hash
		checksum crc sum error err errors strerror fail failed message what version`)
	// Action functions do work that can fail, whatever else their names say.
	Action = set(`parse load read decode encode decompress compress inflate deflate open create new init from
		unpack convert process`)
	// Setup functions make a handle that is still empty, unless they are given data.
	Setup = set("init initialize initialise new create alloc make reset")
	// Measure functions report a size.
	Measure = set(`size sizeof len length bound capacity cap memory mem usage allocated reserved needed
		required estimate footprint room space spare avail available`)
	// Free functions free their arguments. So do Release functions that have only one.
	Free    = set("free destroy")
	Release = set("free destroy delete release dispose cleanup deinit fini unref decref")
)

var (
	show      = set("print dump render serialize serialise write save stringify unparse")
	converted = regexp.MustCompile(`to(styled)?(str|string|xml|json|text|bin)$`)
)

// Shows reports whether a function turns a handle into text.
func Shows(function string) bool {
	return show.In(function) && !Error.In(function) || converted.MatchString(strings.Join(Words(function), ""))
}

// Of callbacks.
var (
	// Service callbacks do work for the library, as often as it likes.
	Service = set(`alloc malloc calloc realloc allocate deallocate free release destroy read reader input fill
		getc seek tell skip eof cmp compare less hash equal random rand time lock unlock progress`)
	// Message callbacks hear of warnings and errors.
	Message = set("log logger error err warn warning debug trace message msg diagnostic ignore")
	// Stream callbacks get output in pieces.
	Stream = set(`write writer output out print sink put putc puts append character characters chars chunk
		overflow xsputn`)
	// Context parameters hand the target's own data back to it.
	Context = set("user userdata ud udata opaque ctx context cookie closure priv self")
)

// Of variables and fields.
var (
	// Length is how much of an array is in use.
	Length = set(`len length size sz n count num nb cnt used written nmemb nbytes bytes outlen outsize destlen
		dstlen buflen datalen`)
	// Capacity is room that need not be in use. It is never recorded.
	Capacity = set("cap capacity alloc allocated alloced allocator reserved freelist")
	// Padding fields hold nothing. A variable of such a name only says that the target ignores it.
	Padding = set("pad padding unused")
	// Scratch fields are most often the library's working space.
	Scratch = set("room spare scratch tmp temp pool arena cache")
	// Position fields are where the library is in its own data.
	Position = set(`size sz head tail cursor cur current top hash avail limit max mask refcount refs ref magic
		state end last prev previous parent owner`)
	// Bookkeeping fields say nothing of a handle's content.
	Bookkeeping = set(`pos position offset off index idx mark pointer p seed salt time timestamp depth free
		header memory mem storage page pages block blocks bucket buckets slots stack unread remaining left
		consumed line column col back up error err errors problem message msg context stats allocs watermark`)
	// Internal fields are private although C cannot say so.
	Internal = set("priv private internal impl opaque")
	// Output fields point to where the library is to write.
	Output = set("out output dst dest buf buffer data")
	// Path variables name a file, or hold its descriptor.
	Path = set("fd file filename path fname outfile")
	// Error variables hold a failure, or nothing.
	Error = set("error err errors failed failure exception")
	// Status fields say how an operation went.
	Status = set("status error err code result ec rc errc")
	// Success names a field or an enumerator that says all is well.
	Success = set("ok okay success successful succeeded noerror noerr")
	// Failure names an enumerator that says it is not.
	Failure = set(`error err fail failed failure invalid bad corrupt corrupted malformed truncated unsupported
		overflow`)
	// Progress names an enumerator that says neither.
	Progress = set(`more continue done end eof suspended again need needs warn warning finished partial pending
		incomplete stop skip`)
	// Data names a pointer to the main content of its struct.
	Data = set(`data buf buffer ptr value val str string s text bytes array arr list vec children start base
		content out output elem item entry`)
)

// State types hold the library's working state, even where their fields are public.
var State = set(`parser lexer scanner tokenizer reader decoder encoder emitter context ctx state stream
	handle session iterator iter cursor machine vm`)
