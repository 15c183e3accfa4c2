package source

import (
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
)

// IsKeyword reports whether word is reserved everywhere in l.
func IsKeyword(l lang.Language, word string) bool {
	return word != "" && keywordsOf(l).has([]byte(word))
}

// IsAllCaps reports whether name is spelled like a macro.
func IsAllCaps(name string) bool {
	return len(name) > 1 && strings.ToUpper(name) == name && strings.ToLower(name) != name
}

// Unqualified returns the last part of a name such as "ns::Box::get" or "ring.Buffer.Put".
func Unqualified(name string) string { return name[strings.LastIndexAny(name, ".:")+1:] }

func keywordsOf(l lang.Language) *wordSet {
	switch l {
	case lang.Go:
		return goKeywords
	case lang.Rust:
		return rustKeywords
	case lang.CPP:
		return cppKeywords
	}
	return cKeywords
}

// A wordSet is a hash table that turns most other words away without reading them.
type wordSet [256][]string

func newWordSet(words string) *wordSet {
	var set wordSet
	for word := range strings.FieldsSeq(words) {
		i := bucketOf([]byte(word))
		set[i] = append(set[i], word)
	}
	return &set
}

func bucketOf(word []byte) byte { return word[0]*31 + word[len(word)-1]*7 + byte(len(word)) }

func (set *wordSet) has(word []byte) bool {
	for _, known := range set[bucketOf(word)] {
		if known == string(word) {
			return true
		}
	}
	return false
}

const sharedKeywords = `
	alignas alignof asm auto bool break case char const constexpr continue default do double else enum extern
	false float for goto if inline int long nullptr register return short signed sizeof static static_assert
	struct switch thread_local true typedef union unsigned void volatile while`

var cKeywords = newWordSet(sharedKeywords + `
	restrict typeof typeof_unqual _Alignas _Alignof _Atomic _BitInt _Bool _Complex _Generic _Imaginary _Noreturn
	_Static_assert _Thread_local`)

var cppKeywords = newWordSet(sharedKeywords + `
	and and_eq bitand bitor catch char8_t char16_t char32_t class co_await co_return co_yield compl concept
	const_cast consteval constinit decltype delete dynamic_cast explicit export friend mutable namespace new
	noexcept not not_eq operator or or_eq private protected public reinterpret_cast requires static_cast template
	this throw try typeid typename using virtual wchar_t xor xor_eq`)

var goKeywords = newWordSet(`
	break case chan const continue default defer else fallthrough for func go goto if import interface map package
	range return select struct switch type var`)

var rustKeywords = newWordSet(`
	abstract as async await become box break const continue crate do dyn else enum extern false final fn for if
	impl in let loop macro match mod move mut override priv pub ref return self Self static struct super trait
	true try type typeof unsafe unsized use virtual where while yield`)

// isLongOperator reports whether op, of two bytes or more, is an operator of l.
func isLongOperator(l lang.Language, op string) bool {
	switch op {
	case "==", "!=", "<=", ">=", "&&", "||", "<<", ">>",
		"+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "...":
		return true
	case "++", "--":
		return l != lang.Rust
	case "->", "::":
		return l != lang.Go
	case "##", "<:", ":>", "<%", "%>", "%:", "%:%:":
		return l.IsC()
	case ".*", "->*", "<=>":
		return l == lang.CPP
	case ":=", "<-", "&^", "&^=":
		return l == lang.Go
	case "=>", "..", "..=":
		return l == lang.Rust
	}
	return false
}
