// Package prove gathers the evidence that a task is worth grading on.
//
// While a task is being made, a [Standard] holds other trees to what the task's
// own two do: it is the probe for curating a fix, and the check for mutating a
// tree. Once it is made, [Shams] tries its oracle on wrong patches, [Harden]
// adds the inputs that it lacks against them, and [Observe] shows what it sees of one input.
package prove
