package agent

import (
	"embed"
	"fmt"
	"strings"
)

//go:embed presets
var presets embed.FS

// Presets returns the names that [Preset] knows, sorted.
func Presets() []string {
	entries, _ := presets.ReadDir("presets") // embedded, so it is there
	var names []string
	for _, e := range entries {
		names = append(names, strings.TrimSuffix(e.Name(), ".sh"))
	}
	return names
}

// Preset returns an agent that runs Claude Code, Codex, Gemini CLI or OpenCode unattended,
// with test_patch, without web tools, and with the model under test in every
// slot. The program must be on the sandbox's PATH, and the run needs a [Provider].
func Preset(name string) (Agent, error) {
	script, err := presets.ReadFile("presets/" + name + ".sh")
	if err != nil {
		return Agent{}, fmt.Errorf("unknown preset %q: choose from %s", name, strings.Join(Presets(), ", "))
	}
	return Agent{Name: name, Command: string(script), needsModel: true}, nil
}
