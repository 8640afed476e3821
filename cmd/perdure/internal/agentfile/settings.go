package agentfile

import (
	"slices"
	"strings"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/setting"
)

func settingKeys(root bool) (keys []string) {
	for _, s := range setting.Of(&agents.Agent{}) {
		if s.Root == root {
			keys = append(keys, s.Key)
		}
	}
	return keys
}

// settings reads each plain setting as its type and its tag say.
func (d *decoder) settings(o object, agent *agents.Agent) {
	for _, s := range setting.Of(agent) {
		v := o.get(s.Key)
		text, _ := scalar(v.node)
		switch field := s.Value.Addr().Interface().(type) {
		case *time.Duration:
			*field = d.duration(v)
		case **float64:
			*field = d.temperature(v)
		case *agents.Decimal:
			*field = d.amount(v)
		case *bool:
			*field = d.flag(v)
		case *int:
			switch {
			case s.Off && slices.Contains(noWords, strings.ToLower(text)):
				*field = -1
			case s.Positive:
				*field = d.positive(v)
			default:
				*field = d.count(v)
			}
		default:
			if len(s.Choices) > 0 {
				s.Value.SetString(d.choice(v, s.Choices...))
			} else {
				s.Value.SetString(strings.ToLower(d.word(v)))
			}
		}
	}
}
