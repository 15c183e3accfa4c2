package lex

import "github.com/patchbench/patchbench/internal/lang"

// IsKeyword reports whether word is reserved everywhere in l.
func IsKeyword(l lang.Language, word string) bool {
	switch l {
	case lang.Go:
		return goKeyword(word)
	case lang.Rust:
		return rustKeyword(word)
	case lang.CPP:
		return sharedKeyword(word) || cppKeyword(word)
	default:
		return sharedKeyword(word) || cKeyword(word)
	}
}

func sharedKeyword(word string) bool {
	switch word {
	case "alignas", "alignof", "asm", "auto", "bool", "break", "case", "char", "const", "constexpr", "continue",
		"default", "do", "double", "else", "enum", "extern", "false", "float", "for", "goto", "if", "inline", "int",
		"long", "nullptr", "register", "return", "short", "signed", "sizeof", "static", "static_assert", "struct",
		"switch", "thread_local", "true", "typedef", "union", "unsigned", "void", "volatile", "while":
		return true
	}
	return false
}

func cKeyword(word string) bool {
	switch word {
	case "restrict", "typeof", "typeof_unqual", "_Alignas", "_Alignof", "_Atomic", "_BitInt", "_Bool", "_Complex",
		"_Generic", "_Imaginary", "_Noreturn", "_Static_assert", "_Thread_local":
		return true
	}
	return false
}

func cppKeyword(word string) bool {
	switch word {
	case "and", "and_eq", "bitand", "bitor", "catch", "char8_t", "char16_t", "char32_t", "class", "co_await",
		"co_return", "co_yield", "compl", "concept", "const_cast", "consteval", "constinit", "decltype", "delete",
		"dynamic_cast", "explicit", "export", "friend", "mutable", "namespace", "new", "noexcept", "not", "not_eq",
		"operator", "or", "or_eq", "private", "protected", "public", "reinterpret_cast", "requires", "static_cast",
		"template", "this", "throw", "try", "typeid", "typename", "using", "virtual", "wchar_t", "xor", "xor_eq":
		return true
	}
	return false
}

func goKeyword(word string) bool {
	switch word {
	case "break", "case", "chan", "const", "continue", "default", "defer", "else", "fallthrough", "for", "func", "go",
		"goto", "if", "import", "interface", "map", "package", "range", "return", "select", "struct", "switch", "type", "var":
		return true
	}
	return false
}

func rustKeyword(word string) bool {
	switch word {
	case "abstract", "as", "async", "await", "become", "box", "break", "const", "continue", "crate", "do", "dyn", "else",
		"enum", "extern", "false", "final", "fn", "for", "if", "impl", "in", "let", "loop", "macro", "match", "mod",
		"move", "mut", "override", "priv", "pub", "ref", "return", "self", "Self", "static", "struct", "super", "trait",
		"true", "try", "type", "typeof", "unsafe", "unsized", "use", "virtual", "where", "while", "yield":
		return true
	}
	return false
}

// isLongOperator reports whether op, of two bytes or more, is an operator of l.
func isLongOperator(l lang.Language, op string) bool {
	switch op {
	case "==", "!=", "<=", ">=", "&&", "||", "<<", ">>", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "...":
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
