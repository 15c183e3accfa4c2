package testlog

import (
	"fmt"
	"regexp"
	"strings"
)

// newRegex reads logs by a pattern with the groups "name" and, optionally,
// "status". The pattern sees all of stdout, with ^ and $ matching at each line.
func newRegex(pattern string) (Parser, error) {
	re, err := regexp.Compile("(?m)" + pattern)
	if err != nil {
		return nil, fmt.Errorf("test pattern: %w", err)
	}
	if re.SubexpIndex("name") < 0 {
		return nil, fmt.Errorf("test pattern %q needs a group (?P<name>...)", pattern)
	}
	return reader(func(out Output, r *results) {
		for _, match := range re.FindAllStringSubmatch(clean(out.Stdout), -1) {
			groups := map[string]string{} // alternatives may repeat a group's name
			for i, group := range re.SubexpNames() {
				if groups[group] == "" {
					groups[group] = strings.TrimSpace(match[i])
				}
			}
			status := Passed // a pattern without a status matches passes only
			if word, ok := groups["status"]; ok {
				status = statusOf(word)
			}
			if groups["name"] != "" {
				r.add(groups["name"], status)
			}
		}
	}), nil
}

// statusOf reads a status word. What is unknown or missing is a failure.
func statusOf(word string) Status {
	switch word = strings.ToLower(word); word {
	case "ok", "okay", "success", ".", "done", "pass", "passed":
		return Passed
	case "?", "xfail":
		return Skipped
	}
	if strings.Contains(word, "skip") && !strings.Contains(word, "fail") {
		return Skipped
	}
	return Failed
}
