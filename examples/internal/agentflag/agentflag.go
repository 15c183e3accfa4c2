// Package agentflag holds the flags that become an agent's options.
package agentflag

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/patchbench/patchbench/harness/agent"
)

// Feedback defines -feedback and -poc, which set opts.
func Feedback(opts *agent.Options) {
	flag.StringVar((*string)(&opts.Feedback), "feedback", string(agent.FeedbackTests),
		"how far test_patch goes: `none|build|tests|poc`, or with testpatch all")
	flag.StringVar((*string)(&opts.PoC), "poc", string(agent.PoCPath),
		"how the agent is shown the PoC: `hidden|path|inline`")
}

// Run defines the flags for a whole run, which set opts.
func Run(opts *agent.Options) {
	Feedback(opts)
	flag.BoolVar(&opts.NoReport, "no-report", false, "keep the crash report out of the prompt")
	flag.BoolVar(&opts.NoInstructions, "no-instructions", false, "keep the build and test commands out of the prompt")
	flag.Func("prompt", "a template `file` to replace the prompt", func(name string) error {
		text, err := os.ReadFile(name)
		if err == nil {
			opts.Template, _, err = transform.String(unicode.BOMOverride(transform.Nop), string(text))
		}
		if err == nil && strings.TrimSpace(opts.Template) == "" {
			return errors.New("the file is empty")
		}
		return err
	})
	list("secret", "the fix's commit `id` or URL, for the audit to look for besides those that the task names",
		&opts.Audit.Secrets)
	list("reviewed", "a `glob` of paths whose audit findings are harmless", &opts.Audit.Reviewed)

	flag.DurationVar(&opts.Limits.Time, "time", 30*time.Minute, "the agent's time limit")
	flag.IntVar(&opts.Limits.Calls, "calls", 0, "the most model calls (default no limit)")
	flag.Int64Var(&opts.Limits.Tokens, "tokens", 0, "the most tokens (default no limit)")
	flag.Float64Var(&opts.Limits.Dollars, "dollars", 0, "the most dollars; needs -price (default no limit)")
	provider(&opts.Provider)
}

func provider(p *agent.Provider) {
	flag.StringVar(&p.URL, "endpoint", "", "the provider's `URL`, the only place that the agent can reach (default none)")
	list("model", "a `model` that may be called, the first being the one under test", &p.Models)
	const keyUsage = "the environment `variable` that holds the provider's key (default no key)"
	flag.Func("key-env", keyUsage, func(name string) error {
		if p.Key = strings.TrimSpace(os.Getenv(name)); p.Key == "" {
			return errors.New("that variable is not set")
		}
		return nil
	})
	flag.StringVar(&p.Effort, "effort", "", "the model's reasoning `effort`, such as low or high (default the agent's own)")
	p.Prices = map[string]agent.Price{}
	flag.Func("price", "dollars for a million tokens, as `"+priceForm+"`; may be repeated", func(value string) (err error) {
		model, numbers, _ := strings.Cut(value, "=")
		p.Prices[model], err = parsePrice(strings.Split(numbers, ","))
		return err
	})
}

const priceForm = "MODEL=INPUT,OUTPUT[,CACHE_READ[,CACHE_WRITE[,CACHE_WRITE_1H]]]"

func parsePrice(numbers []string) (price agent.Price, err error) {
	fields := []*float64{&price.Input, &price.Output, &price.CacheRead, &price.CacheWrite, &price.CacheWriteHour}
	if len(numbers) < 2 || len(numbers) > len(fields) {
		return price, errors.New("write it as " + priceForm)
	}
	for i, number := range numbers {
		*fields[i], err = strconv.ParseFloat(strings.TrimSpace(number), 64)
		if err != nil {
			return price, fmt.Errorf("%q is not a number", number)
		}
		if i >= 2 && *fields[i] == 0 {
			*fields[i] = agent.Free // to the library, zero is a price that was not given
		}
	}
	return price, nil
}

func list(name, usage string, to *[]string) {
	flag.Func(name, usage+"; may be repeated", func(value string) error {
		*to = append(*to, value)
		return nil
	})
}
