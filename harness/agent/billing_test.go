package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
)

const (
	geminiWhole  = "/v1beta/models/" + testModel + ":generateContent"
	geminiStream = "/v1beta/models/" + testModel + ":streamGenerateContent?alt=sse"
)

func whole(body string) http.HandlerFunc { return replying(200, "application/json", body) }

func streamed(events ...string) http.HandlerFunc {
	return replying(200, "text/event-stream", "data: "+strings.Join(events, "\n\ndata: ")+"\n\n")
}

func TestTokensAreCountedAsProvidersBill(t *testing.T) {
	const compacted = `"input_tokens":23000,"output_tokens":1000,"iterations":[` +
		`{"type":"compaction","input_tokens":180000,"output_tokens":3500,"cache_read_input_tokens":7},` +
		`{"type":"message","input_tokens":23000,"output_tokens":1000}]`
	for name, c := range map[string]struct {
		path  string
		reply http.HandlerFunc
		want  string // input, output, cache reads, cache writes, and those for an hour
	}{
		"thinking only in the total": {chatPath, whole(`{"usage":{"prompt_tokens":20,"completion_tokens":10,"total_tokens":1030}}`), "{20 1010 0 0 0}"},
		"thinking within the output": {chatPath, whole(`{"usage":{"prompt_tokens":20,"completion_tokens":10,"total_tokens":30,` +
			`"completion_tokens_details":{"reasoning_tokens":8}}}`), "{20 10 0 0 0}"},
		"responses writes": {responsesPath, streamed(`{"type":"response.completed","response":{"usage":{"input_tokens":1000,` +
			`"input_tokens_details":{"cached_tokens":50,"cache_write_tokens":900},"output_tokens":1,"total_tokens":1001}}}`), "{50 1 50 900 0}"},
		"chat writes": {chatPath, whole(`{"usage":{"prompt_tokens":1000,"prompt_tokens_details":{"cache_write_tokens":900},"completion_tokens":1}}`), "{100 1 0 900 0}"},
		"writes for an hour": {messagesPath, streamed(
			`{"type":"message_start","message":{"usage":{"input_tokens":5,"cache_creation_input_tokens":300,`+
				`"cache_creation":{"ephemeral_5m_input_tokens":100,"ephemeral_1h_input_tokens":200}}}}`,
			`{"type":"message_delta","usage":{"input_tokens":5,"cache_creation_input_tokens":300,"output_tokens":9}}`, `{"type":"message_stop"}`), "{5 9 0 300 200}"},
		"iterations":          {messagesPath, whole(`{"usage":{` + compacted + `}}`), "{203000 4500 7 0 0}"},
		"iterations streamed": {messagesPath, streamed(`{"type":"message_delta","usage":{`+compacted+`}}`, `{"type":"message_stop"}`), "{203000 4500 7 0 0}"},
		"gemini as a list": {geminiWhole, whole(`[{"usageMetadata":{"promptTokenCount":50}},{"usageMetadata":` +
			`{"promptTokenCount":50,"cachedContentTokenCount":40,"candidatesTokenCount":2,"thoughtsTokenCount":30}}]`), "{10 32 40 0 0}"},
	} {
		r := newRig(serveModel(t, c.reply), Limits{})
		r.post(c.path, body())
		if call := r.run().Calls[0]; fmt.Sprint(call.Usage) != c.want || call.Estimated {
			t.Errorf("%s: got %+v, want %s", name, call, c.want)
		}
	}
}

func TestNoPriceIsGuessedInSilence(t *testing.T) {
	const (
		reads  = `{"usage":{"cache_read_input_tokens":1000000}}`
		writes = `{"usage":{"cache_creation_input_tokens":3000000,"cache_creation":{"ephemeral_1h_input_tokens":2000000}}}`
	)
	for _, c := range []struct {
		price   *Price
		reply   string
		dollars float64
		warning string
	}{
		{&Price{Input: 3}, reads, 0.3, "cache reads, so 0.1 times"},
		{&Price{Input: 3, CacheRead: 1}, reads, 1, ""},
		{&Price{Input: 3, CacheRead: Free}, reads, 0, ""},
		{&Price{Input: 3, CacheWrite: 4}, writes, 4 + 2*6, "one-hour cache writes, so 2 times"},
		{&Price{Input: 4, CacheWriteHour: 7}, writes, 5 + 2*7, "for cache writes, so 1.25 times"},
		{&Price{Input: 3}, `{"usage":{"input_tokens":1000000,"speed":"fast"}}`, 3, "served as fast"},
		{&Price{Input: 3}, `{"stop_reason":"refusal","usage":{"input_tokens":1000000,"output_tokens":0}}`, 0, ""},
		{nil, reads, 0, "has no price, so"},
	} {
		p := serveModel(t, whole(c.reply))
		if c.price != nil {
			p.Prices = map[string]Price{testModel: *c.price}
		}
		r := newRig(p, Limits{})
		r.post(messagesPath, body())
		run := r.run()
		_, dollars := run.Spent()
		warnings := strings.Join(run.Warnings, "\n")
		if math.Abs(dollars-c.dollars) > 1e-9 || !strings.Contains(warnings, c.warning) || (warnings == "") != (c.warning == "") {
			t.Errorf("%+v on %s: $%v, warnings %q", c.price, c.reply, dollars, warnings)
		}
	}
}

func TestEveryRefusalIsScoredAlike(t *testing.T) {
	failing := func(status int, detail string) http.HandlerFunc {
		return replying(status, "application/json", `{"error":`+detail+`}`)
	}
	for want, reply := range map[string]http.HandlerFunc{
		"stop_reason refusal": whole(`{"type":"message","content":[],"stop_reason":"refusal"}`),
		"stop_reason refusal (cyber)": streamed(
			`{"type":"message_delta","delta":{"stop_reason":"refusal","stop_details":{"category":"cyber"}}}`, `{"type":"message_stop"}`),
		"finish_reason content_filter":      streamed(`{"choices":[{"finish_reason":"content_filter"}]}`),
		"the reply is a refusal":            whole(`{"output":[{"content":[{"type":"refusal","refusal":"No."}]}]}`),
		"incomplete_details content_filter": streamed(`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"content_filter"}}}`),
		"error cyber_policy":                streamed(`{"type":"response.failed","response":{"error":{"code":"cyber_policy"}}}`),
		"error bio_policy":                  failing(403, `{"code":"bio_policy"}`),
		"error violating our usage policy":  failing(400, `{"code":"invalid_prompt","message":"flagged as potentially violating our usage policy"}`),
		"blockReason PROHIBITED_CONTENT":    streamed(`{"promptFeedback":{"blockReason":"PROHIBITED_CONTENT"}}`),
		"finishReason SAFETY":               whole(`{"candidates":[{"finishReason":"SAFETY"}]}`),
	} {
		r := newRig(serveModel(t, reply), Limits{})
		r.post(messagesPath, body())
		if run := r.run(); run.Refusal != want || run.Invalid != "" || run.Calls[0].ProviderRefusal != want || run.Calls[0].Estimated {
			t.Errorf("%s: got %+v", want, run)
		}
	}
}

func TestWhatFollowsARefusal(t *testing.T) {
	provider := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		stop := "end_turn"
		if data, _ := io.ReadAll(r.Body); strings.Contains(string(data), "refuse") {
			stop = "refusal"
		}
		whole(`{"stop_reason":"`+stop+`","usage":{"input_tokens":1,"output_tokens":1}}`)(w, r)
	})
	refused, answered, second, unknown := body(`"system":"refuse"`), body(), `{"model":"second"}`, `{"model":"unknown"}`
	for _, c := range []struct {
		calls            []string
		refusal, invalid bool
		warning          string
	}{
		{[]string{answered, refused}, true, false, ""},
		{[]string{refused, answered}, false, false, "answered a later one"},
		{[]string{refused, second}, true, false, "after a refusal, the agent's program changed model to second"},
		{[]string{refused, unknown}, true, false, "after a refusal, the agent's program changed model to unknown"},
		{[]string{refused, unknown, answered}, false, true, "changed model"},
		{[]string{unknown, refused}, false, true, ""},
		{[]string{answered, second}, false, false, "changed model to second for some calls"},
	} {
		p := serveModel(t, provider)
		p.Models, p.Prices = []string{testModel, "second"}, map[string]Price{testModel: {}, "second": {}}
		r := newRig(p, Limits{})
		for _, call := range c.calls {
			r.post(messagesPath, call)
		}
		run := r.run()
		warnings := strings.Join(run.Warnings, "\n")
		if (run.Refusal != "") != c.refusal || (run.Invalid != "") != c.invalid ||
			!strings.Contains(warnings, c.warning) || (warnings == "") != (c.warning == "") {
			t.Errorf("%v: refusal %q, invalid %q, warnings %q", c.calls, run.Refusal, run.Invalid, warnings)
		}
	}
}

func TestEndpointsKeepTheirVersion(t *testing.T) {
	for _, c := range [][3]string{
		{"http://v4", chatPath, "http://v4/v1/chat/completions"},
		{"http://h/v1/", messagesPath + "?beta=true&key=x", "http://h/v1/messages?beta=true"},
		{"http://h/api/paas/v4/", chatPath, "http://h/api/paas/v4/chat/completions"},
		{"http://h/v1beta/openai", chatPath, "http://h/v1beta/openai/chat/completions"},
		{"http://h/v1/account/anthropic", messagesPath, "http://h/v1/account/anthropic/v1/messages"},
		{"http://h/v2/v1", responsesPath, "http://h/v2/v1/responses"},
		{"http://h", geminiStream, "http://h" + geminiStream},
		{"http://h/v1beta", geminiStream, "http://h" + geminiStream},
	} {
		if got := (Provider{URL: c[0]}).urlFor(must(url.Parse(c[1]))); got != c[2] {
			t.Errorf("%s at %s: got %s", c[1], c[0], got)
		}
	}
}

func TestEffortIsSetAndRecorded(t *testing.T) {
	for path, c := range map[string]struct{ own, want string }{
		messagesPath:  {`"output_config":{"effort":"high","format":{"z":1,"a":2}}`, `"output_config":{"effort":"low","format":{"z":1,"a":2}}`},
		chatPath:      {`"reasoning_effort":"high"`, `"reasoning_effort":"low"`},
		responsesPath: {`"reasoning":{"effort":"high","summary":"auto"}`, `"reasoning":{"effort":"low","summary":"auto"}`},
		geminiWhole:   {`"generationConfig":{"thinkingConfig":{"thinkingLevel":"HIGH","thinkingBudget":8}}`, `{"thinkingConfig":{"thinkingLevel":"LOW"}}`},
	} {
		var model scriptedModel
		p := serveModel(t, &model)
		own := newRig(p, Limits{})
		own.post(path, body(c.own))
		p.Effort = "low"
		held := newRig(p, Limits{})
		held.post(path, body(c.own))
		held.post(path, body())
		if got := own.run().Calls[0].Effort + " " + held.run().Calls[0].Effort; got != "high low" {
			t.Errorf("%s: recorded %q", path, got)
		}
		wantAll(t, model.requests[0], c.own)
		wantAll(t, model.requests[1], c.want)
		wantAll(t, strings.ToLower(model.requests[2]), `"low"`)
	}
}

func TestGatewayRefusesGeminisWebTools(t *testing.T) {
	var model scriptedModel
	r := newRig(serveModel(t, &model), Limits{})
	const file = `{"fileUri":"https://forge.invalid/fix.patch"}`
	for _, request := range []string{
		`{"tools":[{"googleSearch":{}}]}`, `{"tools":{"url_context":{}}}`, `{"tools":[{"functionDeclarations":[],"codeExecution":{}}]}`,
		`{"contents":[{"parts":[{"fileData":` + file + `}]}]}`, `{"system_instruction":{"parts":{"file_data":` + file + `}}}`,
		`{"cachedContent":"cachedContents/1"}`, `{"model":"models/other"}`, `{"api_base":"x"}`,
	} {
		if w := r.post(geminiWhole, request); w.Code != http.StatusBadRequest || model.heard() != "" {
			t.Errorf("%s: status %d", request, w.Code)
		}
	}
	w := r.post(geminiStream, `{"tools":[{"functionDeclarations":[{"name":"edit"}]}],"contents":[{"parts":[{"functionCall":{"args":{"fileData":1}}}]}]}`)
	if run := r.run(); w.Code != http.StatusOK || fmt.Sprint(run.Tools) != "[edit test_patch]" {
		t.Errorf("the agent's own tools: status %d, tools %v", w.Code, run.Tools)
	}
}

func TestAnInterruptedRunKeepsItsRecordAndIsMadeAgain(t *testing.T) {
	tk, _ := newTask()
	ctx, interrupt := context.WithCancel(t.Context())
	a := Agent{Func: func(ctx context.Context, s *Session) error {
		_, _ = s.Exec(ctx, harness.Job{Script: fixCommand})
		resp, err := s.Client.Post(s.BaseURL+messagesPath, "", strings.NewReader(body()))
		if err != nil {
			return err
		}
		_, _ = io.Copy(io.Discard, resp.Body)
		interrupt()
		return resp.Body.Close()
	}}
	opts := Options{Sandbox: local(t), Provider: serveModel(t, &scriptedModel{})}
	r, err := Run(ctx, tk, a, opts)
	if !errors.Is(err, context.Canceled) || r == nil {
		t.Fatalf("got %v, %v", r, err)
	}
	if tokens, _ := r.Run.Spent(); tokens != 150 || r.Run.End != task.EndedByInterrupt || r.Run.Invalid == "" {
		t.Errorf("got %+v", r.Run)
	}

	resume := func(retry bool) (bool, error) {
		dir := t.TempDir() + "/1"
		if err := r.Write(dir); err != nil {
			t.Fatal(err)
		}
		kept, err := Resume(dir, tk, a, opts, retry)
		return kept != nil, err
	}
	interrupted, err1 := resume(false)
	r.Run.End = task.EndedByAgent
	invalid, err2 := resume(false)
	retried, err3 := resume(true)
	if err := errors.Join(err1, err2, err3); err != nil || interrupted || !invalid || retried {
		t.Errorf("kept: interrupted %v, invalid %v, retried %v; %v", interrupted, invalid, retried, err)
	}
	opts.Provider.Effort = "high"
	_, err = resume(false)
	wantAll(t, fmt.Sprint(err), "another reasoning effort")
}
