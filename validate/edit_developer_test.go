package validate

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/validate/internal/policy"
)

func TestLayDeveloperTests(t *testing.T) {
	const gap = "1\n2\n3\n4\n5\n6\n7\n"
	shared := func(fix, hook string) string { return "top\n" + fix + gap + hook + "end\n" }
	rust := func(body, tests string) string {
		return "fn f() {\n" + body + "\n}\n#[cfg(test)]\nmod tests {\n" + tests + "}\n"
	}
	const old, hidden, own = "#[test] fn old() {}\n", "#[test] fn new() { hidden() }\n", "#[test] fn new() { own() }\n"
	c := editFiles{"a.c": shared("", ""), "tests/t.c": "old\n"}
	rs := editFiles{"src/lib.rs": rust("bug", old)}
	cFix, rsFix := editFiles{"a.c": shared("fix\n", "")}, editFiles{"src/lib.rs": rust("fix", old)}
	for _, tt := range []struct {
		name                                  string
		tree, reference, candidate, developer editFiles
		onFix                                 bool
		want                                  editFiles // nil: an error
	}{
		{"own tests never collide", c, cFix, editFiles{"a.c": shared("mine\n", ""), "tests/t.c": "own\n", "tests/n.c": "own\n"},
			editFiles{"tests/t.c": "new\n", "tests/n.c": "new\n"}, false, editFiles{"a.c": shared("mine\n", ""), "tests/t.c": "new\n", "tests/n.c": "new\n"}},
		{"on the reference's test edits", c, cFix.with(editFiles{"tests/t.c": "ref\n", "tests/h.h": "ref\n"}), nil,
			editFiles{"tests/t.c": "ref\nnew\n"}, true, editFiles{"a.c": c["a.c"], "tests/t.c": "ref\nnew\n", "tests/h.h": "ref\n"}},
		{"shared file", c, cFix, editFiles{"a.c": shared("mine\n", "")}, editFiles{"a.c": shared("fix\n", "hook\n")}, true, editFiles{"a.c": shared("mine\n", "hook\n")}},
		{"the diff holds the fix", c, cFix, nil, editFiles{"a.c": shared("fix\n", "hook\n")}, false, editFiles{"a.c": shared("", "hook\n")}},
		{"onto the reference", c, cFix, cFix, editFiles{"a.c": shared("fix\n", "hook\n")}, false, editFiles{"a.c": shared("fix\n", "hook\n")}},
		{"inseparable from the fix", c, cFix, nil, editFiles{"a.c": shared("fix\nhook\n", "")}, false, nil},
		{"conflict", c, cFix, editFiles{"a.c": shared("", "mine\n")}, editFiles{"a.c": shared("", "hook\n")}, false, nil},
		{"rust on the fix", rs, rsFix, editFiles{"src/lib.rs": rust("mine", own)}, editFiles{"src/lib.rs": rust("fix", old+hidden)}, true, editFiles{"src/lib.rs": rust("mine", old+hidden)}},
		{"rust with the fix", rs, rsFix, nil, editFiles{"src/lib.rs": rust("fix", old+hidden)}, false, editFiles{"src/lib.rs": rust("bug", old+hidden)}},
		{"rust test module", rs, rsFix, nil, editFiles{"src/lib.rs": rs["src/lib.rs"] + "#[cfg(test)] mod cve;\n", "src/cve.rs": hidden}, false,
			editFiles{"src/lib.rs": rs["src/lib.rs"] + "\n#[cfg(test)] mod cve;\n", "src/cve.rs": hidden}},
		{"rust file that only the fix has", rs, editFiles{"src/n.rs": "fn n() {}\n"}, nil, editFiles{"src/n.rs": "fn n() {}\n" + hidden}, true, nil},
	} {
		t.Run(tt.name, func(t *testing.T) {
			rules := Rules{Language: "c", Reference: tt.tree.diff(t, tt.reference)}
			if strings.HasPrefix(tt.name, "rust") {
				rules.Language = "rust"
			}
			base := tt.tree
			if tt.onFix {
				base = base.with(tt.reference)
			}
			candidate := tt.tree.edit(t, tt.candidate, rules)
			laid, err := policy.DeveloperTests(tt.tree.fs(), tt.tree.edit(t, tt.reference, rules).kept, candidate.kept, base.diff(t, tt.developer), policy.Rules(rules))
			if (err != nil) != (tt.want == nil) {
				t.Fatalf("error: %v", err)
			}
			for name, want := range tt.want {
				if got, err := fs.ReadFile(patch.Overlay(patch.Overlay(tt.tree.fs(), candidate.kept.Changes), laid), name); string(got) != want {
					t.Errorf("%s = %q, %v; want %q", name, got, err, want)
				}
			}
		})
	}
	stale := editFiles{"tests/t.c": "other\n"}.diff(t, editFiles{"tests/t.c": "new\n"})
	if _, err := policy.DeveloperTests(c.fs(), policy.Edit{}, policy.Edit{}, stale, policy.Rules{Language: "c"}); err == nil {
		t.Error("a diff that fits no tree was laid")
	}
}
