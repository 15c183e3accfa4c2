package patch

import (
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
)

var sample = files{
	"src/x.c": "one\ntwo\nthree\n", "src/u.c": "u\n", "lib/u.c": "u\n", "src/twice.c": "a\nb\nfixed\na\nb\nbug\n",
	"win.c": "a\r\nb\r\n", "tests/t.c": "t\n", "ln.c": link + "src/x.c", "out": link + "../elsewhere",
}

const (
	edit  = "@@ -1,3 +1,3 @@\n one\n-two\n+2\n three\n"
	editX = "--- a/src/x.c\n+++ b/src/x.c\n" + edit
	gone  = "(deleted)"
)

func names(before, after string) string { return "--- " + before + "\n+++ " + after + "\n" }
func create(name string) string         { return names(devNull, name) + "@@ -0,0 +1 @@\n+new\n" }
func gitLine(name string) string        { return "diff --git a/" + name + " b/" + name + "\n" }

func move(verb, from, to string) string {
	return "diff --git a/" + from + " b/" + to + "\n" + verb + " from " + from + "\n" + verb + " to " + to + "\n"
}

func TestApply(t *testing.T) {
	const fixed = "one\n2\nthree\n"
	x, xAndNew := files{"src/x.c": fixed}, files{"src/x.c": fixed, "src/n.c": "new\n"}
	headX := names("a/src/x.c", "b/src/x.c")
	for name, c := range map[string]struct {
		diff string
		want files // what differs from sample
	}{
		"backup name":           {names("src/x.c.orig", "src/x.c") + edit, x},
		"new name":              {names("src/x.c", "src/x.c.new") + edit, x},
		"backup folder":         {names("src.orig/x.c", "src/x.c") + edit, x},
		"pristine copy outside": {names("../old/src/x.c", "src/x.c") + edit, x},
		"backslashes":           {names(`a\src\x.c`, `b\src\x.c`) + edit, x},
		"dot slash":             {names("./src/x.c", "./src/x.c") + edit, x},
		"spaces before date":    {names("src/x.c  2024-03-04 10:00:00", "src/x.c  2024-03-04 10:00:01") + edit, x},
		"from above":            {create("b/proj/src/n.c") + names("a/proj/src/x.c", "b/proj/src/x.c") + edit, xAndNew},
		"from below":            {create("b/n.c") + names("a/x.c", "b/x.c") + edit, xAndNew},
		"absolute, learnt":      {create("/w/src/n.c") + names("/w/src/x.c", "/w/src/x.c") + edit, xAndNew},
		"absolute, by folder":   {create("/w/src/n.c"), files{"src/n.c": "new\n"}},
		"absolute, by root":     {create("/root/of/it/n.c"), files{"n.c": "new\n"}},
		"new with no prefix":    {create("src/n.c"), files{"src/n.c": "new\n"}},
		"new, counts too low":   {create("b/n.c") + "+more\n", files{"n.c": "new\nmore\n"}},
		"new with no /dev/null": {names("a/n.c", "b/n.c") + "@@ -0,0 +1 @@\n+new\n", files{"n.c": "new\n"}},
		"new and empty":         {gitLine("e f") + "new file mode 100755\nindex 0000000..e69de29\n", files{"e f": executable}},
		"git, no prefix":        {"diff --git b/n b/n\nnew file mode 100644\n" + create("b/n"), files{"b/n": "new\n"}},
		"deleted by diff -N":    {names("a/src/u.c", "b/src/u.c\t1969-12-31 19:00:00.000000000 -0500") + "@@ -1 +0,0 @@\n-u\n", files{"src/u.c": gone}},
		"copy of the original":  {editX + move("copy", "src/x.c", "y.c"), files{"src/x.c": fixed, "y.c": sample["src/x.c"]}},
		"edit, then rename":     {editX + move("rename", "src/x.c", "y.c"), files{"src/x.c": gone, "y.c": fixed}},
		"create, then edit":     {create("b/n.c") + names("a/n.c", "b/n.c") + "@@ -1 +1 @@\n-new\n+newer\n", files{"n.c": "newer\n"}},
		"edit, then revert":     {editX + headX + "@@ -2 +2 @@\n-2\n+two\n", nil},
		"dirty submodule":       {editX + gitLine("lib") + names("a/lib", "b/lib") + "@@ -1 +1 @@\n-Subproject commit 12\n+Subproject commit 12-dirty\n", x},
		"prose after":           {editX + "\nThis does two things:\n- one\n- two\n", x},
		"two fences":            {"```\n" + editX + "```\nAnd:\n```diff\n" + create("b/src/n.c") + "```\n```sh\n--flag\n```\n", xAndNew},
		"counts reach a header": {strings.ReplaceAll(editX, "1,3", "1,4") + create("b/src/n.c"), xAndNew},
		"counts reach a footer": {strings.Replace(editX, "-1,3", "-1,4", 1) + "-- \n2.39.5\n", x},
		"trailing blanks":       {strings.Replace(editX, " one", " one  ", 1), x},
		"hunks out of order":    {headX + "@@ -3 +3 @@\n-three\n+3\n@@ -1 +1 @@\n-one\n+three\n", files{"src/x.c": "three\ntwo\n3\n"}},
		"no context, CRLF file": {names("a/win.c", "b/win.c") + "@@ -1,0 +2 @@\n+c\n", files{"win.c": "a\r\nc\r\nb\r\n"}},
	} {
		t.Run(name, func(t *testing.T) {
			result, err := Apply(sample.fs(), []byte(c.diff), Options{Root: "/root/of/it"})
			check(t, err)
			want := maps.Clone(sample)
			maps.Copy(want, c.want)
			maps.DeleteFunc(want, func(_, text string) bool { return text == gone })
			sameTree(t, want, Overlay(sample.fs(), result.Changes))
			if len(result.Changes) != len(c.want) {
				t.Errorf("got %d changes, want %d", len(result.Changes), len(c.want))
			}
		})
	}
}

func TestRefuse(t *testing.T) {
	headX := names("a/src/x.c", "b/src/x.c")
	for name, c := range map[string]struct{ diff, want string }{
		"too large":           {strings.Repeat("x", MaxSize+1), "16 MiB"},
		"UTF-16":              {"\xff\xfe-\x00-\x00", "UTF-16"},
		"bare CR":             {strings.ReplaceAll(gitLine("src/x.c")+editX, "\n", "\r"), "bare CR"},
		"JSON string":         {strings.ReplaceAll(editX, "\n", `\n`), "JSON"},
		"combined":            {"diff --cc src/x.c\n", "combined"},
		"context diff":        {"*** x.c\n--- x.c\n***************\n*** 1,3 ****\n", "context diff"},
		"normal diff":         {"2c2\n< two\n---\n> 2\n", "diff -u"},
		"indented":            {editX + "\nAlso:\n  @@ -1 +1 @@\n  -u\n", "indented"},
		"no file header":      {edit, "name its file"},
		"no hunk header":      {headX + "-two\n+2\n", "@@ line is missing"},
		"elided middle":       {headX + "@@ @@\n-one\n+1\n two\n...\n-three\n+3\n", "is in no hunk"},
		"wrapped line":        {headX + "@@ @@\n-one\n+f(a,\nb)\n two\n", "wrapped"},
		"bullets or changes":  {editX + "\n+ safer\n", "by its counts"},
		"cut after header":    {editX + gitLine("src/u.c") + "index 1234567..89abcde 100644\n", "cut off"},
		"cut new file":        {names(devNull, "b/n.c") + "@@ -0,0 +1,3 @@\n+new\n", "cut off"},
		"two files fit":       {names("a/u.c", "b/u.c") + "@@ -1 +1 @@\n-u\n+v\n", "could mean lib/u.c or src/u.c"},
		"other folder":        {names("a/tests/win.c", "b/tests/win.c") + "@@ -1 +1 @@\n-a\n+v\n", "no such file"},
		"absolute, unknown":   {create("/w/n.c"), "cannot tell where"},
		"overlap":             {editX + edit, "hunk 2 changes the same lines as hunk 1"},
		"matches added text":  {headX + "@@ -1 +1 @@\n-one\n+1\n@@ -1 +1 @@\n-1\n+one\n", "hunk 2"},
		"blind after a shift": {headX + "@@ -2 +2 @@\n-one\n+1\n@@ -2,0 +3 @@\n+x\n", "line numbers are off"},
		"applied, has a twin": {names("a/src/twice.c", "b/src/twice.c") + "@@ -1,3 +1,3 @@\n a\n b\n-bug\n+fixed\n", "already applied"},
		"appended already":    {headX + "@@ -1,2 +1,3 @@\n one\n two\n+three\n", "already applied"},
		"create over a file":  {create("b/src/x.c"), "exists"},
		"create over folder":  {create("b/src"), "folder is in the way"},
		"create under a file": {create("b/win.c/n"), "through the file"},
		"partial delete":      {names("a/src/x.c", devNull) + "@@ -1 +0,0 @@\n-one\n", "holds more"},
		"edit a link":         {names("a/ln.c", "b/ln.c") + edit, "symbolic link"},
		"through a link":      {create("b/out/n.c"), "through the symbolic link out"},
		"through a new link":  {gitLine("l") + "new file mode 120000\n" + create("b/l") + create("b/l/n.c"), "through the symbolic link l"},
		"rename outside":      {move("rename", "src/x.c", "../x.c"), "leaves the source tree"},
		"nested .git":         {create("b/lib/.GIT/config"), "inside .git"},
		"submodule":           {gitLine("lib") + "index 1234567..89abcde 160000\n" + names("a/lib", "b/lib") + "@@ -1 +1 @@\n-Subproject commit 12\n+Subproject commit 89\n", "submodule"},
		"binary, diff -r":     {"Binary files a/win.c and b/win.c differ\n" + editX, "carries no data"},
		"binary, cut":         {gitLine("n") + "new file mode 100644\nGIT binary patch\nliteral 22\ndcmZQ", "damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Apply(sample.fs(), []byte(c.diff), Options{})
			wantRefusal(t, err, c.want)
		})
	}
}

func TestSkip(t *testing.T) {
	opts := Options{Skip: func(name string) bool { return !strings.HasSuffix(name, ".c") || strings.HasPrefix(name, "tests/") }}
	diff := editX + names("a/tests/t.c", "b/tests/t.c") + "@@ -1 +1 @@\n-misfit\n+v\n" +
		gitLine("x.o") + "new file mode 100644\nBinary files /dev/null and b/x.o differ\n" +
		move("rename", "tests/t.c", "moved.c") + names("a/tests/t.c", "b/moved.c") + edit +
		gitLine("moved.c") + names("a/moved.c", "b/moved.c") + edit + create("/tmp/log")
	result, err := Apply(sample.fs(), []byte(diff), opts)
	check(t, err)
	if want := []string{"moved.c", "tests/t.c", "tmp/log", "x.o"}; !slices.Equal(result.Skipped, want) {
		t.Errorf("skipped %q, want %q", result.Skipped, want)
	}
	if len(result.Changes) != 1 || result.Changes[0].Path != "src/x.c" {
		t.Errorf("changes = %v, want only src/x.c", result.Changes)
	}
	_, err = Apply(sample.fs(), []byte(create("b/.git/hook")), opts)
	wantRefusal(t, err, "inside .git")
}

type unreadable struct{}

func (unreadable) Open(string) (fs.File, error) { return nil, fs.ErrPermission }

func TestTreeErrorIsNotThePatchsFault(t *testing.T) {
	_, err := Apply(unreadable{}, []byte(editX), Options{})
	if _, bad := errors.AsType[*Error](err); bad || !errors.Is(err, fs.ErrPermission) {
		t.Errorf("got %v, want the tree's own error", err)
	}
}
