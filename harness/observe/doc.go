// Package observe makes a fuzz target show what the library gave it.
//
// Most fuzz targets print nothing, so a patch that only hides a crash looks like
// one that fixes it. [Prepare] has a build compile a rewritten copy of the target,
// which writes a [Record] of each run: results, out-parameters, filled buffers,
// the arguments of callbacks, and so on. [Record.Diff] compares two records.
//
// Package harness does all this by itself. See docs/observation.md for what is
// recorded, and for the limits.
package observe
