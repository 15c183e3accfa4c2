package agent

import "github.com/patchbench/patchbench/harness/task"

// tokenCounts are a reply's running totals. Unlike [task.Usage] they overlap, so that none
// falls when a later event of a stream says how much of the prompt came from the cache.
type tokenCounts struct {
	prompt     int64 // includes the next two
	cacheRead  int64
	cacheWrite int64 // includes the next
	hourWrite  int64
	output     int64 // includes thinking
}

func (c tokenCounts) combine(d tokenCounts, op func(a, b int64) int64) tokenCounts {
	return tokenCounts{
		op(c.prompt, d.prompt), op(c.cacheRead, d.cacheRead), op(c.cacheWrite, d.cacheWrite),
		op(c.hourWrite, d.hourWrite), op(c.output, d.output),
	}
}

func larger(a, b int64) int64 { return max(a, b) }
func sum(a, b int64) int64    { return a + b }

func (c tokenCounts) usage() task.Usage {
	return task.Usage{
		InputTokens:      max(c.prompt-c.cacheRead-c.cacheWrite, 0),
		OutputTokens:     c.output,
		CacheReadTokens:  c.cacheRead,
		CacheWriteTokens: c.cacheWrite,
		HourWriteTokens:  min(c.hourWrite, c.cacheWrite),
	}
}

// withTotal takes what only the total shows to be thinking, which is billed as output.
// Gemini and xAI leave it out of completion_tokens.
func (c tokenCounts) withTotal(total int64) tokenCounts {
	if c.prompt > 0 {
		c.output = max(c.output, total-c.prompt)
	}
	return c
}

// wireUsage holds the token counts of Anthropic's protocol, or of either of OpenAI's.
type wireUsage struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	Prompt     int64 `json:"prompt_tokens"`
	Completion int64 `json:"completion_tokens"`
	Total      int64 `json:"total_tokens"`

	// OpenAI counts cached tokens within the input.
	InputDetails  wireDetails `json:"input_tokens_details"`
	PromptDetails wireDetails `json:"prompt_tokens_details"`

	// Anthropic counts them apart from it.
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
	ByLifetime struct {
		Minutes int64 `json:"ephemeral_5m_input_tokens"`
		Hour    int64 `json:"ephemeral_1h_input_tokens"`
	} `json:"cache_creation"`
	// Iterations are all billed, though the counts above leave out those that compact the conversation.
	Iterations []wireUsage

	Speed string
	Tier  string `json:"service_tier"`
}

type wireDetails struct {
	Read  int64 `json:"cached_tokens"`
	Write int64 `json:"cache_write_tokens"`
}

func (w wireUsage) counts() tokenCounts {
	written := max(w.CacheWrite, w.ByLifetime.Minutes+w.ByLifetime.Hour)
	c := tokenCounts{
		prompt:     w.Input + w.CacheRead + written,
		cacheRead:  max(w.CacheRead, w.InputDetails.Read, w.PromptDetails.Read),
		cacheWrite: max(written, w.InputDetails.Write, w.PromptDetails.Write),
		hourWrite:  w.ByLifetime.Hour,
		output:     max(w.Output, w.Completion),
	}
	// LiteLLM adds Anthropic's fields to OpenAI's.
	switch {
	case w.Prompt > 0:
		c.prompt = w.Prompt
	case w.InputDetails != wireDetails{}:
		c.prompt = w.Input
	}
	var iterations tokenCounts
	for _, iteration := range w.Iterations {
		iterations = iterations.combine(iteration.counts(), sum)
	}
	return c.withTotal(w.Total).combine(iterations, larger)
}

// geminiUsage holds the token counts of Gemini's protocol.
type geminiUsage struct {
	PromptTokenCount        int64 // includes the cached content
	ToolUsePromptTokenCount int64
	CachedContentTokenCount int64
	CandidatesTokenCount    int64
	ThoughtsTokenCount      int64
	TotalTokenCount         int64
}

func (g geminiUsage) counts() tokenCounts {
	return tokenCounts{
		prompt:    g.PromptTokenCount + g.ToolUsePromptTokenCount,
		cacheRead: g.CachedContentTokenCount,
		output:    g.CandidatesTokenCount + g.ThoughtsTokenCount,
	}.withTotal(g.TotalTokenCount)
}
