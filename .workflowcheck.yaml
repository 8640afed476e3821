# These are deterministic. The checker suspects them for the caches and pools inside them.
decls:
  encoding/json.Marshal: false
  encoding/json.Unmarshal: false
  (*encoding/json.Decoder).Decode: false
  # These only walk a value by reflection, whose panics the checker follows into the runtime.
  github.com/perdure-run/agents/internal/core/format.Trim: false
  github.com/perdure-run/agents/internal/core/format.UnknownField: false
  (*github.com/perdure-run/agents/internal/core/journal.Fact).kind: false
