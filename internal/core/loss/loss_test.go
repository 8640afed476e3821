package loss

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
)

func TestAnErrorSaysWhetherARequestMayHaveArrived(t *testing.T) {
	post := func(url string) error {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, nil)
		require.NoError(t, err)
		_, err = http.DefaultClient.Do(request) //nolint:bodyclose // there is no response
		require.Error(t, err)
		return err
	}
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	dropped := post(server.URL)
	server.Close()
	refused := post(server.URL)

	for err, lost := range map[error]bool{
		dropped: true, refused: false, io.ErrUnexpectedEOF: true, context.DeadlineExceeded: true,
		errors.New("rpc error: code = Unavailable desc = error reading from server"): true,
		errors.New("driver: bad connection"):                                         true,
		errors.New("the bank answered 504 Gateway Timeout"):                          true,
		errors.New("insufficient funds"):                                             false,
		errors.New("no such customer: GEOFFREY"):                                     false,
	} {
		require.Equal(t, lost, WasLost(fmt.Errorf("paying: %w", err)), err)
		require.Equal(t, lost, WasLost(errors.New("paying: "+err.Error())), "as text: %v", err)
	}
	require.True(t, WasUnsent(refused) && !WasUnsent(dropped))
	require.True(t, WasLost(errors.Join(refused, agents.ErrOutcomeUnknown)), "a tool's own word comes first")
	require.True(t, WasLost(&agents.UnconfirmedError{Err: refused}), "so does that of a session's client")
}
