package agent

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/internal/testenv"
)

func TestRelayCarriesLargeCallsAtOnce(t *testing.T) {
	testenv.Need(t, "curl")
	tk, _ := newTask()
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, "%s", must(io.ReadAll(r.Body))) })
	request := body(`"padding":"` + strings.Repeat("0", 3_000_000) + `"`)
	before, after, _ := strings.Cut(body(`"padding":"@"`), "@")
	r, log := run(t, tk, Agent{Command: `printf '%s%03000000d%s' '` + before + `' 0 '` + after + `' >/tmp/request
for i in 1 2 3 4; do curl -sS --data-binary @/tmp/request "$OPENAI_BASE_URL/responses" | sha256sum & done; wait; exit 3`},
		Options{Provider: serveModel(t, echo)})
	if want := fmt.Sprintf("%x  -\n", sha256.Sum256([]byte(request))); log != strings.Repeat(want, 4) || r.Run.ExitCode != 3 {
		t.Errorf("exit status %d:\n%s", r.Run.ExitCode, log)
	}
}

func TestTunnelRefusesAGarbledStream(t *testing.T) {
	var tooMany []frameHead
	for id := range uint32(maxLinks + 1) {
		tooMany = append(tooMany, frameHead{ID: id})
	}
	for name, frames := range map[string][]frameHead{"oversized": {{1, 0}, {1, 1 << 31}}, "never opened": {{1, 5}}, "too many": tooMany} {
		listener := newPipeListener()
		go func() { _ = (&http.Server{}).Serve(listener) }()
		stream := bytes.NewReader(must(binary.Append(nil, binary.BigEndian, frames)))
		if err := (&tunnel{listener: listener, toRelay: io.Discard}).carry(stream); !errors.Is(err, errGarbled) {
			t.Errorf("%s: got %v", name, err)
		}
		listener.Close()
	}
}
