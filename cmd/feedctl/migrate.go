package main

import (
	"context"
	"fmt"

	"github.com/feedline/feedline/internal/store"
)

type migrateCmd struct{}

func (*migrateCmd) Run(ctx context.Context) error {
	return withStore(ctx, store.Upgrade, func(*store.Store) error {
		_, err := fmt.Printf("the feedline schema is at version %d\n", store.SchemaVersion)
		return err
	})
}
