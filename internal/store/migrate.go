package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

//go:embed schema/*.sql
var schema embed.FS

// migrations are in order, and a released one never changes.
func migrations() []*goose.Migration {
	return []*goose.Migration{
		migration(1, "tables.sql", "clock.sql", "reads.sql", "writes.sql", "upkeep.sql", "import.sql"),
	}
}

func migration(version int64, files ...string) *goose.Migration {
	return goose.NewGoMigration(version, &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
		for _, name := range files {
			script, err := schema.ReadFile("schema/" + name)
			if err == nil {
				_, err = tx.ExecContext(ctx, string(script))
			}
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
		return nil
	}}, nil)
}

func migrate(ctx context.Context, cfg *pgx.ConnConfig) error {
	db := stdlib.OpenDB(*cfg)
	defer func() { _ = db.Close() }()

	lock, err := lockSchema(ctx, db)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Rollback() }()
	// CREATE SCHEMA IF NOT EXISTS would need a privilege that the schema's owner may lack.
	if _, err := db.ExecContext(ctx, `DO $$ BEGIN
		IF to_regnamespace('feedline') IS NULL THEN CREATE SCHEMA feedline; END IF; END $$`); err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectPostgres, db, nil,
		goose.WithTableName("feedline.migrations"), goose.WithDisableGlobalRegistry(true), goose.WithGoMigrations(migrations()...))
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}

// lockSchema returns an open transaction that holds the lock. Unlike a session's
// lock, that works through PgBouncer. Waiters hold no transaction, or enough of
// them would take every pooled connection and leave the holder none to migrate on.
func lockSchema(ctx context.Context, db *sql.DB) (*sql.Tx, error) {
	for {
		tx, err := db.BeginTx(ctx, nil)
		if err != nil {
			return nil, err
		}
		var locked bool
		if err = tx.QueryRowContext(ctx, `SELECT pg_try_advisory_xact_lock(hashtext('feedline migrations'))`).Scan(&locked); locked {
			return tx, nil
		}
		if err := errors.Join(err, tx.Rollback()); err != nil {
			return nil, err
		}
		time.Sleep(50 * time.Millisecond)
	}
}
