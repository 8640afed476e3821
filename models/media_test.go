package models_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
)

func pngOf(t *testing.T, width, height int) agents.Block {
	var data bytes.Buffer
	require.NoError(t, png.Encode(&data, image.NewGray(image.Rect(0, 0, width, height))))
	return agents.Block{Type: agents.BlockImage, MIMEType: "image/png", Data: data.Bytes()}
}

// webpOf is the header of a lossless image, which is all that says its size.
func webpOf(width uint32) agents.Block {
	data := binary.LittleEndian.AppendUint32([]byte("RIFF\x12\x00\x00\x00WEBPVP8L\x06\x00\x00\x00\x2f"), width-1)
	return agents.Block{Type: agents.BlockImage, MIMEType: "image/webp", Data: append(data, 0)}
}

// showing returns a request with a message for each block, which is named by its number.
func showing(blocks ...[]agents.Block) *agents.ModelRequest {
	req := ask("go")
	for i, b := range slices.Concat(blocks...) {
		b.Name = fmt.Sprint("shot-", i)
		req.Messages = append(req.Messages, agents.ModelMessage{Role: agents.RoleUser, Content: []agents.Block{b}})
	}
	return req
}

func times(n int, b agents.Block) []agents.Block { return slices.Repeat([]agents.Block{b}, n) }

var noteOnShot = regexp.MustCompile(`\[Left out[^\]]*shot-(\d+)`)

// leftOut returns the numbers of the blocks that became notes.
func (e exchange) leftOut() (numbers []int) {
	for _, match := range noteOnShot.FindAllStringSubmatch(e.body, -1) {
		n, _ := strconv.Atoi(match[1])
		numbers = append(numbers, n)
	}
	return numbers
}

// Rules: T14.
func TestTheOldestImagesMakeWayForTheNewest(t *testing.T) {
	small, large := pngOf(t, 2000, 1), pngOf(t, 1, 2001)
	unsent := agents.Block{Type: agents.BlockImage, MIMEType: "image/tiff", Data: []byte("II*")}
	for name, c := range map[string]struct {
		provider
		req  *agents.ModelRequest
		want []int
	}{
		"20 large":                {anthropicAPI, showing(times(20, large)), nil},
		"22 large":                {anthropicAPI, showing(times(22, large)), []int{0, 1}},
		"21 large, as WebP":       {anthropicAPI, showing(times(21, webpOf(2001))), []int{0}},
		"21 small, as WebP":       {anthropicAPI, showing(times(21, webpOf(2000))), nil},
		"a new large one":         {anthropicAPI, showing(times(21, small), times(1, large)), []int{0, 1}},
		"an old large one":        {anthropicAPI, showing(times(1, large), times(30, small)), []int{0}},
		"one over 8000 pixels":    {anthropicAPI, showing(times(1, pngOf(t, 8000, 1)), times(1, pngOf(t, 8001, 1))), []int{1}},
		"one that takes no place": {anthropicAPI, showing(times(20, large), times(1, unsent)), []int{20}},
		"101":                     {anthropicAPI, showing(times(101, small)), []int{0}},
		"601 in a large window":   {anthropicAPI.with("claude-opus-5"), showing(times(601, small)), []int{0}},
		"501 for OpenAI":          {openaiAPI, showing(times(501, large)), []int{0}},
	} {
		_, sent := c.serve(t).accept(t, c.req, answer{text: "ok"})
		assert.Equal(t, c.want, sent.leftOut(), name)
	}

	req := ask("go")
	record(t, req, &agents.ModelReply{ToolCalls: []agents.ModelToolCall{{ToolID: findTool.ID}}})
	req.Messages[2].Content = times(21, large)
	_, sent := anthropicAPI.serve(t).accept(t, req, answer{text: "ok"})
	assert.Equal(t, 20, strings.Count(sent.body, `"type":"image"`), "those from tools count too")
}

// A tap keeps the last request unread, since judging a huge one is slow.
type tap struct {
	answer string
	sent   []byte
}

func (p *tap) RoundTrip(req *http.Request) (_ *http.Response, err error) {
	if p.sent, err = io.ReadAll(req.Body); err != nil {
		return nil, err
	}
	return streamed(p.answer).RoundTrip(req)
}

// Rules: T14.
func TestPhotosAreFittedToTheSizeOfARequest(t *testing.T) {
	photo := snapshot
	photo.Data = append([]byte("\xff\xd8\xff"), make([]byte, 7<<19)...)
	req := showing(times(7, photo))
	transport := &tap{answer: anthropicAPI.stream(answer{text: "ok"})}
	_, err := anthropicAPI.connect(anthropicAPI.model, "http://127.0.0.1/v1", &http.Client{Transport: transport}).Complete(t.Context(), req, nil)
	require.NoError(t, err)
	assert.Less(t, len(transport.sent), 32_000_000)
	assert.Equal(t, []int{0}, exchange{body: string(transport.sent[:1024])}.leftOut())
	assert.Equal(t, 6, bytes.Count(transport.sent, []byte(`"type":"image"`)))
}

// Rules: T14.
func TestTheMostImagesIsLearntFromARefusal(t *testing.T) {
	for _, c := range []struct {
		provider
		most    int
		wording string
	}{
		{mistralAPI, 8, "Total number of images exceeds the maximum allowed of 8."},
		{chatAPI, 3, "Too many images provided.  This model supports up to 3 images"},
		{chatAPI, 5, "Request contains 10 images, exceeding the maximum of 5 allowed per request"},
		{chatAPI, 0, "At most 0 image(s) may be provided in one request."},
	} {
		s := c.serve(t)
		s.objection = func(body string) error {
			if strings.Count(body, `"type":"image_url"`) > c.most {
				return errors.New(c.wording)
			}
			return nil
		}
		model := s.connect(s.model, s.url, nil)
		for _, requests := range []int{2, 1} {
			_, exchanges, err := s.playTo(t, model, showing(times(10, snapshot)), s.stream(answer{text: "ok"}))
			require.NoError(t, err)
			require.Len(t, exchanges, requests)
			assert.Equal(t, []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}[:10-c.most], exchanges[requests-1].leftOut())
		}

		s.objection = func(string) error { return errors.New(c.wording) }
		_, exchanges, err := s.play(t, showing(times(10, snapshot)), "")
		assert.Equal(t, agents.CodeCompletionRejected, modelError(t, err).Code)
		assert.Len(t, exchanges, 2)
	}
}
