package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/feedline/feedline/internal/app"
	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/store"
)

type explainCmd struct {
	User string `arg:"" help:"The reader's id."`
	Post string `arg:"" help:"The post's id."`
	JSON bool   `help:"Print JSON, as the HTTP route does."`
}

func (c *explainCmd) Run(ctx context.Context) error {
	user, userErr := feed.ParseID[feed.UserID]("user", c.User)
	post, postErr := feed.ParseID[feed.PostID]("post", c.Post)
	if err := errors.Join(userErr, postErr); err != nil {
		return err
	}
	return connected(ctx, store.ReadOnly, func(a *app.App) error {
		x, err := a.Timelines.Explain(ctx, user, post)
		if err != nil {
			return err
		}
		if c.JSON {
			return json.NewEncoder(os.Stdout).Encode(x)
		}
		_, err = fmt.Printf("%s\n\nvisible   %t\nreason    %s\ndelivery  %s\n", x.Detail, x.Visible, x.Reason, x.Delivery)
		return err
	})
}
