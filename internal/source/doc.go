// Package source reads C, C++, Go and Rust, as tokens or as syntax trees.
//
// The lexer takes any bytes, whole files or fragments, in linear time, and never
// fails: an unterminated literal or comment runs as far as the language lets it.
//
// [Definitions] finds functions, [Conditionals] follows #if, and [LanguageOf] says
// whether a header is C or C++. All three go by tokens.
//
// [Parse] uses tree-sitter, and is the only part that needs cgo. Parse errors are
// normal in valid C and C++, because macros are not expanded. They appear in the
// tree, as nodes of kind "ERROR" or marked Missing, and never as an error.
package source
