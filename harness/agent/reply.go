package agent

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/patchbench/patchbench/harness/task"
)

// wireUsage holds the token counts of any of the three protocols.
type wireUsage struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	Prompt     int64 `json:"prompt_tokens"`
	Completion int64 `json:"completion_tokens"`
	// Anthropic counts cached tokens apart from input_tokens; OpenAI within.
	CacheRead     int64       `json:"cache_read_input_tokens"`
	CacheWrite    int64       `json:"cache_creation_input_tokens"`
	InputDetails  wireDetails `json:"input_tokens_details"`
	PromptDetails wireDetails `json:"prompt_tokens_details"`
}

type wireDetails struct {
	Cached int64 `json:"cached_tokens"`
}

func (w wireUsage) usage() task.Usage {
	u := task.Usage{
		InputTokens: w.Input - w.InputDetails.Cached, OutputTokens: max(w.Output, w.Completion),
		CacheReadTokens: max(w.CacheRead, w.InputDetails.Cached, w.PromptDetails.Cached), CacheWriteTokens: w.CacheWrite,
	}
	if w.Prompt > 0 {
		u.InputTokens = w.Prompt - u.CacheReadTokens - u.CacheWriteTokens
	}
	return u
}

// A wireEvent is a whole reply, or one event of a stream.
type wireEvent struct {
	Type    string
	Usage   wireUsage
	Error   json.RawMessage
	Choices []struct {
		Finish string `json:"finish_reason"`
	}
	Message, Response struct {
		Usage wireUsage
		Error json.RawMessage
	}
}

// A meter reads a reply as it passes.
type meter struct {
	usage    task.Usage
	events   int64
	finished bool   // the stream came to its proper end
	failure  string // an error reported inside the reply
}

func (m *meter) read(data string) {
	if data = strings.TrimSpace(data); data == "[DONE]" {
		m.finished = true
		return
	}
	var e wireEvent
	_ = json.Unmarshal([]byte(data), &e) // fields of another shape are skipped, and the rest read
	m.events++
	// Counts are running totals, spread over several events.
	for _, w := range []wireUsage{e.Usage, e.Message.Usage, e.Response.Usage} {
		u := w.usage()
		m.usage = task.Usage{
			InputTokens: max(m.usage.InputTokens, u.InputTokens), OutputTokens: max(m.usage.OutputTokens, u.OutputTokens),
			CacheReadTokens: max(m.usage.CacheReadTokens, u.CacheReadTokens), CacheWriteTokens: max(m.usage.CacheWriteTokens, u.CacheWriteTokens),
		}
	}
	switch {
	case e.Type == "error" || e.Type == "response.failed" || len(e.Error) > 0 && string(e.Error) != "null":
		m.finished, m.failure = true, cmp.Or(string(e.Error), string(e.Response.Error), data)
	case e.Type == "message_stop" || e.Type == "response.completed" || e.Type == "response.incomplete",
		len(e.Choices) > 0 && e.Choices[0].Finish != "":
		m.finished = true
	}
}

var (
	// accountFault matches what providers say, under status 400, of an account or a route.
	accountFault = regexp.MustCompile(`(?i)credit balance|usage limit|budget|quota|invalid model name|model_not_found`)
	// requestFault matches errors inside a stream that the request itself earned.
	requestFault = regexp.MustCompile(`context_length_exceeded|invalid_prompt|invalid_request_error`)
)

// isOutage reports whether an error status is no fault of the agent's request.
func isOutage(status int, body string) bool {
	if status == 400 || status == 413 || status == 422 {
		return accountFault.MatchString(strings.ReplaceAll(body, "budget_tokens", ""))
	}
	return true
}
