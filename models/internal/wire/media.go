package wire

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"image"
	_ "image/gif" // for image.DecodeConfig, as are the other formats
	_ "image/jpeg"
	_ "image/png"
	"math"
	"slices"
	"strings"

	_ "golang.org/x/image/webp" // likewise

	"github.com/perdure-run/agents"
)

// noteRoom is about what a note takes in a request.
const noteRoom = 256

// MediaLimits are a provider's limits on one request. Zero means none that is known.
type MediaLimits struct {
	// Sends says whether a block of a message goes as data, and not as text.
	Sends func(agents.ModelMessage, agents.Block) bool
	// Bytes is on the whole body, and Blocks on the media in it.
	Bytes, Blocks int
	// Side is the longest side of an image, in pixels. With more than Crowd blocks, it is CrowdSide.
	Side, Crowd, CrowdSide int
}

// encode writes a request with as much of its media as the model takes. Each
// request repeats the conversation's media, so it would be refused for good.
func (m *Model) encode(req agents.ModelRequest, mostImages int) (path string, body []byte, err error) {
	limits, whole := m.Protocol.MediaLimits(req.Model), req.Messages
	most := cmp.Or(limits.Bytes, math.MaxInt)
	for room := most; ; {
		var used int
		req.Messages, used = limits.fit(whole, room, mostImages)
		path, body, err = m.Protocol.Encode(&req)
		if err != nil || len(body) <= most || used == 0 {
			return path, body, err
		}
		room = used - (len(body) - most) - noteRoom
	}
}

// fit keeps the newest media that fits in room bytes, and puts notes in place of the rest.
func (l MediaLimits) fit(messages []agents.ModelMessage, room, mostImages int) (fitted []agents.ModelMessage, used int) {
	fitted = slices.Clone(messages)
	var blocks, images, longest int
	for i, message := range slices.Backward(messages) {
		if message.Role == agents.RoleAssistant {
			continue
		}
		fitted[i].Content = slices.Clone(message.Content)
		for j, b := range slices.Backward(message.Content) {
			if len(b.Data) == 0 || !l.Sends(message, b) {
				continue
			}
			size, isImage := base64.StdEncoding.EncodedLen(len(b.Data)), strings.HasPrefix(MediaType(b), "image/")
			side := 0
			if isImage && l.Side > 0 {
				side = longestSide(b.Data)
			}
			switch {
			case side > l.Side:
				fitted[i].Content[j] = agents.TextBlock(leftOut(b, "it has too many pixels for this model"))
			case size > room-used, l.Blocks > 0 && blocks == l.Blocks, isImage && images == mostImages,
				blocks >= l.Crowd && max(longest, side) > l.CrowdSide:
				fitted[i].Content[j] = agents.TextBlock(leftOut(b, "this model takes no more media in one request"))
			default:
				used, blocks, longest = used+size, blocks+1, max(longest, side)
				if isImage {
					images++
				}
			}
		}
	}
	return fitted, used
}

// longestSide is 0 for an image that cannot be read, which the provider may judge.
func longestSide(data []byte) int {
	config, _, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return 0
	}
	return max(config.Width, config.Height)
}
