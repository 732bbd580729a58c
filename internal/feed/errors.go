package feed

import (
	"errors"
	"fmt"
)

// Code is the stable, machine-readable cause of an Error.
type Code string

// The causes a caller can act on.
const (
	CodeInvalid         Code = "invalid"
	CodeLimit           Code = "limit_reached"
	CodeUnauthorized    Code = "unauthorized"
	CodeForbidden       Code = "forbidden"
	CodeNotFound        Code = "not_found"
	CodeConflict        Code = "conflict"
	CodeBlocked         Code = "blocked"
	CodeGone            Code = "gone"
	CodeTooLarge        Code = "too_large"
	CodeTooManyRequests Code = "too_many_requests"
	CodeOverloaded      Code = "overloaded"
	CodeStreamLimit     Code = "stream_limit"
	CodeBehind          Code = "behind"
	CodeUnavailable     Code = "unavailable"
)

// Error is a failure that may be shown to the caller. Cause is for logs only.
type Error struct {
	Code   Code
	Detail string
	Cause  error
}

func (e *Error) Error() string {
	if e.Cause != nil {
		return e.Detail + ": " + e.Cause.Error()
	}
	return e.Detail
}

func (e *Error) Unwrap() error { return e.Cause }

// Errorf makes an Error whose detail should name the field and the fix.
func Errorf(code Code, format string, args ...any) error {
	return &Error{Code: code, Detail: fmt.Sprintf(format, args...)}
}

// Invalid reports bad input.
func Invalid(format string, args ...any) error { return Errorf(CodeInvalid, format, args...) }

// CodeOf returns the code of the Error in err's chain, or "".
func CodeOf(err error) Code {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return ""
}

// IsOverload reports whether err refuses work only because too much is waiting, so that a later try may succeed.
func IsOverload(err error) bool {
	code := CodeOf(err)
	return code == CodeOverloaded || code == CodeTooManyRequests
}

// The answers for an id that names no live post.
var (
	ErrPostUnknown = Errorf(CodeNotFound, "no post has this id")
	ErrPostGone    = Errorf(CodeGone, "the post with this id, or the one it reposts, was deleted, and an id is never used again")
)
