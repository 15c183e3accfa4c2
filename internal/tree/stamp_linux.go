package tree

import (
	"io/fs"
	"strings"
	"syscall"
)

// StampOf returns the stamp of a file.
func StampOf(info fs.FileInfo) Stamp {
	st, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return Stamp{}
	}
	return Stamp{st.Dev, st.Ino, st.Ctim.Nano()}
}

// removeAttributes removes the extended attributes that a file's owner can set, access lists among them.
func removeAttributes(path string) (err error) {
	names := make([]byte, 64<<10)
	size, _ := syscall.Listxattr(path, names) // not every file system has them
	for name := range strings.SplitSeq(string(names[:max(size, 0)]), "\x00") {
		if err == nil && (strings.HasPrefix(name, "user.") || strings.HasPrefix(name, "system.posix_acl")) {
			err = syscall.Removexattr(path, name)
		}
	}
	return err
}
