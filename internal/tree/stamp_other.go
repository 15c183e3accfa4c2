//go:build !linux

package tree

import "io/fs"

// StampOf returns no stamp. Only Linux runs builds, where stamps matter.
func StampOf(fs.FileInfo) Stamp { return Stamp{} }

func removeAttributes(string) error { return nil }
