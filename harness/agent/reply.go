package agent

import (
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// A wireEvent is a whole reply, or one event of a stream, in any of the protocols.
type wireEvent struct {
	wireReply
	Type string
	// The events of a stream wrap the reply's fields in one of these.
	Message, Delta, Response wireReply
}

// A wireReply holds what the gateway reads of a reply.
type wireReply struct {
	Usage wireUsage
	Error json.RawMessage
	Tier  string `json:"service_tier"`

	// Anthropic's messages.
	StopReason  string                    `json:"stop_reason"`
	StopDetails struct{ Category string } `json:"stop_details"`

	// OpenAI's chat completions.
	Choices []struct {
		Finish         string `json:"finish_reason"`
		Message, Delta struct{ Refusal string }
	}

	// OpenAI's responses.
	Incomplete struct{ Reason string } `json:"incomplete_details"`
	Output     []struct{ Content []struct{ Type string } }

	// Gemini.
	UsageMetadata  geminiUsage
	PromptFeedback struct{ BlockReason string }
	Candidates     []struct{ FinishReason string }
}

// geminiRefusals are the reasons for which Gemini's filters stop a reply.
var geminiRefusals = []string{"SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII"}

// refusal returns the words in which the reply says that the provider declined, if it does.
func (r wireReply) refusal() string {
	switch {
	case r.StopReason == "refusal" && r.StopDetails.Category != "":
		return "stop_reason refusal (" + r.StopDetails.Category + ")"
	case r.StopReason == "refusal":
		return "stop_reason refusal"
	case r.Incomplete.Reason == "content_filter":
		return "incomplete_details content_filter"
	case r.PromptFeedback.BlockReason != "":
		return "blockReason " + r.PromptFeedback.BlockReason
	case len(r.Candidates) > 0 && slices.Contains(geminiRefusals, r.Candidates[0].FinishReason):
		return "finishReason " + r.Candidates[0].FinishReason
	}
	const byModel = "the reply is a refusal"
	for _, choice := range r.Choices {
		if strings.HasPrefix(choice.Finish, "content_filter") || choice.Finish == "refusal" {
			return "finish_reason " + choice.Finish
		}
		if choice.Message.Refusal+choice.Delta.Refusal != "" {
			return byModel
		}
	}
	for _, item := range r.Output {
		if slices.Contains(item.Content, struct{ Type string }{"refusal"}) {
			return byModel
		}
	}
	return ""
}

// isLast reports whether the event brings a stream to its proper end.
func (e wireEvent) isLast() bool {
	return slices.Contains([]string{"message_stop", "response.completed", "response.incomplete"}, e.Type) ||
		len(e.Choices) > 0 && e.Choices[0].Finish != "" ||
		len(e.Candidates) > 0 && e.Candidates[0].FinishReason != "" || e.PromptFeedback.BlockReason != ""
}

// A meter reads a reply as it passes.
type meter struct {
	counts   tokenCounts
	events   int64
	finished bool   // the stream came to its proper end
	failure  string // an error reported inside the reply
	refusal  string // how the provider declined
	tier     string // the class of service, if it has prices of its own
}

// tiersPricedApart are the values of service_tier and speed that change what a token costs.
var tiersPricedApart = []string{"priority", "flex", "batch", "fast"}

func (m *meter) read(data string) {
	data = strings.TrimSpace(data)
	if data == "[DONE]" {
		m.finished = true
		return
	}
	// Fields of another shape are skipped, and the rest read.
	events := make([]wireEvent, 1)
	if strings.HasPrefix(data, "[") { // Gemini's stream, unless it is asked for events
		_ = json.Unmarshal([]byte(data), &events)
	} else {
		_ = json.Unmarshal([]byte(data), &events[0])
	}
	for _, e := range events {
		m.events++
		m.finished = m.finished || e.isLast()
		for _, part := range []wireReply{e.wireReply, e.Message, e.Delta, e.Response} {
			m.readPart(part)
		}
		if e.Type == "error" || e.Type == "response.failed" || len(e.Error) > 0 && string(e.Error) != "null" {
			m.finished, m.failure = true, cmp.Or(string(e.Error), string(e.Response.Error), data)
			m.refusal = cmp.Or(m.refusal, refusalIn(m.failure))
		}
	}
}

func (m *meter) readPart(r wireReply) {
	// Counts are running totals, spread over several events.
	m.counts = m.counts.combine(r.Usage.counts(), larger).combine(r.UsageMetadata.counts(), larger)
	m.refusal = cmp.Or(m.refusal, r.refusal())
	for _, tier := range []string{r.Tier, r.Usage.Tier, r.Usage.Speed} {
		if slices.Contains(tiersPricedApart, tier) {
			m.tier = tier
		}
	}
}

var (
	// policyFault matches the codes and words of an error by which a provider declines a request for its content.
	policyFault = regexp.MustCompile(`(?i)\b(cyber|bio)_policy\b|content_?policy_?violation|\bcontent_filter\b|` +
		`content filtering policy|violat\w+ (of )?our usage policy|flagged for possible \w+ risk|for safety reasons`)
	// accountFault matches what providers say, under status 400, of an account or a route.
	accountFault = regexp.MustCompile(`(?i)credit balance|usage limit|budget|quota|invalid model name|model_not_found`)
	// budgetField matches the fields for thinking, which are no budget of an account.
	budgetField = regexp.MustCompile(`(?i)budget_tokens|thinking[_ ]?budget`)
	// requestFault matches errors inside a stream that the request itself earned.
	requestFault = regexp.MustCompile(`context_length_exceeded|invalid_prompt|invalid_request_error`)
)

// refusalIn returns the words by which an error shows itself to be a refusal, if it is one.
func refusalIn(failure string) string {
	if words := policyFault.FindString(failure); words != "" {
		return "error " + words
	}
	return ""
}

// isOutage reports whether an error status is no fault of the agent's request.
func isOutage(status int, body string) bool {
	switch status {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return accountFault.MatchString(budgetField.ReplaceAllString(body, ""))
	}
	return true
}
