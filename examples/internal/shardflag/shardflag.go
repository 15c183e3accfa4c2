// Package shardflag defines the flag -shard, for the programs that a cluster can share out.
package shardflag

import (
	"flag"
	"os"

	"github.com/patchbench/patchbench/validate/study"
)

// Register defines the flag. What says what a shard has a part of, such as "tasks".
// The function returns the shard that was asked for, or else the one that the cluster gave this process.
func Register(what string) func() (study.Shard, error) {
	part := flag.String("shard", "",
		"take only part `I/N` of the "+what+", counted from 0 (default from a Slurm array or an Indexed Job)")
	return func() (study.Shard, error) {
		if *part != "" {
			return study.ParseShard(*part)
		}
		return study.ShardFromEnv(os.Getenv)
	}
}
