package harness

import "strings"

// RunScript returns the recipe's Run with args, each quoted, in place of
// {input}: a script for [Target.Exec] that starts the program under another
// driver, such as libFuzzer.
func (t *Target) RunScript(args ...string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = Quote(arg)
	}
	return strings.ReplaceAll(strings.TrimSpace(t.recipe.Run), "{input}", strings.Join(words, " "))
}
