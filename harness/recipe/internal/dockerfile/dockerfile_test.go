package dockerfile

import (
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
)

func TestRead(t *testing.T) {
	project := Project{
		Folder: fstest.MapFS{"build.sh": {}, "a.dict": {}, "targets/deep/t.c": {}, "t.go": {}},
		Tree:   fstest.MapFS{"fuzz/own.c": {}},
		Names:  []string{"https://example.invalid/Ring.git"},
		Beside: []string{"dep"},
	}
	got, err := Read(`FROM base
ARG BRANCH=dev
env CC gcc
ENV HERE $SRC/ring
ENV ASAN_OPTIONS=detect_leaks=0
RUN DEBIAN_FRONTEND=noninteractive apt-get -y install libz-dev g++ && rm -rf /var/lib/apt/lists/*
RUN git clone https://example.invalid/dep; wget -q https://example.invalid/a.tar
RUN cd $GOPATH/src && git clone -b $BRANCH --depth 1 "https://example.invalid/ring" && echo 'a && b' 2>&1
COPY --chown=1 ["build.sh", "*.dict", "${SRC}"]
COPY targets $SRC/more
COPY t.go $GOPATH/src/ring/fuzz
ADD a.dict $OUT/
WORKDIR $HERE
WORKDIR build
`, project)
	want := Image{
		Tree: "ring",
		Copies: map[string]string{
			"_beside/build.sh": "build.sh", "_beside/a.dict": "a.dict",
			"_beside/more/deep/t.c": "targets/deep/t.c", "fuzz/t.go": "t.go",
		},
		Steps: []string{
			`WORKDIR "$SRC"`, `export BRANCH=dev`, `export HERE="$SRC/ring"`,
			`export ASAN_OPTIONS="$ASAN_OPTIONS:"detect_leaks=0`,
			`RUN 'cd $GOPATH/src && mkdir -p "$GOPATH/src" && ln -s "$SRC/ring" "$GOPATH/src" && echo '\''a && b'\'' 2>&1'`,
			`RUN 'install -D "$SRC"/a.dict "$OUT/a.dict"'`,
			`WORKDIR "$SRC/ring/build"`,
		},
		Packages: []string{"libz-dev", "g++"},
		Fetches: []Fetch{{
			Command: `(cd "$SRC" && wget -q https://example.invalid/a.tar)`,
			Missing: `the Dockerfile runs "wget -q https://example.invalid/a.tar", and builds have no network; ` +
				"if the build needs that, install it, or put it beside the tree",
		}},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}
