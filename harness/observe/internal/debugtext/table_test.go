package debugtext_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/patchbench/patchbench/harness/observe/internal/debugtext"
)

const layout debugtext.Layout = " Doc= Doc.name= Doc.kids= Doc.root=#1 Doc.cap=#2" +
	" Node.next=#3 Node.text=#4 Id= Id.0=#5 "

func TestTabulate(t *testing.T) {
	for text, want := range map[string]string{
		`Some((1, 'a', '"', "x, {y: )"))`:      `v=Some((1, 'a', '"', "x, {y: )"))`,
		`{"b": [1], "a": {2, 1}}`:              `v={"a": {1, 2}, "b": [1]}`,
		`[0x7ffd5e3c1a20, 0x10]`:               `v=[address, 0x10]`,
		`Doc { cap: 8, name: "a", .. }`:        `v=Doc|v Doc.name="a"`,
		`Id(7)`:                                `v=Id|v Id.0#5~7`,
		`Cursor { pos: 3 }`:                    `v={…}|v Cursor.pos~3`,
		`Doc { kids: [Doc { name: "a" }, 1] }`: `v=Doc|v Doc.kids=[Doc, 1]|v Doc.name="a"`,
		`Doc { root: Node { text: "a", next: Some(Node { text: "b", next: None }) } }`: `v=Doc|v Doc.root#1~{…}|` +
			`v Doc.root#1.next#3~None; Some({…})|v Doc.root#1.text#4~"b"; "a"`,
	} {
		columns, _ := layout.Tabulate("v", text)
		var got []string
		for _, c := range columns {
			got = append(got, c.Name+map[bool]string{false: "=", true: "~"}[c.Private]+c.Text)
		}
		if strings.Join(got, "|") != want {
			t.Errorf("%s:\n got %s\nwant %s", text, strings.Join(got, "|"), want)
		}
	}
}

func TestOrderOfEntriesAndFieldsIsNoDifference(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		keys := rapid.SliceOfDistinct(rapid.String(), rapid.ID).Draw(t, "keys")
		describe := func() []debugtext.Column {
			var entries []string
			for _, key := range rapid.Permutation(keys).Draw(t, "order") {
				fields := []string{fmt.Sprintf("name: %q", key), fmt.Sprintf("root: %d", len(key))}
				fields = rapid.Permutation(fields).Draw(t, "fields")
				entries = append(entries, fmt.Sprintf("%q: Doc { %s }", key, strings.Join(fields, ", ")))
			}
			columns, _ := layout.Tabulate("v", "{"+strings.Join(entries, ", ")+"}")
			return columns
		}
		if one, other := describe(), describe(); !slices.Equal(one, other) {
			t.Fatalf("%v\n%v", one, other)
		}
	})
}

// A library may write anything as its Debug, and a record's names must still be well-formed.
func TestAnyTextGivesPlainNames(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"Doc", "Id", "a", " ", " {", "}", "(", ")", "[", "]", ": ", ",", `"`, "'", `\`, " = ", "..",
	})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(pieces, 0, 40).Draw(t, "text"), "")
		columns, _ := rapid.SampledFrom([]debugtext.Layout{"", layout}).Draw(t, "layout").Tabulate("v", text)
		for i, c := range columns {
			if (c.Name == "v") != (i == 0) || strings.ContainsAny(c.Name, "=~") {
				t.Fatalf("%q gives %v", text, columns)
			}
		}
	})
}
