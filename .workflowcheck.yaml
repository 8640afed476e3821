# These are deterministic. The checker suspects them for the caches and pools inside them.
decls:
  encoding/json.Marshal: false
  encoding/json.Unmarshal: false
  (*encoding/json.Decoder).Decode: false
