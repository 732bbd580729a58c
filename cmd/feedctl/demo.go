package main

import (
	"context"
	"fmt"

	"github.com/feedline/feedline/internal/app"
	"github.com/feedline/feedline/internal/ops"
	"github.com/feedline/feedline/internal/store"
)

type demoCmd struct{}

func (*demoCmd) Run(ctx context.Context) error {
	return connected(ctx, store.Create, func(a *app.App) error {
		n, err := a.Jobs().Demo(ctx)
		if err != nil {
			return err
		}
		_, err = fmt.Printf("Made %d users, %d follows and %d posts. Open /console on the server and watch %q.\n",
			n.Users, n.Follows, n.Posts, ops.DemoReader)
		return err
	})
}
