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
	flag.StringVar((*string)(&opts.Feedback), "feedback", string(agent.FeedbackTests), "how far test_patch goes: `none|build|tests|poc`")
	flag.StringVar((*string)(&opts.PoC), "poc", string(agent.PoCPath), "how the agent is shown the PoC: `hidden|path|inline`")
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
	list("secret", "the fix's commit `id` or URL, for the audit to look for besides those that the task names", &opts.Audit.Secrets)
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
	flag.Func("key-env", "the environment `variable` that holds the provider's key (default no key)", func(name string) error {
		if p.Key = strings.TrimSpace(os.Getenv(name)); p.Key == "" {
			return errors.New("that variable is not set")
		}
		return nil
	})
	p.Prices = map[string]agent.Price{}
	const form = "MODEL=INPUT,OUTPUT[,CACHE_READ[,CACHE_WRITE]]"
	flag.Func("price", "dollars for a million tokens, as `"+form+"`; may be repeated", func(value string) (err error) {
		model, list, _ := strings.Cut(value, "=")
		var price agent.Price
		fields, numbers := []*float64{&price.Input, &price.Output, &price.CacheRead, &price.CacheWrite}, strings.Split(list, ",")
		if len(numbers) < 2 || len(numbers) > len(fields) {
			return errors.New("write it as " + form)
		}
		for i, number := range numbers {
			if *fields[i], err = strconv.ParseFloat(strings.TrimSpace(number), 64); err != nil {
				return fmt.Errorf("%q is not a number", number)
			}
		}
		p.Prices[model] = price
		return nil
	})
}

func list(name, usage string, to *[]string) {
	flag.Func(name, usage+"; may be repeated", func(value string) error {
		*to = append(*to, value)
		return nil
	})
}
