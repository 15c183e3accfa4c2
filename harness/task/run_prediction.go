package task

import "unicode/utf8"

// A Prediction is one line of a predictions file, as JSON: SWE-bench's three
// fields, and some that other readers may ignore.
type Prediction struct {
	InstanceID string `json:"instance_id"`
	Model      string `json:"model_name_or_path"`
	// Patch is the diff as text. JSON replaces bytes that are not UTF-8, so use [Prediction.Diff].
	Patch string `json:"model_patch"`
	// ExactPatch is the diff byte for byte, set only if it is not UTF-8.
	ExactPatch []byte `json:"model_patch_base64,omitempty"`

	// The rest is from the [Run].
	Invalid  string   `json:"invalid,omitempty"`
	Refusal  string   `json:"refusal,omitempty"`
	Sample   int      `json:"sample,omitempty"`
	Tokens   int64    `json:"tokens,omitempty"`
	Dollars  float64  `json:"dollars,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// Prediction returns the line for the run and its patch. Its model is
// "AGENT/MODEL", or the agent's name alone if the run names no model.
// A reasoning effort is added, as in "AGENT/MODEL (high)".
func (r *Run) Prediction(patch []byte) Prediction {
	p := Prediction{
		InstanceID: r.Task, Model: r.Agent, Patch: string(patch),
		Invalid: r.Invalid, Refusal: r.Refusal, Sample: r.Sample, Warnings: r.Warnings,
	}
	p.Tokens, p.Dollars = r.Spent()
	if r.Model != "" {
		p.Model += "/" + r.Model
	}
	if r.Effort != "" {
		p.Model += " (" + r.Effort + ")"
	}
	if !utf8.Valid(patch) {
		p.ExactPatch = patch
	}
	return p
}

// Diff returns the patch, byte for byte.
func (p Prediction) Diff() []byte {
	if p.ExactPatch != nil {
		return p.ExactPatch
	}
	return []byte(p.Patch)
}
