package agent

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/patchbench/patchbench/harness/task"
)

// A Provider is the one endpoint that an agent can reach: Anthropic's, OpenAI's,
// or a server that speaks as they do, such as LiteLLM. There is no default, and
// only HTTPS_PROXY and its kin are read from the environment. With the zero value
// no model is served.
type Provider struct {
	// URL is where /v1/messages, /v1/responses and /v1/chat/completions are, with or without the /v1.
	URL string
	// Key is added to each request outside the sandbox. It may be empty.
	Key string
	// Models lists those that may be called. The first is the model under test.
	Models []string
	// Prices holds the prices of models, by name.
	Prices map[string]Price
}

// A Price is in dollars for a million tokens.
type Price struct {
	Input, Output         float64
	CacheRead, CacheWrite float64 // zero means as Input
}

func (p Price) of(u task.Usage) float64 {
	cached := func(price float64) float64 {
		if price == 0 {
			return p.Input
		}
		return price
	}
	return (float64(u.InputTokens)*p.Input + float64(u.OutputTokens)*p.Output +
		float64(u.CacheReadTokens)*cached(p.CacheRead) + float64(u.CacheWriteTokens)*cached(p.CacheWrite)) / 1e6
}

// modelName admits nothing that the presets would have to quote.
var modelName = regexp.MustCompile(`^\w[\w.:/@+\[\]-]*$`)

func (p Provider) validate(limits Limits) error {
	// The URL is not repeated in a message, since it may hold a secret.
	u, err := url.Parse(p.URL)
	switch {
	case p.URL == "" && len(p.Models) == 0:
		return nil
	case p.URL == "":
		return errors.New("a model is named but no endpoint, and there is no default")
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
		return errors.New("the endpoint must be an http:// or https:// URL")
	case u.User != nil || strings.ContainsAny(p.URL, "?#"):
		return errors.New("the endpoint goes into the record, so it must hold no password or query: give the key on its own")
	case len(p.Models) == 0:
		return errors.New("an endpoint is named but no model")
	case strings.ContainsFunc(p.Key, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }):
		return errors.New("the key holds a space or a line end")
	}
	for _, model := range p.Models {
		price, priced := p.Prices[model]
		switch {
		case !modelName.MatchString(model):
			return fmt.Errorf("%q is not a model's name", model)
		case limits.Dollars > 0 && !priced:
			return fmt.Errorf("a limit in dollars needs a price for the model %s", model)
		case !isAmount(price.Input) || !isAmount(price.Output) || !isAmount(price.CacheRead) || !isAmount(price.CacheWrite):
			return fmt.Errorf("the prices of the model %s must be numbers, and not negative", model)
		}
	}
	return nil
}

func (p Provider) base() string { return strings.TrimSuffix(strings.TrimRight(p.URL, "/"), "/v1") }

func (p Provider) model() string {
	if len(p.Models) == 0 {
		return ""
	}
	return p.Models[0]
}

// configured returns the entry of Models that a request's model stands for.
// Claude Code asks for a long context by a suffix, which it does not send.
func (p Provider) configured(model string) (string, bool) {
	for _, name := range []string{model, model + "[1m]"} {
		if slices.Contains(p.Models, name) {
			return name, true
		}
	}
	return clip(model), false
}

// redact removes the key from what the provider said. A key too short to be a
// secret is left, since it could be any word of a reply.
func (p Provider) redact(text string) string {
	if len(p.Key) < 8 {
		return text
	}
	return strings.ReplaceAll(text, p.Key, "[key]")
}
