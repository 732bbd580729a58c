package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/cenkalti/backoff/v7"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/feedline/feedline/internal/feed"
)

//go:embed migrations/*.sql functions/*.sql
var sqlFiles embed.FS

var (
	// Migrations change tables. The first is schema version 1, and a released one never changes.
	migrationFiles = []string{"1_tables.sql", "2_log_and_erasure.sql"}
	// Functions are not migrated: they are dropped, and made again from these files. A change to
	// them that an older process could not use needs a new migration all the same, if only an empty one.
	functionFiles = []string{"types.sql", "log.sql", "reads.sql", "rules.sql", "writes.sql", "readers.sql", "upkeep.sql", "import.sql"}
)

// SchemaVersion is the version of the schema that this program uses.
var SchemaVersion = int64(len(migrationFiles))

// beginMigration waits for the writes under way and holds new ones back. The short lock
// timeout matters behind a long transaction: whoever wants a table queues behind whoever waits to lock it.
const beginMigration = `
	SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
	SET LOCAL lock_timeout = '250ms';
	SET LOCAL statement_timeout = 0;
	SELECT pg_advisory_xact_lock(hashtextextended('feedline schema', 0));
`

// dropFunctions also drops the types that functions use. No table may use one.
const dropFunctions = `DO $$ BEGIN
	EXECUTE coalesce((SELECT 'DROP FUNCTION ' || string_agg(oid::regprocedure::text, ', ')
	                  FROM pg_proc WHERE pronamespace = 'feedline'::regnamespace), '');
	EXECUTE coalesce((SELECT 'DROP TYPE ' || string_agg(t.oid::regtype::text, ', ')
	                  FROM pg_type t LEFT JOIN pg_class c ON c.oid = t.typrelid
	                  WHERE typnamespace = 'feedline'::regnamespace AND (typtype = 'e' OR relkind = 'c')), '');
END $$;
`

func readSQL(path string) string {
	script, err := sqlFiles.ReadFile(path)
	if err != nil {
		panic(err) // it is embedded
	}
	return string(script)
}

// functionsScript replaces every function, and adds one that returns the checksum of the others.
func functionsScript() (script, checksum string) {
	script = dropFunctions
	for _, name := range functionFiles {
		script += readSQL("functions/" + name)
	}
	checksum = fmt.Sprintf("%x", sha256.Sum256([]byte(script)))
	return script + `CREATE FUNCTION feedline.functions_checksum() RETURNS text LANGUAGE sql RETURN '` + checksum + `';`, checksum
}

// prepareSchema makes sure that the schema is this program's, as far as access allows.
func prepareSchema(ctx context.Context, cfg *pgx.ConnConfig, access Access, logger *slog.Logger) error {
	db := stdlib.OpenDB(*cfg)
	defer func() { _ = db.Close() }()
	found, err := inspectSchema(ctx, db)
	switch {
	case err != nil:
		return err
	case found.version == SchemaVersion && (found.currentFunctions || access != Upgrade):
		return nil
	case access == Upgrade || (access == Create && found.version == 0):
		return migrate(ctx, db, logger)
	case found.version == 0:
		return errors.New("the database has no feedline schema: check DATABASE_URL, or create the schema with feedctl migrate")
	}
	return fmt.Errorf("the feedline schema is version %d, and this program needs version %d: upgrade it with feedctl migrate, or by starting the server",
		found.version, SchemaVersion)
}

type schemaState struct {
	version          int64 // 0 if there is no schema
	currentFunctions bool
}

// inspectSchema writes nothing. A schema newer than this program is an error.
func inspectSchema(ctx context.Context, db *sql.DB) (found schemaState, err error) {
	var hasVersion, hasChecksum bool
	err = db.QueryRowContext(ctx, `SELECT to_regclass('feedline.migrations') IS NOT NULL, to_regproc('feedline.functions_checksum') IS NOT NULL`).
		Scan(&hasVersion, &hasChecksum)
	if err == nil && hasVersion {
		err = db.QueryRowContext(ctx, `SELECT coalesce(max(version_id), 0) FROM feedline.migrations`).Scan(&found.version)
	}
	if found.version > SchemaVersion {
		return found, fmt.Errorf("%w (it is version %d, and this program knows version %d)", feed.ErrSchemaNewer, found.version, SchemaVersion)
	}
	if err == nil && hasChecksum {
		_, checksum := functionsScript()
		err = db.QueryRowContext(ctx, `SELECT feedline.functions_checksum() = $1`, checksum).Scan(&found.currentFunctions)
	}
	return found, err
}

// migrate keeps trying for as long as other transactions hold the tables that it needs.
func migrate(ctx context.Context, db *sql.DB, logger *slog.Logger) error {
	lock, err := lockMigrations(ctx, db)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Rollback() }()
	pauses := backoff.NewExponentialBackOff()
	pauses.MaxInterval = 10 * time.Second
	_, err = backoff.Retry(ctx, func() (struct{}, error) {
		err := migrateOnce(ctx, db)
		if code := sqlState(err); err != nil && code != lockNotAvailable && code != deadlockDetected {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0), backoff.WithNotify(func(error, time.Duration) {
		logger.Warn("the migration is waiting for another transaction, such as pg_dump, to let go of Feedline's tables")
	}))
	if err != nil {
		return fmt.Errorf("migrate the feedline schema: %w", backoff.LastError(err))
	}
	return nil
}

func migrateOnce(ctx context.Context, db *sql.DB) error {
	functions, _ := functionsScript()
	found, err := inspectSchema(ctx, db) // again, since another process may have had the lock first
	switch {
	case err != nil || (found.version == SchemaVersion && found.currentFunctions):
		return err
	case found.version == SchemaVersion:
		_, err := db.ExecContext(ctx, beginMigration+functions) // statements sent together are one transaction
		return err
	}

	// CREATE SCHEMA IF NOT EXISTS would need a privilege that the schema's owner may lack.
	if _, err := db.ExecContext(ctx, `DO $$ BEGIN
		IF to_regnamespace('feedline') IS NULL THEN CREATE SCHEMA feedline; END IF; END $$`); err != nil {
		return err
	}
	var migrations []*goose.Migration
	for i, name := range migrationFiles {
		version, script := int64(i+1), beginMigration+readSQL("migrations/"+name)
		if version == SchemaVersion { // in its transaction, so that no process sees the version without its functions
			script += functions
		}
		migrations = append(migrations, goose.NewGoMigration(version, &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, script)
			return err
		}}, nil))
	}
	provider, err := goose.NewProvider(goose.DialectPostgres, db, nil,
		goose.WithTableName("feedline.migrations"), goose.WithDisableGlobalRegistry(true), goose.WithGoMigrations(migrations...))
	if err == nil {
		_, err = provider.Up(ctx)
	}
	return err
}

// lockMigrations returns an open transaction that holds the lock. Unlike a session's
// lock, that works through PgBouncer. Waiters hold no transaction, or enough of
// them would take every pooled connection and leave the holder none to migrate on.
func lockMigrations(ctx context.Context, db *sql.DB) (*sql.Tx, error) {
	for {
		tx, err := db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
		if err != nil {
			return nil, err
		}
		var locked bool
		err = tx.QueryRowContext(ctx, `SELECT pg_try_advisory_xact_lock(hashtext('feedline migrations'))
			FROM set_config('idle_in_transaction_session_timeout', '0', true)`).Scan(&locked)
		if locked {
			return tx, nil
		}
		if err := errors.Join(err, tx.Rollback()); err != nil {
			return nil, err
		}
		time.Sleep(50 * time.Millisecond)
	}
}
