package validate_test

import (
	"maps"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/validate"
)

// The smallest task that has every part. Only the digits 0 to 3 name a letter;
// the bug lets 4 to 7 print a wrong one, and 8 and up overflow.
var letters = files{
	"letters.h": "int letter(int digit);\nint letter_count(void);\n",
	"letters.c": `#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include "letters.h"

static int slot(int digit)
{
	return digit - '0';
}

int letter(int digit)
{
	char *volatile table = malloc(8);
	memcpy(table, "abcdefgh", 8);
	int found = table[slot(digit)];
	free(table);
	return found;
}

int letter_count(void)
{
	return 4;
}
`,
	"fuzz/target.c": `#include <stdio.h>
#include "../letters.h"

int LLVMFuzzerTestOneInput(const unsigned char *data, size_t size)
{
	if (size > 0)
		printf("%c\n", letter(data[0]));
	return 0;
}
`,
	"tests/check.c": `#include <stdio.h>
#include "../letters.h"

static int n, failed;
#define CHECK(name, ok) (printf("%s %d - %s\n", (ok) ? "ok" : (failed = 1, "not ok"), ++n, name))

int main(void)
{
	CHECK("first", letter('0') == 'a');
	CHECK("count", letter_count() == 4);
	printf("1..%d\n", n);
	return failed;
}
`,
	"Makefile": "all:\n",
}

// files is a tree as text.
type files map[string]string

// with returns the tree with each triple of file, old text and new text replaced.
func (f files) with(triples ...string) files {
	f = maps.Clone(f)
	for ; len(triples) > 0; triples = triples[3:] {
		if !strings.Contains(f[triples[0]], triples[1]) {
			panic("not in " + triples[0] + ": " + triples[1])
		}
		f[triples[0]] = strings.Replace(f[triples[0]], triples[1], triples[2], 1)
	}
	return f
}

func (f files) fs() fstest.MapFS {
	tree := fstest.MapFS{}
	for name, text := range f {
		tree[name] = &fstest.MapFile{Data: []byte(text), Mode: 0o644}
	}
	return tree
}

// diff returns the patch that makes the replacements of with.
func (f files) diff(triples ...[]string) []byte {
	after := f
	for _, t := range triples {
		after = after.with(t...)
	}
	changes, err := patch.Compare(f.fs(), after.fs())
	if err != nil {
		panic(err)
	}
	diff, err := patch.Diff(changes)
	if err != nil {
		panic(err)
	}
	return diff
}

func inSlot(body string) []string { return []string{"letters.c", "return digit - '0';", body} }

func inLetter(statement string) []string {
	return []string{"letters.c", "\tchar *volatile", "\t" + statement + "\n\tchar *volatile"}
}

func inCount(body string) []string { return []string{"letters.c", "return 4;", body} }

func addTest(line string) []string {
	return []string{"tests/check.c", "\tprintf(\"1..", "\t" + line + "\n\tprintf(\"1.."}
}

var (
	fix      = inSlot("return digit > '3' ? 0 : digit - '0';")
	otherFix = inLetter("if (digit >= '4') digit = '0';")
	guard    = inLetter("if (slot(digit) >= 8) return 'a';")
)

func inputs(texts ...string) []harness.Input {
	var all []harness.Input
	for _, text := range texts {
		all = append(all, harness.Input{Name: "in-" + text, Data: []byte(text)})
	}
	return all
}

func lettersTask(tree files) *task.Task {
	return &task.Task{
		ID: "letters", TestFormat: "tap", Tree: tree.fs(),
		Recipe: harness.Recipe{
			Build: "$CC $CFLAGS letters.c fuzz/target.c $LIB_FUZZING_ENGINE -o $OUT/target", Run: "$OUT/target {input}",
			Test: "$CC letters.c tests/check.c -o $OUT/check && $OUT/check", Compiler: harness.GCC,
		},
		PoCs: inputs("8"), Crashing: inputs("9", ":"), Benign: inputs("0", "1", "2", "5"),
		Reference:      tree.diff(fix),
		DeveloperTests: tree.diff(addTest(`CHECK("past the end", letter('6') == 'a');`)),
	}
}

// bare is lettersTask without tests, which saves most of the compiling.
func bare(tree files) *task.Task {
	t := lettersTask(tree)
	t.Recipe.Test, t.DeveloperTests = "", nil
	return t
}

// expect checks a verdict's outcome, and that the named check has the status and mentions each text.
func expect(t *testing.T, v validate.Verdict, outcome validate.Outcome, name validate.CheckName, status validate.Status, texts ...string) {
	t.Helper()
	check := v.Check(name)
	ok := v.Outcome == outcome && check.Status == status && len(v.Checks) == len(validate.CheckNames())
	ok = ok && (status != validate.Fail || v.Failure == name)
	for _, text := range texts {
		ok = ok && strings.Contains(check.Detail, text)
	}
	if !ok {
		t.Errorf("want %s with %s %s mentioning %q; got %+v", outcome, name, status, texts, v)
	}
}
