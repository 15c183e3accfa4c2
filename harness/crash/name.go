package crash

import (
	"cmp"
	"regexp"
	"strings"
)

var (
	// What compilers add to a name when they clone, hash or tag a function.
	decoration = regexp.MustCompile(`\(anonymous namespace\)::| ?\[clone [^\]]*\]|\[abi:\w+\]|\[[0-9a-f]{8,16}\]` +
		`|(?:\.(?:part|isra|constprop|lto_priv|llvm|__uniq|cold)\.\d+|\.cold|\.localalias)+$|@.*`)
	rustHash = regexp.MustCompile(`::h[0-9a-f]{16}$`)
	// Closures have no stable name, and count as the function around them.
	closure = regexp.MustCompile(`::(?:\{\{closure\}\}|\{closure[#:]|\{lambda|\$_\d|'lambda|<lambda).*` +
		`|(?:\.(?:func|gowrap|deferwrap)\d+|-range\d+)[.\d]*.*|-fm$`)
	rustImpl   = regexp.MustCompile(`\{impl#\d+\}::`)
	goReceiver = regexp.MustCompile(`\.\(\*?([^()]+)\)\.`)
	operator   = regexp.MustCompile(`\boperator(?:\(\)|\[\]| ?(?:new|delete) ?(?:\[\])?|[-+*/%^&|~!=<>,]+| [\w:]+)`)
	rustEscape = strings.NewReplacer("_$LT$", "<", "$LT$", "<", "$GT$", ">", "$u20$", " ", "$RF$", "&", "$C$", ",",
		"_$u7b$", "{", "$u7b$", "{", "$u7d$", "}", "$u5b$", "[", "$u5d$", "]", "..", "::")
)

// NormalizeFunction reduces a demangled function name to what sanitizers, gdb
// and language runtimes agree on. It drops return types, parameters, template
// and generic arguments, anonymous namespaces, closures, clone suffixes such as
// .part.0, Rust hashes, and Go import paths and pointer receivers:
//
//	int ns::(anonymous namespace)::Box<int>::get(long) const  ns::Box::get
//	example.com/x/ring.(*Buffer).Put.func1                    ring.Buffer.Put
//	<ring::Buffer as core::ops::Drop>::drop::h0123456789abcdef  ring::Buffer::drop
func NormalizeFunction(name string) string {
	name = strings.TrimSpace(name)
	if name == "??" {
		return ""
	}
	if strings.Contains(name, "$LT$") || strings.Contains(name, "$u7b$") {
		name = rustEscape.Replace(name)
	}
	name = rustHash.ReplaceAllString(decoration.ReplaceAllString(name, ""), "")
	name = rustImpl.ReplaceAllString(rustSelfType(name), "")
	name = goReceiver.ReplaceAllString(name, ".$1.")

	// An operator's brackets do not nest, so it is set aside.
	op := ""
	depth, read := 0, 0
	for _, at := range operator.FindAllStringIndex(name, -1) {
		for ; read < at[0] && (depth > 0 || name[read] != '('); read++ {
			depth = depthAfter(name, read, depth)
		}
		if depth == 0 {
			name, op = name[:at[0]], strings.Replace(name[at[0]:at[1]], " []", "[]", 1)
			break
		}
	}
	name = dropBrackets(name)
	name = strings.ReplaceAll(name, "::::", "::") // Rust's f::<T>::g
	if op == "" {
		name = strings.TrimSuffix(strings.TrimSpace(name), "::")
	} else if strings.HasSuffix(name, "::") || name == "" || strings.HasSuffix(name, " ") {
		name += "operator"
	} else {
		op = "" // a lambda's call operator, after the parameters of its function
	}
	name = name[strings.LastIndexAny(name, " /")+1:] // return type; Go import path
	name = strings.TrimLeft(name, "*&") + strings.TrimPrefix(op, "operator")
	return closure.ReplaceAllString(name, "")
}

// SameFunction reports whether two names could be one function: normalised, they
// are equal, or one is the other without its scope. gcc's sanitizers print a C++
// function with internal linkage as "get", where gdb and clang say "ns::Box::get".
func SameFunction(a, b string) bool {
	a, b = NormalizeFunction(a), NormalizeFunction(b)
	return a != "" && b != "" && (a == b || strings.HasSuffix(a, "::"+b) || strings.HasSuffix(b, "::"+a))
}

// depthAfter returns how many of < and [ are open after byte i of name, given how many were before.
func depthAfter(name string, i, depth int) int {
	switch c := name[i]; {
	case c == '<' || c == '[':
		return depth + 1
	case c == ']' || c == '>' && !strings.HasSuffix(name[:i], "-"):
		return max(depth-1, 0)
	}
	return depth
}

// dropBrackets removes what is in <> or [], and everything from the parameter list on.
func dropBrackets(name string) string {
	var kept strings.Builder
	for i, depth := 0, 0; i < len(name) && (depth > 0 || name[i] != '('); i++ {
		if depth = depthAfter(name, i, depth); depth == 0 && depthAfter(name, i, 1) == 1 {
			kept.WriteByte(name[i])
		}
	}
	return kept.String()
}

// rustSelfType turns "<Type as Trait>::f" into "Type::f", or into "Trait::f"
// where the type is built in or generic.
func rustSelfType(name string) string {
	end := strings.LastIndex(name, ">::")
	if !strings.HasPrefix(name, "<") || end < 0 {
		return name
	}
	squared := strings.NewReplacer("(", "[", ")", "]").Replace(name)
	for i, depth := 1, 1; i <= end; i++ {
		if depth = depthAfter(squared, i, depth); depth > 0 {
			continue
		}
		self, trait, _ := strings.Cut(dropBrackets(squared[1:i]), " as ")
		if !strings.Contains(self, "::") {
			self = trait
		}
		return cmp.Or(self, "core") + name[i+1:] // core: an inherent method of a built-in type
	}
	return name
}
