package observe_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"testing/fstest"

	"github.com/patchbench/patchbench/harness/observe"
)

// The program ignores what the library returns. Its record shows it all the same.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "observe")
	check(err)
	defer os.RemoveAll(dir)
	check(os.CopyFS(dir+"/tree", fstest.MapFS{
		"lib.c":  {Data: []byte(`const char *greet(int *length) { *length = 5; return "hello, world"; }`)},
		"main.c": {Data: []byte("const char *greet(int *);\nint main(void) { int length; greet(&length); }")},
	}))

	shell := observe.ShellIn(dir + "/tree")
	observer, err := observe.Prepare(ctx, observe.Workspace{
		Language: "c", Build: "cc lib.c main.c -o main", Run: "./main {input}", Dir: dir + "/observer", Shell: shell,
	})
	check(err)
	_, err = shell(ctx, observer.Command(), nil)
	check(err)
	check(observer.Finish(ctx))

	written, err := shell(ctx, observe.RecordEnv+"=../record ./main && cat ../record", nil)
	check(err)
	fmt.Print(observe.Read(written))
	// Output:
	// # record
	// call greet at main.c:2
	// 	result = "hello"
	// 	argument 1 = 5
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
