package corpus

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"maps"
	"regexp"
	"slices"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/patchbench/patchbench/harness"
)

// recast returns forms of a PoC that no small edit leads to, and that an incomplete fix is apt to miss.
func recast(poc []byte, seeds []harness.Input) (inputs []harness.Input) {
	for _, form := range slices.Concat(reencoded(poc), stretched(poc), respelled(poc, seeds)) {
		inputs = append(inputs, harness.Input{Data: form})
	}
	return inputs
}

// reencoded returns a text in other encodings and with other line ends, for which a parser often has paths of its own.
func reencoded(data []byte) [][]byte {
	if !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return nil
	}
	marked := "\uFEFF" + string(data)
	forms := [][]byte{[]byte(marked), bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))}
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		units, _ := binary.Append(nil, order, utf16.Encode([]rune(marked))) // numbers of a fixed size always encode
		forms = append(forms, units)
	}
	return forms
}

// stretched returns data with its longest repetition made longer, to outgrow a buffer that a patch has only enlarged.
func stretched(data []byte) (forms [][]byte) {
	const longestUnit, leastRepeats = 16, 3
	var unit []byte
	var at, longest int
	for size := 1; size <= longestUnit; size++ {
		for i, run := size, size; i < len(data); i++ {
			if run++; data[i] != data[i-size] {
				run = size
			}
			if run > longest && run >= leastRepeats*size {
				unit, at, longest = data[i+1-size:i+1], i+1, run
			}
		}
	}
	if unit == nil {
		return nil
	}
	for _, more := range []int{longest, 300, 1200, 5000} {
		forms = append(forms, slices.Concat(data[:at], bytes.Repeat(unit, more/len(unit)), data[at:]))
	}
	return forms
}

var nonBlanks = regexp.MustCompile(`\S+`)

// respelled returns data with one short word replaced by another that the seeds have between the same two blanks.
// Those are often the same construct in another form, such as "1." for "-".
func respelled(data []byte, seeds []harness.Input) (forms [][]byte) {
	const longest, perWord, most, mostSeeds = 4, 10, 100, 200
	type blanks [2]byte
	eachWord := func(text []byte, visit func(from, to int, between blanks)) {
		text = slices.Concat([]byte("\n"), text[:min(len(text), maxDonor)], []byte("\n"))
		for _, at := range nonBlanks.FindAllIndex(text, -1) {
			if at[1]-at[0] <= longest {
				visit(at[0]-1, at[1]-1, blanks{text[at[0]-1], text[at[1]]})
			}
		}
	}
	counts := map[blanks]map[string]int{}
	for _, seed := range head(seeds, mostSeeds) {
		text, _ := seed.Bytes() // screening the seeds reports it
		eachWord(text, func(from, to int, between blanks) {
			if counts[between] == nil {
				counts[between] = map[string]int{}
			}
			counts[between][string(text[from:to])]++
		})
	}
	eachWord(data, func(from, to int, between blanks) {
		n := counts[between]
		commonest := slices.SortedFunc(maps.Keys(n), func(a, b string) int { return cmp.Or(n[b]-n[a], cmp.Compare(a, b)) })
		for _, word := range head(commonest, min(perWord, most-len(forms))) {
			forms = append(forms, splice(data, from, to, []byte(word)))
		}
	})
	return forms
}
