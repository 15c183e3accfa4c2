package study_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/patchbench/patchbench/validate/study"
)

func TestEachTaskIsInOneShard(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		id, n, in := rapid.String().Draw(t, "id"), rapid.IntRange(1, 50).Draw(t, "count"), 0
		for i := range n {
			if (study.Shard{Index: i, Count: n}).Has(id) {
				in++
			}
		}
		if in != 1 {
			t.Fatalf("in %d shards", in)
		}
	})
	// Machines with different versions must agree. The SHA-256 of "abc" begins ba7816bf8f01cfea.
	equal(t, "the shard of abc", study.Shard{Index: 0xba7816bf8f01cfea % 1000, Count: 1000}.Has("abc"), true)
}

func TestParseShard(t *testing.T) {
	got, err := study.ParseShard("2/3")
	must(t, err)
	equal(t, "shard", got, study.Shard{Index: 2, Count: 3})
	for _, text := range []string{"", "3", "3/3", "-1/3", "0/0", "1/2/3", "a/b"} {
		_, err := study.ParseShard(text)
		contains(t, fmt.Sprint(err), "from 0 to N-1")
	}
}

func TestShardFromEnv(t *testing.T) {
	for env, want := range map[string]string{
		"":                         "0/1",
		"PATCHBENCH_SHARDS=4":      "0/1",
		"ID=2 MIN=0 MAX=3 COUNT=4": "2/4",
		"ID=4 MIN=1 MAX=4 COUNT=4": "3/4",
		"ID=0 MIN=0 MAX=6 COUNT=4": "set PATCHBENCH_SHARDS",
		"ID=7 MIN=3 MAX=7 COUNT=2 PATCHBENCH_SHARDS=20": "7/20",
		"JOB_COMPLETION_INDEX=1 PATCHBENCH_SHARDS=4":    "1/4",
		"JOB_COMPLETION_INDEX=4 PATCHBENCH_SHARDS=4":    "not a shard",
		"JOB_COMPLETION_INDEX=0":                        "set PATCHBENCH_SHARDS",
	} {
		shard, err := study.ShardFromEnv(func(name string) string {
			for pair := range strings.FieldsSeq(env) {
				if value, ok := strings.CutPrefix(pair, strings.TrimPrefix(name, "SLURM_ARRAY_TASK_")+"="); ok {
					return value
				}
			}
			return ""
		})
		if err != nil && !strings.Contains(err.Error(), want) || err == nil && shard.String() != want {
			t.Errorf("%s: got %v, %v; want %s", env, shard, err, want)
		}
	}
}
