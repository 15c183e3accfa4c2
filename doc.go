// Package patchbench is the root of a set of independent packages for judging
// vulnerability patches, and for making the tasks to judge them on. It holds no code.
//
// To grade a patch, see package validate, with harness/task for the task and
// harness for the sandbox. To make a task, see transplant, mutate and corpus.
// To run an agent or a whole study, see harness/agent and validate/study.
// Package diffbleu measures how alike two patches are.
//
// The programs under examples are thin compositions of these; start with
//
//	go run github.com/patchbench/patchbench/examples/quickstart
package patchbench
