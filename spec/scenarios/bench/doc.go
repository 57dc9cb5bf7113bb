// Package bench measures the figures in the manual, each beside a baseline from
// the same run. `make bench` runs it. It asserts no time.
package bench
