package dockerfile

import (
	"path"
	"regexp"
	"strings"
)

// An instruction is a Dockerfile's keyword, such as RUN, and the rest of its line.
type instruction struct{ keyword, rest string }

var (
	comment      = regexp.MustCompile(`(?m)^[ \t]*(#.*)?\n`)
	continuation = regexp.MustCompile(`[ \t]*\\[ \t]*\n[ \t]*`)
)

func parse(text string) []instruction {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n") + "\n"
	var all []instruction
	for line := range strings.Lines(continuation.ReplaceAllString(comment.ReplaceAllString(text, ""), " ")) {
		if words := strings.Fields(line); len(words) > 1 {
			rest := strings.TrimPrefix(strings.TrimSpace(line), words[0])
			all = append(all, instruction{strings.ToUpper(words[0]), strings.TrimSpace(rest)})
		}
	}
	return all
}

// commandAndEnd matches one command of a list, and the && or ; that follows it.
var commandAndEnd = regexp.MustCompile(`((?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[<>]&|[^'"&;\\])+)(&&|;|&|$)`)

// inImage holds the folders that OSS-Fuzz's image names. A box has its own.
var inImage = [][2]string{{"SRC", src}, {"OUT", "/out"}, {"WORK", "/work"}, {"GOPATH", "/root/go"}}

const src = "/src"

// portable writes a path of the image as a shell word for any box, and reports whether a box has its folder.
func portable(name string) (word string, ok bool) {
	for _, folder := range inImage {
		if rest, ok := below(folder[1], name); ok {
			return `"` + path.Join("$"+folder[0], rest) + `"`, true
		}
	}
	return `"` + name + `"`, false
}

// below returns name as a path from dir, if it is dir or lies in it.
func below(dir, name string) (string, bool) {
	if name == dir {
		return ".", true
	}
	return strings.CutPrefix(name, dir+"/")
}

// A clone is a git clone command.
type clone struct{ url, folder string }

var (
	flagWithValue = regexp.MustCompile(`^(-[bjoc]|--(branch|depth|jobs|origin|config|filter|reference))$`)
	endsCommand   = regexp.MustCompile(`^([|#>]|2>)`)
)

// parseClone reads the words after "git clone". The folder may be relative.
func parseClone(words []string) (c clone) {
	var args []string
	for i := 0; i < len(words) && !endsCommand.MatchString(words[i]); i++ {
		if flagWithValue.MatchString(words[i]) {
			i++
		} else if !strings.HasPrefix(words[i], "-") {
			args = append(args, strings.Trim(words[i], `"'`))
		}
	}
	if len(args) == 0 {
		return c
	}
	c.url, c.folder = args[0], repositoryName(args[0])
	if len(args) > 1 {
		c.folder = args[1]
	}
	return c
}

func repositoryName(url string) string { return strings.TrimSuffix(path.Base(url), ".git") }
