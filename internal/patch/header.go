package patch

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

var (
	indexLine = regexp.MustCompile(`^([0-9a-f]{7,64})\.\.([0-9a-f]{7,64})(?: (\d+))?`)
	// spacedDate is a timestamp whose tab has become spaces.
	spacedDate = regexp.MustCompile(` +(\d{4}-\d\d-\d\d \d\d:\d\d.*|\w{3} \w{3} [ \d]\d \d\d:\d\d:\d\d \d{4}.*)$`)
)

// file reads a file's header and its hunks or binary data.
func (p *parser) file() error {
	f := &File{commit: p.commit}
	p.files = append(p.files, f)
	p.setting = inDiff
	p.crlf = strings.HasSuffix(p.lines[p.at], "\r\n")
	if p.crlf {
		p.repairs.add("read a patch that was saved with CRLF line ends")
	}
	if p.has(p.at, "diff --git ") {
		if err := p.gitHeader(f); err != nil {
			return err
		}
	}
	var oldField, newField string
	named := p.isNames(p.at)
	if named {
		oldField, newField = p.line(p.at)[4:], p.line(p.at + 1)[4:]
		p.at += 2
		f.setNames(readName(oldField), readName(newField))
	}
	if f.OldName == "" && f.NewName == "" {
		return errorf("", 0, "no file name can be read in the header that ends at line %d of the patch", p.at)
	}
	switch {
	case p.line(p.at) == "GIT binary patch":
		return p.binary(f)
	case f.git && p.has(p.at, "Binary files "):
		f.Binary = true
		p.at++
		return nil
	}
	for next := p.skipBlanks(p.at); p.has(next, "@@") && !p.has(next, "@@@"); next = p.skipBlanks(p.at) {
		p.at = next
		if err := p.hunk(f); err != nil {
			return err
		}
	}
	if len(f.Hunks) == 0 && (named || !f.completeWithoutHunks()) {
		return errorf(f.Name(), 0, "no hunk follows the header: the patch is cut off, or an @@ line is missing")
	}
	if len(f.Hunks) == 1 && !f.git {
		if meansAbsent(oldField) && len(f.Hunks[0].Old()) == 0 {
			f.OldName = ""
		} else if meansAbsent(newField) && len(f.Hunks[0].New()) == 0 {
			f.NewName = ""
		}
	}
	if f.Submodule {
		f.unusable = errors.New("a submodule's commit cannot be changed by a patch: diff the files inside it")
	}
	return nil
}

// setNames takes the names on the --- and +++ lines.
func (f *File) setNames(oldName, newName string) {
	if !f.git && newName != "" && strings.HasPrefix(oldName, "../") {
		oldName = newName // diff -u ../pristine/x.c x.c
	}
	// The "diff --git" line has both prefixes even when one side is /dev/null.
	if oldName != "" && newName != "" || oldName+newName != f.OldName && oldName+newName != f.NewName {
		f.prefixed = hasPrefixes(oldName, newName)
	}
	if !f.git || f.OldName != "" || f.NewName == "" {
		f.OldName = oldName
	}
	f.NewName = newName
}

func (f *File) completeWithoutHunks() bool {
	isEmpty := func(id string) bool { // in SHA-1 and SHA-256 repositories
		return id == "" || strings.HasPrefix(id, "e69de29") || strings.HasPrefix(id, "473a0f4")
	}
	switch {
	case f.OldName == "":
		return isEmpty(f.newID)
	case f.NewName == "":
		return isEmpty(f.oldID)
	}
	return f.oldID == f.newID && (f.to != "" || f.NewMode != 0 && f.NewMode != f.OldMode)
}

func (p *parser) gitHeader(f *File) error {
	f.git = true
	f.OldName, f.NewName = splitNames(strings.TrimPrefix(p.line(p.at), "diff --git "))
	f.prefixed = hasPrefixes(f.OldName, f.NewName)
	mode := func(text string) fs.FileMode {
		bits, err := strconv.ParseUint(strings.TrimSpace(text), 8, 32)
		switch {
		case err == nil && bits == 0o120000:
			return fs.ModeSymlink
		case err == nil && bits == 0o160000:
			f.Submodule = true
		case err != nil || bits&^0o777 != 0o100000:
			f.unusable = errors.New("the file mode " + strconv.Quote(text) + " is not 100644, 100755 or 120000")
		}
		return blobMode(fs.FileMode(bits) & fs.ModePerm)
	}
	for p.at++; ; p.at++ {
		var value string
		is := func(key string) (ok bool) {
			value, ok = strings.CutPrefix(p.line(p.at), key)
			return ok
		}
		switch {
		case is("old mode "):
			f.OldMode = mode(value)
		case is("new mode "):
			f.NewMode = mode(value)
		case is("new file mode "):
			f.OldName, f.NewMode = "", mode(value)
		case is("deleted file mode "):
			f.NewName, f.OldMode = "", mode(value)
		case is("rename from "):
			f.Rename, f.from = true, unquote(value)
		case is("copy from "):
			f.Copy, f.from = true, unquote(value)
		case is("rename to "), is("copy to "):
			f.to = unquote(value)
		case is("similarity index "), is("dissimilarity index "):
		case is("index "):
			if m := indexLine.FindStringSubmatch(value); m != nil {
				f.oldID, f.newID = m[1], m[2]
				if m[3] != "" && f.OldMode == 0 && f.NewMode == 0 {
					f.OldMode = mode(m[3])
					f.NewMode = f.OldMode
				}
			}
		default:
			if (f.from == "") != (f.to == "") || f.Rename && f.Copy {
				return errorf(f.Name(), 0, "the rename or copy does not name both ends: the patch may be cut off")
			}
			if f.to != "" && (f.OldName == "" || f.NewName == "") {
				f.OldName, f.NewName = f.from, f.to
			}
			return nil
		}
	}
}

// binary reads the one or two blocks of a "GIT binary patch".
func (p *parser) binary(f *File) error {
	var text strings.Builder
	text.WriteString("diff --git a/f b/f\nindex 1..2\nGIT binary patch\n")
	for p.at++; p.has(p.at, "literal ") || p.has(p.at, "delta "); p.at = p.skipBlanks(p.at) {
		for ; p.line(p.at) != "" && !p.isFence(p.at); p.at++ {
			text.WriteString(p.line(p.at) + "\n")
		}
		text.WriteString("\n")
	}
	f.Binary = true
	files, _, err := gitdiff.Parse(strings.NewReader(text.String()))
	if err != nil || len(files) != 1 {
		f.unusable = errors.New("the binary data is damaged or cut off")
		return nil // the file may yet be skipped
	}
	f.forward, f.backward = files[0].BinaryFragment, files[0].ReverseBinaryFragment
	return nil
}

// splitNames reads the two names of a "diff --git" line, where spaces are not
// quoted. It returns none if it cannot tell; later lines then give the names.
func splitNames(text string) (oldName, newName string) {
	text = strings.TrimRight(text, " ")
	if first, err := strconv.QuotedPrefix(text); err == nil && text[0] == '"' {
		return unquote(first), unquote(strings.TrimPrefix(text[len(first):], " "))
	}
	if i := strings.Index(text, ` "`); i >= 0 {
		return text[:i], unquote(text[i+1:])
	}
	half := len(text) / 2
	if len(text)%2 == 1 && text[half] == ' ' && path.Base(text[:half]) == path.Base(text[half+1:]) {
		return text[:half], text[half+1:]
	}
	for _, gap := range []string{" b/", " "} {
		if i := strings.Index(text, gap); strings.Count(text, gap) == 1 {
			return text[:i], text[i+1:]
		}
	}
	return "", ""
}

// readName reads a name that may be followed by a timestamp. /dev/null gives "".
func readName(field string) string {
	name, _, tabbed := strings.Cut(field, "\t")
	if !tabbed {
		name = strings.TrimSpace(spacedDate.ReplaceAllString(name, ""))
	}
	if !strings.HasPrefix(name, `"`) {
		name = strings.ReplaceAll(name, `\`, "/") // git quotes a real backslash
	}
	name = unquote(name)
	if name == devNull || name == "a"+devNull || name == "b"+devNull {
		return ""
	}
	return name
}

// unquote undoes git's quoting of a name, if it has any.
func unquote(name string) string {
	if !strings.HasPrefix(name, `"`) {
		return name
	}
	// Unquote replaces a byte that is not UTF-8, unless it is escaped.
	var escaped []byte
	for _, c := range []byte(name) {
		if c > 0x7f {
			escaped = fmt.Appendf(escaped, `\%03o`, c)
		} else {
			escaped = append(escaped, c)
		}
	}
	if plain, err := strconv.Unquote(string(escaped)); err == nil {
		return plain
	}
	return name
}

// meansAbsent reports whether a name's timestamp is how diff -N or svn marks a missing file.
func meansAbsent(field string) bool {
	_, stamp, tabbed := strings.Cut(field, "\t")
	if !tabbed {
		stamp = strings.TrimSpace(spacedDate.FindString(field))
	}
	for _, layout := range []string{"2006-01-02 15:04:05 -0700", time.DateTime, time.ANSIC} {
		if when, err := time.Parse(layout, stamp); err == nil {
			return when.Unix() == 0
		}
	}
	return stamp == "(nonexistent)" || stamp == "(revision 0)"
}

// hasPrefixes reports whether the names' first folders only tell the two sides apart.
func hasPrefixes(oldName, newName string) bool {
	oldDir, oldRest, _ := strings.Cut(oldName, "/")
	newDir, newRest, _ := strings.Cut(newName, "/")
	switch {
	case oldName == "":
		return newRest != "" && isGitPrefix(newDir)
	case newName == "":
		return oldRest != "" && isGitPrefix(oldDir)
	case oldDir == newDir || oldDir == "" || newDir == "" || oldRest == "" || newRest == "":
		return false
	}
	return oldRest == newRest || isGitPrefix(oldDir) && isGitPrefix(newDir)
}

// isGitPrefix knows a and b, and the letters of git's diff.mnemonicPrefix.
func isGitPrefix(dir string) bool { return len(dir) == 1 && strings.Contains("abciow12", dir) }
