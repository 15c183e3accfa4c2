package diffbleu_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/patchbench/patchbench/diffbleu"
)

func TestRustTestsDoNotCount(t *testing.T) {
	const (
		code  = "pub fn get(v: &[u8], i: usize) -> u8 {\n    let at = i + 1;\n    v[at]\n}\n"
		fixed = "pub fn get(v: &[u8], i: usize) -> u8 {\n    let at = i + 1;\n    if at >= v.len() {\n        return 0;\n    }\n    v[at]\n}\n"
		head  = "\n#[cfg(test)]\nmod tests {\n    use super::*;\n\n    fn sample() -> Vec<u8> {\n        let v = vec![1, 2];\n        v\n    }\n"
		more  = "\n    fn empty() -> u8 {\n        get(&[], 9)\n    }\n"
	)
	for name, c := range map[string]struct{ before, after string }{
		"a new module": {"", head + more + "}\n"},
		"in a module":  {head + "}\n", head + more + "}\n"},
		"a lone test":  {"", "\n#[test]\nfn past_end() {\n    assert_eq!(get(&[], 9), 0);\n}\n"},
	} {
		src := files{"src/lib.rs": code + c.before}
		reference, candidate := src.diff(t, files{"src/lib.rs": fixed + c.after}), src.diff(t, files{"src/lib.rs": fixed + c.before})
		if at := bytes.LastIndex(reference, []byte(" @@\n")); c.before != "" { // as git writes the header
			reference = fmt.Appendf(nil, "%s @@ mod tests {\n%s", reference[:at], reference[at+4:])
		}
		for _, opts := range []diffbleu.Options{src.options(), {}} {
			if r := score(t, reference, candidate, opts); r.BLEU != 1 || r.Weighted != 1 || len(r.Matches) != 1 {
				t.Errorf("%s, from %s: %v", name, r.Basis, r)
			}
		}
	}
}

func TestResultPrintsItsFigures(t *testing.T) {
	got := fmt.Sprint(diffbleu.Result{Score: 0.8, BLEU: 1, Weighted: 0.5, AST: new(0.25), Memorized: true})
	if want := "score 0.800 (bleu 1.000, weighted 0.500, ast 0.250, dataflow none), memorized true"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
