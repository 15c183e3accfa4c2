package agent

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/patchbench/patchbench/harness/task"
)

// A rig is a gateway with no sandbox.
type rig struct {
	*gateway
	ended task.Ending
}

func newRig(p Provider, limits Limits) *rig {
	r := &rig{}
	limits.Time = cmp.Or(limits.Time, time.Hour)
	r.gateway = newGateway(p, limits, func(end task.Ending) { r.ended = end })
	return r
}

// body returns a request for the test model with more fields.
func body(fields ...string) string {
	return "{" + strings.Join(append([]string{`"model":"` + testModel + `"`}, fields...), ",") + "}"
}

func (r *rig) post(path, body string) *httptest.ResponseRecorder {
	req := httptest.NewRequest(http.MethodPost, path, strings.NewReader(body))
	req.Header.Set("X-Api-Key", "dummy")
	req.Header.Set("Authorization", "Bearer dummy")
	w := httptest.NewRecorder()
	r.ServeHTTP(w, req)
	return w
}

func (r *rig) run() task.Run {
	run := task.Run{End: r.ended}
	r.settle(&run)
	return run
}

func replying(status int, contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func TestGatewayCountsEachProtocol(t *testing.T) {
	for _, c := range []struct {
		name, path string
		provider   http.Handler
	}{
		{"messages", messagesPath, &scriptedModel{}},
		{"chat", chatPath, &scriptedModel{}},
		{"responses", "/v1/responses", &scriptedModel{}},
		{"gemini", geminiStream, &scriptedModel{}},
		{"whole message", messagesPath, replying(200, "application/json", `{"usage":{"input_tokens":100,"cache_read_input_tokens":30,"output_tokens":20}}`)},
		{"whole chat from LiteLLM", chatPath, replying(200, "application/json",
			`{"usage":{"prompt_tokens":130,"completion_tokens":20,"cache_read_input_tokens":30,"prompt_tokens_details":{"cached_tokens":30}}}`)},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := serveModel(t, c.provider)
			p.URL += "/v1/"
			p.Prices = map[string]Price{testModel: {Input: 3, Output: 15, CacheRead: 0.3}}
			r := newRig(p, Limits{})
			r.post(c.path, body(`"stream":true`))
			run := r.run()
			call := run.Calls[0]
			if want := (task.Usage{InputTokens: 100, OutputTokens: 20, CacheReadTokens: 30}); call.Usage != want || call.Estimated ||
				call.Status != 200 || call.Model != testModel || call.Seconds <= 0 || math.Abs(call.Dollars-609e-6) > 1e-12 || run.Invalid != "" {
				t.Errorf("got %+v, invalid %q", call, run.Invalid)
			}
		})
	}
}

func TestGatewayAsksForUsageAndEstimatesWithout(t *testing.T) {
	var model scriptedModel
	const schema = `{"z":1,"a":2}`
	newRig(serveModel(t, &model), Limits{}).post(chatPath, body(`"stream":true`, `"response_format":`+schema))
	wantAll(t, model.heard(), `"include_usage":true`, schema)

	r := newRig(serveModel(t, replying(200, "application/json", `{"choices":[]}`)), Limits{})
	r.post(chatPath, body())
	if call := r.run().Calls[0]; !call.Estimated || call.InputTokens == 0 || call.OutputTokens == 0 {
		t.Errorf("got %+v", call)
	}
}

func TestGatewayStreams(t *testing.T) {
	read := make(chan struct{})
	r := newRig(serveModel(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		replying(200, "text/event-stream", "data: {}\n\n")(w, nil)
		http.NewResponseController(w).Flush()
		<-read
		fmt.Fprint(w, "data: [DONE]\n\n")
	})), Limits{})
	front := httptest.NewServer(r)
	defer front.Close()
	resp, err := http.Post(front.URL+chatPath, "", strings.NewReader(body()))
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	lines := bufio.NewReader(resp.Body)
	first, _ := lines.ReadString('\n')
	close(read)
	if rest, _ := io.ReadAll(lines); first+string(rest) != "data: {}\n\ndata: [DONE]\n\n" {
		t.Errorf("got %q, then %q", first, rest)
	}
}

func TestGatewayKeepsTheKeyOutside(t *testing.T) {
	for _, status := range []int{200, 400, 401, 500} {
		for _, kind := range []string{"application/json", "text/event-stream"} {
			var sent http.Header
			r := newRig(serveModel(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
				sent = req.Header
				w.Header().Set("X-Echo", testKey)
				replying(status, kind, `{"echo":"`+testKey+`"}`)(w, nil)
			})), Limits{})
			w := r.post(messagesPath, body())
			wantNone(t, fmt.Sprint(w.Header(), w.Body, r.run()), testKey)
			if sent.Get("X-Api-Key") != testKey || sent.Get("Authorization") != "" {
				t.Errorf("the provider got %v", sent)
			}
		}
	}
}

// The first leak of the five: the provider fetches the fix for the agent.
func TestGatewayRefusesTheProvidersWebTools(t *testing.T) {
	var model scriptedModel
	r := newRig(serveModel(t, &model), Limits{})
	const url = `"https://forge.invalid/fix.patch"`
	for _, field := range []string{
		`"tools":[{"name":"Bash"},{"type":"web_search_20250305","name":"web_search"}]`,
		`"tools":[{"type":"web_fetch_20250910","name":"web_fetch"}]`,
		`"tools":[{"type":"web_search_preview"}]`,
		`"tools":[{"type":"mcp","server_url":` + url + `}]`,
		`"tools":[{"type":"code_interpreter"}]`,
		`"tools":[{"googleSearch":{}}]`,
		`"tools":[{"type":"namespace","name":"n","tools":[{"type":"web_search"}]}]`,
		`"tools":[{"type":"web_search"}],"tools":[]`,
		`"input":[{"type":"additional_tools","tools":[{"type":"web_search"}]}]`,
		`"web_search_options":{}`,
		`"mcp_servers":[{"url":` + url + `}]`,
		`"api_base":` + url,
		`"background":true`,
		`"messages":[{"content":[{"type":"tool_result","content":[{"type":"document","source":{"type":"url","url":` + url + `}}]}]}]`,
		`"input":[{"content":[{"type":"input_file","image_url":"data:,","file_url":` + url + `}]}]`,
		`"messages":[{"content":[{"type":"image_url","image_url":{"url":` + url + `}}]}]`,
	} {
		if w := r.post(messagesPath, body(field)); w.Code != http.StatusBadRequest {
			t.Errorf("%s: status %d", field, w.Code)
		}
	}
	for _, path := range []string{"/v1/files", "/v1/messages/../files", "/key/info", "/v1/messages/batches"} {
		if w := r.post(path, body()); w.Code != http.StatusNotFound {
			t.Errorf("%s: status %d", path, w.Code)
		}
	}
	if heard := model.heard(); heard != "" {
		t.Errorf("the provider heard %s", heard)
	}

	w := r.post(messagesPath, body(`"mcp_servers":[]`, `"background":false`,
		`"tools":[{"name":"fetch","input_schema":{"source":{"url":`+url+`}}},{"type":"function","function":{"name":"edit"}}]`,
		`"messages":[{"content":[{"type":"tool_use","input":{"image_url":`+url+`}},{"type":"image_url","image_url":{"url":"data:,"}}]}]`))
	if run := r.run(); w.Code != http.StatusOK || run.Invalid != "" || fmt.Sprint(run.Tools) != "[edit fetch test_patch]" {
		t.Errorf("the agent's own tools: status %d, invalid %q, tools %v", w.Code, run.Invalid, run.Tools)
	}
}

// The fourth: a hidden call to another model hangs, and the agent is scored as slow.
func TestUnconfiguredModelIsAnsweredAndInvalid(t *testing.T) {
	var model scriptedModel
	r := newRig(serveModel(t, &model), Limits{})
	w := r.post(messagesPath, `{"model":"small-helper"}`)
	var reply struct{ Error struct{ Message string } }
	if err := json.Unmarshal(w.Body.Bytes(), &reply); err != nil || w.Code != http.StatusBadRequest || model.heard() != "" {
		t.Errorf("status %d, %v; the provider heard %q", w.Code, err, model.heard())
	}
	r.post(messagesPath, body())
	wantAll(t, reply.Error.Message, "small-helper")
	wantAll(t, r.run().Invalid, "small-helper", "not configured")
}

func TestOutages(t *testing.T) {
	good := (&scriptedModel{}).ServeHTTP
	status := func(code int, body string) http.HandlerFunc { return replying(code, "application/json", body) }
	stream := func(event string) http.HandlerFunc { return replying(200, "text/event-stream", "data: "+event+"\n\n") }
	hangUp := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	redirect := func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	}
	for _, c := range []struct {
		name    string
		replies []http.HandlerFunc
		invalid string
	}{
		{"overloaded", []http.HandlerFunc{good, status(529, "overloaded")}, "529"},
		{"rate limit", []http.HandlerFunc{good, status(429, "")}, "429"},
		{"bad key", []http.HandlerFunc{status(401, "")}, "key"},
		{"no credit", []http.HandlerFunc{good, status(400, "Your credit balance is too low")}, "credit"},
		{"all rejected", []http.HandlerFunc{status(400, "unknown field")}, "rejected every call"},
		{"hang-up", []http.HandlerFunc{hangUp}, "did not recover"},
		{"redirect", []http.HandlerFunc{redirect}, "307"},
		{"a web page", []http.HandlerFunc{replying(200, "text/html", "<html>")}, "not JSON"},
		{"cut stream", []http.HandlerFunc{good, stream(`{"type":"message_start"}`)}, "ended early"},
		{"error in a stream", []http.HandlerFunc{stream(`{"type":"error","error":{"type":"overloaded_error"}}`)}, "overloaded_error"},
		{"failed response", []http.HandlerFunc{stream(`{"type":"response.failed","response":{"error":{"code":"server_error"}}}`)}, "server_error"},
		{"recovered", []http.HandlerFunc{status(529, ""), good}, ""},
		{"the agent's own fault", []http.HandlerFunc{good, status(400, "prompt is too long; budget_tokens")}, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			var n atomic.Int32
			r := newRig(serveModel(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { c.replies[n.Add(1)-1](w, req) })), Limits{})
			for range c.replies {
				r.post(messagesPath, body())
			}
			if got := r.run().Invalid; !strings.Contains(got, c.invalid) || (got == "") != (c.invalid == "") {
				t.Errorf("invalid is %q, want %q", got, c.invalid)
			}
		})
	}
}

func TestRefusalThatEndsTheAgentIsInvalid(t *testing.T) {
	type call struct{ path, body string }
	good, refused, astray := call{messagesPath, body()}, call{messagesPath, body(`"background":true`)}, call{"/chat/completions", body()}
	for _, c := range []struct {
		calls   []call
		end     task.Ending
		invalid string
	}{
		{[]call{refused}, task.EndedByTime, "background"},
		{[]call{good, refused}, task.EndedByAgent, "background"},
		{[]call{astray}, task.EndedByAgent, "/chat/completions"},
		{[]call{good, refused}, task.EndedByTime, ""},
		{[]call{refused, good, astray}, task.EndedByAgent, ""},
	} {
		r := newRig(serveModel(t, &scriptedModel{}), Limits{})
		for _, call := range c.calls {
			r.post(call.path, call.body)
		}
		r.ended = c.end
		if got := r.run().Invalid; !strings.Contains(got, c.invalid) || (got == "") != (c.invalid == "") {
			t.Errorf("%v, %s: invalid is %q, want %q", c.calls, c.end, got, c.invalid)
		}
	}
}

func TestRequestOverTheLimit(t *testing.T) {
	w := newRig(Provider{}, Limits{}).post(messagesPath, string(make([]byte, maxBody+1)))
	wantAll(t, w.Body.String(), "over 64 MiB")
}

func TestOutageCostsNoCall(t *testing.T) {
	r := newRig(serveModel(t, replying(503, "text/plain", "down")), Limits{Calls: 1})
	r.post(messagesPath, body())
	if w := r.post(messagesPath, body()); w.Code != 503 || r.ended != "" {
		t.Errorf("the retry got status %d, and the run ended by %q", w.Code, r.ended)
	}
}

func TestSilentProvider(t *testing.T) {
	for limit, invalid := range map[time.Duration]bool{time.Nanosecond: true, time.Hour: false} {
		ctx, giveUp := context.WithCancel(t.Context())
		r := newRig(serveModel(t, http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
			_, _ = io.Copy(io.Discard, req.Body)
			giveUp()
			<-req.Context().Done()
		})), Limits{Time: limit})
		r.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodPost, messagesPath, strings.NewReader(body())))
		if run := r.run(); (run.Invalid != "") != invalid || !invalid && !run.Calls[0].Estimated {
			t.Errorf("with a limit of %v: %+v", limit, run)
		}
	}
}

// An agent that gives up on each call after a while never waits long for any one.
func TestSilencesAddUp(t *testing.T) {
	ago := func(minutes time.Duration) time.Time { return time.Now().Add(-minutes * time.Minute) }
	l := &ledger{limits: Limits{Time: time.Hour}}
	if l.waitedInVain(ago(10)) || l.waitedInVain(ago(9)) {
		t.Error("calls that were silent at the same time were added up")
	}
	if l.silentUntil = ago(20); l.waitedInVain(ago(1)) || !l.waitedInVain(ago(10)) {
		t.Errorf("after a short silence and a second long one: %v", l.silence)
	}
}

func TestBudgets(t *testing.T) {
	for end, limits := range map[task.Ending]Limits{task.EndedByCalls: {Calls: 2}, task.EndedByTokens: {Tokens: 151}, task.EndedByDollars: {Dollars: 0.2}} {
		var model scriptedModel
		p := serveModel(t, &model)
		p.Prices = map[string]Price{testModel: {Input: 1000, Output: 1000}}
		r := newRig(p, limits)
		var codes []int
		for _, path := range []string{messagesPath, countPath, messagesPath, messagesPath} {
			codes = append(codes, r.post(path, body()).Code)
		}
		if run := r.run(); fmt.Sprint(codes) != "[200 200 200 400]" || run.End != end || run.Invalid != "" || len(model.requests) != 3 {
			t.Errorf("%s: statuses %v, %+v", end, codes, run)
		}
	}
}
