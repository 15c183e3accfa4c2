package agent

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// A Provider is the one endpoint that an agent can reach: Anthropic's, OpenAI's,
// Gemini's, or a server that speaks as they do, such as LiteLLM. There is no default, and
// only HTTPS_PROXY and its kin are read from the environment. With the zero value
// no model is served.
type Provider struct {
	// URL is where /v1/messages, /v1/responses and the like are, with or without the /v1.
	// If it ends in another version, as /api/v4 and /v1beta/openai do, that replaces the /v1.
	URL string
	// Key is added to each request outside the sandbox. It may be empty.
	Key string
	// Models lists those that may be called. The first is the model under test.
	Models []string
	// Prices holds the prices of models, by name.
	Prices map[string]Price
	// Effort is the reasoning effort, in the provider's word, such as low or high. It replaces
	// the agent's own in each call of the model under test. Empty leaves the choice to the agent.
	Effort string
}

// modelName admits nothing that the presets would have to quote.
var modelName = regexp.MustCompile(`^\w[\w.:/@+\[\]-]*$`)

var effortName = regexp.MustCompile(`^[a-z]*$`)

func (p Provider) validate(limits Limits) error {
	// The URL is not repeated in a message, since it may hold a secret.
	u, err := url.Parse(p.URL)
	switch {
	case !effortName.MatchString(p.Effort):
		return fmt.Errorf("%q is not a reasoning effort: write the provider's word, such as low or high", p.Effort)
	case p.Effort != "" && len(p.Models) == 0:
		return errors.New("a reasoning effort is named but no model")
	case p.URL == "" && len(p.Models) == 0:
		return nil
	case p.URL == "":
		return errors.New("a model is named but no endpoint, and there is no default")
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
		return errors.New("the endpoint must be an http:// or https:// URL")
	case u.User != nil || strings.ContainsAny(p.URL, "?#"):
		return errors.New("the endpoint is recorded, so it must hold no password or query: give the key on its own")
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
		case !price.valid():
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
