package cache

import (
	"runtime/debug"
	"slices"
)

// LibraryVersion is this module's version where the program records one.
func LibraryVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range slices.Concat(info.Deps, []*debug.Module{&info.Main}) {
			if m.Path == "github.com/patchbench/patchbench" && m.Version != "(devel)" {
				return m.Version
			}
		}
	}
	return ""
}
