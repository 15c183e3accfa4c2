//go:build !unix

package tree

import (
	"io/fs"
	"os"
)

func tryLock(*os.File) bool  { return false }
func isOwn(fs.FileInfo) bool { return false }
