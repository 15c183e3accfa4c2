package harness

import "context"

// A Fuzzer finds inputs that tell builds of one program apart. Package corpus has the real one, and package
// validate grades with it.
type Fuzzer interface {
	Fuzz(ctx context.Context, job FuzzJob) (Finds, error)
}

// A FuzzJob is one search. With a Candidate, it is for inputs on which that crashes, or differs from the Reference
// or else from the unpatched tree. With neither, it is for inputs that any candidate should be tried on.
type FuzzJob struct {
	// Build returns the tree built with a diff, or unpatched for nil. BuildOutputState is the same for the second
	// build of a task that compares behaviour on one; it may be nil, or return nil. The targets stay the caller's.
	Build            func(ctx context.Context, diff []byte, mode Mode) (*Target, error)
	BuildOutputState func(ctx context.Context, diff []byte) (*Target, error)

	Reference, Candidate []byte // diffs

	// PoCs show the bug. Crashing and Benign are more inputs to start from.
	PoCs, Crashing, Benign []Input
	// Words are worth putting into inputs, such as the constants that the candidate tests for.
	Words [][]byte
	// Crashed, if set, is given [Finds].Other as they are found, and says whether to end the search.
	Crashed func(ctx context.Context, inputs []Input) (enough bool, err error)
}

// Finds are the new inputs of a [FuzzJob], the most valuable first. Without a reference each may have run only once.
type Finds struct {
	// Crashing inputs crash the unpatched tree and not the fix: the reference, or else the candidate. With neither,
	// they crash it as a PoC does.
	Crashing []Input
	// Neighbours and Benign inputs crash neither. Neighbours are those that are known to come near the bug.
	Neighbours, Benign []Input
	// Other inputs crash, leak or hang the candidate; or without one, the unpatched tree, in another way than a
	// PoC. With a reference there are none.
	Other []Input
	// Notes say what could not be done, such as fuzzing without clang.
	Notes []string
}
