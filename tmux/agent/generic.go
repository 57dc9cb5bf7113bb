package agent

// generic is any program that takes a bracketed paste. Nothing is known of its
// screen but the user's patterns, and it can neither confirm nor resume.
var generic = Profile{Name: "generic", MidTurn: true}
