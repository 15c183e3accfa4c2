package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// A request is the body of a call in any of the three protocols, or a part of one.
type request map[string]any

func parseRequest(body []byte) (request, error) {
	var r request
	if err := json.Unmarshal(body, &r); err != nil || r == nil {
		return nil, errors.New("the request is not a JSON object")
	}
	// The provider might read the one that was not checked.
	if repeatsKey(json.NewDecoder(bytes.NewReader(body))) {
		return nil, errors.New("the request has a key twice")
	}
	return r, nil
}

func (r request) text(key string) string {
	s, _ := r[key].(string)
	return s
}

func (r request) object(key string) request {
	m, _ := r[key].(map[string]any)
	return m
}

// objects returns the objects in the list at key.
func (r request) objects(key string) (objects []request) {
	list, _ := r[key].([]any)
	for _, item := range list {
		if m, ok := item.(map[string]any); ok {
			objects = append(objects, m)
		}
	}
	return objects
}

// refusedFields make the provider search, run code, work uncounted or, in
// LiteLLM, call somewhere else.
var refusedFields = []string{
	"web_search_options", "search_parameters", "enable_search", "plugins", "mcp_servers", "container", "background",
	"api_base", "base_url", "custom_llm_provider", "extra_body", "extra_headers", "user_config",
	"fallbacks", "context_window_fallbacks", "content_policy_fallbacks", "models", "model_list",
}

// clientTool matches the types of tool that the agent runs itself. Any other,
// known or not, is taken to run at the provider.
var clientTool = regexp.MustCompile(`^(|function|custom|namespace|local_shell|apply_patch|tool_search\w*|(bash|text_editor|memory)_\d+)$`)

// inspect returns the names of the tools offered to the model, or why the request must not be passed on.
func (r request) inspect() (tools []string, err error) {
	for _, field := range refusedFields {
		if list, ok := r[field].([]any); r[field] != nil && r[field] != false && (!ok || len(list) > 0) {
			return nil, fmt.Errorf("the field %s is not allowed", field)
		}
	}
	return r.inspectPart()
}

// inspectPart follows the protocols' own nesting, and so leaves out schemas and the arguments of tools.
func (r request) inspectPart() (tools []string, err error) {
	for _, source := range []string{
		r.text("file_url"), r.text("image_url"), r.object("image_url").text("url"), r.object("source").text("url"), r.object("file").text("file_id"),
	} {
		if source != "" && !strings.HasPrefix(source, "data:") {
			return nil, errors.New("the provider may not fetch an attachment: send its content")
		}
	}
	for _, tool := range r.objects("tools") {
		kind := tool.text("type")
		if !clientTool.MatchString(kind) || kind+tool.text("name") == "" {
			return nil, fmt.Errorf("a tool of the type %.60q runs at the provider, which could reach the web", kind)
		}
		if kind != "namespace" {
			tools = append(tools, cmp.Or(tool.text("name"), tool.object("function").text("name"), kind))
		}
	}
	for _, key := range []string{"tools", "system", "messages", "input", "content", "output", "source"} {
		parts := r.objects(key)
		if key == "source" && r.object(key) != nil {
			parts = append(parts, r.object(key))
		}
		for _, part := range parts {
			more, err := part.inspectPart()
			if err != nil {
				return nil, err
			}
			tools = append(tools, more...)
		}
	}
	return tools, nil
}

// askForUsage makes a stream of chat completions end with its token counts. The
// other fields keep their text, since the order of a schema's keys steers a model.
func askForUsage(body []byte) ([]byte, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(body, &fields); err != nil {
		return nil, err
	}
	fields["stream_options"] = json.RawMessage(`{"include_usage":true}`)
	return json.Marshal(fields)
}

// repeatsKey reports whether the next value, which is valid JSON, has an object with a key twice.
func repeatsKey(dec *json.Decoder) bool {
	open, _ := dec.Token()
	if open != json.Delim('{') && open != json.Delim('[') {
		return false
	}
	seen := map[json.Token]bool{}
	for dec.More() {
		if open == json.Delim('{') {
			key, _ := dec.Token()
			if seen[key] {
				return true
			}
			seen[key] = true
		}
		if repeatsKey(dec) {
			return true
		}
	}
	_, _ = dec.Token()
	return false
}
