// Package study grades many patches on many tasks and reports on the verdicts.
//
// [ReadPredictions] reads patches in the forms that benchmarks exchange. [Run]
// grades them into a folder, a file for each [Result]; it can be killed and run
// again, or split among machines by a [Shard]. [Load] reads such folders, and
// [Summarize] turns the results into rates, comparisons, tables and figures.
// docs/studies.md defines each figure.
package study
