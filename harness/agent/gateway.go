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
	"slices"
	"strings"
	"time"

	"github.com/patchbench/patchbench/harness/task"
)

// maxBody is the size of the largest request, reply or event.
const maxBody = 64 << 20

const (
	messagesPath = "/v1/messages"
	countPath    = "/v1/messages/count_tokens"
	chatPath     = "/v1/chat/completions"
)

// liteHeader tells OpenAI that a request has its tools among its input, as Codex puts them for recent models.
const liteHeader = "X-Openai-Internal-Codex-Responses-Lite"

var (
	modelPaths     = []string{messagesPath, countPath, chatPath, "/v1/responses", "/v1/responses/compact"}
	requestHeaders = []string{
		"Accept", "User-Agent", "Anthropic-Version", "Anthropic-Beta", "Openai-Beta",
		"Originator", "Session-Id", "X-Codex-Beta-Features", liteHeader,
	}
	replyHeaders = []string{"Content-Type", "Retry-After", "Request-Id", "X-Request-Id", "X-Should-Retry"}
)

// A gateway passes an agent's model calls to the provider, and nothing else anywhere.
type gateway struct {
	*ledger
	provider  Provider
	transport *http.Transport
}

func newGateway(p Provider, limits Limits, stop func(task.Ending)) *gateway {
	return &gateway{
		ledger:    &ledger{limits: limits, prices: p.Prices, stop: stop, tools: map[string]bool{}},
		provider:  p,
		transport: &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, TLSHandshakeTimeout: 30 * time.Second},
	}
}

// An exchange is one call in progress.
type exchange struct {
	task.ModelCall
	w http.ResponseWriter
	// outage says that Error is the provider's fault, and answered that it gave a whole reply.
	outage, answered bool
	heard            time.Time // when the provider last sent anything
	// charged is what the budgets have been charged so far.
	charged task.Usage
}

// answer replies with an error in a shape that the clients of all three protocols read.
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
	x := &exchange{w: w, ModelCall: task.ModelCall{Started: time.Now(), Path: clip(r.URL.Path)}}
	defer g.record(x)
	if r.Method != http.MethodPost || !slices.Contains(modelPaths, r.URL.Path) {
		x.refuse(http.StatusNotFound, "only model calls are passed on")
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if err != nil {
		x.refuse(http.StatusRequestEntityTooLarge, fmt.Sprintf("the request is cut short or over %d MiB", maxBody>>20))
		return
	}
	if body, err = g.check(x, body); err != nil {
		x.refuse(http.StatusBadRequest, err.Error())
		return
	}
	if x.Path != countPath {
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
	var known bool
	if x.Model, known = g.provider.configured(req.text("model")); x.Model == "" {
		return nil, errors.New("the request names no model")
	}
	if !known {
		err := fmt.Errorf("the agent called the model %q, which was not configured", x.Model)
		g.invalidate(err.Error())
		return nil, err
	}
	tools, err := req.inspect()
	if err != nil {
		return nil, err
	}
	g.noteTools(tools)
	if x.Path == chatPath && req["stream"] == true {
		return askForUsage(body)
	}
	return body, nil
}

func (g *gateway) forward(x *exchange, r *http.Request, body []byte) {
	url := g.provider.base() + x.Path
	if r.URL.Query().Get("beta") == "true" {
		url += "?beta=true"
	}
	x.heard = time.Now()
	out, err := http.NewRequestWithContext(r.Context(), http.MethodPost, url, bytes.NewReader(body))
	var resp *http.Response
	if err == nil {
		copyHeaders(out.Header, r.Header, requestHeaders)
		out.Header.Set("Content-Type", "application/json")
		if key := g.provider.Key; key != "" && strings.HasPrefix(x.Path, messagesPath) {
			out.Header.Set("X-Api-Key", key)
		} else if key != "" {
			out.Header.Set("Authorization", "Bearer "+key)
		}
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
	case x.Status == 0 && x.Path != countPath:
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
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		// Such a reply may quote part of the key.
		x.Error, x.outage = fmt.Sprintf("status %d: the provider did not accept the key", status), true
		x.answer(status, x.Error)
		return nil
	case !ok:
		x.Error, x.outage = fmt.Sprintf("status %d: %s", status, body), isOutage(status, body)
	case !json.Valid(data):
		return errors.New("the reply is not JSON: check the endpoint's URL")
	case x.Path != countPath:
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
			g.charge(x, m.usage)
		}
		_, _ = io.WriteString(x.w, line+"\n") // if the agent has left, the request's context ends the stream
		_ = flusher.Flush()
	}
	if x.count(m, requestSize, m.events); m.finished {
		return nil
	}
	return cmp.Or(lines.Err(), errors.New("the stream ended early"))
}

const bytesPerToken = 4

// count takes a reply's tokens and outcome from its meter, estimating what that lacks.
func (x *exchange) count(m meter, requestSize int, output int64) {
	x.Usage, x.Error = m.usage, m.failure
	x.answered = m.finished && m.failure == ""
	x.outage = m.failure != "" && !requestFault.MatchString(m.failure)
	if m.failure != "" || m.finished && m.usage.Tokens() > 0 {
		return
	}
	x.Estimated = true
	if x.Tokens() == x.OutputTokens {
		x.InputTokens = int64(requestSize) / bytesPerToken
	}
	x.OutputTokens = max(x.OutputTokens, output)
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
