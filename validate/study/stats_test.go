package study

import (
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

// The table is the example of ci.prop.ps in Bonett's R package statpsych.
func TestPublishedPairedInterval(t *testing.T) {
	e := meanDifference(slices.Concat(make([]float64, 12+6), slices.Repeat([]float64{1}, 26), slices.Repeat([]float64{-1}, 4)))
	near(t, "the difference", e.Value, 0.4583333, 1e-7)
	near(t, "its low end", e.Low, 0.2548067, 1e-7)
	near(t, "its high end", e.High, 0.6251933, 1e-7)
}

// The values are the example of Hugging Face's metric code_eval, which has the estimator of the Codex paper.
func TestPublishedPassAtK(t *testing.T) {
	at := atEachK([]score{{passed: 1, of: 2}})
	near(t, "pass@1", at[0].Any.Value, 0.5, 0)
	near(t, "pass@2", at[1].Any.Value, 1, 0)
}

func TestStudentTAgainstTheTable(t *testing.T) {
	for degrees, want := range map[int]float64{1: 12.706, 4: 2.776, 5: 2.571, 10: 2.228, 30: 2.042, 120: 1.980} {
		near(t, fmt.Sprint("t for ", degrees), studentT(degrees), want, 0.001)
	}
}

// Over every outcome of n samples, the estimates average to the true chances.
func TestPassAtKIsUnbiased(t *testing.T) {
	const n, p = 7, 0.3
	for k := 1; k <= n; k++ {
		var anyPass, allPass float64
		for outcome := range uint(1 << n) {
			passed := bits.OnesCount(outcome)
			chance := math.Pow(p, float64(passed)) * math.Pow(1-p, float64(n-passed))
			at := atK([]score{{passed: passed, of: n}}, k)
			anyPass, allPass = anyPass+chance*at.Any.Value, allPass+chance*at.All.Value
		}
		near(t, fmt.Sprint("pass@", k), anyPass, 1-math.Pow(1-p, float64(k)), 1e-12)
		near(t, fmt.Sprint("pass^", k), allPass, math.Pow(p, float64(k)), 1e-12)
	}
}

func TestCopiesOfASampleNarrowNothing(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		tasks, copies := rapid.IntRange(1, 40).Draw(rt, "tasks"), rapid.IntRange(2, 9).Draw(rt, "copies")
		solved := rapid.IntRange(0, tasks).Draw(rt, "solved")
		scores := append(slices.Repeat([]score{{passed: copies, of: copies}}, solved), slices.Repeat([]score{{of: copies}}, tasks-solved)...)
		got, want := weightedRate(scores, func(score) float64 { return 1 }), NewRate(solved, tasks)
		if math.Abs(got.Low-want.Low)+math.Abs(got.High-want.High) > 1e-12 {
			rt.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestSignFlipAgainstEveryAssignment(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		sixths := rapid.SliceOfN(rapid.IntRange(-6, 6), 0, 9).Draw(rt, "sixths")
		size := func(flips int) (sum int) {
			for i, d := range sixths {
				sum += d * (1 - 2*(flips>>i&1))
			}
			return max(sum, -sum)
		}
		extreme := 0
		for flips := range 1 << len(sixths) {
			if size(flips) >= size(0) {
				extreme++
			}
		}
		got := signFlip(each(sixths, func(d int) float64 { return float64(d) / 6 }))
		if want := float64(extreme) / float64(int(1)<<len(sixths)); math.Abs(got-want) > 1e-9 {
			rt.Fatalf("p is %v, want %v", got, want)
		}
	})
	// Too many for the exact test, but one half beside the rest changes little.
	many := slices.Concat(slices.Repeat([]float64{1}, 2060), slices.Repeat([]float64{-1}, 1940))
	near(t, "p by the normal curve", signFlip(append(many, 0.5)), signFlip(many), 0.003)
}

// Each simulated study draws its tasks from a population, and then samples of two agents on each.
func TestIntervalsCoverTheTruth(t *testing.T) {
	const studies = 1000
	random := rand.New(rand.NewPCG(21, 1))
	// A population is equally likely kinds of task, each with the chance of agent A and of agent B.
	for name, population := range map[string][][2]float64{
		"alike":          {{0.5, 0.4}},
		"all or nothing": {{0, 0}, {0.05, 0}, {0.95, 0.05}, {1, 1}},
		"spread":         {{0.1, 0.2}, {0.3, 0.1}, {0.5, 0.5}, {0.7, 0.4}, {0.9, 0.8}},
		"rare":           {{0, 0}, {0, 0}, {0, 0.1}, {0.05, 0}, {0.4, 0.3}},
	} {
		var truth [4]float64
		for _, kind := range population {
			a := kind[0]
			for i, value := range []float64{a, 1 - (1-a)*(1-a)*(1-a), a * a * a, a - kind[1]} {
				truth[i] += value / float64(len(population))
			}
		}
		for _, tasks := range []int{10, 30, 100} {
			var covered [4]float64
			for range studies {
				scores := [2][]score{make([]score, tasks), make([]score, tasks)}
				for task := range tasks {
					for agent, chance := range population[random.IntN(len(population))] {
						scores[agent][task].of = 5
						for range 5 {
							if random.Float64() < chance {
								scores[agent][task].passed++
							}
						}
					}
				}
				three := atK(scores[0], 3)
				for i, e := range []Estimate{atK(scores[0], 1).Any, three.Any, three.All, meanDifference(differences(scores[0], scores[1]))} {
					if e.Low <= truth[i] && truth[i] <= e.High {
						covered[i] += 1.0 / studies
					}
				}
			}
			t.Logf("%s, %d tasks: the mean, pass@3, pass^3 and the difference are covered in %.3f", name, tasks, covered)
			if slices.Min(covered[:]) < 0.925 || tasks == 100 && covered[0] > 0.98 {
				t.Errorf("%s, %d tasks: covered in %.3f", name, tasks, covered)
			}
		}
	}
}

func TestColorsCanBeToldApart(t *testing.T) {
	lab := func(color string) (l, a, b float64) {
		var rgb [3]uint8
		if _, err := fmt.Sscanf(color, "#%2x%2x%2x", &rgb[0], &rgb[1], &rgb[2]); err != nil {
			t.Fatalf("%q: %v", color, err)
		}
		mix := func(weights ...float64) (sum float64) {
			for i, w := range weights {
				sum += w * math.Pow((float64(rgb[i])/255+0.055)/1.055, 2.4)
			}
			return math.Cbrt(sum)
		}
		x, y, z := mix(0.4339, 0.3762, 0.1899), mix(0.2126, 0.7152, 0.0722), mix(0.0177, 0.1095, 0.8728)
		return 116 * y, 500 * (x - y), 200 * (y - z)
	}
	for i, one := range shades() {
		for _, other := range shades()[:i] {
			l1, a1, b1 := lab(colors[one])
			l2, a2, b2 := lab(colors[other])
			if distance := math.Hypot(l1-l2, math.Hypot(a1-a2, b1-b2)); distance < 25 {
				t.Errorf("%s and %s are %.0f apart in CIELAB", one, other, distance)
			}
		}
	}
}
