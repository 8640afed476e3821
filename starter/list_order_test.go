package starter

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"pgregory.net/rapid"

	"github.com/perdure-run/agents/internal/store/history"
	"github.com/perdure-run/agents/signals"
)

// An index is a scripted visibility store that knows only bounds on time. tests/long has the real one.
type index struct {
	client.Client
	places []place
	listed int
}

var timeBound = regexp.MustCompile(`UpdatedAt ([<>])= '([^']+)'`)

func (x *index) fitting(query string) []place {
	fit := slices.Clone(x.places)
	for _, bound := range timeBound.FindAllStringSubmatch(query, -1) {
		at, _ := time.Parse(time.RFC3339Nano, bound[2])
		fit = slices.DeleteFunc(fit, func(p place) bool { return (bound[1] == "<" && p.At.After(at)) || (bound[1] == ">" && p.At.Before(at)) })
	}
	return fit
}

func (x *index) CountWorkflow(_ context.Context, q *workflowservice.CountWorkflowExecutionsRequest) (*workflowservice.CountWorkflowExecutionsResponse, error) {
	return &workflowservice.CountWorkflowExecutionsResponse{Count: int64(len(x.fitting(q.GetQuery())))}, nil
}

func (x *index) ListWorkflow(_ context.Context, q *workflowservice.ListWorkflowExecutionsRequest) (*workflowservice.ListWorkflowExecutionsResponse, error) {
	skip, _ := strconv.Atoi(string(q.GetNextPageToken()))
	fit, page := x.fitting(q.GetQuery())[skip:], &workflowservice.ListWorkflowExecutionsResponse{}
	if size := int(q.GetPageSize()); len(fit) > size {
		fit, page.NextPageToken = fit[:size], fmt.Append(nil, skip+size)
	}
	for _, p := range fit {
		at, _ := converter.GetDefaultDataConverter().ToPayload(p.At)
		page.Executions = append(page.Executions, &workflowpb.WorkflowExecutionInfo{
			Execution:        &commonpb.WorkflowExecution{WorkflowId: signals.SessionWorkflowID(p.SessionID)},
			SearchAttributes: &commonpb.SearchAttributes{IndexedFields: map[string]*commonpb.Payload{signals.UpdatedAtAttribute: at}},
		})
	}
	x.listed += len(fit)
	return page, nil
}

func (*index) WorkflowService() workflowservice.WorkflowServiceClient { return nil }

func (x *index) client() *Client {
	ends, _ := lru.New[stretchKey, time.Time](16) // the size is valid
	return &Client{ends: ends, temporal: x, source: history.NewSource(x, "", converter.GetDefaultDataConverter())}
}

func TestAnOrderedListHasEachSessionOnceHoweverTheyLieInTime(t *testing.T) {
	crowd := rapid.Custom(func(t *rapid.T) (times []time.Time) {
		age := rapid.SampledFrom([]time.Duration{-time.Hour, 0, time.Minute, 48 * time.Hour, 20_000 * time.Hour}).Draw(t, "age")
		gap := rapid.SampledFrom([]time.Duration{0, time.Microsecond, time.Second, time.Hour}).Draw(t, "gap")
		for i, last := rapid.SampledFrom([]int{1, 90, 400}).Draw(t, "size"), time.Now().UTC().Add(-age); i > 0; i-- {
			times = append(times, last.Add(-time.Duration(i)*gap))
		}
		return times
	})
	for seed := range 60 {
		x, d := &index{}, direction(1-2*(seed%2))
		for i, at := range slices.Concat(rapid.SliceOfN(crowd, 1, 4).Example(seed)...) {
			x.places = append(x.places, place{At: at, SessionID: strconv.Itoa(i)})
		}
		want, from := slices.SortedFunc(slices.Values(x.places), func(a, b place) int { return int(d) * a.compare(b) }), place{}
		if seed%3 == 0 {
			want = want[len(want)/3:]
			from = want[0]
		}
		var got []place
		for found, err := range x.client().inOrder(t.Context(), nil, everySession, d, from) {
			require.NoError(t, err)
			got = append(got, found.place)
		}
		require.True(t, slices.EqualFunc(want, got, func(a, b place) bool { return a.compare(b) == 0 }), "seed %d: %d of %d", seed, len(got), len(want))
	}
}

func TestTheStartOfAnOrderedListFetchesLittleOfIt(t *testing.T) {
	for _, d := range []direction{oldestFirst, newestFirst} {
		x := &index{}
		for i := range 10_000 {
			x.places = append(x.places, place{At: time.Now().UTC().Add(-time.Duration(i) * time.Second), SessionID: strconv.Itoa(i)})
		}
		for _, err := range x.client().inOrder(t.Context(), nil, everySession, d, place{}) {
			require.NoError(t, err)
			break
		}
		require.LessOrEqual(t, x.listed, 2*firstStretch)
	}
}
