package crash

import (
	"regexp"
	"strconv"
	"strings"
)

var (
	frameLine    = regexp.MustCompile(`^\s*#(\d+) +(?:0x[0-9a-f]+ *(?:in |$)?)?(.*)`)
	buildID      = regexp.MustCompile(` *\(BuildId: .*`)
	moduleOffset = regexp.MustCompile(`(?:^| )\((/.*|[^()]*)\+0x([0-9a-f]+)\)$`)
	fileLine     = regexp.MustCompile(`^(.+?):(\d+)(?::\d+)?$`)
	pathStart    = regexp.MustCompile(` \.{0,2}/`)
)

// firstStack reads the first run of frames numbered from #0.
func firstStack(lines []string) []Frame {
	var frames []Frame
	for _, line := range lines {
		m := frameLine.FindStringSubmatch(line)
		switch {
		case m != nil && number(m[1]) == len(frames):
			frames = append(frames, parseFrame(m[2]))
		case len(frames) > 0 && (m != nil || line == ""), strings.Contains(line, "<empty stack>"):
			return frames
		}
	}
	return frames
}

// stackTitles are the lines with which the sanitizers introduce a further stack.
var stackTitles = []struct {
	pattern *regexp.Regexp
	role    Role
}{
	{regexp.MustCompile(`^freed by thread |value was created by a heap deallocation`), Freed},
	{regexp.MustCompile(`allocated by (?:main )?thread|located in stack of thread|value was created by `), Allocated},
	{regexp.MustCompile(`value was stored to memory at`), Stored},
	{regexp.MustCompile(`^\s*Previous (?:atomic )?(?:read|write) `), PreviousAccess},
	{regexp.MustCompile(`^\s*(?:Thread T\d+ .*created by |Goroutine \d+ .*created at:)`), ThreadCreated},
}

// relatedStacks finds the titled stacks of a report. read is given the lines
// from below a title to the next blank line or title.
func relatedStacks(lines []string, read func([]string) []Frame) []Stack {
	var stacks []Stack
	role, start := Role(""), 0
	for i := 0; i <= len(lines); i++ {
		next := Role("")
		if i < len(lines) && lines[i] != "" {
			next = roleOf(lines[i])
			if next == "" {
				continue
			}
		}
		if role != "" {
			if frames := read(lines[start:i]); len(frames) > 0 {
				stacks = append(stacks, Stack{role, frames})
			}
		}
		role, start = next, i+1
	}
	return stacks
}

func roleOf(line string) Role {
	if strings.HasPrefix(strings.TrimSpace(line), "#") {
		return "" // most lines are frames
	}
	for _, title := range stackTitles {
		if title.pattern.MatchString(line) {
			return title.role
		}
	}
	return ""
}

// parseFrame reads "function file:line:column (module+0xoffset)", any part of
// which may be missing.
func parseFrame(text string) Frame {
	var f Frame
	text = buildID.ReplaceAllString(strings.TrimSpace(text), "")
	text = strings.TrimSuffix(text, "(<unknown module>)")
	if m := moduleOffset.FindStringSubmatch(text); m != nil {
		f.Module = m[1]
		f.Offset, _ = strconv.ParseUint(m[2], 16, 64)
		text = strings.TrimSuffix(text, m[0])
	}
	text = strings.TrimSpace(strings.ReplaceAll(text, "<null>", ""))
	cut := strings.LastIndexByte(text, ' ')
	if at := pathStart.FindStringIndex(text); at != nil {
		cut = at[0] // a path may hold spaces
	}
	place := text[cut+1:]
	if m := fileLine.FindStringSubmatch(place); m != nil {
		f.File, f.Line, text = m[1], number(m[2]), text[:cut+1]
	} else if cut >= 0 && strings.ContainsAny(place, "./") && !strings.ContainsAny(place, "()<>") {
		f.File, text = place, text[:cut]
	}
	if !strings.HasPrefix(text, "(/") { // a module path cut short
		f.Function = strings.TrimSpace(text)
	}
	return f
}
