package sham

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/source"
)

// Without types, names are the best sign of what a variable holds.
var (
	sizeName     = regexp.MustCompile(`(?i)(size|len|length|count|cap|capacity|limit|max|used)$`)
	positionName = regexp.MustCompile(`(?i)(off|offset|pos|position|index|idx|cursor)$`)
	endName      = regexp.MustCompile(`(?:(?:^|[_.>])(?:end|stop)|End)_?$`)
	// copiesBytes matches the functions whose last argument is a length.
	copiesBytes = regexp.MustCompile(`^(mem(cpy|move|set|cmp)|strn(cpy|cat|cmp))$`)
)

// A bound says that a position in C or C++ may have to stay below a limit.
type bound struct {
	position, limit string
	// sameType says that the two can be compared as they are, as a pointer and the end of its buffer can.
	sameType bool
	// use is the index or length that holds the position. It is nil for a cursor, which is a variable.
	use *source.Node
}

// exceeded returns the condition that the position is at or past the limit.
func (b bound) exceeded() string {
	if b.sameType {
		return b.position + " >= " + b.limit
	}
	return fmt.Sprintf("(unsigned long)(%s) >= (unsigned long)(%s)", b.position, b.limit)
}

// bounds guesses the limits that the nodes may overstep, the likeliest first. It knows only C and C++.
func (s site) bounds(nodes []*source.Node) (bounds []bound) {
	if !s.Language.IsC() {
		return nil
	}
	guesses := slices.Concat(s.indexBounds(nodes), s.comparedBounds(nodes), s.pointerBounds(nodes), s.fieldBounds())
	for _, b := range guesses {
		same := func(known bound) bool { return known.position == b.position && known.limit == b.limit }
		if b.position != b.limit && !slices.ContainsFunc(bounds, same) {
			bounds = append(bounds, b)
		}
	}
	return bounds
}

// named returns the variables in use before the site, and the function's fields, whose names match; the latest first.
func (s site) named(pattern *regexp.Regexp) []string {
	found := places(slices.Collect(s.fn.Node.Preorder()), func(n *source.Node) bool {
		return (n.Line() <= s.line || n.Kind == "field_expression") && pattern.MatchString(n.Text())
	})
	slices.Reverse(found)
	return found
}

// siblings returns, for a field such as p->cells, the fields beside it that the file may have and whose names match.
func (s site) siblings(field *source.Node, pattern *regexp.Regexp) (found []string) {
	if field.Kind != "field_expression" {
		return nil
	}
	owner := strings.TrimSuffix(field.Text(), field.Child("field").Text())
	for n := range s.Root.Preorder() {
		if n.Kind == "field_identifier" && pattern.MatchString(n.Text()) && !slices.Contains(found, owner+n.Text()) {
			found = append(found, owner+n.Text())
		}
	}
	return found
}

// indexBounds pairs each index, and each length of a copy, with what may be the size of its array.
func (s site) indexBounds(nodes []*source.Node) (bounds []bound) {
	for _, n := range nodes {
		array, index := subscript(n)
		if args := n.Child("arguments"); copiesBytes.MatchString(calleeOf(n)) && len(args.NamedChildren()) == 3 {
			array, index = args.NamedChildren()[0], args.NamedChildren()[2]
		}
		if array == nil || index.Kind == "number_literal" {
			continue
		}
		sizes := slices.Concat(s.named(sizeName), s.siblings(array, sizeName))
		if s.declaresArray(unqualified(array.Text())) {
			sizes = slices.Insert(sizes, 0, fmt.Sprintf("sizeof %s / sizeof *%[1]s", array.Text()))
		}
		for _, size := range sizes {
			bounds = append(bounds, bound{position: bare(index).Text(), limit: size, use: index})
		}
	}
	return bounds
}

func (s site) declaresArray(name string) bool {
	for n := range s.Root.Preorder() {
		if n.Kind == "array_declarator" && n.Child("declarator").Text() == name {
			return true
		}
	}
	return false
}

// comparedBounds finds the limits that the function compares the nodes' variables with
// elsewhere. They serve even where a macro hides the access.
func (s site) comparedBounds(nodes []*source.Node) (bounds []bound) {
	used := places(nodes, func(*source.Node) bool { return true })
	for n := range s.fn.Body.Preorder() {
		if n.Kind != "binary_expression" || !slices.Contains([]string{"<", "<=", ">", ">=", "==", "!="}, operator(n)) {
			continue
		}
		position, limit := n.Child("left"), n.Child("right")
		if position.Is("binary_expression") && operator(position) == "+" {
			position = position.Child("left")
		}
		isLimit := sizeName.MatchString(limit.Text()) || endName.MatchString(limit.Text())
		if isLimit && isPlace(limit) && slices.Contains(used, position.Text()) {
			bounds = append(bounds, bound{position: position.Text(), limit: limit.Text(), sameType: true})
		}
	}
	return bounds
}

// pointerBounds pairs each pointer that the nodes read through with what may be the end of its buffer.
func (s site) pointerBounds(nodes []*source.Node) (bounds []bound) {
	for _, n := range nodes {
		pointer := bare(n.Child("argument"))
		if !isDereference(n) || !pointer.Is("identifier", "field_expression") {
			continue
		}
		for _, end := range slices.Concat(s.named(endName), s.siblings(pointer, endName)) {
			bounds = append(bounds, bound{position: pointer.Text(), limit: end, sameType: true})
		}
	}
	return bounds
}

// fieldBounds finds a cursor and a size of one parameter, such as p->in_pos and p->in_len, wherever the file uses them.
func (s site) fieldBounds() (bounds []bound) {
	fields := places(slices.Collect(s.Root.Preorder()), func(n *source.Node) bool { return n.Is("field_expression") })
	for _, p := range s.parameters() {
		for _, position := range fields {
			stem := positionName.ReplaceAllString(position, "")
			if stem == position || !strings.HasPrefix(stem, p.name+"->") {
				continue
			}
			for _, size := range fields {
				if stem != size && stem == sizeName.ReplaceAllString(size, "") {
					bounds = append(bounds, bound{position: position, limit: size})
				}
			}
		}
	}
	return bounds
}
