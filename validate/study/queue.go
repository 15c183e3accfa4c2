package study

import (
	"cmp"
	"slices"
	"sync"
)

// A queue hands out jobs. A worker stays with its task, then starts another, and
// joins a task in progress only when none is left to start; so few tasks are open
// at once, and nobody waits for an oracle while there is other work.
type queue struct {
	mu      sync.Mutex
	waiting []*batch
	open    []*batch
	start   func(*batch)
}

// next returns a job and its batch, or nil, for a worker that was on b, which may
// be nil. It also returns b as finished if this was the last worker on it.
func (q *queue) next(b *batch, stopping bool) (_ *job, next, finished *batch) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if b != nil && (stopping || len(b.jobs) == 0) {
		if b.workers--; b.workers == 0 {
			q.open, finished = slices.DeleteFunc(q.open, func(other *batch) bool { return other == b }), b
		}
		b = nil
	}
	if stopping {
		return nil, nil, finished
	}
	if b == nil {
		if len(q.waiting) > 0 {
			b, q.waiting[0], q.waiting = q.waiting[0], nil, q.waiting[1:]
			q.open = append(q.open, b)
			q.start(b)
		} else if len(q.open) > 0 {
			b = slices.MaxFunc(q.open, func(a, b *batch) int { return cmp.Compare(len(a.jobs), len(b.jobs)) })
		}
		if b == nil || len(b.jobs) == 0 {
			return nil, nil, finished
		}
		b.workers++
	}
	j := b.jobs[0]
	b.jobs = b.jobs[1:]
	return j, b, finished
}
