package corpus

import (
	"math/rand/v2"
	"slices"
)

// The limits on inputs that may yet become parents.
const (
	maxQueues     = 96
	maxQueued     = 256
	maxQueueBytes = 1 << 20
)

// waiting holds the inputs that may yet become parents, in a queue for each group.
// Crashing and benign inputs take turns, and so do the queues of each, however rare their inputs are.
type waiting struct {
	queues []*queue
	turns  int
}

// A queue is a bounded sample of the inputs of one group.
type queue struct {
	group   group
	differs bool
	inputs  [][]byte
	bytes   int
	last    int // the turn that it last had
}

func (w *waiting) queueOf(e *Entry) *queue {
	for _, q := range w.queues {
		if q.group == e.group() && q.differs == e.Differs {
			return q
		}
	}
	return nil
}

// lacks reports whether no input of e's kind is waiting.
func (w *waiting) lacks(e *Entry) bool {
	q := w.queueOf(e)
	return q == nil || len(q.inputs) == 0
}

// add queues an input, if it has to do with the bug.
func (w *waiting) add(r *rand.Rand, e *Entry, data []byte) {
	if e.Class != Crashing && (e.Class != Benign || !e.near) {
		return
	}
	q := w.queueOf(e)
	if q == nil {
		if len(w.queues) >= maxQueues && e.Class == Crashing {
			return
		}
		q = &queue{group: e.group(), differs: e.Differs}
		w.queues = append(w.queues, q)
	}
	for len(q.inputs) > 0 && (len(q.inputs) >= maxQueued || q.bytes+len(data) > maxQueueBytes) {
		q.remove(r.IntN(len(q.inputs)))
	}
	q.inputs, q.bytes = append(q.inputs, data), q.bytes+len(data)
}

// take returns the next parent, or nil if no input is waiting.
func (w *waiting) take(r *rand.Rand) *parent {
	ready := filter(w.queues, func(q *queue) bool { return len(q.inputs) > 0 })
	if len(ready) == 0 {
		return nil
	}
	w.turns++
	wantCrashing := w.turns%2 == 1
	if wanted := filter(ready, func(q *queue) bool { return (q.group.site != "") == wantCrashing }); len(wanted) > 0 {
		ready = wanted
	}
	q := slices.MinFunc(ready, func(a, b *queue) int { return a.last - b.last })
	q.last = w.turns

	// The smaller of two inputs keeps generations from growing.
	i, j := r.IntN(len(q.inputs)), r.IntN(len(q.inputs))
	if len(q.inputs[j]) < len(q.inputs[i]) {
		i = j
	}
	return newParent(q.remove(i), q.group.site)
}

func (q *queue) remove(i int) []byte {
	data := q.inputs[i]
	q.inputs, q.bytes = slices.Delete(q.inputs, i, i+1), q.bytes-len(data)
	return data
}
