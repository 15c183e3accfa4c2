package study

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/cache"
	"github.com/patchbench/patchbench/internal/tree"
)

const manifestSuffix = ".manifest"

// A manifest lists what a run was given, so that a report can tell what is missing from the results.
// A run over the whole study that leaves nothing out removes its own.
type manifest struct {
	Format int   `json:"format"`
	Shard  Shard `json:"shard"`
	// Samples counts the predictions by task and agent, those of other shards too.
	Samples map[string]map[string]int `json:"samples"`
	// Unread counts the lines and files that could not be read as predictions.
	Unread int `json:"unread,omitempty"`
}

// writeManifest returns the name of the file, which a later run of the same shard and agents replaces.
func writeManifest(dir string, byTask map[string][]*Prediction, opts Options) (string, error) {
	m := manifest{Format: ResultFormat, Shard: opts.Shard, Samples: map[string]map[string]int{}}
	if opts.Unread != nil {
		m.Unread = 1 + strings.Count(opts.Unread.Error(), "\n")
	}
	agents := map[string]bool{}
	for id, predictions := range byTask {
		m.Samples[id] = map[string]int{}
		for _, p := range withoutCopies(predictions) {
			m.Samples[id][p.Agent]++
			agents[p.Agent] = true
		}
	}
	var key cache.Key
	key.AddText(opts.Shard.String())
	key.AddText(slices.Sorted(maps.Keys(agents))...)
	name := filepath.Join(dir, key.String()+manifestSuffix)
	data, err := json.Marshal(m)
	if err != nil {
		return "", err
	}
	return name, tree.WriteFile(name, data)
}

func readManifest(file string) (m manifest, err error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return m, err
	}
	if json.Unmarshal(data, &m) != nil || m.Format != ResultFormat {
		return manifest{}, fmt.Errorf("%s is damaged, or of a later format; delete it and run the study again", file)
	}
	return m, nil
}

// describeMissing returns a note for each way in which the results fall short of the manifests.
func describeMissing(manifests []manifest, results []Result) (notes []string) {
	type taskAgent struct{ task, agent string }
	short, unread := map[taskAgent]int{}, 0
	for _, m := range manifests {
		unread = max(unread, m.Unread)
		for id, agents := range m.Samples {
			for agent, n := range agents {
				short[taskAgent{id, agent}] = max(short[taskAgent{id, agent}], n)
			}
		}
	}
	graded, lacking := map[string]bool{}, map[string]bool{}
	for i := range results {
		graded[results[i].Task] = true
		short[taskAgent{results[i].Task, results[i].Agent}]--
	}
	missing := 0
	for key, n := range short {
		if n > 0 {
			missing, lacking[key.task] = missing+n, true
		}
	}
	if shards := absentShards(manifests, graded, lacking); len(shards) > 0 {
		notes = append(notes, fmt.Sprintf("Some shards never ran, or their folders are missing: %s.", some(shards)))
	}
	if missing > 0 {
		notes = append(notes, fmt.Sprintf("No result is here for %d of %s, which no figure counts. Their tasks: %s.",
			missing, count(missing+len(results), "prediction"), some(slices.Sorted(maps.Keys(lacking)))))
	}
	if unread > 0 {
		notes = append(notes, fmt.Sprintf("Of the predictions' lines and files, %d could not be read.", unread))
	}
	return notes
}

// absentShards names the shards that left no manifest and whose results are missing.
func absentShards(manifests []manifest, graded, lacking map[string]bool) (names []string) {
	ran, counts, sawAll := map[Shard]bool{}, map[int]bool{}, false
	for _, m := range manifests {
		ran[m.Shard], counts[m.Shard.Count] = true, true
		for id := range m.Samples {
			sawAll = sawAll || !m.Shard.Has(id)
		}
	}
	for _, n := range slices.Sorted(maps.Keys(counts)) {
		withResults, withGaps := shardsOf(graded, n), shardsOf(lacking, n)
		for i := 0; i < n && n > 1; i++ {
			// A shard that was given only its own predictions cannot say what another should have.
			if s := (Shard{i, n}); !ran[s] && (withGaps[i] || !sawAll && !withResults[i]) {
				names = append(names, s.String())
			}
		}
	}
	return names
}

func shardsOf(tasks map[string]bool, count int) map[int]bool {
	indexes := map[int]bool{}
	for id := range tasks {
		indexes[shardIndex(id, count)] = true
	}
	return indexes
}
