package transplant

import (
	"context"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// searchOver searches a history with a letter a commit: r reproduces, c is
// clean, b does not build, and n crashes even as it stands.
func searchOver(commits string, exhaustive bool) (best, builds int) {
	h := history{
		outcomes: make([]Outcome, len(commits)),
		try: func(_ context.Context, i int) (Outcome, error) {
			builds++
			return map[byte]Outcome{'r': Reproduces, 'n': Reproduces, 'c': Clean, 'b': DoesNotBuild}[commits[i]], nil
		},
		confirm: func(_ context.Context, i int) (bool, error) {
			builds++
			return commits[i] == 'r', nil
		},
	}
	best, _ = h.newest(context.Background(), exhaustive, 12)
	return best, builds
}

func TestSearchPolicy(t *testing.T) {
	n := strings.Repeat
	for name, c := range map[string]struct {
		commits string
		builds  int
	}{
		"only the fix":       {"r", 0},
		"still at the head":  {n("r", 500), 2},
		"one boundary":       {n("r", 300) + n("c", 700), 24},
		"a gap":              {n("r", 50) + n("c", 600) + n("r", 150) + n("c", 200), 50},
		"a broken stretch":   {n("r", 100) + n("b", 900), 30},
		"broken in between":  {n("r", 400) + n("b", 200) + n("r", 100) + n("c", 300), 40},
		"a second bug later": {n("r", 300) + n("n", 700), 50},
	} {
		if best, builds := searchOver(c.commits, false); best != strings.LastIndex(c.commits, "r") || builds > c.builds {
			t.Errorf("%s: got %d in %d builds", name, best, builds)
		}
	}
}

func TestSearchNeverAnswersWrongly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		commits := rapid.StringMatching("r[rcbn]{0,60}").Draw(t, "commits")
		newest := strings.LastIndex(commits, "r")
		if best, _ := searchOver(commits, true); best != newest {
			t.Fatalf("exhaustive: got %d", best)
		}
		if best, _ := searchOver(commits, false); commits[best] != 'r' || len(commits) <= 12 && best != newest {
			t.Fatalf("got %d", best)
		}
	})
}
