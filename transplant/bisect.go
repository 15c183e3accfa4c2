package transplant

import "context"

// A history is the policy of a search: which commit to try next. Commits are
// numbered from the fix, 0, which is known to reproduce.
type history struct {
	outcomes []Outcome // empty where not tried
	try      func(ctx context.Context, i int) (Outcome, error)
	confirm  func(ctx context.Context, i int) (clean bool, err error)

	confirmed   int  // the newest commit known to be clean as it stands
	confirmEach bool // confirm each success at once, not only the last
}

func (h *history) newest(ctx context.Context, exhaustive bool, beyond int) (int, error) {
	h.outcomes[0], h.confirmEach = Reproduces, exhaustive
	for samples := 0; ; {
		best := len(h.outcomes) - 1
		for h.outcomes[best] != Reproduces {
			best--
		}
		if h.confirmEach && best > h.confirmed {
			if err := h.check(ctx, best); err != nil {
				return 0, err
			}
			if h.confirmed == best {
				samples = 0
			}
			continue
		}
		next := h.bisect(best)
		if exhaustive {
			for next = len(h.outcomes) - 1; next > best && h.outcomes[next] != ""; {
				next--
			}
		} else if next == best && samples < beyond {
			next = h.sample(best, samples)
			samples++
		}
		var err error
		switch {
		case next > best:
			h.outcomes[next], err = h.try(ctx, next)
			if h.outcomes[next] == Reproduces && !h.confirmEach {
				samples = 0
			}
		case best == h.confirmed:
			return best, nil
		default:
			err = h.check(ctx, best)
		}
		if err != nil {
			return 0, err
		}
	}
}

// check tries a commit as it stands. One failure casts doubt on every success.
func (h *history) check(ctx context.Context, i int) error {
	clean, err := h.confirm(ctx, i)
	if clean {
		h.confirmed = i
	} else {
		h.outcomes[i], h.confirmEach = NotFixed, true
	}
	return err
}

// bisect returns the next commit to try between best and the first failure
// after it, or best if there is none. A few commits that do not build are
// stepped around; more are taken for a broken stretch, whose start is then sought.
func (h *history) bisect(best int) int {
	const mostSkips = 3
	if head := len(h.outcomes) - 1; h.outcomes[head] == "" {
		return head
	}
	var skips []int
	end := best + 1
	for ; end < len(h.outcomes) && (h.outcomes[end] == "" || h.outcomes[end].untried()); end++ {
		if h.outcomes[end].untried() {
			skips = append(skips, end)
		}
	}
	if len(skips) > mostSkips {
		end = skips[0]
	}
	return h.middle(best, end)
}

// sample returns the nth commit to try past the boundary, or best if none is
// left. A bug is likeliest to come back soon, so the samples take turns: one
// at twice the last distance, one in the middle of the longest unknown stretch.
func (h *history) sample(best, n int) int {
	for step := 2; n%2 == 0 && best+step < len(h.outcomes); step *= 2 {
		if h.outcomes[best+step] == "" && (step < 8 || h.outcomes[best+step-1] == "") {
			return best + step
		}
	}
	return h.middle(best, len(h.outcomes))
}

// middle returns the middle of the longest untried stretch between lo and hi, or lo.
func (h *history) middle(lo, hi int) int {
	middle, longest, run := lo, 0, 0
	for i := lo + 1; i < hi; i++ {
		run++
		if h.outcomes[i] != "" {
			run = 0
		} else if run >= longest {
			middle, longest = i-(run-1)/2, run
		}
	}
	return middle
}
