package journal

import "hash/fnv"

// A Rut counts the latest steps in a row that made the same calls and had the same results.
type Rut struct {
	Steps int `json:"steps,omitempty"`
	// Last and Open are sums over a step's calls, whose results come in any order.
	Last uint64 `json:"last,omitempty,string"`
	Open uint64 `json:"open,omitempty,string"`
}

func (r *Rut) add(call *Call, result *Result) {
	sum := fnv.New64a()
	for _, part := range [][]byte{[]byte(call.Tool + call.Arguments.Hash + result.Output.Hash), call.Arguments.JSON, result.Output.JSON} {
		sum.Write(part)
	}
	r.Open += sum.Sum64()
}

func (r *Rut) endStep() {
	if r.Open != r.Last {
		r.Steps = 0
	}
	*r = Rut{Steps: r.Steps + 1, Last: r.Open}
}
