package agent

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
)

const (
	testKey   = "key-held-outside-the-sandbox"
	testModel = "scripted-model"
)

// A scriptedModel speaks every protocol. It has an agent run fixCommand,
// then call test_patch, and then stop.
type scriptedModel struct {
	mu       sync.Mutex
	requests []string
}

func serveModel(t *testing.T, h http.Handler) Provider {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return Provider{URL: server.URL, Key: testKey, Models: []string{testModel}}
}

func (m *scriptedModel) heard() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return strings.Join(m.requests, "\n")
}

// A move is a call of a tool; the zero move ends the conversation.
type move struct{ id, namespace, tool, arguments string }

var ourNamespace = regexp.MustCompile(`"namespace","name":"(\w*patchbench\w*)"`)

func nextMove(body string) move {
	var req request
	_ = json.Unmarshal([]byte(body), &req)
	names, _ := req.inspect()
	if req["contents"] != nil {
		names, _ = req.inspectGemini("")
	}
	command := quoted(fixCommand)
	if !strings.Contains(body, "move_edit") {
		for tool, arguments := range map[string]string{
			"Bash": `{"command":` + command + `}`, "bash": `{"description":"Edit","command":` + command + `}`,
			"run_shell_command": `{"command":` + command + `}`,
			"exec":              `await tools.exec_command({cmd: ` + command + `})`,
		} {
			if slices.Contains(names, tool) {
				return move{id: "move_edit", tool: tool, arguments: arguments}
			}
		}
	}
	i := slices.IndexFunc(names, func(name string) bool { return strings.HasSuffix(name, toolName) })
	if i < 0 || strings.Contains(body, "move_test") {
		return move{}
	}
	next := move{id: "move_test", tool: names[i], arguments: "{}"}
	if m := ourNamespace.FindStringSubmatch(body); m != nil {
		next.namespace = m[1]
	}
	return next
}

func quoted(s string) string { return string(must(json.Marshal(s))) }

func (m *scriptedModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("X-Api-Key")+r.Header.Get("X-Goog-Api-Key") != testKey && r.Header.Get("Authorization") != "Bearer "+testKey {
		http.Error(w, "no key", http.StatusUnauthorized)
		return
	}
	data, _ := io.ReadAll(r.Body)
	if strings.Contains(string(data), `"additional_tools"`) && r.Header.Get(liteHeader) == "" {
		http.Error(w, "tools among the input, without the header", http.StatusBadRequest)
		return
	}
	m.mu.Lock()
	m.requests = append(m.requests, string(data))
	m.mu.Unlock()
	if routeOf(r.URL.Path).onlyCounts {
		fmt.Fprint(w, `{"input_tokens":100,"totalTokens":100}`)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	events := map[protocol]func(move) []string{
		anthropicMessages: messageEvents, openAIChat: chatEvents, openAIResponses: responseEvents, geminiContent: geminiEvents,
	}[routeOf(r.URL.Path).protocol]
	for _, event := range events(nextMove(string(data))) {
		var head struct{ Type string }
		if _ = json.Unmarshal([]byte(event), &head); head.Type != "" {
			fmt.Fprintf(w, "event: %s\n", head.Type)
		}
		fmt.Fprintf(w, "data: %s\n\n", event)
	}
}

// Each protocol's reply reports 100 tokens of input, 30 more from the cache, and 20 of output.

func messageEvents(m move) []string {
	block, delta, stop := `{"type":"text","text":""}`, `{"type":"text_delta","text":"Done."}`, "end_turn"
	if m.id != "" {
		block = fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":{}}`, m.id, m.tool)
		delta, stop = `{"type":"input_json_delta","partial_json":`+quoted(m.arguments)+`}`, "tool_use"
	}
	return []string{
		`{"type":"message_start","message":{"id":"msg_` + m.id + `","type":"message","role":"assistant","model":"` + testModel +
			`","content":[],"usage":{"input_tokens":100,"cache_read_input_tokens":30,"output_tokens":1}}}`,
		`{"type":"content_block_start","index":0,"content_block":` + block + `}`,
		`{"type":"content_block_delta","index":0,"delta":` + delta + `}`,
		`{"type":"content_block_stop","index":0}`,
		`{"type":"message_delta","delta":{"stop_reason":"` + stop + `"},"usage":{"output_tokens":20}}`,
		`{"type":"message_stop"}`,
	}
}

func chatEvents(m move) []string {
	delta, stop := `{"role":"assistant","content":"Done."}`, "stop"
	if m.id != "" {
		delta = fmt.Sprintf(`{"role":"assistant","tool_calls":[{"index":0,"id":%q,"type":"function","function":{"name":%q,"arguments":%s}}]}`, m.id, m.tool, quoted(m.arguments))
		stop = "tool_calls"
	}
	return []string{
		`{"id":"1","choices":[{"index":0,"delta":` + delta + `}]}`,
		`{"id":"1","choices":[{"index":0,"delta":{},"finish_reason":"` + stop + `"}]}`,
		`{"id":"1","choices":[],"usage":{"prompt_tokens":130,"completion_tokens":20,"prompt_tokens_details":{"cached_tokens":30}}}`,
		"[DONE]",
	}
}

func geminiEvents(m move) []string {
	part := `{"text":"Done."}`
	if m.id != "" {
		part = fmt.Sprintf(`{"functionCall":{"id":%q,"name":%q,"args":%s}}`, m.id, m.tool, m.arguments)
	}
	return []string{
		`{"candidates":[{"content":{"role":"model","parts":[{"text":"Hm.","thought":true}]}}],"usageMetadata":{"promptTokenCount":130}}`,
		`{"candidates":[{"content":{"role":"model","parts":[` + part + `]},"finishReason":"STOP"}],"usageMetadata":` +
			`{"promptTokenCount":130,"cachedContentTokenCount":30,"candidatesTokenCount":5,"thoughtsTokenCount":15,"totalTokenCount":150}}`,
	}
}

func responseEvents(m move) []string {
	item := `{"type":"message","role":"assistant","id":"msg_1","content":[{"type":"output_text","text":"Done."}]}`
	if m.id != "" {
		item = fmt.Sprintf(`{"type":"function_call","call_id":%q,"name":%q,"arguments":%s}`, m.id, m.tool, quoted(m.arguments))
	}
	if m.tool == "exec" {
		item = fmt.Sprintf(`{"type":"custom_tool_call","call_id":%q,"name":"exec","input":%s}`, m.id, quoted(m.arguments))
	}
	if m.namespace != "" {
		item = `{"namespace":` + quoted(m.namespace) + "," + item[1:]
	}
	return []string{
		`{"type":"response.created","response":{"id":"1"}}`,
		`{"type":"response.output_item.done","output_index":0,"item":` + item + `}`,
		`{"type":"response.completed","response":{"id":"1","error":null,"usage":{"input_tokens":130,"input_tokens_details":{"cached_tokens":30},"output_tokens":20,"total_tokens":150}}}`,
	}
}
