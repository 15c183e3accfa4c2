package validate

import (
	"encoding/json"
	"fmt"
)

// ParseVerdict reads the JSON form of a [Verdict]. It ignores fields that it does not know, and refuses a newer format.
func ParseVerdict(data []byte) (Verdict, error) { return parse[Verdict]("verdict", data) }

// ParseAdmission is [ParseVerdict] for an [Admission].
func ParseAdmission(data []byte) (Admission, error) { return parse[Admission]("admission", data) }

func parse[T Verdict | Admission](what string, data []byte) (value T, err error) {
	var header struct {
		Format int `json:"format"`
	}
	switch err = json.Unmarshal(data, &header); {
	case err != nil:
	case header.Format > VerdictFormat:
		err = fmt.Errorf("its format is %d, and this version of patchbench reads format %d; upgrade it", header.Format, VerdictFormat)
	case header.Format < 1:
		err = fmt.Errorf("it has no %q", "format")
	default:
		err = json.Unmarshal(data, &value)
	}
	if err != nil {
		return value, fmt.Errorf("reading the %s: %w", what, err)
	}
	return value, nil
}
