package patch

import (
	"regexp"
	"strings"
)

var (
	colourCode   = regexp.MustCompile("\x1b\\[[0-9;]*[mK]")
	colourHeader = regexp.MustCompile("(?m)^(\x1b\\[[0-9;]*m)+(diff |--- |@@)")
	commitStart  = regexp.MustCompile(`^(commit [0-9a-f]{7,64}\b|From [0-9a-f]{40,64} |# HG changeset patch)`)
	indentedHunk = regexp.MustCompile(`^[ \t>]+(@@ -\d+(,\d+)? \+\d+(,\d+)? @@|\+\+\+ b/|diff --git )`)
	contextHunk  = regexp.MustCompile(`^\*\*\* \d+(,\d+)? \*\*\*\*`)
	normalHunk   = regexp.MustCompile(`^\d+(,\d+)?[acd]\d+(,\d+)?$`)
	bulletOrRule = regexp.MustCompile(`^(- \S|--+ ?$)`)
	binaryNotice = regexp.MustCompile(`^Binary files (.+) and (.+) differ$`)
	// unshown matches what diff -r and git print in place of a change.
	unshown = regexp.MustCompile(`^(Only in .+: .|File .+ is a .+ while file |Symbolic links .+ differ$` +
		`|Submodule .+ (contains |[0-9a-f]+\.\.))`)
)

// Parse reads a diff, which may be a series and may have prose around it.
// Every error is an *Error.
func Parse(diff []byte) (*Patch, error) {
	if len(diff) > MaxSize {
		return nil, &Error{Err: ErrTooLarge}
	}
	var p parser
	text := string(diff)
	if strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
		return nil, errorf("", 0, "the patch is in UTF-16, as PowerShell's > writes it: "+
			"save it as UTF-8, or use git diff --output=FILE")
	}
	text, marked := strings.CutPrefix(text, "\ufeff")
	if marked {
		p.repairs.add("removed a byte order mark")
	}
	if strings.Contains(text, "\x1b[") && colourHeader.MatchString(text) {
		text = colourCode.ReplaceAllString(text, "")
		p.repairs.add("removed terminal colour codes")
	}
	if strings.TrimSpace(text) == "" {
		return nil, &Error{Err: ErrEmpty}
	}
	p.lines = splitLines(text)
	if len(p.lines) == 1 && strings.Contains(text, "\r@@") {
		return nil, errorf("", 0, "the patch's lines end in a bare CR: save it with LF line ends")
	}
	if len(p.lines) == 1 && strings.Contains(text, `\n@@`) {
		return nil, errorf("", 0, `the patch has \n in place of line ends: decode the JSON string first`)
	}
	for p.at < len(p.lines) {
		if err := p.next(); err != nil {
			return nil, err
		}
	}
	switch {
	case len(p.files) > 0:
		markRepeated(p.files)
		return &Patch{Files: p.files, Repairs: p.repairs.list}, nil
	case strings.Contains(text, "\x00"):
		return nil, errorf("", 0, "no diff found: this is binary data or UTF-16; save the patch as plain UTF-8 text")
	}
	return nil, errorf("", 0, "no diff found in the text: expected a unified diff, as git diff or diff -u writes")
}

// A setting is the kind of text found between files. It decides whether a line
// that begins with + or - is prose or a change that has lost its hunk.
type setting int

const (
	inPreamble setting = iota // before any diff, or in a block of other code: all is prose
	inMessage                 // a commit message, which may also quote diffs
	inProse                   // after a diff that clearly ended: bullets are prose
	inDiff                    // nothing is
)

type parser struct {
	lines   []string
	at      int
	files   []*File
	repairs notes
	setting setting
	fenced  bool
	commit  int
	crlf    bool // the current file's part of the patch was saved with CRLF
}

// line returns line i without its line end, or "" past the end.
func (p *parser) line(i int) string {
	if i >= len(p.lines) {
		return ""
	}
	return chomp(p.lines[i])
}

func (p *parser) has(i int, prefix string) bool {
	return i < len(p.lines) && strings.HasPrefix(p.lines[i], prefix)
}

func (p *parser) isFence(i int) bool { return p.has(i, "```") || p.has(i, "~~~") }

func (p *parser) isNames(i int) bool { return p.has(i, "--- ") && p.has(i+1, "+++ ") }

func (p *parser) skipBlanks(i int) int {
	for i < len(p.lines) && strings.TrimSpace(p.lines[i]) == "" {
		i++
	}
	return i
}

// next reads one file, or one line of whatever lies between files.
func (p *parser) next() error {
	if p.has(p.at, "diff --git ") || p.isNames(p.at) {
		return p.file()
	}
	if problem := p.misfit(); problem != "" {
		return errorf("", 0, "line %d of the patch %s", p.at+1, problem)
	}
	line := p.line(p.at)
	switch {
	case commitStart.MatchString(line):
		p.setting = inMessage
		p.commit++
	case p.setting == inMessage, strings.TrimSpace(line) == "":
	case binaryNotice.MatchString(line):
		names := binaryNotice.FindStringSubmatch(line)
		f := &File{OldName: readName(names[1]), NewName: readName(names[2]), Binary: true, commit: p.commit}
		f.prefixed = hasPrefixes(f.OldName, f.NewName)
		p.files = append(p.files, f)
	case unshown.MatchString(line):
		p.repairs.add("left out a change that the patch mentions but does not hold: %q", line)
	case p.isFence(p.at):
		p.repairs.add("took the diff out of Markdown")
		p.fenced = !p.fenced
		switch language := strings.Trim(line, "`~ "); {
		case !p.fenced:
			p.setting = inProse
		case language == "diff" || language == "patch":
			p.setting = inDiff
		default:
			p.setting = inPreamble
		}
	case p.isSignature(p.at):
		p.setting = inProse
	}
	p.at++
	return nil
}

// misfit says why the current line, which is outside any hunk, cannot be passed over.
func (p *parser) misfit() string {
	line := p.line(p.at)
	switch {
	case line == "":
	case p.has(p.at, "diff --cc "), p.has(p.at, "diff --combined "), p.has(p.at, "@@@ "):
		return "begins a merge's combined diff: diff against one parent instead"
	case contextHunk.MatchString(line):
		return "is part of a context diff: make a unified one with diff -u"
	case normalHunk.MatchString(line) && (p.has(p.at+1, "<") || p.has(p.at+1, ">")):
		return "is part of a diff with no context: make a unified one with diff -u"
	case line == "*** Begin Patch":
		return "begins an apply_patch script: run it, then make a unified diff with git diff"
	case p.setting == inMessage && !p.has(p.at, "@@ -"):
	case p.has(p.at, "@@"):
		return "begins a hunk that does not follow another hunk or the --- and +++ lines that name its file"
	case indentedHunk.MatchString(line):
		return "is part of an indented or quoted diff: remove the margin"
	case p.setting == inDiff && line == p.lines[p.at] && (line == "@" || strings.HasPrefix("diff --git ", line)):
		return "is cut off"
	case line[0] != '+' && line[0] != '-', p.setting == inPreamble, p.isSignature(p.at):
	case p.setting == inDiff || !bulletOrRule.MatchString(line):
		return "looks like a changed line but is in no hunk: " +
			"a line above may have been wrapped or have lost its first column"
	}
	return ""
}

// isSignature reports whether line i begins the footer of git format-patch.
func (p *parser) isSignature(i int) bool {
	line, next := p.line(i), p.line(i+1)
	if line != "-- " && line != "--" || next == "" {
		return false
	}
	return '0' <= next[0] && next[0] <= '9' ||
		p.commit > 0 && !strings.ContainsAny(next[:1], " \t+-\\") && !p.isBoundary(i+1)
}

// isBoundary reports whether line i is sure to follow the end of a hunk.
func (p *parser) isBoundary(i int) bool {
	return p.has(i, "@@") || p.has(i, "diff ") || p.has(i, "Index: ") || p.isNames(i) || p.isFence(i) ||
		commitStart.MatchString(p.line(i))
}
