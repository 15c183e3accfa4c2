package offstack_test

import (
	"fmt"
	"log"
	"testing/fstest"

	"github.com/patchbench/patchbench/harness/crash"
	"github.com/patchbench/patchbench/transplant/offstack"
)

var ringTree = fstest.MapFS{"ring.c": {Data: []byte(`#define SLOTS 4
char *ring_new(void) { return malloc(SLOTS); }
void ring_put(char *ring, int at) { ring[at] = 1; }
`)}}

const ringFix = `--- a/ring.c
+++ b/ring.c
@@ -1,2 +1,2 @@
-#define SLOTS 4
+#define SLOTS 8
 char *ring_new(void) { return malloc(SLOTS); }
`

func ExampleMap() {
	m, err := offstack.Map(ringTree, []byte(ringFix), "c")
	if err != nil {
		log.Fatal(err)
	}
	for _, site := range m.Sites {
		fmt.Println(site.Function, site.Via)
	}
	// Output: ring_new [macro SLOTS]
}

func ExampleTouches() {
	report := crash.Parse([]byte(`==1==ERROR: AddressSanitizer: heap-buffer-overflow on address 0x602000000014
WRITE of size 1 at 0x602000000014 thread T0
    #0 0x4011f6 in ring_put /src/ring.c:3
    #1 0x401250 in LLVMFuzzerTestOneInput /src/fuzz/target.c:6
`))
	fmt.Println(offstack.Touches(ringTree, []byte(ringFix), "c", report))
	// Output: false <nil>
}
