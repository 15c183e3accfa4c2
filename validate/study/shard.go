package study

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// A Shard is one of Count parts of a study, counted from 0. The zero value is the whole.
type Shard struct{ Index, Count int }

// Has reports whether the task belongs to the shard: whether the first eight bytes
// of the SHA-256 of its id, as a big-endian number, leave Index when divided by Count.
// Adding tasks or predictions to a study therefore moves no task.
func (s Shard) Has(task string) bool { return s.Count <= 1 || shardIndex(task, s.Count) == s.Index }

func shardIndex(task string, count int) int {
	sum := sha256.Sum256([]byte(task))
	return int(binary.BigEndian.Uint64(sum[:]) % uint64(max(count, 1)))
}

func (s Shard) valid() bool { return 0 <= s.Index && s.Index < s.Count }

// String returns the shard as INDEX/COUNT.
func (s Shard) String() string { return fmt.Sprint(s.Index, "/", max(s.Count, 1)) }

// ParseShard reads INDEX/COUNT.
func ParseShard(text string) (Shard, error) {
	index, count, _ := strings.Cut(text, "/")
	i, indexErr := strconv.Atoi(index)
	n, countErr := strconv.Atoi(count)
	if s := (Shard{i, n}); indexErr == nil && countErr == nil && s.valid() {
		return s, nil
	}
	return Shard{}, fmt.Errorf("%q is not a shard: write I/N, where I is from 0 to N-1", text)
}

// ShardFromEnv returns the shard of this element of a Slurm array or a Kubernetes
// Indexed Job, or the whole study outside of both. Pass it [os.Getenv].
//
// An array may start at any number, but must have no gaps.
// If PATCHBENCH_SHARDS is set, it is the count, and the element's number is the index.
// Kubernetes needs it, as does an array that repeats some elements of an earlier one.
func ShardFromEnv(getenv func(string) string) (Shard, error) {
	element := cmp.Or(getenv("SLURM_ARRAY_TASK_ID"), getenv("JOB_COMPLETION_INDEX"))
	count := getenv("PATCHBENCH_SHARDS")
	switch {
	case element == "":
		return Shard{}, nil
	case count != "":
		s, err := ParseShard(element + "/" + count)
		if err != nil {
			err = fmt.Errorf("the job's index and PATCHBENCH_SHARDS: %w", err)
		}
		return s, err
	}
	number := func(name string) int {
		n, _ := strconv.Atoi(getenv("SLURM_ARRAY_TASK_" + name))
		return n
	}
	s := Shard{number("ID") - number("MIN"), number("COUNT")}
	if gaps := number("MAX")-number("MIN") >= s.Count; gaps || !s.valid() {
		return Shard{}, errors.New("cannot tell how many shards the job has: set PATCHBENCH_SHARDS")
	}
	return s, nil
}
