package agent

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/patchbench/patchbench/harness/task"
)

// maxBody is the size of the largest request, reply or event.
const maxBody = 64 << 20

// liteHeader tells OpenAI that a request has its tools among its input, as Codex puts them for recent models.
const liteHeader = "X-Openai-Internal-Codex-Responses-Lite"

var (
	requestHeaders = []string{
		"Accept", "User-Agent", "Anthropic-Version", "Anthropic-Beta", "Openai-Beta",
		"Originator", "Session-Id", "X-Codex-Beta-Features", liteHeader,
	}
	replyHeaders = []string{"Content-Type", "Retry-After", "Request-Id", "X-Request-Id", "X-Should-Retry"}
)

// A gateway passes an agent's model calls to the provider, and nothing else anywhere.
type gateway struct {
	*ledger
	transport *http.Transport
}

func newGateway(p Provider, limits Limits, stop func(task.Ending)) *gateway {
	return &gateway{
		ledger: &ledger{limits: limits, provider: p, stop: stop, tools: map[string]bool{}},
		transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, TLSHandshakeTimeout: 30 * time.Second,
		},
	}
}

// An exchange is one call in progress.
type exchange struct {
	task.ModelCall
	route route
	w     http.ResponseWriter
	// outage says that Error is the provider's fault, and answered that it gave a whole reply.
	outage, answered bool
	// unconfigured says that the gateway does not serve the model that was called.
	unconfigured bool
	tier         string    // as in meter
	heard        time.Time // when the provider last sent anything
	// charged is what the budgets have been charged so far.
	charged task.Usage
}

// answer replies with an error in a shape that the clients of all the protocols read.
func (x *exchange) answer(status int, message string) {
	type detail struct {
		Type    string `json:"type"`
		Message string `json:"message"`
	}
	kind := "invalid_request_error"
	if status >= http.StatusInternalServerError {
		kind = "api_error"
	}
	x.Status = status
	x.w.Header().Set("Content-Type", "application/json")
	x.w.WriteHeader(status)
	_ = json.NewEncoder(x.w).Encode(struct {
		Type  string `json:"type"`
		Error detail `json:"error"`
	}{"error", detail{kind, "patchbench gateway: " + message}})
}

// refuse answers with a status that clients do not retry.
func (x *exchange) refuse(status int, why string) {
	x.Refused = why
	x.answer(status, why)
}

func (g *gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := &exchange{w: w, route: routeOf(r.URL.Path)}
	x.Started, x.Path = time.Now(), clip(r.URL.Path)
	defer g.record(x)
	if r.Method != http.MethodPost || x.route.protocol == 0 {
		x.refuse(http.StatusNotFound, "only model calls are passed on")
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if err != nil {
		x.refuse(http.StatusRequestEntityTooLarge, fmt.Sprintf("the request is cut short or over %d MiB", maxBody>>20))
		return
	}
	body, err = g.check(x, body)
	if err != nil {
		x.refuse(http.StatusBadRequest, err.Error())
		return
	}
	if !x.route.onlyCounts {
		if spent := g.admit(); spent != "" {
			x.refuse(http.StatusBadRequest, fmt.Sprintf("the budget of %s is used up", spent))
			return
		}
	}
	g.forward(x, r, body)
	x.Error = clip(g.provider.redact(x.Error))
}

// check returns the body to pass on, or why there is none.
func (g *gateway) check(x *exchange, body []byte) ([]byte, error) {
	req, err := parseRequest(body)
	if err != nil {
		return nil, err
	}
	model, known := g.provider.configured(cmp.Or(x.route.model, req.text("model")))
	if model == "" {
		return nil, errors.New("the request names no model")
	}
	x.Model, x.unconfigured = model, !known
	if !known {
		return nil, fmt.Errorf("the agent called the model %q, which was not configured", model)
	}
	tools, err := req.inspect()
	if x.route.protocol == geminiContent {
		tools, err = req.inspectGemini(x.route.model)
	}
	if err != nil {
		return nil, err
	}
	g.noteTools(tools)
	return g.amend(x, req, body)
}

// amend returns the body with the run's reasoning effort, and asks for token counts where they are optional.
func (g *gateway) amend(x *exchange, req request, body []byte) (_ []byte, err error) {
	if x.route.onlyCounts || x.Path == compactPath {
		return body, nil
	}
	protocol := x.route.protocol
	x.Effort = protocol.effortOf(req)
	if g.provider.Effort != "" && x.Model == g.provider.model() {
		x.Effort = g.provider.Effort
		body, err = protocol.withEffort(body, x.Effort)
	}
	if err == nil && protocol == openAIChat && req["stream"] == true {
		return setField(body, json.RawMessage(`{"include_usage":true}`), "stream_options")
	}
	return body, err
}

func (g *gateway) forward(x *exchange, r *http.Request, body []byte) {
	x.heard = time.Now()
	out, err := http.NewRequestWithContext(r.Context(), http.MethodPost, g.provider.urlFor(r.URL), bytes.NewReader(body))
	var resp *http.Response
	if err == nil {
		copyHeaders(out.Header, r.Header, requestHeaders)
		out.Header.Set("Content-Type", "application/json")
		x.route.protocol.setKey(out.Header, g.provider.Key)
		resp, err = g.transport.RoundTrip(out) // unlike a client, it follows no redirect
	}
	if err == nil {
		defer resp.Body.Close()
		err = g.relay(x, resp, len(body))
	}
	switch {
	case err == nil || x.answered:
	case r.Context().Err() == nil:
		x.Error, x.outage = err.Error(), true
		if x.Status == 0 {
			x.answer(http.StatusBadGateway, "the provider did not answer")
		}
	case g.waitedInVain(x.heard):
		x.Error, x.outage = "silent for over a quarter of the time limit", true
	case x.Status == 0 && !x.route.onlyCounts:
		x.count(meter{}, len(body), 0) // abandoned, but the provider may still charge for it
	}
}

// relay passes a reply to the agent.
func (g *gateway) relay(x *exchange, resp *http.Response, requestSize int) error {
	copyHeaders(x.w.Header(), resp.Header, replyHeaders)
	ok := resp.StatusCode == http.StatusOK
	if ok && strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") {
		return g.stream(x, resp.Body, requestSize)
	}
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxBody))
	body := g.provider.redact(string(data))
	switch status := resp.StatusCode; {
	case err != nil:
		return err
	case !ok && status != http.StatusUnauthorized && refusalIn(body) != "":
		x.Error, x.ProviderRefusal = fmt.Sprintf("status %d: %s", status, body), refusalIn(body)
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		// Such a reply may quote part of the key.
		x.Error, x.outage = fmt.Sprintf("status %d: the provider did not accept the key", status), true
		x.answer(status, x.Error)
		return nil
	case !ok:
		x.Error, x.outage = fmt.Sprintf("status %d: %s", status, body), isOutage(status, body)
	case !json.Valid(data):
		return errors.New("the reply is not JSON: check the endpoint's URL")
	case !x.route.onlyCounts:
		var m meter
		m.read(body)
		m.finished = true
		x.count(m, requestSize, int64(len(body))/bytesPerToken)
		g.charge(x, x.Usage)
	}
	x.Status = resp.StatusCode
	x.w.WriteHeader(x.Status)
	_, _ = io.WriteString(x.w, body) // the agent may have left
	return nil
}

// stream passes on server-sent events, each line as it comes.
func (g *gateway) stream(x *exchange, events io.Reader, requestSize int) error {
	x.Status = http.StatusOK
	flusher := http.NewResponseController(x.w)
	_ = flusher.Flush()
	var m meter
	lines := bufio.NewScanner(events)
	lines.Buffer(nil, maxBody)
	for lines.Scan() {
		x.heard = time.Now()
		line := g.provider.redact(lines.Text())
		if data, ok := strings.CutPrefix(line, "data:"); ok {
			m.read(data)
			// Before the agent has the line, so that its next call is judged on these tokens.
			g.charge(x, m.counts.usage())
		}
		_, _ = io.WriteString(x.w, line+"\n") // if the agent has left, the request's context ends the stream
		_ = flusher.Flush()
	}
	x.count(m, requestSize, m.events)
	if m.finished {
		return nil
	}
	return cmp.Or(lines.Err(), errors.New("the stream ended early"))
}

const bytesPerToken = 4

// count takes a reply's tokens and outcome from its meter, estimating what that lacks.
func (x *exchange) count(m meter, requestSize int, output int64) {
	x.Usage, x.Error, x.tier = m.counts.usage(), m.failure, m.tier
	x.ProviderRefusal = clip(m.refusal)
	x.answered = m.finished && m.failure == ""
	x.outage = m.failure != "" && m.refusal == "" && !requestFault.MatchString(m.failure)
	if m.failure != "" || m.finished && (x.Tokens() > 0 || m.refusal != "") {
		return
	}
	x.Estimated = true
	if x.Tokens() == x.OutputTokens {
		x.InputTokens = int64(requestSize) / bytesPerToken
	}
	x.OutputTokens = max(x.OutputTokens, output)
}

// isFree reports whether the provider waives the call, as Anthropic does a refusal that comes before any output.
func (x *exchange) isFree() bool {
	return x.route.protocol == anthropicMessages && x.ProviderRefusal != "" && x.OutputTokens == 0
}

func copyHeaders(to, from http.Header, names []string) {
	for _, name := range names {
		for _, value := range from.Values(name) {
			to.Add(name, value)
		}
	}
}

// clip shortens text from outside to what a record can hold.
func clip(text string) string {
	return strings.ToValidUTF8(strings.TrimSpace(text[:min(len(text), 300)]), "\uFFFD")
}
