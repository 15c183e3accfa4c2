package main

import (
	"fmt"
	"math"
)

type flag bool

type counter int

func (c *counter) keep() *counter { return c }

func halve(n int) (int, bool) { return n / 2, n%2 == 0 }

// Trap: break in a chain leaves the loop, := reuses a variable, a method takes an address, and NaN is unordered.
func target(data []byte, mode int, x float64) int {
	sum, on := 0, flag(mode > 1)
	var kept []*counter
	for c := counter(0); c < 2; c++ {
		kept = append(kept, c.keep())
	}
	for i := 0; i < len(data); i++ {
		even := false
		peek := func() bool { return even }
		if data[i] == ' ' {
			continue
		}
		half, even := halve(i)
		if peek() && half > 0 {
			sum += half // only at even places
		}
	}
	for _, b := range data {
		if b == '0' {
			continue
		}
		if b == 'x' {
			break
		} else if b == 'y' {
			sum *= 1 + mode
		}
	}
	if mode == 0 || mode == 2 {
		sum -= mode - 7
	} else if mode == 1 {
		sum += 11
	}
	if on {
		sum++
	} else if x < 1 {
		sum += 2
	} else {
		sum += 4
	}
	if !on {
		sum += 8
	}
	switch mode {
	default:
		sum += 100
	case 1, 2:
		sum += 200
	}
	for sum > 250 {
		sum -= 30
	}
	return sum + int(*kept[0])
}

func main() {
	for _, s := range []string{"", "a b0y", "yaaxy"} {
		for mode := range 4 {
			fmt.Println(target([]byte(s), mode, 0), target([]byte(s), mode, math.NaN()))
		}
	}
}
