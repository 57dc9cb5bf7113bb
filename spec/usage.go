package spec

// Tokens counts what a model has read and written. No token is in two of the counts.
type Tokens struct {
	Input      int64 `json:"input,omitempty"`  // read, and neither from nor into the cache
	Output     int64 `json:"output,omitempty"` // its reasoning included
	CacheRead  int64 `json:"cache_read,omitempty"`
	CacheWrite int64 `json:"cache_write,omitempty"`
}

func (t Tokens) Total() int64 { return t.Input + t.Output + t.CacheRead + t.CacheWrite }

func (t Tokens) Plus(u Tokens) Tokens {
	return Tokens{t.Input + u.Input, t.Output + u.Output, t.CacheRead + u.CacheRead, t.CacheWrite + u.CacheWrite}
}

// Beyond returns by how much each count of t is above that of u, or 0 where it is not.
func (t Tokens) Beyond(u Tokens) Tokens {
	return Tokens{max(t.Input-u.Input, 0), max(t.Output-u.Output, 0), max(t.CacheRead-u.CacheRead, 0), max(t.CacheWrite-u.CacheWrite, 0)}
}

// Usage is what one model has used.
type Usage struct {
	// Conversation is set where Tokens is a running total: all that this conversation and its subagents have used.
	Conversation string `json:"conversation,omitempty"`
	Model        string `json:"model"`
	Tokens
}
