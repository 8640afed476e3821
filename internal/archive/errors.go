package archive

import (
	"errors"
	"slices"

	"gocloud.dev/gcerrors"
)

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

// IsAbsent reports whether the store answered that it has no such object.
func IsAbsent(err error) bool { return is(err, gcerrors.NotFound, "NoSuchKey", "NotFound") }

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
