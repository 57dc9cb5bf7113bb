// Package chaos runs the real binary and tmux through kills, a full disk, locks,
// jumps of the clock and loads at the limits, and judges by what the agents
// received. Its tests have the build tag "chaos": run `make chaos`.
package chaos
