package patch

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

const contextLines = 3

// Diff writes the changes as git would, in order of path.
func Diff(changes []Change) ([]byte, error) {
	var out bytes.Buffer
	byPath := func(a, b Change) int { return strings.Compare(a.Path, b.Path) }
	for _, change := range slices.SortedStableFunc(slices.Values(changes), byPath) {
		if err := checkPath(change.Path); err != nil {
			return nil, err
		}
		steps := []Change{change}
		if change.Old != nil && change.New != nil && change.Old.isLink() != change.New.isLink() {
			steps = []Change{{Path: change.Path, Old: change.Old}, {Path: change.Path, New: change.New}}
		}
		for _, step := range steps {
			if err := writeChange(&out, step); err != nil {
				return nil, fmt.Errorf("%s: %w", change.Path, err)
			}
		}
	}
	return out.Bytes(), nil
}

func writeChange(out *bytes.Buffer, c Change) error {
	if c.Old.Equal(c.New) {
		return nil
	}
	oldName, newName := quote("a/"+c.Path), quote("b/"+c.Path)
	fmt.Fprintf(out, "diff --git %s %s\n", oldName, newName)
	if strings.Contains(c.Path, " ") {
		oldName, newName = oldName+"\t", newName+"\t"
	}
	mode := ""
	switch {
	case c.Old == nil:
		oldName = devNull
		fmt.Fprintf(out, "new file mode %s\n", gitMode(c.New))
	case c.New == nil:
		newName = devNull
		fmt.Fprintf(out, "deleted file mode %s\n", gitMode(c.Old))
	case gitMode(c.Old) != gitMode(c.New):
		fmt.Fprintf(out, "old mode %s\nnew mode %s\n", gitMode(c.Old), gitMode(c.New))
	default:
		mode = " " + gitMode(c.Old)
	}
	before, after := c.Old.data(), c.New.data()
	oldID, newID := objectID(c.Old), objectID(c.New)
	if oldID == newID {
		return nil
	}
	if bytes.IndexByte(before, 0) >= 0 || bytes.IndexByte(after, 0) >= 0 {
		fmt.Fprintf(out, "index %s..%s%s\nGIT binary patch\n", oldID, newID, mode)
		return errors.Join(writeLiteral(out, after), writeLiteral(out, before))
	}
	fmt.Fprintf(out, "index %.7s..%.7s%s\n", oldID, newID, mode)
	if len(before)+len(after) == 0 {
		return nil
	}
	fmt.Fprintf(out, "--- %s\n+++ %s\n", oldName, newName)
	return writeHunks(out, splitLines(string(before)), splitLines(string(after)))
}

func writeHunks(out *bytes.Buffer, before, after []string) error {
	spans, err := diffLines(before, after)
	if err != nil {
		return err
	}
	write := func(op Op, lines []string) {
		for _, line := range lines {
			out.WriteByte(byte(op))
			out.WriteString(line)
			if !strings.HasSuffix(line, "\n") {
				out.WriteString("\n\\ No newline at end of file\n")
			}
		}
	}
	for len(spans) > 0 {
		n := 1
		for n < len(spans) && spans[n].OldStart-spans[n-1].OldEnd <= 2*contextLines {
			n++
		}
		first, last := spans[0], spans[n-1]
		lead, trail := min(contextLines, first.OldStart), min(contextLines, len(before)-last.OldEnd)
		fmt.Fprintf(out, "@@ -%s +%s @@\n",
			lineRange(first.OldStart-lead, last.OldEnd+trail), lineRange(first.NewStart-lead, last.NewEnd+trail))
		at := first.OldStart - lead
		for _, span := range spans[:n] {
			write(Context, before[at:span.OldStart])
			write(Delete, before[span.OldStart:span.OldEnd])
			write(Add, after[span.NewStart:span.NewEnd])
			at = span.OldEnd
		}
		write(Context, before[at:at+trail])
		spans = spans[n:]
	}
	return nil
}

func lineRange(start, end int) string {
	switch end - start {
	case 0:
		return fmt.Sprintf("%d,0", start)
	case 1:
		return fmt.Sprint(end)
	}
	return fmt.Sprintf("%d,%d", start+1, end-start)
}

func writeLiteral(out *bytes.Buffer, data []byte) error {
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	_, err := w.Write(data)
	if err := errors.Join(err, w.Close()); err != nil {
		return err
	}
	fragment := gitdiff.BinaryFragment{
		Method: gitdiff.BinaryPatchLiteral, Size: int64(len(data)), RawData: packed.Bytes(),
	}
	out.WriteString(strings.TrimRight(fragment.String(), "\n") + "\n\n")
	return nil
}

const devNull = "/dev/null"

func (b *Blob) data() []byte {
	if b == nil {
		return nil
	}
	return b.Data
}

func gitMode(b *Blob) string {
	if b.Mode&fs.ModeSymlink != 0 {
		return "120000"
	}
	return fmt.Sprintf("100%o", uint32(blobMode(b.Mode)))
}

// objectID returns git's name for a blob: all zeros for none.
func objectID(b *Blob) string {
	if b == nil {
		return strings.Repeat("0", 2*sha1.Size)
	}
	hash := sha1.New()
	hash.Write(fmt.Appendf(nil, "blob %d\x00", len(b.Data)))
	hash.Write(b.Data)
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// quote writes a name as git does: with core.quotePath off if it is UTF-8, and otherwise on.
func quote(name string) string {
	isText := utf8.ValidString(name)
	var out strings.Builder
	for _, c := range []byte(name) {
		switch {
		case c == '"' || c == '\\':
			out.Write([]byte{'\\', c})
		case c < ' ' || c == 0x7f || c > 0x7f && !isText:
			fmt.Fprintf(&out, `\%03o`, c)
		default:
			out.WriteByte(c)
		}
	}
	if out.Len() == len(name) {
		return name
	}
	return `"` + out.String() + `"`
}
