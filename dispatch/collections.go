package dispatch

import (
	"slices"
)

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

// without removes a value from a slice that the caller owns.
func without[T comparable](list []T, value T) []T {
	return slices.DeleteFunc(list, func(v T) bool { return v == value })
}

// with returns list with value in it, never writing to an array that others may share.
func with[T comparable](list []T, value T) []T {
	if slices.Contains(list, value) {
		return list
	}
	return append(slices.Clip(list), value)
}

func newest[T any](list []T, n int) []T { return list[max(0, len(list)-n):] }
