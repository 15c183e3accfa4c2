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
