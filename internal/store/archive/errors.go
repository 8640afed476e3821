package archive

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"gocloud.dev/gcerrors"
	"google.golang.org/api/googleapi"
)

// unavailable marks an error of the store. A caller that gives up is no fault of the store's.
func unavailable(err error) error {
	if err == nil || errors.Is(err, ErrUnavailable) || errors.Is(err, ErrErased) || errors.Is(err, context.Canceled) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

// The AWS SDK's errors are known by their methods, so that no program has to link it.
type (
	s3Call interface {
		error
		Operation() string
	}
	s3Answer interface {
		error
		ErrorCode() string
	}
)

// isAbsent reports whether the store answered that it has no such object. The drivers
// also say NotFound when Google refuses a request, and when Azure's name does not resolve.
func isAbsent(err error) bool {
	if google, ok := errors.AsType[*googleapi.Error](err); ok && google.Code != http.StatusNotFound {
		return false
	}
	return is(err, gcerrors.NotFound, "NoSuchKey", "NotFound") && !strings.Contains(err.Error(), "no such host")
}

// IsBucketAbsent reports whether S3 answered that it has no such bucket in this region.
func IsBucketAbsent(err error) bool {
	return answered(err, "NoSuchBucket", "PermanentRedirect")
}

func isPresent(err error) bool { return is(err, gcerrors.FailedPrecondition, "PreconditionFailed") }

// is does not trust the S3 driver's code. That is NotFound for any error with "301"
// in its text, as in a hash or a request id, so an outage could make a used key look free.
func is(err error, code gcerrors.ErrorCode, s3Codes ...string) bool {
	if _, ok := errors.AsType[s3Call](err); ok {
		return answered(err, s3Codes...)
	}
	return gcerrors.Code(err) == code
}

func answered(err error, s3Codes ...string) bool {
	answer, ok := errors.AsType[s3Answer](err)
	return ok && slices.Contains(s3Codes, answer.ErrorCode())
}
