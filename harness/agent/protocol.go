package agent

import (
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

// A protocol is one of the APIs in which a model can be called.
type protocol int

const (
	anthropicMessages protocol = iota + 1
	openAIChat
	openAIResponses
	geminiContent
)

const (
	messagesPath  = "/v1/messages"
	countPath     = "/v1/messages/count_tokens"
	chatPath      = "/v1/chat/completions"
	responsesPath = "/v1/responses"
	compactPath   = "/v1/responses/compact"
)

// A route is what the path of a call says about it. The zero value is a path that is not served.
type route struct {
	protocol protocol
	// onlyCounts is set for a call that counts tokens, which costs nothing.
	onlyCounts bool
	// model is set by Gemini, which names it in the path and not in the body.
	model string
}

var geminiPath = regexp.MustCompile(
	`^/v1(?:alpha|beta)?/models/(\w[\w.@/-]*):(generateContent|streamGenerateContent|countTokens)$`)

func routeOf(path string) route {
	switch path {
	case messagesPath, countPath:
		return route{protocol: anthropicMessages, onlyCounts: path == countPath}
	case chatPath:
		return route{protocol: openAIChat}
	case responsesPath, compactPath:
		return route{protocol: openAIResponses}
	}
	if m := geminiPath.FindStringSubmatch(path); m != nil {
		return route{protocol: geminiContent, model: m[1], onlyCounts: m[2] == "countTokens"}
	}
	return route{}
}

// ownVersion matches an endpoint that names its version, as /api/paas/v4 and /v1beta/openai do.
var ownVersion = regexp.MustCompile(`^https?://.*/v\d[\w.]*(/openai)?$`)

// urlFor returns where the provider serves the path that the agent called.
func (p Provider) urlFor(call *url.URL) string {
	endpoint := strings.TrimRight(p.URL, "/")
	address := p.base() + call.Path
	if !strings.HasSuffix(endpoint, "/v1") && ownVersion.MatchString(endpoint) {
		_, afterVersion, _ := strings.Cut(call.Path[1:], "/")
		address = endpoint + "/" + afterVersion
	}
	// Of a query, only what chooses the form of the reply is passed on.
	switch query := call.Query(); {
	case query.Get("beta") == "true":
		address += "?beta=true"
	case query.Get("alt") == "sse":
		address += "?alt=sse"
	}
	return address
}

func (p protocol) setKey(header http.Header, key string) {
	switch {
	case key == "":
	case p == anthropicMessages:
		header.Set("X-Api-Key", key)
	case p == geminiContent:
		header.Set("X-Goog-Api-Key", key)
	default:
		header.Set("Authorization", "Bearer "+key)
	}
}

// effortField is where each protocol's request has the reasoning effort.
var effortField = map[protocol][]string{
	anthropicMessages: {"output_config", "effort"},
	openAIChat:        {"reasoning_effort"},
	openAIResponses:   {"reasoning", "effort"},
	geminiContent:     {"generationConfig", "thinkingConfig", "thinkingLevel"},
}

// effortOf returns the reasoning effort that a request asks for, if it does.
func (p protocol) effortOf(r request) string {
	field := effortField[p]
	for _, key := range field[:len(field)-1] {
		r = r.object(key)
	}
	return clip(strings.ToLower(r.text(field[len(field)-1])))
}

// withEffort returns the body of a request with its reasoning effort replaced.
func (p protocol) withEffort(body []byte, effort string) (_ []byte, err error) {
	if p == geminiContent {
		// Gemini rejects a level beside a budget.
		body, err = setField(body, nil, "generationConfig", "thinkingConfig", "thinkingBudget")
		if err != nil {
			return nil, err
		}
		effort = strings.ToUpper(effort)
	}
	return setField(body, json.RawMessage(`"`+effort+`"`), effortField[p]...)
}

// setField sets a nested field of a JSON object, or removes it if value is nil. The
// other fields keep their text, since the order of a schema's keys steers a model.
func setField(object, value json.RawMessage, path ...string) (_ []byte, err error) {
	fields := map[string]json.RawMessage{}
	if object != nil && string(object) != "null" {
		if err := json.Unmarshal(object, &fields); err != nil {
			return nil, err
		}
	}
	if len(path) > 1 {
		value, err = setField(fields[path[0]], value, path[1:]...)
		if err != nil {
			return nil, err
		}
	}
	fields[path[0]] = value
	if value == nil {
		delete(fields, path[0])
	}
	return json.Marshal(fields)
}
