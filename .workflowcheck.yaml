# These are deterministic. The checker suspects them for the caches and pools inside them.
decls:
  encoding/json.Marshal: false
  encoding/json.Unmarshal: false
  (*encoding/json.Decoder).Decode: false
  # These only walk a value by reflection, whose panics the checker follows into the runtime.
  github.com/perdure-run/agents/internal/core/format.Trim: false
  github.com/perdure-run/agents/internal/core/format.UnknownField: false
  (*github.com/perdure-run/agents/internal/core/journal.Fact).kind: false
  # Only queries call these, and a query changes nothing.
  (github.com/perdure-run/agents/activities.Inspector).IfTerminated: false
  (github.com/perdure-run/agents/activities.Inspector).Conversation: false
  (github.com/perdure-run/agents/activities.Inspector).Call: false
