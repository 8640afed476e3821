package target

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	enumspb "go.temporal.io/api/enums/v1"

	"github.com/perdure-run/agents/signals"
)

// Retention is how long ended sessions are listed and shown in the UI. They are read by id for ever.
const Retention = 90 * 24 * time.Hour

// Attributes are search attributes with their types.
type Attributes map[string]enumspb.IndexedValueType

// SearchAttributes returns those that a namespace needs.
func SearchAttributes() Attributes {
	return Attributes{
		signals.AgentAttribute:     enumspb.INDEXED_VALUE_TYPE_KEYWORD,
		signals.SessionAttribute:   enumspb.INDEXED_VALUE_TYPE_KEYWORD,
		signals.StatusAttribute:    enumspb.INDEXED_VALUE_TYPE_KEYWORD,
		signals.OwnerAttribute:     enumspb.INDEXED_VALUE_TYPE_KEYWORD,
		signals.UpdatedAtAttribute: enumspb.INDEXED_VALUE_TYPE_DATETIME,
	}
}

func (a Attributes) String() string {
	var described []string
	for _, name := range slices.Sorted(maps.Keys(a)) {
		described = append(described, fmt.Sprintf("%s (%s)", name, a[name]))
	}
	return strings.Join(described, ", ")
}
