package store

import (
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/feedline/feedline/internal/feed"
)

// The SQLSTATE codes that the store acts on.
const (
	uniqueViolation  = "23505"
	deadlockDetected = "40P01"
	undefinedObject  = "42704"
	lockNotAvailable = "55P03"
	schemaNewer      = "FL001" // raised by feedline.begin_write
)

// causes words an SQLSTATE code, or a class of them, for a caller. Postgres's
// own message can quote users' data, so that goes only to the log.
var causes = map[string]string{
	"25006":          "Postgres is read-only, or is a standby: check DATABASE_URL and default_transaction_read_only",
	"28":             "Postgres refuses Feedline's role or password: check DATABASE_URL",
	"3D000":          "Postgres has no such database: check DATABASE_URL",
	"40001":          "Postgres reported a serialization failure: retry",
	deadlockDetected: "Postgres reported a deadlock: retry",
	"42501":          "Postgres denies Feedline's role a permission that it needs: see the server's log",
	"53100":          "Postgres's disk is full: free some space",
	"53200":          "Postgres is out of memory: retry shortly",
	"53300":          "Postgres has too many connections: retry shortly",
	lockNotAvailable: "another transaction in Postgres holds a lock that Feedline needs: retry shortly",
	"57014":          "Postgres cancelled the statement, as statement_timeout does: retry shortly",
	"57":             "Postgres is shutting down or starting up, or has ended the session: retry shortly",
	"58":             "Postgres cannot read or write its files: see its log",
}

// sqlState returns the code with which Postgres answered, or "" if it did not.
func sqlState(err error) string {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		return pgErr.Code
	}
	return ""
}

// unavailable turns a failure into one that names its cause and invites a
// retry, unless Postgres objected to what the statement held.
func unavailable(err error) error {
	if err == nil || rejected(err) || feed.CodeOf(err) != "" {
		return err
	}
	code, detail := sqlState(err), "Postgres is not answering: retry shortly"
	switch {
	case code == schemaNewer:
		return feed.ErrSchemaNewer
	case code == "" || strings.HasPrefix(code, "08"): // a connection failed, perhaps a pooler's
	case causes[code] != "":
		detail = causes[code]
	case causes[code[:2]] != "":
		detail = causes[code[:2]]
	default:
		detail = "Postgres failed with SQLSTATE " + code + ": see the server's log"
	}
	return &feed.Error{Code: feed.CodeUnavailable, Detail: detail, Cause: err}
}

// rejected reports whether Postgres refused a statement for what it held: bad
// data, a broken constraint, a size limit or an exception that it raised.
func rejected(err error) bool {
	code := sqlState(err)
	if code == "" {
		return false
	}
	class := code[:2]
	return class == "22" || class == "23" || class == "54" || class == "P0"
}
