package dataset

import (
	"fmt"
	"regexp"
	"strings"
)

var (
	// fetchCommand matches what precedes a command that fetches, that command, its program, and any || true or pipe.
	fetchCommand = regexp.MustCompile(`(?m)(^|[;&|])[ \t]*` +
		`((apt-get|apt|add-apt-repository|wget|curl|git +clone|python3? +\S*git-sync-deps)\b` +
		`(?:"[^"]*"|'[^']*'|\\\n|[^"'\n;&|])*)(\|\| *true\b|\|[^|])?`)
	savesFile = regexp.MustCompile(`^(wget|curl|git)`)
)

// suiteFetches get the data that a suite's own script downloads if it is not there.
var suiteFetches = map[string]string{
	"wasm3": "(cd test && { python3 run-spec-test.py || true; } && ls -d .spec-*)",
}

// splitFetches returns a test command's installs and downloads as a prepare command, and the rest.
// Each download waits in a folder of its own, from which the tests copy it to where they are.
func splitFetches(project, command string) (prepare, offline string, err error) {
	lines := []string{"set -e", "export DEBIAN_FRONTEND=noninteractive", strings.TrimSpace(toWorkDir)}
	offline = fetchCommand.ReplaceAllStringFunc(command, func(text string) string {
		m := fetchCommand.FindStringSubmatch(text)
		fetch, ending, standIn := strings.TrimSpace(m[2]), m[4], ":"
		if strings.Contains(fetch, "$") || ending != "" && !strings.HasPrefix(ending, "||") {
			return text // it depends on the commands around it
		}
		if savesFile.MatchString(m[3]) {
			folder := fmt.Sprint("/var/tmp/fetched/", len(lines))
			fetch = fmt.Sprintf("(mkdir -p %s && cd %[1]s && %s)", folder, fetch)
			standIn = "cp -R " + folder + "/. ."
		}
		lines = append(lines, strings.TrimSpace(fetch+" "+ending))
		return m[1] + " " + standIn + " " + ending
	})
	if own, ok := suiteFetches[project]; ok {
		lines = append(lines, own)
	} else if word := download.FindString(offline); word != "" {
		return "", "", fmt.Errorf("the command needs the network (%s), in a step that prepare cannot take over", word)
	}
	return strings.Join(lines, "\n") + "\n", offline, nil
}
