package recorder

// What the observer has learnt of the tree. It writes its own declarations in place of this file.
var (
	// Modules holds the import paths of the library's modules.
	Modules []string
	// TargetWriters holds the names of the target's types that call [Wrote].
	TargetWriters map[string]bool
	// HasCallbacks says that some function of the target calls [Callback].
	HasCallbacks bool
	// Concurrent says that the target starts goroutines.
	Concurrent bool
	// ComparesDiscard says that the library could tell io.Discard from a stand-in.
	ComparesDiscard bool
)
