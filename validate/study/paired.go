package study

import "math"

// meanDifference returns the mean of the tasks' differences. The interval is the normal one after adding two
// tasks, one won by each side, which keeps it honest when few tasks differ. With one sample a task,
// this is Bonett and Price's adjusted Wald interval for paired proportions.
func meanDifference(differences []float64) Estimate {
	sum, squares := 0.0, 2.0
	for _, d := range differences {
		sum += d
		squares += d * d
	}
	n := float64(len(differences)) + 2
	centre := sum / n
	reach := z * math.Sqrt((squares/n-centre*centre)/n)
	return Estimate{Value: sum / max(n-2, 1), Low: max(centre-reach, -1), High: min(centre+reach, 1)}
}

// maxExactSteps bounds the work of an exact sign-flip test. Past it, tasks are many and the normal curve is close.
const maxExactSteps = 4 << 20

// signFlip returns the chance of a sum of differences as far from zero as this,
// if each task's were as likely to be reversed.
func signFlip(differences []float64) float64 {
	const scale = 720720 // a multiple of every number of samples up to 16, so that those shares are whole numbers
	var sizes []int
	unit, total, up := 0, 0, 0
	for _, d := range differences {
		size := int(math.Round(math.Abs(d) * scale))
		if size == 0 {
			continue
		}
		sizes, unit, total = append(sizes, size), gcd(unit, size), total+size
		if d > 0 {
			up += size
		}
	}
	lesser := min(up, total-up)
	switch {
	case 2*lesser == total:
		return 1
	case total == unit*len(sizes):
		return min(2*binomialTail(len(sizes), lesser/unit), 1)
	case len(sizes)*(lesser/unit+1) <= maxExactSteps:
		return min(2*subsetTail(sizes, unit, lesser/unit), 1)
	}
	variance := 0.0
	for _, size := range sizes {
		variance += float64(size) * float64(size)
	}
	return math.Erfc(float64(total-2*lesser-unit) / math.Sqrt(2*variance))
}

// binomialTail returns the chance of at most k heads in n tosses, in logarithms so that no term overflows.
func binomialTail(n, k int) (tail float64) {
	logFactorial := func(n int) float64 {
		v, _ := math.Lgamma(float64(n + 1))
		return v
	}
	for heads := range k + 1 {
		tail += math.Exp(logFactorial(n) - logFactorial(heads) - logFactorial(n-heads) - float64(n)*math.Ln2)
	}
	return tail
}

// subsetTail returns the chance that a random subset of the sizes comes to at most so many units.
func subsetTail(sizes []int, unit, most int) (tail float64) {
	chance := make([]float64, most+1) // of each sum, with the sizes so far
	chance[0] = 1
	for _, size := range sizes {
		step := size / unit
		for sum := most; sum >= 0; sum-- {
			chance[sum] /= 2
			if sum >= step {
				chance[sum] += chance[sum-step] / 2
			}
		}
	}
	for _, c := range chance {
		tail += c
	}
	return tail
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
