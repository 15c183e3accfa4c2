package corpus

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strconv"
)

// A move is a kind of edit.
type move int

const (
	changeByte move = iota // the only one that never alters the length
	insertByte
	deleteBytes
	repeatBytes
	insertWord
	changeNumber
	deleteLine
	copyLine
	moveLine
	borrowLine
	borrowEnding // gives a truncated input an end, which may make it valid
	embed        // puts part of the input inside another
	moveCount
	noMove move = -1
)

// An edit is how a variant was made.
type edit struct {
	unit  int
	move  move // noMove if the choice was not free
	alone bool // one byte of the unit changed, and nothing else
}

const (
	maxDonor  = 64 << 10 // the largest seed that lends its pieces
	maxPiece  = 256      // the most that one move adds, unless it joins two inputs
	maxDonors = 256
)

// An editor makes small changes to inputs.
type editor struct {
	rand   *rand.Rand
	words  [][]byte // from the dictionary
	donors [][]byte
	moves  [moveCount]yield
}

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

// addDonor lets an input lend its pieces, in place of an earlier one if there are many.
func (ed *editor) addDonor(data []byte) {
	switch {
	case len(data) > maxDonor:
	case len(ed.donors) < maxDonors:
		ed.donors = append(ed.donors, data)
	default:
		ed.donors[ed.rand.IntN(maxDonors)] = data
	}
}

func (ed *editor) chooseMove() move {
	return move(choose(ed.rand, len(ed.moves), func(i int) yield { return ed.moves[i] }))
}

func (ed *editor) reward(e edit, found bool) {
	if e.move != noMove {
		ed.moves[e.move].note(found)
	}
}

// apply returns a copy of data with one move made near the offset at, which may be its length.
func (ed *editor) apply(m move, data []byte, at int) []byte {
	r := ed.rand
	if len(data) == 0 {
		return []byte{byte(r.Uint32())}
	}
	gap := min(at+r.IntN(2), len(data)) // before or after that byte
	at = min(at, len(data)-1)
	end := min(len(data), at+1+r.IntN(1<<r.IntN(4)))
	from, to := lineAt(data, at)
	switch m {
	case changeByte:
		return splice(data, at, at+1, []byte{ed.otherByte(data, data[at])})
	case insertByte:
		return splice(data, gap, gap, []byte{ed.otherByte(data, data[at])})
	case deleteBytes:
		return splice(data, at, end, nil)
	case repeatBytes:
		return splice(data, at, at, bytes.Repeat(data[at:end], 1+r.IntN(1<<r.IntN(6))))
	case insertWord:
		return splice(data, gap, min(len(data), gap+r.IntN(2)), ed.word())
	case changeNumber:
		return ed.changeNumber(data, at)
	case deleteLine:
		return splice(data, from, to, nil)
	case copyLine:
		return ed.insertLine(data, data[from:to], r.IntN(len(data)+1))
	case moveLine:
		rest := splice(data, from, to, nil)
		return ed.insertLine(rest, data[from:to], r.IntN(len(rest)+1))
	}
	donor := pick(r, ed.donors)
	if r.IntN(2) == 0 && m != borrowLine {
		gap = len(data) // many crashes need the input to end just so
	}
	switch m {
	case borrowEnding:
		return slices.Concat(data[:gap], donor[ed.joint(donor, data[:gap]):])
	case embed:
		start := r.IntN(gap+1) * r.IntN(2)
		head := ed.joint(donor, data[:start])
		rest := donor[head:]
		return slices.Concat(donor[:head], data[start:gap], rest[ed.joint(rest, data[:gap])*r.IntN(2):])
	}
	from, to = lineAt(donor, r.IntN(len(donor)+1))
	return ed.insertLine(data, donor[from:to], gap)
}

// joint returns a place in donor at which to go on from head. It prefers one after
// the byte that head ends with, since the syntax is then likelier to fit.
func (ed *editor) joint(donor, head []byte) int {
	at := ed.rand.IntN(len(donor) + 1)
	if len(head) > 0 && ed.rand.IntN(4) > 0 {
		return at + 1 + bytes.IndexByte(donor[at:], head[len(head)-1])
	}
	return at
}

func splice(data []byte, from, to int, with []byte) []byte {
	return slices.Concat(data[:from], with[:min(len(with), maxPiece)], data[to:])
}

// lineAt returns the bounds of the line that holds an offset, with its newline.
func lineAt(data []byte, at int) (from, to int) {
	from, to = bytes.LastIndexByte(data[:at], '\n')+1, len(data)
	if n := bytes.IndexByte(data[at:], '\n'); n >= 0 {
		to = at + n + 1
	}
	return from, to
}

func (ed *editor) insertLine(data, line []byte, near int) []byte {
	at, _ := lineAt(data, near)
	return splice(data, at, at, slices.Concat(bytes.TrimSuffix(line, []byte("\n")), []byte("\n")))
}

// otherByte returns a byte besides old: a near one, one that the input has, a sign, or any.
func (ed *editor) otherByte(data []byte, old byte) byte {
	for r := ed.rand; ; {
		var b byte
		switch r.IntN(7) {
		case 0:
			b = old + byte(r.IntN(5)) - 2
		case 1:
			b = old ^ 1<<r.IntN(8)
		case 2:
			b = pick(r, data)
		case 3:
			b = pick(r, []byte("\x00\x01\x7f\x80\xff\n\r\t 0"))
		case 4, 5:
			b = ' ' + byte(r.IntN(95))
		default:
			b = byte(r.Uint32())
		}
		if b != old {
			return b
		}
	}
}

// word returns a word of the dictionary, or a piece of a donor.
func (ed *editor) word() []byte {
	r := ed.rand
	if len(ed.words) > 0 && r.IntN(2) == 0 {
		return pick(r, ed.words)
	}
	donor := pick(r, ed.donors)
	at := r.IntN(len(donor) + 1)
	return donor[at:min(len(donor), at+1+r.IntN(8))]
}

// changeNumber alters the first decimal number that ends after at. If there is
// none, it sets up to four bytes to a limit, as for a binary number.
func (ed *editor) changeNumber(data []byte, at int) []byte {
	r := ed.rand
	isDigit := func(i int) bool { return i >= 0 && i < len(data) && '0' <= data[i] && data[i] <= '9' }
	from := at
	for from < len(data) && from < at+16 && !isDigit(from) {
		from++
	}
	if !isDigit(from) {
		end := min(len(data), at+1<<r.IntN(3))
		return splice(data, at, end, bytes.Repeat([]byte{pick(r, []byte{0, 0xff})}, end-at))
	}
	to := from
	for isDigit(from - 1) {
		from--
	}
	for isDigit(to) {
		to++
	}
	n, _ := strconv.ParseInt(string(data[from:to]), 10, 64)     // the limit, if it is too large
	typeLimit := 1<<(8<<r.IntN(3)-r.IntN(2)) - int64(r.IntN(2)) // such as 127, 256 or 65535
	n = pick(r, []int64{n + 1, n + 1, n - 1, n - 1, n + 2, 2 * n, n / 2, 0, -n, typeLimit})
	return splice(data, from, to, strconv.AppendInt(nil, n, 10))
}
