package archive

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"
	"gocloud.dev/blob"
	"gocloud.dev/blob/driver"
	"gocloud.dev/blob/s3blob"
	"gocloud.dev/gcerrors"
	"google.golang.org/api/googleapi"
)

// refusing returns a session's store on an S3 that gives one error to all but a read of the identity, with 301 in its request id.
func refusing(t *testing.T, status int, code string) *Store {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if strings.HasSuffix(r.URL.Path, idName) {
			fmt.Fprint(w, "ID")
			return
		}
		w.Header().Set("X-Amz-Request-Id", "7F301A")
		w.WriteHeader(status)
		fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
	}))
	t.Cleanup(server.Close)
	bucket, err := s3blob.OpenBucket(t.Context(), s3.New(s3.Options{
		BaseEndpoint: &server.URL, Region: "us-east-1", UsePathStyle: true, RetryMaxAttempts: 1,
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: "test", SecretAccessKey: "test"}, nil
		}),
	}), "bucket", nil)
	require.NoError(t, err)
	return (&Archive{objects: &remote{bucket: bucket, id: "ID"}}).Session("s")
}

// Rules: T10, D6.
func TestOnlyS3sOwnWordMakesAnObjectAbsent(t *testing.T) {
	ctx := t.Context()
	for code, status := range map[string]int{"SlowDown": 503, "AccessDenied": 403, "NoSuchBucket": 404} {
		_, err := refusing(t, status, code).Key(ctx, "k")
		require.ErrorContains(t, err, code)
		require.ErrorIs(t, err, ErrUnavailable)
	}
	require.ErrorContains(t, refusing(t, 503, "SlowDown").CheckErased(ctx), "503")

	empty := refusing(t, 404, "NoSuchKey")
	use, err := empty.Key(ctx, "k")
	require.NoError(t, err)
	require.Nil(t, use)
	require.NoError(t, empty.CheckErased(ctx))

	require.NoError(t, refusing(t, 412, "PreconditionFailed").Bury(ctx), "an object that is there already is as good as written")
}

// allNotFound calls its error NotFound, as the drivers of Google and Azure do with these. Linking them would take minutes.
type allNotFound struct {
	driver.Bucket
	err error
}

func (b allNotFound) Delete(context.Context, string) error { return b.err }
func (allNotFound) ErrorCode(error) gcerrors.ErrorCode     { return gcerrors.NotFound }
func (allNotFound) Close() error                           { return nil }

// Rules: T10, D9.
func TestARefusalOrAnUnknownHostMakesNoObjectAbsent(t *testing.T) {
	for err, absent := range map[error]bool{
		&googleapi.Error{Code: http.StatusNotFound}:                         true,
		&googleapi.Error{Code: http.StatusForbidden}:                        false,
		&net.DNSError{Err: "no such host", Name: "account.example.invalid"}: false,
	} {
		bucket := blob.NewBucket(allNotFound{err: err})
		require.Equal(t, absent, isAbsent(bucket.Delete(t.Context(), "object")), err)
		require.NoError(t, bucket.Close())
	}
}
