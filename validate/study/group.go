package study

import (
	"maps"
	"slices"
)

func where(results []*Result, test func(*Result) bool) []*Result {
	return slices.DeleteFunc(slices.Clone(results), func(r *Result) bool { return !test(r) })
}

// having returns the results of valid runs that have a value in the column.
func having(results []*Result, column string) []*Result {
	return where(results, func(r *Result) bool {
		_, ok := r.Columns[column]
		return ok && r.Invalid == ""
	})
}

func columnNames(results []*Result) []string {
	names := map[string]float64{}
	for _, r := range results {
		maps.Copy(names, r.Columns)
	}
	return slices.Sorted(maps.Keys(names))
}

func taskOf(r *Result) string { return r.Task }

func agentOf(r *Result) string { return r.Agent }

func groupBy[K comparable](results []*Result, key func(*Result) K) map[K][]*Result {
	groups := map[K][]*Result{}
	for _, r := range results {
		groups[key(r)] = append(groups[key(r)], r)
	}
	return groups
}

func pointers(results []Result) []*Result {
	all := make([]*Result, len(results))
	for i := range results {
		all[i] = &results[i]
	}
	return all
}

// with sets a key in m, which may be nil.
func with[K comparable, V any](m map[K]V, key K, value V) map[K]V {
	if m == nil {
		m = map[K]V{}
	}
	m[key] = value
	return m
}
