package study

import (
	"bytes"
	"slices"

	"github.com/patchbench/patchbench/internal/cache"
)

// A slot is the place of one result of a task. Of the results that were saved for a slot, the latest counts.
type slot struct {
	agent  string
	sample int
}

func (r *Result) slot() slot { return slot{r.Agent, max(r.Sample, 1)} }

// A sample is a prediction with its number.
type sample struct {
	*Prediction
	slot slot
}

// numberSamples gives each of a task's predictions a slot of its own. One keeps the number that
// it came with if it can, or else that of the current result of the same patch, so that
// reordering a file changes nothing. The rest take the lowest numbers that are left.
func numberSamples(predictions []*Prediction, current []Result) []sample {
	var samples []sample
	taken := map[slot]bool{}
	claim := func(s *sample, number int) {
		if wanted := (slot{s.Agent, number}); s.slot.sample == 0 && number > 0 && !taken[wanted] {
			s.slot, taken[wanted] = wanted, true
		}
	}
	for _, p := range withoutCopies(predictions) {
		s := sample{Prediction: p}
		claim(&s, p.Sample)
		samples = append(samples, s)
	}
	for i := range samples {
		s, digest := &samples[i], patchDigest(storedPatch(samples[i].Patch))
		for j := range current {
			if r := &current[j]; r.Agent == s.Agent && r.patchDigest() == digest {
				claim(s, r.slot().sample)
			}
		}
	}
	for i := range samples {
		for number := 1; samples[i].slot.sample == 0; number++ {
			claim(&samples[i], number)
		}
	}
	return samples
}

// withoutCopies drops the line that a run wrote about itself, if the run's own folder was read too.
func withoutCopies(predictions []*Prediction) []*Prediction {
	kept := slices.Clone(predictions)
	for _, run := range predictions {
		if run.Run == nil {
			continue
		}
		i := slices.IndexFunc(kept, func(p *Prediction) bool {
			return p.Run == nil && p.Agent == run.Agent && p.Sample == run.Sample &&
				p.Invalid == run.Invalid && bytes.Equal(p.Patch, run.Patch)
		})
		if i >= 0 {
			kept = slices.Delete(kept, i, i+1)
		}
	}
	return kept
}

// storedPatch returns a patch as [Result.Patch] holds it.
func storedPatch(patch []byte) string { return clip(string(patch), 1<<20) }

func patchDigest(stored string) string {
	var key cache.Key
	key.AddText(stored)
	return key.String()
}

// patchDigest returns the result's PatchDigest, which the first release did not save.
func (r *Result) patchDigest() string {
	if r.PatchDigest == "" {
		full, _ := r.WithEvidence() // a patch that cannot be read counts as empty
		r.PatchDigest = patchDigest(full.Patch)
	}
	return r.PatchDigest
}
