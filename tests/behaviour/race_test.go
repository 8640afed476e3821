//go:build race

package behaviour_test

// The race detector makes JSON so slow that a replay of a flood would never fit in the usual timeout.
func init() { floodTaskTimeout = patience }
