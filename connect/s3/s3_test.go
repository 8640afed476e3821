package s3_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	_ "github.com/perdure-run/agents/connect/s3"
	"github.com/perdure-run/agents/internal/host/target"
	"github.com/perdure-run/agents/internal/store/archive"
)

// refuseChecksums is an S3 that has an identity, takes any write without a checksum, and keeps nothing.
func refuseChecksums(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	for name := range r.Header {
		if strings.Contains(name, "Checksum") && r.Method != http.MethodGet || name == "X-Amz-Trailer" {
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprint(w, "<Error><Code>XAmzContentSHA256Mismatch</Code></Error>")
			return
		}
	}
	switch {
	case strings.HasSuffix(r.URL.Path, "/archive-id"):
		fmt.Fprint(w, "ID")
	case r.Method == http.MethodHead:
		w.WriteHeader(http.StatusNotFound)
	case r.Method != http.MethodPut:
		fmt.Fprint(w, "<Result><UploadId>1</UploadId></Result>")
	}
}

func TestAnotherStoreThanAmazonsIsSentNoChecksumUnlessAsked(t *testing.T) {
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_PROFILE": "",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_EC2_METADATA_DISABLED": "true",
	} {
		t.Setenv(name, value)
	}
	server := httptest.NewServer(http.HandlerFunc(refuseChecksums))
	defer server.Close()
	put := func(query string, size int) error {
		to := &target.Target{Bucket: "s3://bucket?prefix=perdure/&region=us-east-1&use_path_style=true&endpoint=" + server.URL + query}
		bucket, err := to.OpenArchive(t.Context())
		require.NoError(t, err)
		defer bucket.Close()
		a, err := archive.Open(t.Context(), bucket, nil)
		require.NoError(t, err)
		_, err = a.Session("s").PutBody(t.Context(), make([]byte, size))
		return err
	}
	require.NoError(t, put("", 10))
	require.NoError(t, put("", 17<<20), "in several parts")
	require.ErrorContains(t, put("&request_checksum_calculation=when_supported", 10), "XAmzContentSHA256Mismatch")
}
