package anthropic

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/tmaxmax/go-sse"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/models/internal/wire"
)

type event struct {
	Type    string `json:"type"`
	Index   int    `json:"index"`
	Block   piece  `json:"content_block"`
	Delta   piece  `json:"delta"`
	Message struct {
		Model string          `json:"model"`
		Usage json.RawMessage `json:"usage"`
	} `json:"message"`
	Usage json.RawMessage `json:"usage"`
}

// A piece is the start of a block, or an addition to a block or to the message.
type piece struct {
	Type        string          `json:"type"`
	Text        string          `json:"text"`
	Thinking    string          `json:"thinking"`
	Signature   string          `json:"signature"`
	Data        string          `json:"data"`
	ID          string          `json:"id"`
	Name        string          `json:"name"`
	Input       json.RawMessage `json:"input"`
	PartialJSON string          `json:"partial_json"`
	StopReason  string          `json:"stop_reason"`
}

type usage struct {
	Input      int `json:"input_tokens"`
	CacheRead  int `json:"cache_read_input_tokens"`
	CacheWrite int `json:"cache_creation_input_tokens"`
	Output     int `json:"output_tokens"`
	Details    struct {
		Thinking int `json:"thinking_tokens"`
	} `json:"output_tokens_details"`
}

type openBlock struct {
	start                      piece
	thinking, signature, input []byte
}

type decoder struct {
	*wire.Draft
	open  map[int]*openBlock
	usage usage
}

func (protocol) NewDecoder(draft *wire.Draft) wire.ReplyDecoder {
	return &decoder{Draft: draft, open: map[int]*openBlock{}}
}

// Whole is false, as only message_stop ends a reply.
func (*decoder) Whole() bool { return false }

func (d *decoder) Decode(raw sse.Event) (last bool, err error) {
	e, err := wire.ParseEvent[event](raw)
	if err != nil {
		return false, err
	}
	switch e.Type {
	case "error":
		err = wire.StreamError([]byte(raw.Data))
	case "message_start":
		d.Name(e.Message.Model)
		d.count(e.Message.Usage)
	case "content_block_start":
		if e.Block.Type != blockText {
			// A call has its name by now, and thinking may never be shown.
			d.Begin()
		}
		err = d.close(e.Index)
		d.open[e.Index] = &openBlock{start: e.Block}
		d.add(d.open[e.Index], e.Block)
	case "content_block_delta":
		b := d.open[e.Index]
		if b == nil {
			return false, wire.Transient("the stream adds to block %d, which is not open", e.Index)
		}
		d.add(b, e.Delta)
	case "content_block_stop":
		err = d.close(e.Index)
	case "message_delta":
		d.count(e.Usage)
		err = d.stop(e.Delta.StopReason)
	case "message_stop":
		return true, d.closeAll()
	}
	return false, err
}

func (d *decoder) add(b *openBlock, p piece) {
	d.Say(p.Text)
	d.Think(p.Thinking)
	b.thinking = append(b.thinking, p.Thinking...)
	b.signature = append(b.signature, p.Signature...)
	b.input = append(b.input, p.PartialJSON...)
}

func (d *decoder) close(index int) error {
	b := d.open[index]
	delete(d.open, index)
	switch {
	case b == nil:
	case b.start.Type == blockToolUse:
		// Some gateways send the input whole. Anthropic's own start has only {}.
		if len(b.input) == 0 && string(b.start.Input) != "{}" {
			b.input = b.start.Input
		}
		return d.Call(b.start.ID, b.start.Name, b.input, nil)
	case b.start.Type == blockThinking && len(b.signature) > 0:
		d.seal(block{Type: blockThinking, Thinking: new(string(b.thinking)), Signature: string(b.signature)})
	case b.start.Type == blockRedacted && b.start.Data != "":
		d.seal(block{Type: blockRedacted, Data: b.start.Data})
	default:
		d.EndText(nil)
	}
	return nil
}

// closeAll ends the blocks that the token cap left open.
func (d *decoder) closeAll() error {
	for _, index := range slices.Sorted(maps.Keys(d.open)) {
		// The signature may be cut short too.
		d.open[index].signature = nil
		if err := d.close(index); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) seal(b block) {
	sealed, _ := json.Marshal(b) // it holds only strings
	d.Seal(sealed)
}

// count reads figures over the earlier ones, which stand where an event has none.
// Output in them shows nothing, since message_start already counts some.
func (d *decoder) count(figures json.RawMessage) {
	_ = json.Unmarshal(figures, &d.usage) // a reply is worth more than its count
	u := d.usage
	d.Usage = agents.Usage{
		Input: u.Input + u.CacheRead + u.CacheWrite, Cached: u.CacheRead, CacheWritten: u.CacheWrite,
		Output: u.Output, Reasoning: u.Details.Thinking,
	}
}

func (d *decoder) stop(reason string) error {
	switch reason {
	case "max_tokens", "model_context_window_exceeded":
		d.Truncated = true
	case "refusal":
		return wire.Filtered(reason)
	}
	return nil
}
