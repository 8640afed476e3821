package history

import (
	"errors"
	"strings"

	"go.temporal.io/api/serviceerror"
	"google.golang.org/grpc/codes"
)

// IsNotFound reports whether the server has no such workflow, or none that is open.
func IsNotFound(err error) bool {
	_, ok := errors.AsType[*serviceerror.NotFound](err)
	return ok
}

// IsOverloaded reports whether the server turned a request away for now, without applying it.
func IsOverloaded(err error) bool {
	_, exhausted := errors.AsType[*serviceerror.ResourceExhausted](err)
	invalid, ok := errors.AsType[*serviceerror.InvalidArgument](err)
	return exhausted || (ok && strings.Contains(invalid.Message, "limit for signal events"))
}

// IsTransient reports whether a call to the server may work if it is made again.
func IsTransient(err error) bool {
	switch serviceerror.ToStatus(err).Code() {
	case codes.InvalidArgument:
		// A long-poll fails so when the server wakes it with news older than its token, about once in thousands of turns.
		return strings.Contains(err.Error(), "request versioned transitions, don't match")
	case codes.OK, codes.NotFound, codes.PermissionDenied, codes.Unauthenticated, codes.Unimplemented:
		return false
	default:
		return true
	}
}
