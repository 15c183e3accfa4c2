package maker

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestAFixThatChangesHarmlessResultsMustBeSmallAndMeant(t *testing.T) {
	for _, c := range []struct {
		incidental       bool
		lines, differing int
		want             error
	}{
		{true, 100, 0, nil},
		{true, 1, 1, errUnfair},
		{false, maxMendLines, 300, nil},
		{false, maxMendLines + 1, 1, errUnfair},
	} {
		diff := fmt.Sprintf("--- a/a.c\n+++ b/a.c\n@@ -1 +1,%d @@\n kept;\n%s", c.lines+1, strings.Repeat("+added;\n", c.lines))
		if err := (&mined{incidental: c.incidental}).checkFair([]byte(diff), c.differing); !errors.Is(err, c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
