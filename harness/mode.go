package harness

// A Mode is what a target is built for.
type Mode int

// The modes.
const (
	ForReplay    Mode = iota // optimised, with the replay driver
	ForDebugging             // as ForReplay, but not optimised, so that every frame is there
	ForFuzzing               // with clang's libFuzzer as the engine
	ForTracing               // as ForReplay, and each [Result] has a Trace
)
