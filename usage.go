package agents

// Usage counts tokens. Input includes Cached and CacheWritten, and Output includes Reasoning.
type Usage struct {
	Input  int `json:"input"`
	Output int `json:"output"`
	// Cached was read from the provider's cache.
	Cached    int `json:"cached,omitempty"`
	Reasoning int `json:"reasoning,omitempty"`
	// CacheWritten was put in the provider's cache, which some charge more for.
	CacheWritten int `json:"cache_written,omitempty" since:"2"`
}

// Total returns the tokens in and out.
func (u Usage) Total() int { return u.Input + u.Output }

// Add returns the sum of two counts.
func (u Usage) Add(v Usage) Usage {
	return Usage{u.Input + v.Input, u.Output + v.Output, u.Cached + v.Cached, u.Reasoning + v.Reasoning, u.CacheWritten + v.CacheWritten}
}
