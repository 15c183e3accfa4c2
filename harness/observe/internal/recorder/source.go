package recorder

import "embed"

// Source holds the files that go into a target.
//
//go:embed events.go calls.go describe.go streams.go
var Source embed.FS
