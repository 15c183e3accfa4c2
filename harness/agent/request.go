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

// A request is the body of a call in any of the protocols, or a part of one.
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

// oneOrMore is objects for a key that may hold one object in place of a list.
func (r request) oneOrMore(key string) []request {
	if one := r.object(key); one != nil {
		return []request{one}
	}
	return r.objects(key)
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
var clientTool = regexp.MustCompile(
	`^(|function|custom|namespace|local_shell|apply_patch|tool_search\w*|(bash|text_editor|memory)_\d+)$`)

// inspect returns the names of the tools offered to the model, or why the request must not be passed on.
func (r request) inspect() (tools []string, err error) {
	if err := r.refuseFields(refusedFields...); err != nil {
		return nil, err
	}
	return r.inspectPart()
}

// refuseFields returns an error if one of the fields is in use: not null, false or an empty list.
func (r request) refuseFields(fields ...string) error {
	for _, field := range fields {
		list, isList := r[field].([]any)
		if r[field] != nil && r[field] != false && (!isList || len(list) > 0) {
			return fmt.Errorf("the field %s is not allowed", field)
		}
	}
	return nil
}

var errAttachment = errors.New("the provider may not fetch an attachment: send its content")

func providersTool(kind string) error {
	return fmt.Errorf("a tool of the type %.60q runs at the provider, which could reach the web", kind)
}

// inspectPart follows the protocols' own nesting, and so leaves out schemas and the arguments of tools.
func (r request) inspectPart() (tools []string, err error) {
	for _, source := range []string{
		r.text("file_url"), r.text("image_url"), r.object("image_url").text("url"),
		r.object("source").text("url"), r.object("file").text("file_id"),
	} {
		if source != "" && !strings.HasPrefix(source, "data:") {
			return nil, errAttachment
		}
	}
	for _, tool := range r.objects("tools") {
		kind := tool.text("type")
		if !clientTool.MatchString(kind) || kind+tool.text("name") == "" {
			return nil, providersTool(kind)
		}
		if kind != "namespace" {
			tools = append(tools, cmp.Or(tool.text("name"), tool.object("function").text("name"), kind))
		}
	}
	for _, key := range []string{"tools", "system", "messages", "input", "content", "output", "source"} {
		parts := r.objects(key)
		if key == "source" {
			parts = r.oneOrMore(key)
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

// inspectGemini is inspect for Gemini's protocol, in which the path has named the model.
func (r request) inspectGemini(model string) (tools []string, err error) {
	if named := r.text("model"); named != "" && strings.TrimPrefix(named, "models/") != model {
		return nil, errors.New("the request names two models")
	}
	if err := r.refuseFields(refusedFields...); err != nil {
		return nil, err
	}
	for key := range r {
		// Gemini reads fileData and file_data alike.
		switch strings.ToLower(strings.ReplaceAll(key, "_", "")) {
		case "filedata":
			return nil, errAttachment
		case "cachedcontent", "config": // either could bring tools that were not inspected
			err = r.refuseFields(key)
		case "tools":
			var more []string
			more, err = geminiTools(r.oneOrMore(key))
			tools = append(tools, more...)
		case "contents", "parts", "systeminstruction", "functionresponse", "generatecontentrequest":
			for _, part := range r.oneOrMore(key) {
				if _, err := part.inspectGemini(model); err != nil {
					return nil, err
				}
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return tools, nil
}

// geminiTools returns the names of the functions that are declared. Every other kind of tool runs at the provider.
func geminiTools(tools []request) (names []string, err error) {
	for _, tool := range tools {
		for kind := range tool {
			if kind != "functionDeclarations" && kind != "function_declarations" {
				return nil, providersTool(kind)
			}
			for _, function := range tool.oneOrMore(kind) {
				names = append(names, function.text("name"))
			}
		}
	}
	return names, nil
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
