package wire

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAProxysPageIsToldInAFewWords(t *testing.T) {
	const page = "<!DOCTYPE html>\n<html><head><title>502 Bad Gateway</title><style media=all>body{margin:0}</style></head>" +
		"<body><h1>502 Bad Gateway</h1><script>track()</script><hr><center>nginx &amp; co</center></body></html>"
	err := statusError(http.StatusBadGateway, nil, []byte(page))
	require.Equal(t, "the provider answered 502 with a web page: 502 Bad Gateway; nginx & co", err.Message)
	require.True(t, err.Retryable)
	require.Equal(t, "the provider answered 400: a < b", statusError(http.StatusBadRequest, nil, []byte("a < b")).Message)
}
