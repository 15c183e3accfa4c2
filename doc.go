// Package patchbench is the root of a set of independent packages for judging
// vulnerability patches, and for making the tasks to judge them on. It holds no code.
//
// To grade a patch, see package validate, with harness/task for the task and
// harness for the sandbox. Package harness/recipe works out how to build a
// checkout. To make a task, see transplant, mutate, corpus and
// validate/prove. To run an agent or a whole study, see harness/agent and
// validate/study. Package diffbleu measures how alike two patches are.
//
// The programs under examples are thin compositions of these; start with
//
//	go run github.com/patchbench/patchbench/examples/quickstart@latest
//
// docs/architecture.md shows how the packages fit together, and
// docs/compatibility.md says what later releases will keep.
package patchbench
