//go:build gofuzz
// +build gofuzz

package shelf

func FuzzParse(data []byte) int {
	Parse(string(data))
	return 0
}
