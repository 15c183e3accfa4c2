//go:build go1.21

package shelf

func Twice[T any](v T) ([]T, bool) { return []T{v, v}, true }
