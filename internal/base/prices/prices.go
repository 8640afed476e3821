// Package prices knows the list prices and context windows of models. Its data is that of
// genai-prices, under the licence in genai-prices.txt; `make prices` renews it.
package prices

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// data has a line for each provider, and after it one for each of its models.
//
//go:embed prices.jsonl
var data []byte

// A Model is a family of names that share a price.
type Model struct {
	Match matcher `json:"match"`
	// Window is 0 if it is not known.
	Window int `json:"window"`
	// Of those that are in force, the last counts.
	Tariffs []tariff `json:"tariffs"`
}

type provider struct {
	models    []*Model
	fallbacks []string
}

var providers = sync.OnceValue(func() map[string]*provider {
	all := map[string]*provider{}
	var current *provider
	for text := range bytes.Lines(data) {
		var line struct {
			Model
			Provider  string   `json:"provider"`
			Fallbacks []string `json:"fallbacks"`
		}
		if err := json.Unmarshal(text, &line); err != nil {
			panic(err)
		} else if line.Provider != "" {
			current = &provider{fallbacks: line.Fallbacks}
			all[line.Provider] = current
		} else if line.Tariffs != nil {
			current.models = append(current.models, &line.Model)
		}
	}
	return all
})

// Find returns the model with a name, or nil. The provider is as in OpenTelemetry's gen_ai.provider.name.
func Find(providerName, name string) *Model {
	own := providers()[providerName]
	if own == nil {
		return nil
	}
	name = strings.TrimPrefix(strings.ToLower(name), "models/")
	for _, id := range append([]string{providerName}, own.fallbacks...) {
		models := providers()[id].models
		if i := slices.IndexFunc(models, func(m *Model) bool { return m.Match.matches(name) }); i >= 0 {
			return models[i]
		}
	}
	return nil
}

// A matcher has one of its fields.
type matcher struct {
	Equals string         `json:"equals"`
	Prefix string         `json:"prefix"`
	Regex  *regexp.Regexp `json:"regex"`
	Not    *matcher       `json:"not"`
	Any    []matcher      `json:"any"`
	All    []matcher      `json:"all"`
}

func (m matcher) matches(name string) bool {
	switch {
	case m.Prefix != "":
		return strings.HasPrefix(name, m.Prefix)
	case m.Regex != nil:
		return m.Regex.MatchString(name)
	case m.Not != nil:
		return !m.Not.matches(name)
	case m.Any != nil:
		return slices.ContainsFunc(m.Any, func(part matcher) bool { return part.matches(name) })
	case m.All != nil:
		return !slices.ContainsFunc(m.All, func(part matcher) bool { return !part.matches(name) })
	}
	return name == m.Equals
}

// A tariff may be in force only since a day, or between two times of each day in UTC.
type tariff struct {
	Since        string `json:"since"`
	From         string `json:"from"`
	Until        string `json:"until"`
	Input        tiers  `json:"input"`
	Output       tiers  `json:"output"`
	Cached       tiers  `json:"cached"`
	CacheWritten tiers  `json:"cache_written"`
}

func (t *tariff) inForce(at time.Time) bool {
	day, clock := at.UTC().Format(time.DateOnly), at.UTC().Format(time.TimeOnly)
	if t.From > t.Until {
		return clock >= t.From || clock < t.Until
	}
	return day >= t.Since && (t.From == "" || (clock >= t.From && clock < t.Until))
}

// tiers rise with the size of a request, all of whose tokens then cost more.
type tiers []struct {
	Above int    `json:"above"`
	USD   string `json:"usd"`
}

func (t tiers) at(input int) (usd string) {
	for i, tier := range t {
		if i == 0 || input > tier.Above {
			usd = tier.USD
		}
	}
	return usd
}

// Rates are US dollars for a million tokens. One that is not known is empty.
type Rates struct{ Input, Output, Cached, CacheWritten string }

// Rates returns those for a request with that many tokens of input.
func (m *Model) Rates(at time.Time, input int) Rates {
	t := &m.Tariffs[0]
	for i := range m.Tariffs {
		if m.Tariffs[i].inForce(at) {
			t = &m.Tariffs[i]
		}
	}
	return Rates{t.Input.at(input), t.Output.at(input), t.Cached.at(input), t.CacheWritten.at(input)}
}
