// Package validate says whether a patch really fixes a vulnerability, and what it broke.
//
// A [Grader] runs every check on patches for one task and gives each a [Verdict].
// It compares them with an oracle: what the task's reference fix does, recorded
// once on this machine and cached. A task without a reference is compared with its
// unpatched tree; [Verdict.Feedback] tells the patch's author what to mend. [Options].Fuzzer finds more inputs for
// each patch, [Grader.GradeAll] compares several candidates, and [Rank] orders them.
//
// Behaviour is compared through what the target prints and through a record of what the library gave it,
// so a fuzz target that prints nothing needs no change. A difference that may or may not be a fault is a
// [Concern], and leaves the patch [Plausible]. What a check saw is in its [Evidence].
//
// Each check can also be called alone, on values built in Go: [CheckPatch],
// [CheckTamper], [CheckBuild], [CheckPoC], [CheckSecurity],
// [CheckSanitizerRegression], [CheckOutputState], [CheckUnitTests] and
// [CheckDeveloperTests]. [RecordCases] and [RecordTests] make what they compare with.
//
// Only a status of [Fail] says anything against a patch. Whatever keeps a check
// from telling is [Errored], and the verdict is then "could not grade".
package validate
