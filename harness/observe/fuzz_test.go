package observe_test

import (
	"testing"

	"github.com/patchbench/patchbench/harness/observe"
)

// FuzzRead checks that whatever two programs write can be read and compared, and that masking
// what varies never makes a run differ from itself. A patch's code can write anything there.
func FuzzRead(f *testing.F) {
	const calls = "# record\ncall parse at f.c:3: accepted\n\tresult = 1\n\tresult->size ~ 8\ncallback put at f.c:9\n\ttext = \"a\"\n"
	const events = "start\t\t\nlistening\t\t\nbegin\tparse at m.rs:3\t\nbefore\targument 1\t[1, 2]\ncallback\t\t(\"a\", 2)\n" +
		"value\tresult\tOk(Node { name: \"a\", map: {1: Some('x')}, at: 0x7f00 })\nend\tok\t\nopen\tsink\t\nclose\tsink\t\"b\"\nfinish\t\t\n"
	f.Add([]byte(calls), []byte("# record\ncall parse at f.c:3: rejected\n\tresult = -1\n"))
	f.Add([]byte(events), []byte("start\t\t\nbegin\tparse at m.rs:3\t\nmessage\terror\t\"bad\"\nend\terror\t\nfull\t\t\n"))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		a, b := observe.Read(first), observe.Read(second)
		if a.Accepted() && a.Rejected() {
			t.Errorf("both accepted and rejected:\n%s", a)
		}
		for _, d := range a.Diff(b) {
			if d.Want.Accepted && d.Want.Rejected || d.Got.Accepted && d.Got.Rejected {
				t.Errorf("both accepted and rejected: %+v", d)
			}
		}
		if d := a.Stable(b).Diff(a); len(d) > 0 {
			t.Errorf("masked by\n%s\nthis differs from itself: %v\n%s", b, d, a)
		}
	})
}
